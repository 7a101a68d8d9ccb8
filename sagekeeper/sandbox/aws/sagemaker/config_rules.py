"""The combinations that CreateEndpointConfig refuses."""

import re

from sagekeeper.sandbox.aws.sagemaker.groups import is_foreign
from sagekeeper.sandbox.aws.sagemaker.models import containers_of
from sagekeeper.sandbox.aws.wire import Json, invalid

_NOT_SERVERLESS = (
    "InstanceType",
    "InstancePools",
    "InitialInstanceCount",
    "AcceleratorType",
    "VolumeSizeInGB",
    "ManagedInstanceScaling",
)
_NEED_A_MODEL = ("InitialVariantWeight", "EnableSSMAccess")
_HAS_OWN_DISK = re.compile(r"ml\.(\w*d|g[5-9]|p[5-9]|trn)")
_EXCLUDES = {
    "serverless": (
        "several variants",
        "async inference",
        "a VPC",
        "network isolation",
        "data capture",
        "several containers",
        "multi-model",
        "ModelDataSource",
        "tracing",
        "a cross-Region cap",
    ),
    "a shadow variant": (
        "several variants",
        "serverless",
        "async inference",
        "Marketplace",
        "several containers",
        "multi-model",
        "Inf1",
    ),
    "async inference": ("several variants", "a cross-Region cap"),
    "tracing": ("data capture", "multi-model"),
}


def variants_of(config: Json) -> list[Json]:
    return [*config["ProductionVariants"], *config.get("ShadowProductionVariants", [])]


def model_names(variant: Json) -> list[str]:
    overrides = [pool.get("ModelNameOverride") for pool in variant.get("InstancePools", [])]
    return [name for name in (variant.get("ModelName"), *overrides) if name]


def instance_types(variant: Json) -> list[str]:
    """The preferred type comes first."""
    pools = sorted(variant.get("InstancePools", []), key=lambda pool: pool["Priority"])
    return [place["InstanceType"] for place in (variant, *pools) if "InstanceType" in place]


def check_config(config: Json, models: list[Json]) -> None:
    variants = variants_of(config)
    if len({variant["VariantName"] for variant in variants}) < len(variants):
        raise invalid("Variant names must be unique.")
    if not any(variant.get("InitialVariantWeight", 1) for variant in config["ProductionVariants"]):
        raise invalid("At least one variant needs a weight above 0.")
    for variant in variants:
        (_check_serverless if "ServerlessConfig" in variant else _check_instances)(variant)
        if "ModelName" not in variant and "ExecutionRoleArn" not in config:
            raise invalid("A variant without a ModelName needs an ExecutionRoleArn in its config.")
        if "ModelName" not in variant and (refused := [field for field in _NEED_A_MODEL if field in variant]):
            raise invalid(f"A variant without a ModelName does not take {' or '.join(refused)}.")
        if "ModelName" in variant and "ManagedInstanceScaling" in variant:
            raise invalid("ManagedInstanceScaling is only supported for inference component endpoints.")
        _check_managed_scaling(variant)
        _check_routing(variant.get("RoutingConfig", {}))
    used = _features(config, models)
    for feature, excluded in _EXCLUDES.items():
        if used[feature] and (clashes := [other for other in excluded if used[other]]):
            raise invalid(f"An endpoint config cannot combine {feature} with {' or '.join(clashes)}.")


def check_concurrency(serverless: Json) -> None:
    if serverless.get("ProvisionedConcurrency", 0) > serverless["MaxConcurrency"]:
        raise invalid("ProvisionedConcurrency cannot exceed MaxConcurrency.")


def _check_serverless(variant: Json) -> None:
    if refused := [field for field in _NOT_SERVERLESS if field in variant]:
        raise invalid(f"A serverless variant does not take {' or '.join(refused)}.")
    if variant["ServerlessConfig"]["MemorySizeInMB"] % 1024:
        raise invalid("MemorySizeInMB must be a multiple of 1024.")
    check_concurrency(variant["ServerlessConfig"])


def _check_instances(variant: Json) -> None:
    if ("InstanceType" in variant) == ("InstancePools" in variant):
        raise invalid(
            f"Variant {variant['VariantName']} needs exactly one of InstanceType and InstancePools."
        )
    if "InitialInstanceCount" not in variant:
        raise invalid(f"Variant {variant['VariantName']} needs an InitialInstanceCount.")
    for kind in instance_types(variant):
        if "VolumeSizeInGB" in variant and _HAS_OWN_DISK.match(kind):
            raise invalid(f"VolumeSize parameter is not allowed for the selected Instance type {kind}.")


def _check_managed_scaling(variant: Json) -> None:
    managed, count = variant.get("ManagedInstanceScaling", {}), variant.get("InitialInstanceCount", 0)
    inside = managed.get("MinInstanceCount", count) <= count <= managed.get("MaxInstanceCount", count)
    if managed.get("Status") == "ENABLED" and not inside:
        raise invalid("InitialInstanceCount must lie between MinInstanceCount and MaxInstanceCount.")


def _check_routing(routing: Json) -> None:
    settings = routing.get("PrefixAwareRoutingConfig")
    if settings is not None and routing["RoutingStrategy"] != "PREFIX_AWARE":
        raise invalid("Only the routing strategy PREFIX_AWARE takes PrefixAwareRoutingConfig.")
    if routing.get("RoutingStrategy") == "PREFIX_AWARE" and len(settings or {}) < 2:
        raise invalid("The routing strategy PREFIX_AWARE needs both fields of PrefixAwareRoutingConfig.")


def _features(config: Json, models: list[Json]) -> dict[str, bool]:
    variants, shadows = variants_of(config), config.get("ShadowProductionVariants", [])
    containers = [container for model in models for container in containers_of(model)]
    packages = [container.get("ModelPackageName", "") for container in containers]
    return {
        "serverless": any("ServerlessConfig" in variant for variant in variants),
        "a shadow variant": bool(shadows),
        "several variants": len(config["ProductionVariants"]) > 1 or len(shadows) > 1,
        "async inference": "AsyncInferenceConfig" in config,
        "a VPC": any("VpcConfig" in holder for holder in (config, *models)),
        "network isolation": any(holder.get("EnableNetworkIsolation") for holder in (config, *models)),
        "data capture": "DataCaptureConfig" in config
        and config["DataCaptureConfig"].get("EnableCapture", True),
        "tracing": config.get("TracingConfig", {}).get("EnableTracing", False),
        "a cross-Region cap": "CrossRegionTrafficConfig" in config,
        "several containers": any(len(containers_of(model)) > 1 for model in models),
        "multi-model": any(container.get("Mode") == "MultiModel" for container in containers),
        "ModelDataSource": any("ModelDataSource" in container for container in containers),
        "Marketplace": any(is_foreign(package) and package.count("/") == 1 for package in packages),
        "Inf1": any(kind.startswith("ml.inf1.") for variant in variants for kind in instance_types(variant)),
    }
