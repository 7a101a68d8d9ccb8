"""What the outbox asks of whatever takes alerts."""

from collections.abc import Sequence
from datetime import datetime
from typing import Protocol

from chalicelib.alerts.alert import Alert
from chalicelib.alerts.pacing import Channel


class Undelivered(Exception):
    def __init__(self, why: str, retry_after: int = 0, accepted: Sequence[Alert] = ()) -> None:
        super().__init__(why)
        self.retry_after = retry_after
        self.accepted = accepted


class MessageRefused(Undelivered):
    """Slack objects to the message itself, so the same one will never be accepted."""


class Destination(Protocol):
    def wants(self, alert: Alert) -> bool: ...

    def next_post(self, channel: Channel, waiting: Sequence[Alert], at: datetime) -> tuple[datetime, int]:
        """When to post next, and how many of these alerts."""

    def post(self, alerts: Sequence[Alert]) -> Sequence[Alert]:
        """Gives those that were accepted, which is one at least, or raises Undelivered."""
