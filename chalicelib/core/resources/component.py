"""Inference components."""

from collections.abc import Mapping
from datetime import datetime

from chalicelib.core.documents.difference import canonical
from chalicelib.core.documents.filled import Filled
from chalicelib.core.documents.normal_form import COMPONENTS, specifications, tidy
from chalicelib.core.resources.content import Content, named_models
from chalicelib.core.resources.packages import Package
from chalicelib.core.resources.sources import Loads
from chalicelib.core.values import Json, Value, digest

MOST_COMPONENTS = 1000
"""On one endpoint. With many more, its state would outgrow a DynamoDB item."""

_FIELDS = ("VariantName", "Specification", "Specifications")


class Component(Value):
    name: str
    arn: str
    endpoint: str
    status: str
    failure: str | None = None
    created: datetime
    modified: datetime
    body: Json
    """In normal form, with the desired copy count. During an update it may be the old or the new."""
    current_copies: int | None = None
    strategy: Json | None = None
    digests: dict[str, str] = {}
    resolved_at: datetime | None = None

    @property
    def busy(self) -> bool:
        return self.status not in ("InService", "Failed")

    @property
    def loaded_id(self) -> str:
        return digest(canonical(without_copies(self.body)))

    @property
    def failed(self) -> bool:
        return self.status == "Failed"


class ComponentRecord(Value):
    """What a component really loaded: its models can be replaced under their names, as an endpoint's can."""

    created: datetime | None = None
    content: Content
    packages: dict[str, Package] = {}
    loads: Loads = Loads()
    ours: tuple[str, ...] = ()
    filled: Filled | None = None
    """What of the content AWS filled in. None until that has been worked out."""
    kept: Filled = {}
    """Those of them that its first owner may have set. They go into each new one, so that none is lost."""

    @property
    def models(self) -> dict[str, Json | None]:
        return self.content.models


def normal_component(body: Json) -> Json:
    component: Json = tidy({field: body[field] for field in _FIELDS if field in body})
    for _, spec in specifications(component):
        # Describe gives the image in another field, and also when it comes from a model.
        image = spec.get("Container", {}).pop("DeployedImage", {}).get("SpecifiedImage")
        if image and not spec.keys() & {"ModelName", "BaseInferenceComponentName"}:
            spec["Container"]["Image"] = image
    runtime = body.get("RuntimeConfig", {})
    count = runtime.get("DesiredCopyCount", runtime.get("CopyCount"))
    if base_of(component):
        # An adapter runs wherever its base does, and has no copies of its own.
        component.pop("VariantName", None)
    elif count is not None:
        component["RuntimeConfig"] = {"CopyCount": count}
    return dict(tidy(component))


def base_of(component: Json) -> str | None:
    return next((spec.get("BaseInferenceComponentName") for _, spec in specifications(component)), None)


def copies(component: Json) -> int | None:
    count: int | None = component.get("RuntimeConfig", {}).get("CopyCount")
    return count


def without_copies(component: Json) -> Json:
    return {field: value for field, value in component.items() if field != "RuntimeConfig"}


def component_content(name: str, component: Json, models: Mapping[str, Json | None]) -> Content:
    layout = {COMPONENTS: {name: without_copies(component)}}
    return Content(
        config=layout, models={model: models.get(model) for model in named_models(layout).values()}
    )


def body_of(content: Content) -> Json:
    [body] = content.config[COMPONENTS].values()
    return dict(body)


def bases_first(components: Mapping[str, Json]) -> list[str]:
    return sorted(components, key=lambda name: base_of(components[name]) is not None)
