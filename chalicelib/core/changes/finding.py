"""One way in which an endpoint differs from what it should be serving."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from enum import StrEnum
from typing import Any

from pydantic import Field

from chalicelib.core.changes.authors import Author
from chalicelib.core.documents.difference import Difference
from chalicelib.core.values import Json, Value


class Kind(StrEnum):
    """Worst first."""

    MISSING_ENDPOINT = "missing_endpoint"
    UNHEALTHY = "unhealthy"
    BAD_MODEL = "bad_model"
    FAILED_UPDATE = "failed_update"
    STALE_CONFIG = "stale_config"
    STALE_MODEL = "stale_model"
    STALE_ARTIFACT = "stale_artifact"
    STALE_IMAGE = "stale_image"
    REJECTED_VERSION = "rejected_version"
    MISSING_CONFIG = "missing_config"
    MISSING_MODEL = "missing_model"
    OVERDUE = "overdue"
    CHANGED = "changed"

    @property
    def missing(self) -> bool:
        return self.startswith("missing_")

    @property
    def needs_restart(self) -> bool:
        """Nobody approved the new bytes, so only a person may have them loaded."""
        return self in (Kind.STALE_ARTIFACT, Kind.STALE_IMAGE)

    @property
    def rank(self) -> int:
        return list(Kind).index(self)


class Finding(Value):
    kind: Kind
    path: str
    expected: Any = None
    actual: Any = None
    message: str
    differences: tuple[Difference, ...] = ()
    """The first few fields in which a replaced config or model is not what was loaded."""
    by: Author | None = None
    """Who caused it. None while that is not known."""
    urgent: bool = Field(default=False, exclude=True)
    """Production is at risk through our doing, so it cannot be ignored or muted."""

    @property
    def key(self) -> str:
        """What makes it the same finding from one look to the next."""
        return f"{self.kind} {self.path}"

    @classmethod
    def changed(cls, difference: Difference) -> "Finding":
        return cls(kind=Kind.CHANGED, message=str(difference), **dict(difference))

    @classmethod
    def missing(cls, kind: Kind, path: str, what: str, name: str) -> "Finding":
        return cls(kind=kind, path=path, expected=name, message=f"The {what} {name} does not exist")

    @classmethod
    def left_over(cls, path: str, what: str) -> "Finding":
        message = f"{what} was taken out of the declaration, and is still there"
        return cls(kind=Kind.CHANGED, path=path, actual="present", message=message)


PATIENCE = timedelta(hours=2)
"""How long something may be under way before it is overdue."""


def overdue(
    at: datetime, path: str, what: str, status: str, since: datetime, strategy: Json | None = None
) -> Iterator[Finding]:
    if at - since > PATIENCE + _allowed_time(strategy or {}):
        message = f"{what} has been {status} since {since:%Y-%m-%d %H:%M} UTC"
        yield Finding(kind=Kind.OVERDUE, path=path, expected="InService", actual=status, message=message)


def _allowed_time(strategy: Json) -> timedelta:
    """A canary or a rolling update may be set to take hours. AWS allows it eight."""
    policy = strategy.get("BlueGreenUpdatePolicy") or strategy.get("RollingUpdatePolicy")
    return timedelta(seconds=policy.get("MaximumExecutionTimeoutInSeconds", 28800) if policy else 0)
