"""Reads the artifacts and images that a look at an endpoint needs."""

from collections.abc import Iterable
from contextlib import suppress

from chalicelib.aws import registry
from chalicelib.aws.clients import Aws
from chalicelib.aws.copies import FEW, Copies
from chalicelib.aws.errors import AwsError, OutOfTime
from chalicelib.aws.sources import read_neighbours, read_sources
from chalicelib.core.resources.component import component_content
from chalicelib.core.resources.sources import Source, Stored
from chalicelib.core.values import digest
from chalicelib.domain.declaration.revision import Revision
from chalicelib.domain.observation import Observation
from chalicelib.domain.sources.uses import contents_of, readable, serving_sources, sources_in
from chalicelib.domain.state.state import State

_READS_A_LOOK = 40
_NEIGHBOURS_A_LOOK = 250


def with_packages(aws: Aws, seen: Observation, earlier: Iterable[Revision]) -> Observation:
    """Only a package's description names its sources. A failure to read one stops no rollback."""
    if seen.endpoint is None:
        return seen
    packages, account = dict(seen.packages), seen.endpoint.arn.split(":")[4]
    with suppress(AwsError):
        for arn in (arn for revision in earlier for arn in revision.new_packages(None)):
            if arn not in packages:
                packages[arn] = registry.package(aws.sagemaker, arn, account)
    return seen.but(packages=packages)


def with_sources(
    aws: Aws, state: State, seen: Observation, earlier: Iterable[Revision] = (), copies: Copies | None = None
) -> Observation:
    """Those that serve, and those of the revisions that a rollback may go back to."""
    if seen.endpoint is None:
        return seen
    models = {name: seen.model_body(name) for name in seen.models}
    left = state.running.rollout.from_config if state.running and state.running.reverting else None
    contents = [
        seen.content(seen.endpoint.config),
        seen.content(left) if left else None,
        *(component_content(name, live.body, models) for name, live in seen.components.items()),
        *(content for revision in earlier for content in contents_of(revision)),
    ]
    sources = serving_sources(state.serving) + [
        one for each in contents for one in sources_in(each, seen.packages)
    ]
    sources = readable(sources)
    if not (copies and copies.in_use):
        return seen.but(sources=read_sources(aws, sources))
    users: dict[Source, list[str]] = {source: [] for source in sources}
    for name, live in seen.components.items():
        for source in sources_in(component_content(name, live.body, models), seen.packages):
            users.get(source, []).append(f"{name} {live.modified.timestamp()}")
    return seen.but(sources=_from_copies(aws, copies, users))


def _from_copies(aws: Aws, copies: Copies, users: dict[Source, list[str]]) -> dict[str, Stored]:
    """Each is read when a component that loads it changes, in its daily turn, and once its copy is dropped."""
    marks = {source: digest(sorted(names)) for source, names in users.items() if names}
    unread = [source for source, mark in marks.items() if not copies.has(source.copy_key, mark)]
    together = {} if copies.quick else read_neighbours(aws, unread[:_NEIGHBOURS_A_LOOK])
    left, rest = (
        FEW if copies.quick else _READS_A_LOOK,
        Stored(unwatched="It has not been read yet", passing=True),
    )
    down = False

    def read(source: Source) -> Stored:
        nonlocal left, rest, down
        if source.key in together:
            return together[source.key]
        if not (left or down or copies.quick) and users[source]:
            raise OutOfTime("ListObjectsV2")
        if down or not left:
            return rest
        left, found = left - 1, read_sources(aws, [source])[source.key]
        if found.passing:
            down, rest = True, found
        return found

    def copied(source: Source) -> Stored:
        if not users[source]:
            return read(source)
        mark = marks[source]
        return copies.described(
            source.copy_key,
            Stored,
            lambda: read(source),
            mark,
            lambda one: "" if one.passing else mark,
        )

    return {source.key: copied(source) for source in users}
