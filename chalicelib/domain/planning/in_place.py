"""Changes that need no new fleet: weights, counts and tags."""

from chalicelib.core.changes.plan import Plan, Refused
from chalicelib.core.changes.rollout import Scope
from chalicelib.core.changes.steps import Retag, SetInPlace
from chalicelib.core.documents.difference import differences
from chalicelib.core.documents.normal_form import variants
from chalicelib.core.documents.path import Path
from chalicelib.core.resources.content import named_models
from chalicelib.core.resources.endpoint import UNHEALTHY, Endpoint
from chalicelib.core.resources.kinds import resource_key
from chalicelib.core.resources.naming import passed_on
from chalicelib.core.resources.traffic import (
    Capacity,
    capacities,
    gaining,
    shadows_of,
    takes_weights,
    unequal_shares,
    weights,
    with_values,
)
from chalicelib.core.values import Json
from chalicelib.domain import door
from chalicelib.domain.declaration.revision import Revision
from chalicelib.domain.drift.endpoint import traffic_differences
from chalicelib.domain.planning import load, recreate
from chalicelib.domain.planning.live_traffic import carried
from chalicelib.domain.situation import Situation
from chalicelib.parts import PARTS

_WEIGHTS_FIRST = "Weights"


def set_in_place(situation: Situation, endpoint: Endpoint, target: Revision, scope: Scope) -> Plan:
    config = carried(situation, endpoint, target.config, scope, new_fleet=False)
    if scope.weights and weights(config).keys() != endpoint.weights.keys():
        message = f"The endpoint has other variants than it should, so sync it first: sagekeeper rollout {endpoint.name}"
        raise Refused("drifted", message)
    steps = _calls(config, endpoint)
    if not (steps or scope.everything):
        return Plan()
    live = with_values(config, endpoint.weights, endpoint.capacities)
    turning = Plan(steps=tuple(steps), changes=tuple(traffic_differences(config, live)) if steps else ())
    if takes_weights(config) and any(step.weights for step in steps):
        turning = turning.but(notes=tuple(load.overloads(endpoint, weights(config), capacities(config))))
    repairs = recreate.whole(situation, endpoint, target)
    others = set(named_models(target.config).values()) - target.models.keys()
    if (
        scope.everything
        and not scope.recreate
        and any(situation.seen.model_body(name) is None for name in others)
    ):
        raise Refused(
            "missing_model", "A model that somebody else owns was deleted. Only a sync puts it back."
        )
    return repairs + turning


def weights_first(
    situation: Situation, endpoint: Endpoint, target: Revision, scope: Scope
) -> tuple[Plan, Endpoint]:
    """A rollback moves traffic before the fleet, which takes far longer. Also gives the endpoint as it is then."""
    wanted = weights(carried(situation, endpoint, target.config, scope, new_fleet=False))
    shifts = wanted.keys() == endpoint.weights.keys() and bool(unequal_shares(wanted, endpoint.weights))
    # AWS changes weights only while the config and its models exist. The new config has them in any case.
    possible = endpoint.status not in UNHEALTHY and situation.named and situation.named.known
    # A variant that has been drained gets its traffic back only with its earlier model.
    replaced = situation.as_served(target.endpoint_content())
    for path, variant in variants(target.config) if situation.served and shifts else ():
        slot, name = f"{path}.ModelName", variant["VariantName"]
        if wanted[name] and not endpoint.weights[name] and situation.served:
            shifts = shifts and replaced.model_at(slot) in (None, situation.served.model_at(slot))
    # Nor does a bad or rejected one get more, even for the minutes until it is replaced.
    for name in gaining(target.config, endpoint.weights, wanted) if scope.going_back and shifts else ():
        fed = (
            door.Entrant(slot, starts=False, gains=True) for slot in situation.state.loaded_on.get(name, ())
        )
        shifts = shifts and not any(
            door.objection(situation.state, situation.seen, scope, one) for one in fed
        )
    if not (scope.going_back and shifts and possible) or situation.state.parts.error_at(_WEIGHTS_FIRST):
        return Plan(), endpoint
    shifted = tuple(variant.but(weight=wanted[variant.name]) for variant in endpoint.variants)
    return Plan(
        steps=(SetInPlace(weights=wanted, shadows=shadows_of(target.config), part=_WEIGHTS_FIRST),)
    ), endpoint.but(variants=shifted)


def retag(situation: Situation, endpoint: Endpoint, target: Revision, scope: Scope) -> Plan:
    before = situation.state.applied.tags if situation.state.applied else target.tags
    if scope.everything and situation.seen.unread is None:
        before = {k: v for k, v in situation.seen.tags.items() if k in before | target.tags}
    if before == target.tags:
        return Plan()
    ours = {key for record in situation.state.serving.loaded for key in record.ours}
    parts = [live for name, live in situation.seen.components.items() if name in target.components]
    attached = [
        arn for part in PARTS for arn in part.tagged(target.items_of(part), situation.seen.of(part).items)
    ]
    arns = [endpoint.arn, *(live.arn for live in parts), *attached] + [
        resource.arn
        for kind, resources in (("config", situation.seen.configs), ("model", situation.seen.models))
        for resource in resources.values()
        if resource and resource_key(kind, resource.name) in ours
    ]
    remove = tuple(sorted(before.keys() - target.tags.keys()))
    steps = tuple(
        Retag(arn=arn, add=target.tags if arn == endpoint.arn else passed_on(target.tags), remove=remove)
        for arn in arns
    )
    return Plan(steps=steps, changes=tuple(differences(target.tags, before, Path("Tags"))))


def _calls(config: Json, endpoint: Endpoint) -> list[SetInPlace]:
    """Grows variants first and shrinks them last, so that traffic never moves to where there is no room."""
    changed: dict[str, dict[Capacity, int]] = {}
    shrinking = set()
    for place, count in capacities(config).items():
        if (live := endpoint.capacities.get(place, count)) != count:
            changed.setdefault(place.variant, {})[place.capacity] = count
            if count < live:
                shrinking.add(place.variant)
    calls = {name: SetInPlace(variant=name, capacities=values) for name, values in changed.items()}
    wanted = weights(config)
    shift = wanted.keys() == endpoint.weights.keys() and unequal_shares(wanted, endpoint.weights)
    return [
        *(call for name, call in calls.items() if name not in shrinking),
        *([SetInPlace(weights=wanted, shadows=shadows_of(config))] if shift else []),
        *(call for name, call in calls.items() if name in shrinking),
    ]
