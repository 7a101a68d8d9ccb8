"""What the gates judge by."""

from datetime import datetime

from chalicelib.core.resources.identity import Identity
from chalicelib.core.resources.report import Report
from chalicelib.core.values import Value


class Freeze(Value):
    reason: str
    actor: str
    since: datetime
    until: datetime | None = None
    everything: bool = False

    def __str__(self) -> str:
        end = f" until {self.until:%Y-%m-%d %H:%M} UTC" if self.until else ""
        return f"{self.actor} froze {'every endpoint' if self.everything else 'it'}{end}: {self.reason}"


class Soak(Value):
    """How long a package has served, verified and in sync, without a break."""

    since: datetime | None = None
    """When the present stretch began, if it is in one."""
    longest: float = 0

    def seconds(self, at: datetime) -> float:
        return max(self.longest, (at - self.since).total_seconds() if self.since else 0)


class Suspect(Value):
    """A package that failed its health check, or was found bad, somewhere."""

    endpoint: str
    rollout: str
    rolled_back: bool = False


class Shared(Value):
    """What all endpoints share. It is one item, so that no place is given for a package that has just failed."""

    version: int = 0
    freeze: Freeze | None = None
    suspects: dict[str, Suspect] = {}
    """By lower-cased ARN, as are soaks."""
    running: dict[str, datetime] = {}
    """The endpoints that hold a place for an automatic rollout."""
    line: tuple[str, ...] = ()
    """Those that wait for one."""


class GateFacts(Value):
    endpoint: str = ""
    granted: bool = True
    """Whether the stack lets the service write to SageMaker."""
    places: int = 1
    shared: Shared = Shared()
    own_freeze: Freeze | None = None
    upstream: dict[str, dict[str, Soak]] = {}
    """What has served on each endpoint of this stack that `After` names, by its `key`, if there is such a one."""
    reports: dict[str, Report | str] = {}
    """For each one in another stack that was asked about, the answer or why there is none."""
    identities: dict[str, Identity] = {}
    """Those of the versions that wait, by lower-cased ARN."""
    place: str = ""
    """How other stacks name this endpoint."""
