"""One attempt to move an endpoint to a revision."""

from datetime import datetime
from enum import Enum, StrEnum, auto

from pydantic import Field

from chalicelib.core.changes.evidence import Evidence
from chalicelib.core.changes.failure import FailureCause
from chalicelib.core.values import Value

SERVICE = "sagekeeper"
"""The actor of whatever no person asked for."""


class RolloutStatus(StrEnum):
    HELD = "held"
    QUEUED = "queued"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    ROLLED_BACK = "rolled_back"
    SUPERSEDED = "superseded"
    CANCELLED = "cancelled"


class Trigger(StrEnum):
    DECLARATION = "declaration"
    APPROVAL = "approval"
    REJECTION = "rejection"
    HEAL = "heal"
    SYNC = "sync"
    REQUEST = "request"
    ROLLBACK = "rollback"
    RESUME = "resume"

    @property
    def asked_for(self) -> bool:
        """Whether a person asked for this very rollout, rather than it following from the state."""
        return self in (Trigger.SYNC, Trigger.REQUEST, Trigger.ROLLBACK)


class Asker(StrEnum):
    PERSON = "person"
    SERVICE = "service"


class Pass(Enum):
    """A gate that some rollouts need not wait at."""

    FREEZE = auto()
    PLACE = auto()


class Ramp(Value):
    variant: str
    steps: tuple[float, ...]
    """Percentages of the traffic."""
    seconds: int = 600


class Scope(Value):
    """What a rollout is about, besides what its revision changes."""

    content: bool = False
    """Make the models and config match, even where the revision leaves them as they were."""
    weights: bool = False
    """Set the weights, even where they are ignored or the revision leaves them as they were."""
    everything: bool = False
    """Correct all drift, as a heal or a sync does."""
    recreate: bool = False
    """Bring back what somebody deleted, which takes a person's sync."""
    restart: bool = False
    going_back: bool = Field(default=False, alias="hurried")
    """A rollback: no slow strategy, and no verification."""
    verify: bool = False
    """Verify what serves, even if nothing is loaded."""
    models: dict[str, str] = {}
    """The content id of each model that a person asked for, without which it has not succeeded."""
    named: dict[str, str] = {}
    """The origins that a person asked for with whatever their addresses hold now, each with its key."""
    ramp: Ramp | None = None
    config: str | None = None
    """The owner's config that a config-led endpoint is to move to."""

    def __or__(self, other: "Scope") -> "Scope":
        """A ramp goes with nothing else, so no other rollout takes one over."""
        fields = Scope.model_fields.keys() - {"ramp", "config"}
        joined = {field: getattr(self, field) | getattr(other, field) for field in fields}
        return Scope(**joined, config=other.config or self.config)


HEAL = Scope(content=True, everything=True)
SYNC = HEAL.but(recreate=True)
GOING_BACK = Scope(content=True, going_back=True)


class StepStatus(StrEnum):
    PENDING = "pending"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"
    SKIPPED = "skipped"


class StepReport(Value):
    action: str
    description: str
    status: StepStatus = StepStatus.PENDING
    note: str | None = None


class Origin(Value):
    trigger: Trigger
    actor: str = SERVICE
    reason: str | None = None
    asker: Asker = Asker.SERVICE
    """The actor is only who is credited. An edit that carries an approval in is still the service's doing."""
    despite_freeze: bool = False

    @classmethod
    def by(cls, actor: str, trigger: Trigger, reason: str | None = None) -> "Origin":
        return cls(trigger=trigger, actor=actor, reason=reason, asker=Asker.PERSON)


class Rollout(Origin):
    id: str
    status: RolloutStatus = RolloutStatus.QUEUED
    scope: Scope = Field(default=Scope(), alias="ask")
    revision: str | None = None
    from_revision: str | None = None
    from_config: str | None = None
    """For a move to an owner's config, the one that it leaves."""
    approvals: tuple[str, ...] = ()
    """Who approved each version that it loads and who rejected each that it leaves, with their notes."""
    models: dict[str, str] = {}
    packages: tuple[str, ...] = ()
    """The versions that it was held for."""
    error: str | None = None
    cause: FailureCause | None = Field(default=None, exclude_if=lambda cause: cause is None)
    """What a failure is put down to, where AWS's reason tells."""
    log_group: str | None = Field(default=None, exclude_if=lambda group: group is None)
    """Where the containers of a rollout that failed wrote their logs."""
    superseded_by: str | None = None
    requested_at: datetime
    started_at: datetime | None = None
    finished_at: datetime | None = None
    steps: tuple[StepReport, ...] = ()
    notes: tuple[str, ...] = ()
    """Its plan's notes and warnings."""
    evidence: tuple[Evidence, ...] = ()
    attempt: int = 0
    """How many rollouts before it met the same passing fault."""
    confirmed: tuple[str, ...] | None = None
    """Of a sync whose plan was confirmed, a mark for each change that it may make when its turn comes."""

    @property
    def passes(self) -> frozenset[Pass]:
        return passes_of(self.asker, self.scope) | ({Pass.FREEZE} if self.despite_freeze else set())


def passes_of(asker: Asker, scope: Scope) -> frozenset[Pass]:
    if scope.going_back:
        return frozenset(Pass)
    return frozenset([Pass.PLACE] if asker is Asker.PERSON else [])
