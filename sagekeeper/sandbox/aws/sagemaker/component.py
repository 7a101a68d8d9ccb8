"""An inference component: what it really loaded, and how the API shows it."""

from dataclasses import dataclass, field, replace

from sagekeeper.sandbox.aws.sagemaker.conventions import pick, resource_arn
from sagekeeper.sandbox.aws.sagemaker.fleet import deployed_image
from sagekeeper.sandbox.aws.sagemaker.models import Loaded
from sagekeeper.sandbox.aws.sagemaker.stages import Stage
from sagekeeper.sandbox.aws.server_defaults import ServerDefault
from sagekeeper.sandbox.aws.wire import Json

_STATUSES = {
    "CREATE_IN_PROGRESS": "Creating",
    "IN_SERVICE": "InService",
    "UPDATE_IN_PROGRESS": "Updating",
    "UPDATE_RC_IN_PROGRESS": "Updating",
    "DELETE_IN_PROGRESS": "Deleting",
    "FAILED": "Failed",
}


@dataclass(frozen=True)
class Build:
    """A component's specifications, each with the container that it loaded."""

    parts: list[tuple[Json, Loaded]]
    several: bool
    """Whether they were given as Specifications."""
    instance_type: str
    resolved_at: float

    @property
    def loaded(self) -> Loaded:
        fitting = (loaded for spec, loaded in self.parts if spec.get("InstanceType") == self.instance_type)
        return next(fitting, self.parts[0][1])

    @property
    def broken(self) -> bool:
        return any(loaded.broken for _, loaded in self.parts)

    def stored_as(self, request: Json) -> "Build":
        """The same containers, under the specifications of a request that has been filled in."""
        specs = request["Specifications"] if self.several else [request["Specification"]]
        parts = [(spec | stored, loaded) for (spec, loaded), stored in zip(self.parts, specs, strict=True)]
        return replace(self, parts=parts)

    def description(self) -> Json:
        specs = [self._described(spec, loaded) for spec, loaded in self.parts]
        return {"Specifications": specs} if self.several else {"Specification": specs[0]}

    def _described(self, spec: Json, loaded: Loaded) -> Json:
        """The image comes back in another field than it went in. One that came from a model does not show."""
        container = dict(spec.get("Container", {}))
        if container.pop("Image", None) is None or loaded.image is None:
            return spec
        container["DeployedImage"] = deployed_image(loaded.image, loaded.digest, self.resolved_at)
        return {"DataCacheConfig": {"EnableCaching": True}, **spec, "Container": container}


@dataclass
class Component:
    name: str
    endpoint_name: str
    variant: str
    base: str | None
    build: Build
    desired_copies: int
    created_at: float
    modified_at: float
    copies: int = 0
    state: str = "CREATE_IN_PROGRESS"
    """Finer than the status, and seen only in refusals."""
    pending: Build | None = None
    stage: Stage | None = None
    failure: str | None = None
    strategy: Json | None = None
    shown_strategy: Json | None = None
    """The strategy with what AWS filled in, which changes nothing of how the update goes."""
    server_defaults: list[ServerDefault] = field(default_factory=list)
    """Those that it was created under, which hold through its updates."""
    orphaned: bool = False
    moves: int = 0
    """Counts changes of state, so that a timer can tell that it has been overtaken."""
    invocations: int = 0

    @property
    def arn(self) -> str:
        return resource_arn("inference-component", self.name)

    @property
    def status(self) -> str:
        return _STATUSES[self.state]

    @property
    def busy(self) -> bool:
        return self.state.endswith("_IN_PROGRESS")

    def summary(self) -> Json:
        return {
            "InferenceComponentName": self.name,
            "InferenceComponentArn": self.arn,
            "InferenceComponentStatus": self.status,
            "EndpointName": self.endpoint_name,
            "EndpointArn": resource_arn("endpoint", self.endpoint_name),
            "VariantName": self.variant,
            "CreationTime": self.created_at,
            "LastModifiedTime": self.modified_at,
        }

    def description(self, holder: "Component") -> Json:
        """`holder` has the copies: an adapter's base. An update shows its specification before it has worked."""
        runtime: Json = {"DesiredCopyCount": holder.desired_copies, "CurrentCopyCount": holder.copies}
        if holder.build.several:
            placed = {"InstanceType": holder.build.instance_type, "CurrentCopyCount": holder.copies}
            runtime["PlacementStatus"] = [placed]
        rest = {
            "RuntimeConfig": runtime,
            "FailureReason": self.failure,
            "LastDeploymentConfig": self.shown_strategy,
        }
        return self.summary() | (self.pending or self.build).description() | pick(rest, *rest)
