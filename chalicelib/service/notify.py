"""Takes committed alerts to Slack, in order and at least once, without ever holding up a rollout."""

from collections.abc import Callable

from chalicelib.alerts.message import plain_message, slack_message
from chalicelib.alerts.pacing import Alert
from chalicelib.alerts.slack import MessageRefused, Undelivered
from chalicelib.aws.queues import Lane
from chalicelib.core.changes.rollout import RolloutStatus
from chalicelib.domain.state.state import State
from chalicelib.platform import log
from chalicelib.service.context import Service
from chalicelib.service.messages import Deliver
from chalicelib.service.metrics import Metric

_QUICK_RETRIES = 7
"""After these, each sweep tries once more."""

_OUTCOMES: dict[str | None, Metric] = {
    RolloutStatus.SUCCEEDED: Metric.SUCCEEDED,
    RolloutStatus.FAILED: Metric.FAILED,
    RolloutStatus.ROLLED_BACK: Metric.ROLLED_BACK,
}

_WORTH_SLEEPING = 1.5
_GATHERING = 2


def hand_over(service: Service, state: State) -> None:
    """Moves an endpoint's new alerts to the outbox."""
    if state.history.alerted_through >= state.history.last_alert:
        return
    for entry in service.states.journals.entries(
        state, state.history.alerted_through + 1, state.history.last_alert
    ):
        if entry.next_command:
            log.info(entry.message, rollout=entry.rollout, details=entry.details)
            if entry.outcome in _OUTCOMES:
                service.metrics.put({_OUTCOMES[entry.outcome]: 1})
            service.outbox.add(
                Alert(endpoint=state.name, channel=state.declaration.slack_channel, entry=entry)
            )
    service.send(Deliver(asked=service.leases.millis()), lane=Lane.URGENT, delay=_GATHERING)
    service.states.save(state, state.having(state.history.alerted()))


def deliver(service: Service, has_time: Callable[[], bool]) -> float | None:
    """Posts what is due, and gives the seconds after which more will be."""
    by_channel: dict[str, list[Alert]] = {}
    for alert in sorted(service.outbox.waiting(), key=lambda alert: not alert.entry.loud):
        by_channel.setdefault(alert.channel, []).append(alert)
    delays = [_drain(service, name, waiting, has_time) for name, waiting in by_channel.items()]
    return min((delay for delay in delays if delay is not None), default=None)


def _post(service: Service, channel: str, alerts: list[Alert]) -> list[Alert]:
    """Gives the alerts that Slack accepted."""
    place = service.settings.account, service.settings.region
    try:
        service.slack.send(channel, slack_message(alerts, *place))
    except MessageRefused as error:
        log.warning("Slack refused a message, which is sent as plain text", channel=channel, error=str(error))
        message, count = plain_message(alerts, *place)
        service.aws.clock.sleep(1)  # Slack takes one message a second.
        service.slack.send(channel, message)
        return alerts[:count]
    return alerts


def _drain(service: Service, name: str, waiting: list[Alert], has_time: Callable[[], bool]) -> float | None:
    channel = service.outbox.channel(name)
    while waiting:
        due, count = channel.next_post(waiting, service.now())
        delay = max((due - service.now()).total_seconds(), 0)
        if delay > _WORTH_SLEEPING or not has_time():
            return delay if channel.failures <= _QUICK_RETRIES else None
        service.aws.clock.sleep(delay)
        try:
            posting = _post(service, name, waiting[:count])
        except Undelivered as error:
            log.warning("Alerts are waiting for Slack", channel=name, waiting=len(waiting), error=str(error))
            channel, posting = (
                channel.after_failure(error.retry_after, service.now()).but(error=str(error)),
                [],
            )
        else:
            channel = channel.after_posting(count, service.now())
        service.outbox.save_channel(name, channel)
        for alert in posting:
            service.outbox.remove(alert)
        waiting = waiting[len(posting) :]
    return None
