"""Which sources an endpoint loads from."""

from collections.abc import Iterable, Mapping

from chalicelib.core.resources.content import Content
from chalicelib.core.resources.packages import Package
from chalicelib.core.resources.slots import slots_of, sources_in
from chalicelib.core.resources.sources import Sort, Source, Watched
from chalicelib.domain.state.state import State


def serving_sources(state: State) -> list[Source]:
    return [
        source for slot, record in state.loaded_slots for source in sources_in(slot.build, record.packages)
    ]


def watched_sources(state: State) -> tuple[Watched, ...]:
    sources = dict.fromkeys(one for one in serving_sources(state) if one.sort is not Sort.PACKAGE)
    return tuple(Watched(source=one, fingerprint=state.last_look.sources.get(one.key)) for one in sources)


def copy_keys(state: State) -> list[str]:
    """The names of what serves among a large endpoint's copies."""
    return [source.copy_key for source in serving_sources(state)]


def sources_of_content(content: Content | None, packages: Mapping[str, Package | None]) -> list[Source]:
    return (
        [one for slot in slots_of(content, {}, {}) for one in sources_in(slot.build, packages)]
        if content
        else []
    )


def readable(sources: Iterable[Source]) -> list[Source]:
    """Those that are asked of S3 or ECR."""
    return [
        one for one in dict.fromkeys(sources) if one.sort is not Sort.PACKAGE and not one.published_by_aws
    ]
