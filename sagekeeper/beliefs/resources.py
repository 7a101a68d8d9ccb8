"""The kinds of resource that the checks make, and the calls for each."""

import shlex
from dataclasses import dataclass

from botocore import xform_name

from sagekeeper.beliefs.fields import Json

SCALING = "application-autoscaling"
_BUSY = ("Creating", "Updating", "SystemUpdating", "RollingBack", "Deleting", "Pending", "InProgress")


@dataclass(frozen=True)
class Kind:
    label: str
    service: str
    create: str
    describe: str
    delete: str
    key: tuple[str, ...]
    """The fields that name one."""
    status: str = ""
    """The field that shows it, for a kind that takes time to change."""


def _sagemaker(label: str, noun: str, *, key: str = "", slow: bool = False) -> Kind:
    create, describe, delete = (xform_name(verb + noun) for verb in ("Create", "Describe", "Delete"))
    status = f"{noun}Status" if slow else ""
    return Kind(label, "sagemaker", create, describe, delete, (key or f"{noun}Name",), status)


SCHEDULE = _sagemaker("monitoring schedule", "MonitoringSchedule", slow=True)
DEFINITION = _sagemaker("job definition", "DataQualityJobDefinition", key="JobDefinitionName")
COMPONENT = _sagemaker("component", "InferenceComponent", slow=True)
ENDPOINT = _sagemaker("endpoint", "Endpoint", slow=True)
CONFIG = _sagemaker("config", "EndpointConfig")
MODEL = _sagemaker("model", "Model")
PACKAGE = _sagemaker("package", "ModelPackage", slow=True)
GROUP = _sagemaker("package group", "ModelPackageGroup", slow=True)
ALARM = Kind("alarm", "cloudwatch", "put_metric_alarm", "describe_alarms", "delete_alarms", ("AlarmNames",))
OBJECT = Kind("S3 object", "s3", "put_object", "head_object", "delete_object", ("Bucket", "Key"))
TARGET = Kind(
    "scalable target",
    SCALING,
    "register_scalable_target",
    "describe_scalable_targets",
    "deregister_scalable_target",
    ("ServiceNamespace", "ResourceId", "ScalableDimension"),
)

# Each goes before what it depends on. A target takes its policies along.
DELETION_ORDER = (
    SCHEDULE,
    DEFINITION,
    ALARM,
    TARGET,
    COMPONENT,
    ENDPOINT,
    CONFIG,
    MODEL,
    PACKAGE,
    GROUP,
    OBJECT,
)


@dataclass
class Resource:
    kind: Kind
    key: Json

    def __str__(self) -> str:
        return f"{self.kind.label} {' '.join(self._values())}"

    @property
    def name(self) -> str:
        return self._values()[0]

    def is_busy(self, description: Json) -> bool:
        return description.get(self.kind.status) in _BUSY

    def deletion_command(self, region: str) -> str:
        service = "s3api" if self.kind is OBJECT else self.kind.service
        words = ["aws", service, self.kind.delete.replace("_", "-"), "--region", region]
        for field, value in zip(self.key, self._values(), strict=True):
            words += [f"--{xform_name(field, '-')}", value]
        return shlex.join(words)

    def _values(self) -> list[str]:
        return [value[0] if isinstance(value, list) else value for value in self.key.values()]
