"""A *slot* is one place that loads a model: a variant, a pool's override, a component or an adapter.

Its *build* is what it loads, in the shape of a model. A container that a component defines itself is given that
shape too, so that nothing else has to tell the two apart.
"""

import re
from collections.abc import Iterator, Mapping
from copy import deepcopy
from typing import NamedTuple

from chalicelib.core.documents.normal_form import COMPONENTS, containers, specifications
from chalicelib.core.resources.content import Content, named_models
from chalicelib.core.resources.packages import Package, artifact_of, package_of
from chalicelib.core.resources.sources import Sort, Source, sources_of
from chalicelib.core.values import Json

_HOST = re.compile(rf"{COMPONENTS}\.([^.]+)|[^[]*\[([^]]+)")


class Slot(NamedTuple):
    path: str
    host: str
    """The name of its variant or component."""
    key: str
    """What people call it: its model's key, or else its component's name."""
    build: Json | None
    """None where the content is not known."""

    @property
    def in_component(self) -> bool:
        return self.path.startswith(COMPONENTS)

    @property
    def has_own_container(self) -> bool:
        return self.path == f"{COMPONENTS}.{self.host}"

    @property
    def origin(self) -> str:
        return origin_of(self.build) if self.build else f"model/{self.key}"

    @property
    def package(self) -> str | None:
        return package_of(self.build)


def slots_of(content: Content, keys: Mapping[str, str], versions: Mapping[str, str]) -> Iterator[Slot]:
    """`keys` has the key for each path, and `versions` the package from which an adapter has its artifact."""
    named = named_models(content.config)
    for path, name in named.items():
        host = _HOST.match(path)
        assert host is not None
        yield Slot(path, host[1] or host[2], keys.get(path, name), content.models.get(name))
    taken = set(named.values())
    for name, component in content.config.get(COMPONENTS, {}).items():
        own = [spec.get("Container", {}) for _, spec in specifications(component) if "ModelName" not in spec]
        if name in versions:
            own = [one | {"ModelPackageName": versions[name]} for one in own]
        if own:
            path, build = (
                f"{COMPONENTS}.{name}",
                {"Containers": own} if own[1:] else {"PrimaryContainer": own[0]},
            )
            yield Slot(path, name, keys.get(path, f"{name}-container" if name in taken else name), build)


def with_own_containers(component: Json, build: Json | None) -> Json:
    """The component with this build's containers in place of its own; or, for None, without any."""
    component = deepcopy(component)
    specs = [spec for _, spec in specifications(component) if "ModelName" not in spec]
    for spec in specs if build is None else ():
        spec.pop("Container", None)
    for spec, container in zip(specs, containers(build or {}), strict=False):
        spec["Container"] = {
            field: value for field, value in container.items() if field != "ModelPackageName"
        }
    return component


def origin_of(build: Json) -> str:
    """What stays the same under any settings: its package, or else its artifacts, or else its images."""
    if package := package_of(build):
        return package.lower()
    return " ".join(artifact_of(one) or one.get("Image", "") for one in containers(build))


def sources_in(build: Json | None, packages: Mapping[str, Package | None]) -> list[Source]:
    """All that it is loaded from, with what is inside the packages that have been read."""
    found: list[Source] = []
    for container in containers(build or {}):
        package = packages.get(container.get("ModelPackageName", ""))
        if "ArtifactUrl" in container:
            # An adapter takes nothing but its artifact from a package.
            found += [one for one in sources_of(container) if one.sort is not Sort.PACKAGE]
            continue
        inside = package.specification_for(container).sources if package else ()
        multi_model = container.get("Mode") == "MultiModel"
        found += [
            *sources_of(container),
            *(one for one in inside if one.sort is Sort.IMAGE or not multi_model),
        ]
    return found
