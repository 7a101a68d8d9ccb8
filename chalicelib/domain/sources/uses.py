"""Which sources a config, a component or a revision loads."""

from collections.abc import Iterator, Mapping

from chalicelib.core.documents.normal_form import COMPONENTS, containers, specifications
from chalicelib.core.resources.content import Content
from chalicelib.core.resources.packages import Package
from chalicelib.core.resources.sources import Sort, Source, Watched, sources_of
from chalicelib.core.values import Json
from chalicelib.domain.declaration.revision import Revision
from chalicelib.domain.state.serving import ServingState
from chalicelib.domain.state.state import State

Packages = Mapping[str, Package | None]


def containers_in(content: Content) -> Iterator[tuple[str | None, Json]]:
    """Each with its model's name, or None for one that a component defines itself."""
    for name, model in content.models.items():
        yield from ((name, container) for container in containers(model or {}))
    for component in content.config.get(COMPONENTS, {}).values():
        yield from ((None, spec["Container"]) for _, spec in specifications(component) if "Container" in spec)


def loaded_by(container: Json, packages: Packages) -> list[Source]:
    package = packages.get(container.get("ModelPackageName", ""))
    inside = package.sources if package else ()
    multi_model = container.get("Mode") == "MultiModel"
    return [*sources_of(container), *(one for one in inside if one.sort is Sort.IMAGE or not multi_model)]


def sources_in(content: Content | None, packages: Packages) -> list[Source]:
    return [one for _, each in containers_in(content) for one in loaded_by(each, packages)] if content else []


def contents_of(revision: Revision) -> list[Content]:
    return [revision.endpoint_content(), *map(revision.component_content, revision.components)]


def serving_sources(serving: ServingState) -> list[Source]:
    return [source for record in serving.loaded for source in sources_in(record.content, record.packages)]


def watched_sources(state: State) -> tuple[Watched, ...]:
    sources = dict.fromkeys(one for one in serving_sources(state.serving) if one.sort is not Sort.PACKAGE)
    return tuple(Watched(source=one, fingerprint=state.last_look.sources.get(one.key)) for one in sources)


def copy_keys(state: State) -> list[str]:
    """The names of what serves among a large endpoint's copies."""
    return [source.copy_key for source in serving_sources(state.serving)]


def readable(sources: list[Source]) -> list[Source]:
    """Those that are asked of S3 or ECR."""
    return [one for one in sources if one.sort is not Sort.PACKAGE and not one.published_by_aws]
