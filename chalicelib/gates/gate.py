"""The two kinds of gate, and their one answer."""

from collections.abc import Callable, Set
from datetime import datetime
from enum import Enum, StrEnum, auto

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


class Wait(Value):
    reason: Waiting | None
    """None for a place, which a status shows by its queued rollout."""
    message: str
    until: datetime | None = None


class After(Value):
    endpoint: str
    seconds: int


class Candidate(Value):
    """An approved version, and what one endpoint asks of it."""

    version: Version
    stage: str | None = None
    stage_status: str | None = None
    after: After | None = None
    needs_promotion: bool = False
    released: bool = False
    """A person has promoted it, or the endpoint is only observed."""
    trusted: bool = False
    """The same, and it was known then that it had failed elsewhere."""

    @property
    def name(self) -> str:
        return short_name(self.version.arn)


class Moment(Enum):
    REQUEST = auto()
    QUEUE = auto()
    START = auto()
    RUNNING = auto()
    """Before each step, until one has changed what serves."""


VersionGate = Callable[[Candidate, GateFacts, datetime], Wait | None]
RolloutGate = Callable[[Set[Pass], Moment, GateFacts, datetime], Wait | None]
