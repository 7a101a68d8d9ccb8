"""Reads the artifacts and images that a look at an endpoint needs."""

from collections.abc import Iterable

from chalicelib.aws.clients import Aws
from chalicelib.aws.sources import read_sources
from chalicelib.core.resources.component import component_content
from chalicelib.domain.declaration.revision import Revision
from chalicelib.domain.observation import Observation
from chalicelib.domain.sources.uses import contents_of, readable, serving_sources, sources_in
from chalicelib.domain.state.state import State


def with_sources(aws: Aws, state: State, seen: Observation, earlier: Iterable[Revision] = ()) -> Observation:
    """Those that serve, and those of the revisions that a rollback may go back to."""
    if seen.endpoint is None:
        return seen
    models = {name: seen.model_body(name) for name in seen.models}
    contents = [
        seen.content(seen.endpoint.config),
        *(component_content(name, live.body, models) for name, live in seen.components.items()),
        *(content for revision in earlier for content in contents_of(revision)),
    ]
    sources = serving_sources(state.serving) + [
        one for each in contents for one in sources_in(each, seen.packages)
    ]
    return seen.but(sources=read_sources(aws, readable(sources, seen.endpoint.arn.split(":")[4])))
