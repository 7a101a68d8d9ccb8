"""Decides which weights and counts a rollout sets, and which it leaves as they are live."""

from chalicelib.core.changes.rollout import Scope
from chalicelib.core.documents.path import ignores
from chalicelib.core.resources.endpoint import Endpoint
from chalicelib.core.resources.traffic import (
    WEIGHT,
    capacities,
    takes_weights,
    unequal_shares,
    variant_path,
    weights,
    with_values,
)
from chalicelib.core.values import Json, digest
from chalicelib.domain.situation import Situation


def carried(situation: Situation, endpoint: Endpoint, config: Json, scope: Scope, *, new_fleet: bool) -> Json:
    """`config`, with the live value of every weight and count that this rollout is not about."""
    before = situation.state.applied.config if situation.state.applied else {}
    patterns = situation.ignored

    wanted = weights(config)
    ignored = any(ignores(patterns, variant_path(config, name, WEIGHT)) for name in wanted)
    revised = scope.everything or bool(unequal_shares(wanted, weights(before)))
    asked = takes_weights(config) and (scope.weights or (revised and not ignored))
    sets_weights = wanted.keys() != endpoint.weights.keys() or asked

    counts = {}
    for place, count in capacities(config).items():
        live, changed = endpoint.capacities.get(place), capacities(before).get(place) != count
        if live is None:
            continue
        if place in situation.self_moving:
            counts[place] = max(live, count) if new_fleet and changed else live
        elif ignores(patterns, variant_path(config, *place)) or not (changed or scope.everything):
            counts[place] = live
    if new_fleet:
        # A config cannot start with none, even where the endpoint may scale to zero.
        counts = {place: max(count, 1) for place, count in counts.items()}
    return with_values(config, {} if sets_weights else endpoint.weights, counts)


def traffic_fingerprint(endpoint: Endpoint) -> str:
    return digest([endpoint.weights, sorted(endpoint.capacities.items())])
