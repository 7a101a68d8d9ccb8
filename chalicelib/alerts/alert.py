"""An alert as data. Each destination decides for itself how to say it."""

from collections import deque
from collections.abc import Iterable
from enum import StrEnum

from chalicelib.core.changes.history import Action, Entry
from chalicelib.core.changes.rollout import RolloutStatus
from chalicelib.core.values import Json, Value

DEFAULT_CHANNEL = "default"


class Place(StrEnum):
    """Where in the outbox an alert waits. Each is emptied by itself."""

    SLACK = "slack"
    EVENTS = "events"
    PAGES = "pages"


class Topic(StrEnum):
    ROLLOUT = "rollout"
    DRIFT = "drift"
    """All of an endpoint's findings together."""
    FINDING = "finding"
    EMERGENCY = "emergency"
    NOTICE = "notice"
    """It is said once, and has no end."""


class Phase(StrEnum):
    OPENS = "opens"
    UPDATES = "updates"
    CLOSES = "closes"


class Severity(StrEnum):
    INFO = "info"
    WARNING = "warning"
    URGENT = "urgent"


class Alert(Value):
    endpoint: str
    """For what concerns no one endpoint, the stack's name."""
    channel: str = DEFAULT_CHANNEL
    entry: Entry
    id: str = ""
    """Unique on its endpoint, and the same if the alert is made again after a crash."""
    topic: Topic = Topic.NOTICE
    subject: str = ""
    """Which rollout, finding or emergency."""
    phase: Phase = Phase.OPENS
    aside: bool = False
    """It adds to what was said of its subject, and means nothing alone."""
    routine: bool = False
    """Not worth a message of its own."""
    awaits_author: bool = False
    steps: tuple[str, ...] = ()
    facts: Json = {}
    """What an event says of its subject."""

    @property
    def remedy(self) -> str | None:
        return self.entry.next_command

    @property
    def severity(self) -> Severity:
        entry = self.entry
        if entry.loud:
            return Severity.URGENT
        went_wrong = entry.outcome in (RolloutStatus.FAILED, RolloutStatus.ROLLED_BACK)
        needs_a_person = entry.action in (Action.FINDING_OPENED, Action.ROLLOUT_HELD, Action.NOTICE)
        return Severity.WARNING if (went_wrong or needs_a_person) and not self.aside else Severity.INFO


def in_order(alerts: Iterable[Alert]) -> list[Alert]:
    """Oldest first, but each endpoint's as in its history.

    An entry has the time at which its look began, so a later one can have an earlier time.
    """
    by_time = sorted(alerts, key=lambda alert: alert.entry.at)
    numbered: dict[str, deque[Alert]] = {}
    for alert in sorted(by_time, key=lambda alert: alert.entry.number):
        if alert.entry.number:
            numbered.setdefault(alert.endpoint, deque()).append(alert)
    return [numbered[alert.endpoint].popleft() if alert.entry.number else alert for alert in by_time]


def urgent_first(alerts: list[Alert]) -> list[Alert]:
    """An urgent alert takes the earlier ones of its endpoint along, so that it overtakes only the others'."""
    last = {alert.endpoint: position for position, alert in enumerate(alerts) if alert.entry.loud}
    ranked = sorted(enumerate(alerts), key=lambda one: one[0] > last.get(one[1].endpoint, -1))
    return [alert for _, alert in ranked]
