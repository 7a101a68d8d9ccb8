"""The combinations of a config, its models and its components that AWS refuses.

They fail `validate`. The service leaves the last word to AWS, which lifts such limits from time to time.
The document has been found to have the right shape.
"""

from collections.abc import Iterator

from chalicelib.core.documents.normal_form import COMPONENTS, containers, has_own_disk
from chalicelib.core.documents.shape import Caution, refused
from chalicelib.core.documents.unvalidated import (
    each_specification,
    each_variant,
    entries,
    model_references,
    variants_by_name,
)
from chalicelib.core.errors import Fault
from chalicelib.core.resources.packages import version_number
from chalicelib.core.resources.strategy import LARGEST_SHARE, SMALLEST_SHARE, objection_to
from chalicelib.core.values import Json
from chalicelib.domain.declaration.declaration import Declaration
from chalicelib.parts import PARTS

_SERVERLESS, _SHADOW, _ASYNC = "a serverless variant", "a shadow variant", "asynchronous inference"
_SEVERAL_VARIANTS, _SEVERAL_CONTAINERS = "several variants", "several containers"
_MULTI_MODEL, _CAPTURE, _TRACING = "a multi-model container", "data capture", "tracing"
_VPC, _ISOLATION, _SOURCE = "a VPC", "network isolation", "ModelDataSource"
_CROSS_REGION, _MARKETPLACE, _INF1 = "cross-Region traffic", "a Marketplace model", "Inf1 instances"
_MONITORS, _HOSTING = "Model Monitor", "inference components"

_EXCLUDES = {
    _SERVERLESS: (
        *(_SEVERAL_VARIANTS, _ASYNC, _VPC, _ISOLATION, _CAPTURE, _SEVERAL_CONTAINERS, _MULTI_MODEL),
        *(_SOURCE, _TRACING, _CROSS_REGION, _MONITORS, _SHADOW),
    ),
    _SHADOW: (_SEVERAL_VARIANTS, _ASYNC, _MARKETPLACE, _SEVERAL_CONTAINERS, _MULTI_MODEL, _INF1),
    _ASYNC: (_SEVERAL_VARIANTS, _CROSS_REGION, _MONITORS),
    _TRACING: (_CAPTURE, _MULTI_MODEL),
    _MONITORS: (_MULTI_MODEL,),
    _HOSTING: (_SEVERAL_CONTAINERS, _MULTI_MODEL, _MONITORS),
}


def refusals(document: Json) -> Iterator[Fault]:
    places = dict(_features(document))
    for feature, excluded in _EXCLUDES.items():
        for other in excluded:
            if feature in places and other in places:
                yield refused(places[other], f"it cannot combine {feature} with {other}")
    for path, variant in each_variant(document):
        yield from _variant(path, variant)
    for path, model in _used_models(document):
        if any(container.keys() >= {"Image", "ModelPackageName"} for container in containers(model)):
            yield refused(path, "a container takes an Image or a ModelPackageName, not both")
    yield from _strategy(document)
    for path, component in entries(document, COMPONENTS, ""):
        yield from _component(path, component, variants_by_name(document))
    for part in PARTS:
        yield from part.refusals(document)


def _used_models(document: Json) -> list[tuple[str, Json]]:
    used = {f"Models.{name}" for _, name in model_references(document)}
    return [(path, model) for path, model in entries(document, "Models", "") if path in used]


def _instance_types(variant: Json) -> list[str]:
    return [one["InstanceType"] for one in variant.get("InstancePools", [variant]) if "InstanceType" in one]


def _features(document: Json) -> Iterator[tuple[str, str]]:
    """Each feature that the document uses, and where."""
    config = document.get("EndpointConfig", {})
    capture = config.get("DataCaptureConfig")
    for feature, field, used in (
        (_SEVERAL_VARIANTS, "ProductionVariants", len(config.get("ProductionVariants", ())) > 1),
        (_SEVERAL_VARIANTS, "ShadowProductionVariants", len(config.get("ShadowProductionVariants", ())) > 1),
        (_SHADOW, "ShadowProductionVariants", config.get("ShadowProductionVariants")),
        (_ASYNC, "AsyncInferenceConfig", "AsyncInferenceConfig" in config),
        (_CAPTURE, "DataCaptureConfig", capture and capture.get("EnableCapture", True)),
        (_TRACING, "TracingConfig", config.get("TracingConfig", {}).get("EnableTracing")),
        (_CROSS_REGION, "CrossRegionTrafficConfig", "CrossRegionTrafficConfig" in config),
    ):
        if used:
            yield feature, f"EndpointConfig.{field}"
    for feature, field in ((_MONITORS, "Monitoring"), (_HOSTING, COMPONENTS)):
        if document.get(field):
            yield feature, field
    for path, variant in each_variant(document):
        if "ServerlessConfig" in variant:
            yield _SERVERLESS, f"{path}.ServerlessConfig"
        if any(kind.startswith("ml.inf1.") for kind in _instance_types(variant)):
            yield _INF1, path
    for path, holder in [("EndpointConfig", config), *_used_models(document)]:
        for feature, field in ((_VPC, "VpcConfig"), (_ISOLATION, "EnableNetworkIsolation")):
            if holder.get(field):
                yield feature, f"{path}.{field}"
    for path, model in _used_models(document):
        if len(model.get("Containers", ())) > 1:
            yield _SEVERAL_CONTAINERS, f"{path}.Containers"
        for container in containers(model):
            package = container.get("ModelPackageName", "")
            if container.get("Mode") == "MultiModel":
                yield _MULTI_MODEL, path
            if "ModelDataSource" in container:
                yield _SOURCE, path
            if package.startswith("arn:") and version_number(package) is None:
                yield _MARKETPLACE, path


def _variant(path: str, variant: Json) -> Iterator[Caution]:
    if serverless := variant.get("ServerlessConfig"):
        for field in sorted(variant.keys() & {"AcceleratorType", "ManagedInstanceScaling"}):
            yield refused(f"{path}.{field}", "a serverless variant has no instances")
        if serverless["MemorySizeInMB"] % 1024:
            yield refused(f"{path}.ServerlessConfig.MemorySizeInMB", "it must be a multiple of 1024")
        if serverless.get("ProvisionedConcurrency", 0) > serverless["MaxConcurrency"]:
            yield refused(f"{path}.ServerlessConfig.ProvisionedConcurrency", "it is above MaxConcurrency")
    elif managed := variant.get("ManagedInstanceScaling"):
        count = variant["InitialInstanceCount"]
        inside = managed.get("MinInstanceCount", count) <= count <= managed.get("MaxInstanceCount", count)
        if "ModelName" in variant:
            why = "it is only for variants that host inference components. Use AutoScaling instead"
            yield refused(f"{path}.ManagedInstanceScaling", why)
        elif managed.get("Status") == "ENABLED" and not inside:
            why = "it must lie between MinInstanceCount and MaxInstanceCount"
            yield refused(f"{path}.InitialInstanceCount", why)
    if "VolumeSizeInGB" in variant and not has_own_disk(variant):
        for pool in filter(has_own_disk, variant.get("InstancePools", ())):
            yield refused(f"{path}.VolumeSizeInGB", f"{pool['InstanceType']} has its own disk")
    routing = variant.get("RoutingConfig", {})
    settings = routing.get("PrefixAwareRoutingConfig")
    if len(settings or {}) < 2 if routing.get("RoutingStrategy") == "PREFIX_AWARE" else settings:
        why = "PREFIX_AWARE needs both fields of PrefixAwareRoutingConfig, and no other strategy takes them"
        yield refused(f"{path}.RoutingConfig", why)


def _strategy(document: Json) -> Iterator[Caution]:
    declaration = Declaration(document=document)
    if declaration.config_led or not declaration.strategy:
        return
    variants = variants_by_name(document)
    # How many instances these will have at the next update is for the plan to say.
    scaled = {entry.get("VariantName") for entry in document.get("AutoScaling", ())}
    scaled |= {name for name, variant in variants.items() if "ManagedInstanceScaling" in variant}
    if why := objection_to(declaration.strategy, variants.keys(), declaration.config, scaled):
        yield refused("DeploymentConfig", f"{why}. It is first sent with an update")


def _component(path: str, component: Json, variants: dict[str, Json]) -> Iterator[Caution]:
    specs, host = list(each_specification(path, component)), variants.get(component.get("VariantName", ""))
    kinds = [spec.get("InstanceType") for _, spec in specs]
    if "Specifications" in component and (None in kinds or len(set(kinds)) < len(kinds)):
        yield refused(f"{path}.Specifications", "each needs an InstanceType of its own")
    for at, spec in specs:
        if host and spec.get("InstanceType") not in (None, *_instance_types(host)):
            yield refused(f"{at}.InstanceType", f"variant {host['VariantName']} has no such instances")
        is_adapter = "BaseInferenceComponentName" in spec
        if is_adapter and ("Specifications" in component or "Image" in spec.get("Container", {})):
            yield refused(at, "an adapter has a single Specification, and no Image")
    if rolling := component.get("DeploymentConfig", {}).get("RollingUpdatePolicy"):
        yield from _rolling(f"{path}.DeploymentConfig", rolling, component["RuntimeConfig"]["CopyCount"])


def _rolling(path: str, rolling: Json, copies: int) -> Iterator[Caution]:
    size, least = rolling["MaximumBatchSize"], SMALLEST_SHARE["MaximumBatchSize"]
    share = size["Value"] if size["Type"] == "CAPACITY_PERCENT" else 100 * size["Value"] / max(copies, 1)
    if copies < 2 or not least <= share <= LARGEST_SHARE:
        why = f"MaximumBatchSize must be {least} to {LARGEST_SHARE}% of the copies, and CopyCount is {copies}"
        yield refused(path, why)
    if rolling.get("MaximumExecutionTimeoutInSeconds", float("inf")) <= rolling["WaitIntervalInSeconds"]:
        yield refused(path, "MaximumExecutionTimeoutInSeconds must be longer than the wait")
