"""Findings about the endpoint itself, its config and its models."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from chalicelib.domain.content import Content, slots
from chalicelib.domain.dials import (
    WEIGHT,
    capacities,
    dial_path,
    shares,
    takes_weights,
    unequal_shares,
    weights,
)
from chalicelib.domain.difference import Difference, ignores
from chalicelib.domain.drifts import models
from chalicelib.domain.findings import Finding, Kind
from chalicelib.domain.normal import rounded
from chalicelib.domain.observation import UNHEALTHY, Endpoint
from chalicelib.domain.revision import NOTHING, Revision
from chalicelib.domain.serving import dial_drift
from chalicelib.domain.situation import Situation
from chalicelib.domain.values import Json

PATIENCE = timedelta(hours=2)
"""How long something may be under way before it is overdue."""


def findings(now: Situation, revision: Revision | None) -> Iterator[Finding]:
    state, endpoint = now.state, now.seen.endpoint
    if endpoint is None:
        declaration = state.declaration
        to_be_created = declaration.manages and not declaration.config_led and not state.deleted
        if state.declared and (state.applied or not to_be_created):
            yield Finding.missing(Kind.MISSING_ENDPOINT, "Endpoint", "endpoint", state.name)
        return
    yield from _health(now, endpoint)
    if not now.steady:
        return
    outdated = stale(now, revision)
    yield from outdated
    if now.named is None:
        yield Finding.missing(Kind.MISSING_CONFIG, "EndpointConfig", "config", str(now.config_name))
    if content := now.named or now.served:
        yield from models.absent(now, content, revision)
    if now.served:
        yield from models.rejected(now, now.served, revision)
    # A config-led endpoint's revision is its config, so stale findings have said it all.
    if revision and not (state.declaration.config_led and outdated):
        yield from _changed(now, revision, endpoint)


def stale(now: Situation, revision: Revision | None) -> list[Finding]:
    """The config and models that exist under the names the endpoint uses, but are not what it loaded."""
    record, named, endpoint = now.state.record, now.named, now.seen.endpoint
    if not (record and endpoint):
        return []
    about, loaded = (Kind.STALE_CONFIG, "EndpointConfig", f"Config {now.config_name}"), record.content
    found = list(models.stale(now, loaded, revision, named)) if loaded else []
    if named and loaded is None:
        found.append(models.inferred(*about, list(named.models.values())))
    elif (
        named
        and loaded
        and (changes := models.heeded(now, _config_changes(now, named, loaded, revision, endpoint)))
    ):
        found.append(
            models.replaced(*about, list(named.models.values()), list(loaded.models.values()), changes)
        )
    return [finding for finding in found if not ignores(now.state.declaration.ignored, finding.path)]


def overdue(
    now: Situation, path: str, what: str, status: str, since: datetime, strategy: Json | None = None
) -> Iterator[Finding]:
    if now.seen.at - since > PATIENCE + _allowed_time(strategy or {}):
        message = f"{what} has been {status} since {since:%Y-%m-%d %H:%M} UTC"
        yield Finding(kind=Kind.OVERDUE, path=path, expected="InService", actual=status, message=message)


def dial_differences(expected: Json, actual: Json) -> Iterator[Difference]:
    """Weights are given as shares of the traffic, since only their proportions count."""
    wanted, live = weights(expected), weights(actual)
    if wanted.keys() == live.keys() and takes_weights(expected):
        for name in unequal_shares(wanted, live):
            should, does = (rounded(shares(of)[name]) for of in (wanted, live))
            yield Difference(path=dial_path(expected, name, WEIGHT), expected=should, actual=does)
    counts = capacities(actual)
    for dial, count in capacities(expected).items():
        if counts.get(dial, count) != count:
            yield Difference(path=dial_path(expected, *dial), expected=count, actual=counts[dial])


def _config_changes(
    now: Situation, named: Content, loaded: Content, revision: Revision | None, endpoint: Endpoint
) -> list[Difference]:
    # A model that kept its name and place is a stale model, not a stale config.
    before = slots(loaded.config)
    kept = {
        name: loaded.models[name] for slot, name in slots(named.config).items() if before.get(slot) == name
    }
    keyed = NOTHING.holding([named.but(models=named.models | kept)], revision.slots if revision else {})
    changes = keyed.endpoint_content().differences(loaded)
    return [
        *changes,
        *dial_differences(dial_drift(loaded.config, named.config, endpoint, now.seen), loaded.config),
    ]


def _changed(now: Situation, revision: Revision, endpoint: Endpoint) -> Iterator[Finding]:
    if now.served is None:
        return
    expected = now.expected(revision)
    yield from map(Finding.changed, now.unlike_served(expected))
    moving = {
        dial_path(expected.config, *dial) for dial in now.self_moving & capacities(expected.config).keys()
    }
    for difference in dial_differences(revision.config, now.served.config):
        if difference.path not in moving:
            yield Finding.changed(difference)
    if now.config_name != endpoint.config:
        yield Finding.changed(
            Difference(path="EndpointConfigName", expected=now.config_name, actual=endpoint.config)
        )


def _health(now: Situation, endpoint: Endpoint) -> Iterator[Finding]:
    if endpoint.status in UNHEALTHY:
        message = f"The endpoint is {endpoint.status}" + (f": {endpoint.failure}" if endpoint.failure else "")
        yield Finding(
            kind=Kind.UNHEALTHY,
            path="Endpoint",
            expected="InService",
            actual=endpoint.status,
            message=message,
        )
    elif since := now.state.busy_since:
        yield from overdue(now, "Endpoint", "The endpoint", endpoint.status, since, endpoint.strategy)


def _allowed_time(strategy: Json) -> timedelta:
    """A canary or a rolling update may be set to take hours. AWS allows it eight."""
    policy = strategy.get("BlueGreenUpdatePolicy") or strategy.get("RollingUpdatePolicy")
    return timedelta(seconds=policy.get("MaximumExecutionTimeoutInSeconds", 28800) if policy else 0)
