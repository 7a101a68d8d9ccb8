"""Takes what waits in one place of the outbox to its destination, in order and at least once."""

from collections.abc import Callable
from functools import cache, partial

from chalicelib.alerts.alert import Alert, Place, urgent_first
from chalicelib.alerts.app import App
from chalicelib.alerts.authors import held_back, with_authors
from chalicelib.alerts.destination import Destination, Undelivered
from chalicelib.alerts.webhook import Webhook
from chalicelib.aws import trails
from chalicelib.platform import log
from chalicelib.service.context import Service

_QUICK_RETRIES = 7
"""After these, each sweep tries once more."""

_WORTH_SLEEPING = 1.5


def deliver(service: Service, place: Place, has_time: Callable[[], bool]) -> float | None:
    """Posts what is due, and gives the seconds after which more will be."""
    waiting = with_authors(service.outbox.waiting(place=place))
    held = held_back(waiting, service.now()) if place is Place.SLACK else {}
    if held and not trails.is_logging(service.aws.cloudtrail):
        held = {}
    by_channel: dict[str, list[Alert]] = {}
    for alert in urgent_first(waiting):
        if alert.endpoint not in held:
            by_channel.setdefault(alert.channel if place is Place.SLACK else place, []).append(alert)
    delays = [_drain(service, place, name, alerts, has_time) for name, alerts in by_channel.items()]
    delays += [max((until - service.now()).total_seconds(), 0) for until in held.values()]
    return min((delay for delay in delays if delay is not None), default=None)


def _destination(service: Service, place: Place, channel: str) -> Destination:
    if place is not Place.SLACK:
        return service.events if place is Place.EVENTS else service.pages
    slack, where = service.slack, (service.aws.clock, service.settings.account, service.settings.region)
    address = slack.address(channel)
    # Whatever has a slash may be a webhook's secret, and must not be sent as a channel's name.
    if "/" in address:
        return Webhook(slack, address, *where)
    # Only a stack with an app pays for importing the code of requests.
    from chalicelib.service.requests.offers import offers

    has_buttons, offered = cache(slack.has_buttons), partial(offers, service)
    threads = service.outbox.threads
    return App(
        slack, slack.token(), address, threads, lambda one: offered(one) if has_buttons() else (), *where
    )


def _drain(
    service: Service, place: Place, name: str, waiting: list[Alert], has_time: Callable[[], bool]
) -> float | None:
    outbox, destination = service.outbox, None
    channel = outbox.channel(name, place)
    while waiting:
        due, count = channel.rested(service.now()), 0
        if destination:
            due, count = destination.next_post(channel, waiting, service.now())
        delay = max((due - service.now()).total_seconds(), 0)
        if delay > _WORTH_SLEEPING or not has_time():
            return delay if channel.failures <= _QUICK_RETRIES else None
        service.aws.clock.sleep(delay)
        try:
            if destination is None:
                destination = _destination(service, place, name)
                done = [alert for alert in waiting if not destination.wants(alert)]
            else:
                done = list(destination.post(waiting[:count]))
                channel = channel.after_posting(count, service.now())
                outbox.save_channel(name, channel, place)
        except Undelivered as error:
            log.warning(
                "Alerts are waiting", place=place, channel=name, waiting=len(waiting), error=str(error)
            )
            done = list(error.accepted)
            channel = channel.after_failure(error.retry_after, service.now()).but(error=str(error))
            outbox.save_channel(name, channel, place)
        for alert in done:
            outbox.remove(alert, place)
        gone = set(map(id, done))
        waiting = [alert for alert in waiting if id(alert) not in gone]
    return None
