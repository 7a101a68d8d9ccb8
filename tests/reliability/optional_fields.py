"""Draws fields that AWS might fill in, with values for them, from botocore's own shapes."""

import re
from functools import cache

import botocore.session

from tests.world import IMAGE, ROLE

MONITOR_TYPES = ("DataQuality", "ModelQuality", "ModelBias", "ModelExplainability")

CALLS = {
    "CreateModel": "sagemaker",
    "CreateEndpointConfig": "sagemaker",
    "CreateInferenceComponent": "sagemaker",
    **{f"Create{kind}JobDefinition": "sagemaker" for kind in MONITOR_TYPES},
    "CreateMonitoringSchedule": "sagemaker",
    "UpdateEndpoint": "sagemaker",
    "RegisterScalableTarget": "application-autoscaling",
    "PutScalingPolicy": "application-autoscaling",
    "PutScheduledAction": "application-autoscaling",
}

# The names below match the end of a path, without its brackets.
NEVER = {
    "says what is loaded": (
        "Image ModelDataUrl ModelDataSource ModelPackageName ArtifactUrl ModelName "
        "BaseInferenceComponentName InferenceSpecificationName"
    ),
    "says where it runs, or in what number, which the request did another way": (
        "VariantName InstanceType InstancePools ServerlessConfig RuntimeConfig Specifications"
    ),
    "makes it another kind of endpoint": "AsyncInferenceConfig ShadowProductionVariants",
    "makes it another kind of monitor": "BatchTransformInput MonitoringJobDefinitionName MonitoringType",
    "makes it another kind of policy or strategy": (
        "PolicyType PredictiveScalingPolicyConfiguration CustomizedMetricSpecification "
        "RollingUpdatePolicy CanarySize LinearStepSize"
    ),
    "belongs to a routing strategy that was not asked for": "PrefixAwareRoutingConfig",
    "leaves a gap in the steps": "MetricIntervalLowerBound MetricIntervalUpperBound",
    "changes the limits that were asked for": "ScalableTargetAction",
    "is an argument of the call, and no part of what is stored": (
        "RetainAllVariantProperties ExcludeRetainedVariantProperties RetainDeploymentConfig"
    ),
}
ONLY_INSIDE = {
    "is one of several alternatives, so it is filled in only where the request chose it": (
        "PrimaryContainer Containers Container MonitoringJobDefinition DeploymentConfig BlueGreenUpdatePolicy "
        "StepScalingPolicyConfiguration TargetTrackingScalingPolicyConfiguration"
    ),
}
# Any other value of these would contradict the request, or change what the resource is.
FIXED = {
    "PrimaryContainer.Mode": "SingleModel",
    "Containers.Mode": "SingleModel",
    "ManagedInstanceScaling.Status": "DISABLED",
    "RoutingStrategy": "LEAST_OUTSTANDING_REQUESTS",
    "EnableCapture": True,
    "EnableTracing": False,  # AWS does not combine tracing with capture.
    "AlarmName": "risk-5xx",
    "StartTime": 1_600_000_000,
    "EndTime": 4_000_000_000,
    "Timezone": "Etc/UTC",
}

_ARN = "arn:aws:sagemaker:us-east-1:123456789012"
_TEXTS = (
    "filled",
    "s3://filled/in",
    "/opt/ml/filled",
    "text/csv",
    "-PT1H",
    "mig-1g.10gb",
    IMAGE,
    ROLE,
    f"{_ARN}:ml-reservation/filled",
    f"{_ARN}:hub-content/hub/Model/filled/1.0.0",
)


def draw(random, share):
    """Bodies for the fault server_default: that share of all the optional fields, at any depth."""
    return [
        {"operation": operation, "path": path, "value": _value(random, shape, path)}
        for operation, path, shape in optional_fields()
        if random.random() < share
    ]


@cache
def optional_fields():
    models = {name: botocore.session.get_session().get_service_model(name) for name in set(CALLS.values())}
    return [
        (operation, path, shape)
        for operation, service in CALLS.items()
        for path, shape in _walk(models[service].operation_model(operation).input_shape, "")
    ]


def _walk(shape, path):
    if shape.type_name == "list":
        yield from _walk(shape.member, f"{path}[]")
    elif shape.type_name == "structure":
        for name, member in shape.members.items():
            here = f"{path}.{name}".lstrip(".")
            if not _listed(NEVER, here):
                if name not in shape.required_members and not _listed(ONLY_INSIDE, here):
                    yield here, member
                yield from _walk(member, here)


def _ends_in(path, name):
    return f".{path}".replace("[]", "").endswith(f".{name}")


def _listed(reasons, path):
    return any(_ends_in(path, name) for names in reasons.values() for name in names.split())


def _value(random, shape, path):
    for name, value in FIXED.items():
        if _ends_in(path, name):
            return value
    low = max(shape.metadata.get("min", 1), 1)
    match shape.type_name:
        case "structure":
            return {
                name: _value(random, member, f"{path}.{name}")
                for name, member in shape.members.items()
                if name in shape.required_members
                or (not _listed(NEVER | ONLY_INSIDE, f"{path}.{name}") and random.random() < 0.5)
            }
        case "list":
            return [_value(random, shape.member, path) for _ in range(low)]
        case "map":
            return {"FILLED": _value(random, shape.value, path)}
        case "boolean":
            return random.random() < 0.5
        case "string":
            return random.choice(shape.enum) if shape.enum else _text(shape, path)
    return random.randint(int(low), int(min(shape.metadata.get("max", low + 60), low + 60)))


def _text(shape, path):
    # The patterns are Java's, and Python's re has neither Unicode classes nor surrogate pairs.
    pattern = re.sub(r"\\p\{\w+\}", r"\\w", shape.metadata.get("pattern", ".*"))
    pattern = pattern.replace(r"\uD800\uDC00-\uDBFF\uDFFF", "")
    fitting = [
        text
        for text in _TEXTS
        if re.fullmatch(pattern, text)
        and shape.metadata.get("min", 0) <= len(text) <= shape.metadata.get("max", len(text))
    ]
    assert fitting, f"{path} needs a text that matches {pattern}: add one to _TEXTS"
    return fitting[0]
