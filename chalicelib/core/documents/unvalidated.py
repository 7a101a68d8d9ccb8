"""Walks a document that may be wrong anywhere.

The checks that use this run beside the shape's, so that all faults are listed at once. They therefore pass
over whatever has the wrong type.
"""

from collections.abc import Iterator

from chalicelib.core.documents.normal_form import COMPONENTS, VARIANT_LISTS
from chalicelib.core.errors import Fault, suggestion
from chalicelib.core.values import Json


def block(parent: Json, field: str) -> Json:
    value = parent.get(field)
    return value if isinstance(value, dict) else {}


def entries(parent: Json, field: str, path: str) -> list[tuple[str, Json]]:
    """The mappings in a list, or under the keys of a mapping, each with its path."""
    value, path = parent.get(field), f"{path}.{field}".lstrip(".")
    if isinstance(value, dict):
        return [(f"{path}.{key}", item) for key, item in value.items() if isinstance(item, dict)]
    items = value if isinstance(value, list) else []
    return [(f"{path}[{index}]", item) for index, item in enumerate(items) if isinstance(item, dict)]


def each_variant(document: Json) -> Iterator[tuple[str, Json]]:
    for field in VARIANT_LISTS:
        yield from entries(block(document, "EndpointConfig"), field, "EndpointConfig")


def each_specification(path: str, component: Json) -> Iterator[tuple[str, Json]]:
    if isinstance(component.get("Specification"), dict):
        yield f"{path}.Specification", component["Specification"]
    yield from entries(component, "Specifications", path)


def model_references(document: Json) -> Iterator[tuple[str, str]]:
    """Each model name that the document uses, with its path."""
    places = []
    for path, variant in each_variant(document):
        places.append((f"{path}.ModelName", variant.get("ModelName")))
        pools = entries(variant, "InstancePools", path)
        places += [(f"{at}.ModelNameOverride", pool.get("ModelNameOverride")) for at, pool in pools]
    for path, component in entries(document, COMPONENTS, ""):
        places += [
            (f"{at}.ModelName", spec.get("ModelName")) for at, spec in each_specification(path, component)
        ]
    yield from ((at, name) for at, name in places if isinstance(name, str))


def variant_reference_faults(entry: Json, path: str, names: list[str] | None, what: str) -> Iterator[Fault]:
    name = entry.get("VariantName")
    if name is None:
        yield Fault(path=f"{path}.VariantName", message="is required")
    elif names is not None and isinstance(name, str) and name not in names:
        yield Fault(path=f"{path}.VariantName", message=f"is not {what}{suggestion(name, names)}")


def variants_by_name(document: Json) -> dict[str, Json]:
    return {v["VariantName"]: v for _, v in each_variant(document) if isinstance(v.get("VariantName"), str)}
