"""One spelling for each model and config, whether it was declared or described by AWS.

A normal form is still a valid create request. Known output fields are removed rather than known
input fields picked, so that a field which AWS adds later is carried along.
"""

import re
from collections.abc import Iterator
from copy import deepcopy
from typing import Any

from chalicelib.core.values import Json

COMPONENTS = "InferenceComponents"
VARIANT_LISTS = ("ProductionVariants", "ShadowProductionVariants")

_MODEL_OUTPUT = {"ModelName", "ModelArn", "CreationTime", "DeploymentRecommendation", "ResponseMetadata"}
_CONFIG_OUTPUT = {"EndpointConfigName", "EndpointConfigArn", "CreationTime", "ResponseMetadata"}

# Revision ids are hashes of the normal form, so this list is closed. Other defaults are learnt from replies.
KNOWN_DEFAULTS: Json = {
    "EnableNetworkIsolation": False,
    "EnableSSMAccess": False,
    "Mode": "SingleModel",
    "InferenceExecutionConfig": {"Mode": "Serial"},
    "DisableScaleIn": False,
    "MetricAggregationType": "Average",
    "S3InputMode": "File",
    "S3DataDistributionType": "FullyReplicated",
    "S3UploadMode": "EndOfJob",
    "EnableInterContainerTrafficEncryption": False,
}

# Other lists keep their order: a pipeline's containers run in it, and AWS rejects an update that
# reorders accelerator partition layouts.
_UNORDERED = {
    "SecurityGroupIds",
    "Subnets",
    "CaptureOptions",
    "CsvContentTypes",
    "JsonContentTypes",
    "IncludeInferenceResponseIn",
    "AlarmNames",
    "Dimensions",
    "StepAdjustments",
}

# The families with a "d" after their generation, and the accelerated ones that have local disks without it.
_OWN_DISK = re.compile(r"ml\.([a-z]+\d[a-z]*d|g[5-9]|gr6|p[5-9]|trn|dl1)")


def tidy(value: Any) -> Any:
    """A deep copy without empty values and server defaults, with unordered lists sorted."""
    if isinstance(value, list):
        return [tidy(item) for item in value]
    if not isinstance(value, dict):
        return value
    result = {}
    for key, raw in value.items():
        item = dict(raw) if key in ("Environment", "Tags") and raw else tidy(raw)
        if item not in (None, {}, []) and (key not in KNOWN_DEFAULTS or item != KNOWN_DEFAULTS[key]):
            result[key] = sorted(item, key=_order) if key in _UNORDERED else item
    return result


def normal_model(body: Json) -> Json:
    model: Json = tidy({key: value for key, value in body.items() if key not in _MODEL_OUTPUT})
    if len(model.get("Containers", ())) == 1:
        model["PrimaryContainer"] = model.pop("Containers")[0]
    for container in containers(model):
        # Describe can give the artifact both ways, while create accepts only one.
        if container.keys() >= {"ModelDataUrl", "ModelDataSource"}:
            del container["ModelDataSource" if _plain_url(container) else "ModelDataUrl"]
    return model


def normal_config(body: Json) -> Json:
    config: Json = tidy({key: value for key, value in body.items() if key not in _CONFIG_OUTPUT})
    for _, variant in variants(config):
        variant["InitialVariantWeight"] = rounded(variant.get("InitialVariantWeight", 1))
        # Create refuses a volume size here. Describe gives one on serverless, and a file that was adopted
        # on one instance type keeps that type's when it is changed to another.
        if "ServerlessConfig" in variant or has_own_disk(variant):
            variant.pop("VolumeSizeInGB", None)
        if "ModelName" not in variant:
            variant.pop("EnableSSMAccess", None)
    if "DataCaptureConfig" in config:
        config["DataCaptureConfig"].setdefault("EnableCapture", True)
    return config


def model_request(model: Json) -> Json:
    """The CreateModel fields. AWS documents packages only under `Containers`."""
    if "ModelPackageName" not in model.get("PrimaryContainer", {}):
        return model
    request = dict(model)
    request["Containers"] = [request.pop("PrimaryContainer")]
    return request


def config_request(config: Json) -> Json:
    """The CreateEndpointConfig fields. AWS refuses a weight on a variant that hosts components."""
    request = deepcopy(config)
    for _, variant in variants(request):
        if "ModelName" not in variant:
            variant.pop("InitialVariantWeight", None)
    return request


def has_own_disk(variant: Json) -> bool:
    return bool(_OWN_DISK.match(str(variant.get("InstanceType"))))


def with_artifact_like(container: Json, other: Json) -> Json:
    """A tarball can be named by a URL or by a source. This names it as the other container does."""
    fields = {"ModelDataUrl", "ModelDataSource"}
    mine, theirs = container.keys() & fields, other.keys() & fields
    if not mine or mine == theirs or _plain_url(other) is None or _plain_url(container) != _plain_url(other):
        return container
    return {k: v for k, v in container.items() if k not in fields} | {k: other[k] for k in theirs}


def _plain_url(container: Json) -> str | None:
    """The artifact's URL, unless its source says more than a URL can."""
    url: str | None = container.get("ModelDataUrl")
    source = container.get("ModelDataSource", {}).get("S3DataSource")
    if source is None or (url and container.get("Mode") == "MultiModel"):
        return url
    tarball = (source.get("S3DataType"), source.get("CompressionType")) == ("S3Object", "Gzip")
    if url:
        return url if tarball or source.get("S3Uri") != url else None
    return (
        source["S3Uri"] if tarball and not source.keys() & {"ModelAccessConfig", "HubAccessConfig"} else None
    )


def rounded(weight: float) -> float:
    """A weight as it was written, before AWS stored it as a 32-bit float."""
    return float(f"{weight:.7g}")


def containers(model: Json) -> list[Json]:
    return [model["PrimaryContainer"]] if "PrimaryContainer" in model else list(model.get("Containers", ()))


def variants(config: Json) -> Iterator[tuple[str, Json]]:
    """Each production and shadow variant, with its path."""
    for field in VARIANT_LISTS:
        for variant in config.get(field, ()):
            yield f"EndpointConfig.{field}[{variant['VariantName']}]", variant


def specifications(component: Json) -> Iterator[tuple[str, Json]]:
    """A component's one specification, or those that it has for each instance type, each with its path."""
    if "Specification" in component:
        yield "Specification", component["Specification"]
    for spec in component.get("Specifications", ()):
        yield f"Specifications[{spec.get('InstanceType')}]", spec


def _order(item: Any) -> str:
    """The same whatever the order of a mapping's keys, and whether a number is written 1 or 1.0."""
    if not isinstance(item, dict):
        return str(item)
    return str(
        sorted((key, float(value) if isinstance(value, int) else value) for key, value in item.items())
    )
