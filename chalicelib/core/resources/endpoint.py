"""An endpoint, a config and a model, as AWS describes them."""

from datetime import datetime
from enum import StrEnum

from chalicelib.core.resources.traffic import Capacity, VariantCapacity
from chalicelib.core.values import Json, Value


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


class Stage(Value):
    """How far AWS has got with a variant's new fleet, or with a component."""

    name: str
    stage: str
    message: str | None = None
    count: int | None = None
    desired_count: int | None = None
    component: bool = False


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
    digests: dict[str, str] = {}
    """The digest that each image's name stood for when it was loaded."""
    resolved_at: datetime | None = None
    capturing: bool = False
    progress: str | None = None
    """What stage an update is at, in AWS's words."""
    stages: tuple[Stage, ...] = ()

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
    def capacities(self) -> dict[VariantCapacity, int]:
        return {VariantCapacity(v.name, kind): n for v in self.variants for kind, n in v.capacities.items()}


class Resource(Value):
    """A config or a model, in normal form."""

    name: str
    arn: str
    created: datetime
    body: Json
