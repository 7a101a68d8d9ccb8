"""The specifications that a component may have, and what they load."""

from sagekeeper.sandbox.aws.sagemaker.component import Build
from sagekeeper.sandbox.aws.sagemaker.config_rules import instance_types
from sagekeeper.sandbox.aws.sagemaker.fleet import Variant
from sagekeeper.sandbox.aws.sagemaker.models import Loaded, Models
from sagekeeper.sandbox.aws.wire import Json, invalid

_BASE = "BaseInferenceComponentName"


def base_named_in(request: Json) -> str | None:
    base: str | None = request.get("Specification", {}).get(_BASE)
    return base


def build_of(request: Json, variant: Variant, base: str | None, models: Models, now: float) -> Build:
    several, offered = "Specifications" in request, instance_types(variant.spec)
    if several == ("Specification" in request):
        raise invalid("Give exactly one of Specification and Specifications.")
    specs = request["Specifications"] if several else [request["Specification"]]
    kinds = [spec.get("InstanceType") for spec in specs]
    if several and (None in kinds or len(set(kinds)) < len(kinds)):
        raise invalid("Each of Specifications needs an InstanceType of its own.")
    if strange := [kind for kind in kinds if kind and kind not in offered]:
        raise invalid(f"Variant {variant.name} has no instances of type {', '.join(strange)}.")
    parts = [_adapter(spec, base, models) if base else (spec, _load(spec, models)) for spec in specs]
    return Build(parts, several, next((kind for kind in offered if kind in kinds), offered[0]), now)


def _adapter(spec: Json, base: str, models: Models) -> tuple[Json, Loaded]:
    """An update may leave out the base, which stays."""
    container = spec.get("Container", {})
    if spec.get(_BASE, base).lower() != base.lower():
        raise invalid("The base of an adapter cannot be changed.")
    if "ArtifactUrl" not in container:
        raise invalid("An adapter needs Container.ArtifactUrl.")
    if "Image" in container or spec.keys() & {"ModelName", "ComputeResourceRequirements"}:
        raise invalid("An adapter takes no ModelName, Image or ComputeResourceRequirements.")
    return {_BASE: base} | spec, models.fetch(container)


def _load(spec: Json, models: Models) -> Loaded:
    container = spec.get("Container", {})
    if _BASE in spec:
        raise invalid("Only a new component with a single Specification can be made an adapter.")
    if "ComputeResourceRequirements" not in spec:
        raise invalid("A component that is not an adapter needs ComputeResourceRequirements.")
    if ("ModelName" in spec) == ("Image" in container):
        raise invalid("A component needs exactly one of ModelName and Container.Image.")
    if "Image" in container:
        return models.fetch(container)
    loaded = models.load(spec["ModelName"])
    if len(loaded) > 1 or loaded[0].multi_model:
        raise invalid("A component cannot host a multi-model container or several containers.")
    return loaded[0]
