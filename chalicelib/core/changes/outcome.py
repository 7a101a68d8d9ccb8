"""How an attempt at a step can turn out."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum

from chalicelib.core.changes.failure import FailureCause
from chalicelib.core.values import Value


class Intent(Value):
    """A call that AWS cannot tell from its repetition, noted before it is made."""

    at: datetime
    modified: datetime | None
    """The resource's LastModifiedTime just before the call."""
    failure: str | None = None
    """Its FailureReason just before the call."""
    accepted: bool = False


SETTLE = 4
"""Seconds after which something just created can be counted on to be visible."""


class Blame(StrEnum):
    """What a failure is put down to, which decides who else is warned and whether it is tried again."""

    MODEL = "model"
    """The models themselves, which would fail anywhere."""
    QUOTA = "quota"
    CAPACITY = "capacity"
    OURSELVES = "ourselves"
    """Our calls were throttled or met AWS's errors."""
    UNKNOWN = "unknown"

    @property
    def passes(self) -> bool:
        return self in (Blame.CAPACITY, Blame.OURSELVES)

    @classmethod
    def of(cls, reason: str | None) -> "Blame":
        """For a change that AWS took and could not carry out, where only its words tell."""
        blames = {FailureCause.CAPACITY: cls.CAPACITY, FailureCause.QUOTA: cls.QUOTA}
        if cause := FailureCause.of(reason):
            return cls.MODEL if cause is FailureCause.HEALTH_CHECK else blames.get(cause, cls.UNKNOWN)
        return cls.MODEL if "alarm" in (reason or "").lower() else cls.UNKNOWN


@dataclass(frozen=True)
class Done:
    settle: float = 0
    note: str | None = None


@dataclass(frozen=True)
class Later:
    """AWS is at work. Waiting is not a fault."""

    delay: float
    why: str


@dataclass(frozen=True)
class Retry:
    why: str
    pause: timedelta | None = None
    """In place of the usual back-off."""


@dataclass(frozen=True)
class Replan:
    """The world is no longer as the plan found it."""

    why: str
    taken: tuple[str, ...] = ()
    """Names that turned out to hold something else."""
    must_detach: tuple[str, ...] = ()
    """Hosts that AWS will not change until what is attached to them is out of the way."""
    smaller_batches: bool = False


@dataclass(frozen=True)
class StandDown:
    why: str
    at_the_door: bool = False


@dataclass(frozen=True)
class Failed:
    why: str
    blame: Blame = Blame.UNKNOWN
    hosts: tuple[str, ...] = ()
    """The variants or components that failed, where that can be told."""


@dataclass(frozen=True)
class Displaced:
    """Somebody else has replaced what the rollout loaded."""

    why: str
    part: str


Outcome = Done | Later | Retry | Replan | StandDown | Failed | Displaced
