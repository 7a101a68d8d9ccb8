"""Moves alerts to the outbox, so that no destination ever holds up a rollout."""

from collections.abc import Sequence

from chalicelib.alerts.alert import Alert, Place
from chalicelib.alerts.news import Addressed, news
from chalicelib.aws.queues import Lane
from chalicelib.core.changes.rollout import RolloutStatus
from chalicelib.domain.state.state import State
from chalicelib.platform import log
from chalicelib.service.context import Service
from chalicelib.service.messages import Deliver
from chalicelib.service.metrics import Metric

_OUTCOMES: dict[str | None, Metric] = {
    RolloutStatus.SUCCEEDED: Metric.SUCCEEDED,
    RolloutStatus.FAILED: Metric.FAILED,
    RolloutStatus.ROLLED_BACK: Metric.ROLLED_BACK,
}

_GATHERING = 2


def hand_over(service: Service, state: State) -> None:
    history, journals = state.history, service.states.journals
    entries = journals.entries(state, history.alerted_through + 1, history.last_alert)
    numbers = sorted({int(entry.rollout) for entry in entries if entry.rollout})
    rollouts = {one.id: one for number in numbers for one in journals.rollouts(state, number, number)}
    addressed, told = news(state, entries, rollouts, service.now())
    for entry in entries:
        if entry.next_command:
            log.info(entry.message, rollout=entry.rollout, details=entry.details)
            if entry.outcome in _OUTCOMES:
                service.metrics.put({_OUTCOMES[entry.outcome]: 1})
    enqueue(service, addressed)
    service.states.save(state, told)


def enqueue(service: Service, addressed: Sequence[Addressed]) -> None:
    for place, alert in addressed:
        service.outbox.add(alert, place)
    if places := [place for place in Place if place in dict(addressed)]:
        asked = service.leases.millis()
        service.send(*(Deliver(place=one, asked=asked) for one in places), lane=Lane.URGENT, delay=_GATHERING)


def try_again(service: Service) -> Alert | None:
    """Asks for one more try wherever alerts wait, and gives the oldest of those that it saw."""
    first = {place: alert for place in Place for alert in service.outbox.waiting(1, place)}
    service.send(*(Deliver(place=place) for place in first), lane=Lane.URGENT)
    return min(first.values(), key=lambda alert: alert.entry.at, default=None)
