"""The values of a config that AWS can change in place: weights and capacities."""

import math
from collections.abc import Container, Iterator, Mapping
from copy import deepcopy
from enum import StrEnum
from typing import NamedTuple

from chalicelib.core.documents.normal_form import variants
from chalicelib.core.values import Json

WEIGHT = "InitialVariantWeight"

Weights = Mapping[str, float]


class Capacity(StrEnum):
    """Named by its place in a variant."""

    INSTANCES = "InitialInstanceCount"
    MAX_CONCURRENCY = "ServerlessConfig.MaxConcurrency"
    PROVISIONED = "ServerlessConfig.ProvisionedConcurrency"


class VariantCapacity(NamedTuple):
    variant: str
    capacity: Capacity


def weights(config: Json) -> dict[str, float]:
    return {variant["VariantName"]: variant[WEIGHT] for _, variant in variants(config)}


def takes_weights(config: Json) -> bool:
    """Requests to an endpoint of components name a component, so its variants' weights mean nothing."""
    return any("ModelName" in variant for _, variant in variants(config))


def traffic(config: Json, of: Weights) -> dict[str, float]:
    """The share of the requests that each variant gets. A shadow's are copies, and count beyond the whole."""
    total = sum(of.get(v["VariantName"], 0) for v in config.get("ProductionVariants", ())) or 1
    return {name: weight / total for name, weight in of.items()}


def shadows_of(config: Json) -> tuple[str, ...]:
    return tuple(variant["VariantName"] for variant in config.get("ShadowProductionVariants", ()))


def split_in_words(of: Weights, shadows: Container[str]) -> str:
    total = sum(weight for name, weight in of.items() if name not in shadows) or 1
    percent = {name: f"{100 * weight / total:.3g}%" for name, weight in of.items()}
    live = ", ".join(f"{name} {share}" for name, share in percent.items() if name not in shadows)
    return live + "".join(
        f", with {share} mirrored to {name}" for name, share in percent.items() if name in shadows
    )


def shares(of: Weights) -> dict[str, float]:
    total = sum(of.values()) or 1
    return {name: weight / total for name, weight in of.items()}


def unequal_shares(left: Weights, right: Weights) -> list[str]:
    """The variants that would get another share of the traffic."""
    a, b = shares(left), shares(right)
    return [n for n in a | b if n not in a or n not in b or not math.isclose(a[n], b[n], rel_tol=1e-5)]


def capacities(config: Json) -> dict[VariantCapacity, int]:
    return {place: holder[field] for place, holder, field in _places(config)}


def with_values(config: Json, new_weights: Weights, new_capacities: Mapping[VariantCapacity, int]) -> Json:
    """A copy with these values, wherever the config has a place for them."""
    config = deepcopy(config)
    for _, variant in variants(config):
        variant[WEIGHT] = new_weights.get(variant["VariantName"], variant[WEIGHT])
    for place, holder, field in _places(config):
        holder[field] = new_capacities.get(place, holder[field])
    return config


def without_weights_and_counts(config: Json) -> Json:
    """What only a new config can change. That includes whether there is provisioned concurrency."""
    config = deepcopy(config)
    for place, holder, field in list(_places(config)):
        if place.capacity is Capacity.PROVISIONED:
            holder[field] = "set"
        else:
            del holder[field]
    for _, variant in variants(config):
        del variant[WEIGHT]
    return config


def with_traffic_of(config: Json, other: Json, *, no_fewer: bool = False) -> Json:
    """`config` with the weights and capacities of `other`, wherever they mean the same in both.

    Weights mean something only as a whole set, and a count only for its instance type. With `no_fewer`, a
    variant of another type still gets the higher of the two counts.
    """
    types, other_types = hardware(config), hardware(other)
    same = {d: n for d, n in capacities(other).items() if types.get(d.variant) == other_types[d.variant]}
    if no_fewer:
        same = {d: max(n, capacities(other).get(d, 0)) for d, n in capacities(config).items()} | same
    return with_values(config, weights(other) if types.keys() == other_types.keys() else {}, same)


def variant_path(config: Json, variant: str, field: str) -> str:
    return next(f"{path}.{field}" for path, entry in variants(config) if entry["VariantName"] == variant)


def hardware(config: Json) -> dict[str, list[str | None]]:
    return {
        variant["VariantName"]: [pool.get("InstanceType") for pool in variant.get("InstancePools", [variant])]
        for _, variant in variants(config)
    }


def _places(config: Json) -> Iterator[tuple[VariantCapacity, Json, str]]:
    for _, variant in variants(config):
        for capacity in Capacity:
            block, _, field = capacity.rpartition(".")
            holder = variant.get(block, {}) if block else variant
            if field in holder:
                yield VariantCapacity(variant["VariantName"], capacity), holder, field


def traffic_drift(
    loaded: Json, named: Json, live: Weights, counts: Mapping[VariantCapacity, int], scaled: Container[object]
) -> Json:
    """`loaded`, with those weights and counts of a re-created config that the endpoint has not caught up with."""
    new = weights(named)
    behind = takes_weights(named) and unequal_shares(new, weights(loaded)) and unequal_shares(new, live)
    lagging = {d: n for d, n in capacities(named).items() if n != counts.get(d) and d not in scaled}
    return with_values(loaded, new if behind else {}, lagging)


def gaining(config: Json, before: Weights, after: Weights) -> list[str]:
    """The variants that would get more of the traffic, by more than rounding."""
    old, new = traffic(config, before), traffic(config, after)
    return [name for name, share in new.items() if share > old.get(name, 0) * (1 + 1e-5)]
