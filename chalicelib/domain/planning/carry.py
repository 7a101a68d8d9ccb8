"""Decides which weights and counts a rollout sets, and which it leaves as they are live."""

from chalicelib.domain.dials import (
    WEIGHT,
    capacities,
    dial_path,
    takes_weights,
    turned,
    unequal_shares,
    weights,
)
from chalicelib.domain.difference import ignores
from chalicelib.domain.observation import Endpoint
from chalicelib.domain.rollout import Ask
from chalicelib.domain.situation import Situation
from chalicelib.domain.values import Json, digest


def carried(now: Situation, endpoint: Endpoint, config: Json, ask: Ask, *, new_fleet: bool) -> Json:
    """`config`, with the live value of every dial that this rollout is not about."""
    before = now.state.applied.config if now.state.applied else {}
    patterns = now.state.declaration.ignored

    wanted = weights(config)
    ignored = any(ignores(patterns, dial_path(config, name, WEIGHT)) for name in wanted)
    revised = ask.everything or bool(unequal_shares(wanted, weights(before)))
    asked = takes_weights(config) and (ask.weights or (revised and not ignored))
    sets_weights = wanted.keys() != endpoint.weights.keys() or asked

    counts = {}
    for dial, count in capacities(config).items():
        live, changed = endpoint.capacities.get(dial), capacities(before).get(dial) != count
        if live is None:
            continue
        if dial in now.self_moving:
            counts[dial] = max(live, count) if new_fleet and changed else live
        elif ignores(patterns, dial_path(config, *dial)) or not (changed or ask.everything):
            counts[dial] = live
    if new_fleet:
        # A config cannot start with none, even where the endpoint may scale to zero.
        counts = {dial: max(count, 1) for dial, count in counts.items()}
    return turned(config, {} if sets_weights else endpoint.weights, counts)


def dials_mark(endpoint: Endpoint) -> str:
    return digest([endpoint.weights, sorted(endpoint.capacities.items())])
