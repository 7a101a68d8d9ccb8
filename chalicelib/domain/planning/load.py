"""How many instances a share of the traffic takes, going by what has served it so far."""

import math
from collections.abc import Iterator, Mapping

from chalicelib.core.resources.endpoint import Endpoint
from chalicelib.core.resources.traffic import Capacity, VariantCapacity, Weights, shares

_SLACK = 1.25
"""How much more than its due an instance may be given without a warning."""


def instances(endpoint: Endpoint) -> dict[str, int]:
    """Of each production variant that is not serverless."""
    return {
        variant.name: variant.capacities[Capacity.INSTANCES]
        for variant in endpoint.variants
        if Capacity.INSTANCES in variant.capacities and not variant.shadow
    }


def needed(endpoint: Endpoint, variant: str, share: float) -> int:
    return math.ceil(round(_due(endpoint, variant, share), 3))


def overloads(endpoint: Endpoint, weights: Weights, counts: Mapping[VariantCapacity, int]) -> Iterator[str]:
    live = instances(endpoint)
    before = shares({name: endpoint.weights[name] for name in live})
    for name, share in shares({name: weights.get(name, 0) for name in live}).items():
        count = counts.get(VariantCapacity(name, Capacity.INSTANCES), live[name])
        if share > before[name] * _SLACK and _due(endpoint, name, share) > count * _SLACK:
            yield (
                f"Warning: variant {name} gets {share:.0%} of the traffic on {count} instance(s), and that "
                f"share has taken about {needed(endpoint, name, share)} so far. A ramp adds them first: "
                f"sagekeeper rollout {endpoint.name} --ramp {name}={share * 100:.3g}"
            )


def _due(endpoint: Endpoint, variant: str, share: float) -> float:
    """At the others' instances per request, and never more than its share of all that are serving."""
    serving = {name: count for name, count in instances(endpoint).items() if endpoint.weights[name]}
    others = 1 - shares({name: endpoint.weights[name] for name in serving}).get(variant, 0)
    theirs = sum(serving.values()) - serving.get(variant, 0)
    return share * min(sum(serving.values()), theirs / others if others else math.inf)
