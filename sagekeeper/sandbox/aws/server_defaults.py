"""Fields that AWS fills in for a caller who leaves them out."""

import copy
from dataclasses import dataclass
from functools import cache
from typing import Any

from botocore.model import ListShape, MapShape, Shape, StructureShape

from sagekeeper.sandbox.aws import shapes
from sagekeeper.sandbox.aws.catalog import operation_model
from sagekeeper.sandbox.aws.wire import AwsError, Json

JOB_KINDS = ("DataQuality", "ModelQuality", "ModelBias", "ModelExplainability")

_UPDATED = ("Endpoint", "InferenceComponent", "MonitoringSchedule")
_CREATED = (
    *_UPDATED,
    "Model",
    "EndpointConfig",
    "ModelPackage",
    "ModelPackageGroup",
    *(f"{kind}JobDefinition" for kind in JOB_KINDS),
)
_SERVICE_OF = {
    **{f"Create{kind}": "sagemaker" for kind in _CREATED},
    **{f"Update{kind}": "sagemaker" for kind in _UPDATED},
    **dict.fromkeys(
        ("RegisterScalableTarget", "PutScalingPolicy", "PutScheduledAction"), "application-autoscaling"
    ),
}
# These need no field, but sending one of them is a choice of what the resource is.
_CHOICES = (
    "PrimaryContainer",
    "Specification",
    "Container",
    "DeploymentConfig",
    "StepScalingPolicyConfiguration",
    "CustomizedMetricSpecification",
    "ModelDataSource",
)
_EACH = "[]"


@dataclass(frozen=True)
class ServerDefault:
    operation: str
    steps: tuple[str, ...]
    value: Any
    needs: int
    """How many of the steps lead through blocks that the caller must have sent."""

    @classmethod
    def read(cls, operation: str, path: str, value: Any) -> "ServerDefault":
        """Raises ValueError, which names the part that is wrong."""
        if operation not in _SERVICE_OF:
            raise ValueError(f"operation: {operation!r} is not one of {', '.join(_SERVICE_OF)}")
        shape: Any = operation_model(_SERVICE_OF[operation], operation).input_shape
        steps, needs = path.replace(_EACH, f".{_EACH}").split("."), 0
        for depth, step in enumerate(steps):
            required = set(shape.required_members) - {step}
            if depth and (required or step == _EACH or steps[depth - 1] in _CHOICES):
                needs = depth
            shape = _member(shape, step, ".".join([operation, *steps[:depth]]).replace(f".{_EACH}", _EACH))
        if steps[-1] == _EACH:
            raise ValueError(f"path: it must end in a field; leave out the last {_EACH} to fill in the list")
        _check_value(value, shape)
        return cls(operation, tuple(steps), copy.deepcopy(value), needs)

    def fill(self, block: Any, depth: int = 0) -> None:
        step = self.steps[depth]
        if step == _EACH:
            for item in block:
                self.fill(item, depth + 1)
        elif depth == len(self.steps) - 1:
            block.setdefault(step, copy.deepcopy(self.value))
        elif step in block or depth >= self.needs:
            self.fill(block.setdefault(step, {}), depth + 1)


def filled(request: Json, defaults: list[ServerDefault], *operations: str) -> Json:
    """A copy of a request, to be stored once the request itself has passed every check.

    A block is filled in before the fields inside it. Of two defaults for one field, the later wins.
    """
    result = copy.deepcopy(request)
    everything = [*_always(), *defaults]
    latest = {default.steps: default for default in everything if default.operation in operations}
    for steps in sorted(latest, key=len):
        latest[steps].fill(result)
    return result


@cache
def _always() -> list[ServerDefault]:
    """What recorded replies hold, whatever was sent. Defaults that depend on another field are with their resource."""
    inline = "MonitoringScheduleConfig.MonitoringJobDefinition."
    jobs = [
        (f"Create{kind}JobDefinition", "", f"{kind}JobInput", f"{kind}JobOutputConfig") for kind in JOB_KINDS
    ]
    jobs.append(("CreateMonitoringSchedule", inline, "MonitoringInputs[]", "MonitoringOutputConfig"))
    always: list[tuple[str, str, Any]] = [
        ("CreateModel", f"{container}.ImageConfig.RepositoryAuthConfig", {})
        for container in ("PrimaryContainer", "Containers[]")
    ]
    for operation, root, inputs, outputs in jobs:
        fields: Json = {
            "StoppingCondition.MaxRuntimeInSeconds": 3600,
            f"{outputs}.MonitoringOutputs[].S3Output.S3UploadMode": "EndOfJob",
        }
        for source in ("EndpointInput", "BatchTransformInput"):
            fields[f"{inputs}.{source}.S3InputMode"] = "File"
            fields[f"{inputs}.{source}.S3DataDistributionType"] = "FullyReplicated"
        always += [(operation, root + path, value) for path, value in fields.items()]
    return [ServerDefault.read(*default) for default in always]


def _member(shape: Shape, step: str, place: str) -> Shape:
    if isinstance(shape, ListShape):
        if step != _EACH:
            raise ValueError(f"path: {place} is a list, so write {place.rpartition('.')[2]}{_EACH}")
        return shape.member
    if isinstance(shape, MapShape) and step not in ("", _EACH):
        return shape.value
    members = shape.members if isinstance(shape, StructureShape) else {}
    if step not in members:
        raise ValueError(f"path: {place} has no {step!r}; it has {', '.join(members) or 'no fields'}")
    return members[step]


def _check_value(value: Any, shape: Shape) -> None:
    if value == {} and isinstance(shape, StructureShape):
        # AWS answers with some blocks empty, though it would not accept them so.
        return
    try:
        known = shapes.checked(value, shape, "value")
    except AwsError as error:
        raise ValueError(f"value: {error.message}") from None
    if known != value:
        raise ValueError(f"value: it holds a null, or a field that {shape.name} does not have")
