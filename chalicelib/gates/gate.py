"""The two kinds of gate, and their one answer."""

from collections.abc import Callable, Set
from datetime import datetime, timedelta
from enum import StrEnum

from chalicelib.core.changes.rollout import Pass
from chalicelib.core.documents.difference import short_name
from chalicelib.core.resources.packages import Version
from chalicelib.core.values import Value
from chalicelib.gates.facts import GateFacts


class Waiting(StrEnum):
    APPROVAL = "approval"
    HELD = "held"
    SOAK = "soak"
    FROZEN = "frozen"
    PINNED = "pinned"
    BLOCKED = "blocked"
    GRANT = "grant"
    WINDOW = "window"


class Wait(Value):
    reason: Waiting | None
    """None for a place, which a status shows by its queued rollout."""
    message: str
    until: datetime | None = None


class After(Value):
    endpoint: str
    seconds: int
    stack: str | None = None

    @property
    def key(self) -> str:
        return f"{self.stack}/{self.endpoint}".lower() if self.stack else self.endpoint.lower()

    def __str__(self) -> str:
        return f"{self.endpoint} in the stack {self.stack}" if self.stack else self.endpoint


class Window(Value):
    days: frozenset[int]
    """On which it opens. Monday is 0."""
    opens: timedelta
    closes: timedelta
    """Both as a clock on the wall shows them. If it is not after `opens`, it is on the next day."""
    zone: str


class Candidate(Value):
    """An approved version, and what one endpoint asks of it."""

    version: Version
    stage: str | None = None
    stage_status: str | None = None
    after: tuple[After, ...] = ()
    window: Window | None = None
    started: bool = False
    """Its rollout is running, so neither another stack nor the time of day has a say any more."""
    needs_promotion: bool = False
    released: bool = False
    """A person has promoted it, or the endpoint is only observed."""
    trusted: bool = False
    """The same, and it was known then that it had failed elsewhere."""

    @property
    def name(self) -> str:
        return short_name(self.version.arn)


VersionGate = Callable[[Candidate, GateFacts, datetime], Wait | None]
RolloutGate = Callable[[Set[Pass], GateFacts, datetime], Wait | None]
