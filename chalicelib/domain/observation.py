"""What AWS said about one endpoint, and about everything it refers to, in one look."""

from datetime import datetime
from enum import StrEnum

from chalicelib.domain.content import Content, slots
from chalicelib.domain.dials import Capacity, Dial
from chalicelib.domain.gates import Gates
from chalicelib.domain.packages import Package, Version, in_group
from chalicelib.domain.parts.components import Component
from chalicelib.domain.parts.monitors import Monitor
from chalicelib.domain.parts.scaling import Target
from chalicelib.domain.values import Json, Value


class EndpointStatus(StrEnum):
    """The statuses that call for different handling. AWS's other ones all mean "busy"."""

    CREATING = "Creating"
    IN_SERVICE = "InService"
    DELETING = "Deleting"
    FAILED = "Failed"
    ROLLBACK_FAILED = "UpdateRollbackFailed"
    OUT_OF_SERVICE = "OutOfService"


UNHEALTHY = (EndpointStatus.FAILED, EndpointStatus.ROLLBACK_FAILED, EndpointStatus.OUT_OF_SERVICE)


class LiveVariant(Value):
    name: str
    shadow: bool = False
    weight: float
    current_weight: float
    capacities: dict[Capacity, int]
    current_count: int | None = None
    images: tuple[str, ...] = ()


class Endpoint(Value):
    name: str
    arn: str
    status: str
    created: datetime
    modified: datetime
    config: str
    """While an update runs, and after one has failed, this is still the old config."""
    pending_config: str | None = None
    pending_since: datetime | None = None
    failure: str | None = None
    strategy: Json | None = None
    variants: tuple[LiveVariant, ...] = ()
    capturing: bool = False
    progress: str | None = None
    """What stage an update is at, in AWS's words."""

    @property
    def busy(self) -> bool:
        return self.status != EndpointStatus.IN_SERVICE and self.status not in UNHEALTHY

    @property
    def moving(self) -> bool:
        """Busy with more than scaling or maintenance: what it serves is about to change."""
        starting_or_ending = self.status in (EndpointStatus.CREATING, EndpointStatus.DELETING)
        return starting_or_ending or (self.busy and self.pending_config is not None)

    @property
    def weights(self) -> dict[str, float]:
        return {variant.name: variant.weight for variant in self.variants}

    @property
    def capacities(self) -> dict[Dial, int]:
        return {Dial(v.name, kind): n for v in self.variants for kind, n in v.capacities.items()}


class Resource(Value):
    """A config or a model, in normal form."""

    name: str
    arn: str
    created: datetime
    body: Json


class Observation(Value):
    """None stands for a resource that AWS said does not exist. A read that failed gives no observation."""

    at: datetime
    endpoint: Endpoint | None = None
    tags: dict[str, str] = {}
    configs: dict[str, Resource | None] = {}
    models: dict[str, Resource | None] = {}
    approved: dict[str, tuple[Version, ...]] = {}
    """For each tracked group, lowest version first."""
    packages: dict[str, Package | None] = {}
    components: dict[str, Component] = {}
    scaling: dict[str, Target] = {}
    monitors: dict[str, Monitor] = {}
    alarms: dict[str, str] = {}
    """The state of each alarm that `Verify` names, if it exists."""
    gates: Gates = Gates()
    monitors_closed: str | None = None
    """Why this account may not read monitoring schedules. AWS has closed Model Monitor to new customers."""
    unread: str | None = None
    """Why something that a rollback can do without could not be read: tags, alarms, scaling or the registry."""
    incomplete: str | None = None
    """Why monitoring schedules could not be read just now. That is no reason to hold up a rollout."""

    def model_body(self, name: str) -> Json | None:
        model = self.models.get(name)
        return model.body if model else None

    def content(self, config_name: str) -> Content | None:
        """What an endpoint would load from this config now."""
        if not (config := self.configs.get(config_name)):
            return None
        names = slots(config.body).values()
        return Content(config=config.body, models={name: self.model_body(name) for name in names})

    def lost_approval(self, package: str) -> bool:
        if package not in self.packages:
            listed = [versions for group, versions in self.approved.items() if in_group(package, group)]
            return any(all(v.arn.lower() != package.lower() for v in versions) for versions in listed)
        found = self.packages[package]
        return found is None or not found.approved
