"""Findings about the endpoint itself, its config and its models."""

from collections.abc import Iterator

from chalicelib.core.changes.finding import Finding, Kind, overdue
from chalicelib.core.documents.difference import Difference, differences, heeded
from chalicelib.core.documents.normal_form import rounded
from chalicelib.core.documents.path import Path, ignores
from chalicelib.core.resources.content import Content, named_models
from chalicelib.core.resources.endpoint import UNHEALTHY, Endpoint
from chalicelib.core.resources.traffic import (
    WEIGHT,
    capacities,
    takes_weights,
    traffic,
    traffic_drift,
    unequal_shares,
    variant_path,
    weights,
)
from chalicelib.core.values import Json
from chalicelib.domain.declaration.revision import NOTHING, Revision
from chalicelib.domain.drift import models
from chalicelib.domain.situation import Situation


def findings(situation: Situation, revision: Revision | None) -> Iterator[Finding]:
    state, endpoint = situation.state, situation.seen.endpoint
    if endpoint is None:
        declaration = state.declaration
        to_be_created = declaration.manages and not declaration.config_led and not state.serving.deleted
        if state.spec.declared and (state.applied or not to_be_created):
            yield Finding.missing(Kind.MISSING_ENDPOINT, "Endpoint", "endpoint", state.name)
        return
    yield from _health(situation, endpoint)
    if not situation.steady:
        return
    outdated = stale(situation, revision)
    yield from outdated
    if situation.named is None:
        yield Finding.missing(Kind.MISSING_CONFIG, "EndpointConfig", "config", str(situation.config_name))
    if content := situation.named or situation.served:
        yield from models.absent(situation, content, revision)
    # A config-led endpoint's revision is its config, so stale findings have said it all.
    if revision and not (state.declaration.config_led and outdated):
        yield from _changed(situation, revision, endpoint)


def stale(situation: Situation, revision: Revision | None) -> list[Finding]:
    """The config and models that exist under the names the endpoint uses, but are not what it loaded."""
    record, named, endpoint = situation.state.serving.record, situation.named, situation.seen.endpoint
    if not (record and endpoint):
        return []
    about, loaded = (Kind.STALE_CONFIG, "EndpointConfig", f"Config {situation.config_name}"), record.content
    found = list(models.stale(situation, loaded, revision, named)) if loaded else []
    if named and loaded is None:
        found.append(models.inferred(*about, list(named.models.values())))
    elif (
        named
        and loaded
        and (
            changes := heeded(
                situation.ignored, _config_changes(situation, named, loaded, revision, endpoint)
            )
        )
    ):
        found.append(
            models.replaced(*about, list(named.models.values()), list(loaded.models.values()), changes)
        )
    return [finding for finding in found if not ignores(situation.ignored, finding.path)]


def traffic_differences(expected: Json, actual: Json) -> Iterator[Difference]:
    """Weights are given as shares of the traffic, since only their proportions count."""
    wanted, live = weights(expected), weights(actual)
    if wanted.keys() == live.keys() and takes_weights(expected):
        for name in unequal_shares(wanted, live):
            should, does = (rounded(traffic(expected, of)[name]) for of in (wanted, live))
            # What is mirrored to a shadow is not taken from the variant beside it.
            if should != does:
                yield Difference(path=variant_path(expected, name, WEIGHT), expected=should, actual=does)
    counts = capacities(actual)
    for place, count in capacities(expected).items():
        if counts.get(place, count) != count:
            yield Difference(path=variant_path(expected, *place), expected=count, actual=counts[place])


def _config_changes(
    situation: Situation, named: Content, loaded: Content, revision: Revision | None, endpoint: Endpoint
) -> list[Difference]:
    # A model that kept its name and place is a stale model, not a stale config.
    before = named_models(loaded.config)
    kept = {
        name: loaded.models[name]
        for slot, name in named_models(named.config).items()
        if before.get(slot) == name
    }
    keyed = NOTHING.with_contents(
        [named.but(models=named.models | kept)], revision.model_keys if revision else {}
    )
    changes = keyed.endpoint_content().differences(loaded)
    return [
        *changes,
        *traffic_differences(
            traffic_drift(
                loaded.config, named.config, endpoint.weights, endpoint.capacities, situation.scaled
            ),
            loaded.config,
        ),
    ]


def _changed(situation: Situation, revision: Revision, endpoint: Endpoint) -> Iterator[Finding]:
    if situation.served is None:
        return
    expected = situation.expected(revision)
    yield from map(Finding.changed, situation.unlike_served(expected))
    if not situation.state.declaration.config_led:
        # Other tags are other people's, and one that is no longer declared was not read.
        wanted = {
            key: value for key, value in revision.tags.items() if key in situation.state.declaration.tags
        }
        tags = {key: value for key, value in situation.seen.tags.items() if key in wanted}
        yield from map(Finding.changed, differences(wanted, tags, Path("Tags")))
    moving = {
        variant_path(expected.config, *place)
        for place in situation.self_moving & capacities(expected.config).keys()
    }
    for difference in traffic_differences(revision.config, situation.served.config):
        if difference.path not in moving:
            yield Finding.changed(difference)
    if situation.config_name != endpoint.config:
        yield Finding.changed(
            Difference(path="EndpointConfigName", expected=situation.config_name, actual=endpoint.config)
        )


def _health(situation: Situation, endpoint: Endpoint) -> Iterator[Finding]:
    if endpoint.status in UNHEALTHY:
        message = f"The endpoint is {endpoint.status}" + (f": {endpoint.failure}" if endpoint.failure else "")
        yield Finding(
            kind=Kind.UNHEALTHY,
            path="Endpoint",
            expected="InService",
            actual=endpoint.status,
            message=message,
        )
    elif since := situation.state.last_look.busy_since:
        yield from overdue(
            situation.seen.at, "Endpoint", "The endpoint", endpoint.status, since, endpoint.strategy
        )
