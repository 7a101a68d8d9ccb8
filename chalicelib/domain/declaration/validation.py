"""Decides whether a document is a declaration, and lists everything that is wrong with it."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from chalicelib.core.documents.normal_form import COMPONENTS, has_own_disk
from chalicelib.core.documents.shape import Caution, Shape, check
from chalicelib.core.documents.unvalidated import (
    block,
    each_specification,
    each_variant,
    entries,
    model_references,
    variant_reference_faults,
    variants_by_name,
)
from chalicelib.core.errors import MOST_FAULTS, Fault, suggestion
from chalicelib.core.values import Json
from chalicelib.domain.declaration.delivery_validation import delivery_faults
from chalicelib.domain.declaration.refusals import refusals
from chalicelib.parts import PARTS

MAX_BYTES = 1024 * 1024
MAX_DEPTH = 32

_PATH_ROOTS = (
    "Endpoint",
    "EndpointConfig",
    "EndpointConfigName",
    "Models",
    COMPONENTS,
    *(part.block for part in PARTS),
)


class Validation(NamedTuple):
    faults: list[Fault]
    warnings: list[Fault]


def validate(document: Any, shape: Shape) -> Validation:
    if too_deep(document):
        return Validation(
            [Fault(path="", message=f"The declaration is nested more than {MAX_DEPTH} deep")], []
        )
    if not isinstance(document, dict):
        return Validation(
            [Fault(path="", message="A declaration must be a mapping with an EndpointName")], []
        )
    found = []
    for fault in check(document, shape):
        found.append(fault)
        if (
            len(found) > MOST_FAULTS
            and len(faults := [f for f in found if not isinstance(f, Caution)]) > MOST_FAULTS
        ):
            return Validation(faults, [])
    found += [*_models(document), *_variants(document), *_tags(document)]
    found += [*_parts(document), *delivery_faults(document), *_references(document), *_ignores(document)]
    if too_large(document):
        found.append(Fault(path="", message=f"The declaration is larger than {MAX_BYTES // 1024} KB"))
    if all(isinstance(fault, Caution) for fault in found):
        found += refusals(document)
    return Validation(
        [fault for fault in found if not isinstance(fault, Caution)],
        [fault for fault in found if isinstance(fault, Caution)],
    )


def too_large(document: Any) -> bool:
    return len(json.dumps(document, ensure_ascii=False, separators=(",", ":")).encode()) > MAX_BYTES


def too_deep(value: Any, room: int = MAX_DEPTH) -> bool:
    if not isinstance(value, dict | list):
        return False
    items = value.values() if isinstance(value, dict) else value
    return room == 0 or any(too_deep(item, room - 1) for item in items)


def _models(document: Json) -> Iterator[Fault]:
    for path, model in entries(document, "Models", ""):
        # A component runs under its endpoint's role.
        if "ExecutionRoleArn" not in model and COMPONENTS not in document:
            yield Fault(path=f"{path}.ExecutionRoleArn", message="is required")
        if "Track" in model:
            given = block(model, "PrimaryContainer").keys() & _FROM_PACKAGE
            for field in [
                *(f"PrimaryContainer.{name}" for name in sorted(given)),
                *model.keys() & {"Containers"},
            ]:
                yield Fault(
                    path=f"{path}.{field}", message="cannot be given with Track: the package supplies it"
                )
            continue
        if ("PrimaryContainer" in model) == bool(model.get("Containers")):
            yield Fault(path=path, message="needs exactly one of Track, PrimaryContainer and Containers")
        held = entries(model, "Containers", path)
        if isinstance(model.get("PrimaryContainer"), dict):
            held.append((f"{path}.PrimaryContainer", model["PrimaryContainer"]))
        for at, container in held:
            if not container.keys() & {"Image", "ModelPackageName"}:
                yield Fault(path=at, message="needs an Image or a ModelPackageName")
            if container.keys() >= {"ModelDataUrl", "ModelDataSource"}:
                yield Fault(path=at, message="takes ModelDataUrl or ModelDataSource, not both")


_FROM_PACKAGE = {"Image", "ModelDataUrl", "ModelDataSource", "ModelPackageName"}


def _variants(document: Json) -> Iterator[Fault]:
    names: list[Any] = []
    for path, variant in each_variant(document):
        if "VariantName" in variant and variant["VariantName"] in names:
            yield Fault(path=f"{path}.VariantName", message="is the name of an earlier variant")
        names.append(variant.get("VariantName"))
        if len(variant.keys() & {"InstanceType", "InstancePools", "ServerlessConfig"}) != 1:
            yield Fault(
                path=path, message="needs exactly one of InstanceType, InstancePools and ServerlessConfig"
            )
        elif "ServerlessConfig" in variant:
            for field in sorted(variant.keys() & {"InitialInstanceCount", "VolumeSizeInGB"}):
                yield Fault(path=f"{path}.{field}", message="does not apply to a serverless variant")
        elif "InitialInstanceCount" not in variant:
            yield Fault(path=f"{path}.InitialInstanceCount", message="is required")
        if "VolumeSizeInGB" in variant and has_own_disk(variant):
            message = (
                f"is not sent: {variant['InstanceType']} has its own disk, and AWS refuses a size for it"
            )
            yield Caution(path=f"{path}.VolumeSizeInGB", message=message)
        if "EnableSSMAccess" in variant and "ModelName" not in variant:
            message = "is not sent: AWS refuses it on a variant that hosts components"
            yield Caution(path=f"{path}.EnableSSMAccess", message=message)
    production = entries(block(document, "EndpointConfig"), "ProductionVariants", "")
    if production and all(variant.get("InitialVariantWeight") == 0 for _, variant in production):
        yield Fault(path="EndpointConfig.ProductionVariants", message="must not all have a weight of zero")


def _references(document: Json) -> Iterator[Fault]:
    keys, references = block(document, "Models"), list(model_references(document))
    if keys and not document.keys() & {"EndpointConfig", COMPONENTS}:
        yield Fault(path="Models", message="is used by nothing: add an EndpointConfig, or leave both out")
        return
    unused = [key for key in keys if key not in {name for _, name in references}]
    for path, name in references:
        # Any other name is somebody else's model, unless it looks like a slip for an unused key.
        if name not in keys and (hint := suggestion(name, unused)):
            yield Fault(path=path, message=f"is not a key of Models{hint}")
    for key in unused:
        yield Caution(path=f"Models.{key}", message="is used by nothing, so it will not be created")


def _tags(document: Json) -> Iterator[Fault]:
    for key in block(document, "Tags"):
        if str(key).lower().startswith(("aws:", "sagekeeper:")):
            yield Fault(path=f"Tags.{key}", message="has a reserved prefix (aws: or sagekeeper:)")


def _ignores(document: Json) -> Iterator[Fault]:
    patterns = block(document, "Policy").get("Ignore")
    for index, pattern in enumerate(patterns if isinstance(patterns, list) else ()):
        root = re.split(r"[.\[]", str(pattern))[0]
        if "*" not in root and root not in _PATH_ROOTS:
            message = f"matches no finding, since no path begins with {root}{suggestion(root, _PATH_ROOTS)}"
            yield Caution(path=f"Policy.Ignore[{index}]", message=message)


def _parts(document: Json) -> Iterator[Fault]:
    yield from _components(document, variants_by_name(document))
    for part in PARTS:
        yield from part.faults(document)


def _components(document: Json, variants: dict[str, Json]) -> Iterator[Fault]:
    config, hosts = (
        block(document, "EndpointConfig"),
        [n for n, v in variants.items() if "ModelName" not in v],
    )
    if hosts and len(hosts) < len(variants):
        message = "must all have a ModelName, or none: an endpoint has model variants or inference components"
        yield Fault(path="EndpointConfig.ProductionVariants", message=message)
    elif hosts and "ExecutionRoleArn" not in config:
        message = "is required when the variants have no ModelName, as for inference components"
        yield Fault(path="EndpointConfig.ExecutionRoleArn", message=message)
    for path, component in entries(document, COMPONENTS, ""):
        specs = list(each_specification(path, component))
        if ("Specification" in component) == ("Specifications" in component):
            yield Fault(path=path, message="needs exactly one of Specification and Specifications")
        elif any("BaseInferenceComponentName" in spec for _, spec in specs):
            yield from _adapter(path, component, specs)
        else:
            yield from variant_reference_faults(
                component, path, hosts if config else None, "a variant without a ModelName"
            )
            if "Track" in component:
                yield Fault(
                    path=f"{path}.Track", message="is only for an adapter; give it to the component's model"
                )
            if "RuntimeConfig" not in component:
                yield Fault(path=f"{path}.RuntimeConfig", message="is required, with a CopyCount")
            for at, spec in specs:
                if ("ModelName" in spec) == ("Image" in block(spec, "Container")):
                    yield Fault(path=at, message="needs exactly one of ModelName and Container.Image")
                if "ComputeResourceRequirements" not in spec:
                    yield Fault(path=f"{at}.ComputeResourceRequirements", message="is required")


def _adapter(path: str, component: Json, specs: list[tuple[str, Json]]) -> Iterator[Fault]:
    given = [f"{path}.{field}" for field in ("RuntimeConfig", "DeploymentConfig") if field in component]
    for at, spec in specs:
        given += [f"{at}.{field}" for field in ("ModelName", "ComputeResourceRequirements") if field in spec]
        if "ArtifactUrl" in block(spec, "Container") and "Track" in component:
            yield Fault(
                path=f"{at}.Container.ArtifactUrl",
                message="cannot be given with Track: the package supplies it",
            )
        elif "ArtifactUrl" not in block(spec, "Container") and "Track" not in component:
            yield Fault(
                path=f"{at}.Container.ArtifactUrl",
                message="is required for an adapter, unless it has a Track",
            )
    yield from (
        Fault(path=at, message="does not apply to an adapter, which runs in its base") for at in given
    )
