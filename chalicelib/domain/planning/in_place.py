"""Changes that need no new fleet: weights, counts and tags."""

from chalicelib.domain.content import slots
from chalicelib.domain.dials import Capacity, capacities, turned, unequal_shares, weights
from chalicelib.domain.difference import differences
from chalicelib.domain.drifts.endpoint import dial_differences
from chalicelib.domain.naming import resource_key
from chalicelib.domain.observation import UNHEALTHY, Endpoint
from chalicelib.domain.plan import Plan, Refused
from chalicelib.domain.planning import put_back
from chalicelib.domain.planning.carry import carried
from chalicelib.domain.revision import Revision
from chalicelib.domain.rollout import Ask
from chalicelib.domain.situation import Situation
from chalicelib.domain.steps import Retag, SetDials
from chalicelib.domain.values import Json

_WEIGHTS_FIRST = "Weights"


def turn_dials(now: Situation, endpoint: Endpoint, target: Revision, ask: Ask) -> Plan:
    config = carried(now, endpoint, target.config, ask, new_fleet=False)
    if ask.weights and weights(config).keys() != endpoint.weights.keys():
        message = f"The endpoint has other variants than it should, so sync it first: sagekeeper rollout {endpoint.name}"
        raise Refused("drifted", message)
    steps = _calls(config, endpoint)
    if not (steps or ask.everything):
        return Plan()
    live = turned(config, endpoint.weights, endpoint.capacities)
    turning = Plan(steps=tuple(steps), changes=tuple(dial_differences(config, live)) if steps else ())
    repairs = put_back.whole(now, endpoint, target)
    others = set(slots(target.config).values()) - target.models.keys()
    if ask.everything and not ask.recreate and any(now.seen.model_body(name) is None for name in others):
        raise Refused(
            "missing_model", "A model that somebody else owns was deleted. Only a sync puts it back."
        )
    return repairs + turning


def weights_first(now: Situation, endpoint: Endpoint, target: Revision, ask: Ask) -> tuple[Plan, Endpoint]:
    """A rollback moves traffic before the fleet, which takes far longer. Also gives the endpoint as it is then."""
    wanted = weights(carried(now, endpoint, target.config, ask, new_fleet=False))
    shifts = wanted.keys() == endpoint.weights.keys() and unequal_shares(wanted, endpoint.weights)
    # AWS changes weights only while the config and its models exist. The new config has them in any case.
    possible = endpoint.status not in UNHEALTHY and now.named and now.named.known
    if not (ask.hurried and shifts and possible) or now.state.part_error(_WEIGHTS_FIRST):
        return Plan(), endpoint
    shifted = tuple(variant.but(weight=wanted[variant.name]) for variant in endpoint.variants)
    return Plan(steps=(SetDials(weights=wanted, part=_WEIGHTS_FIRST),)), endpoint.but(variants=shifted)


def retag(now: Situation, endpoint: Endpoint, target: Revision) -> Plan:
    before = now.state.applied.tags if now.state.applied else target.tags
    if before == target.tags:
        return Plan()
    ours = {key for record in now.state.loaded for key in record.ours}
    parts = [live for name, live in now.seen.components.items() if name in target.components]
    schedules = [live for name, live in now.seen.monitors.items() if name in target.monitors]
    arns = [endpoint.arn, *(live.arn for live in parts), *(live.arn for live in schedules)] + [
        resource.arn
        for kind, resources in (("config", now.seen.configs), ("model", now.seen.models))
        for resource in resources.values()
        if resource and resource_key(kind, resource.name) in ours
    ]
    remove = tuple(sorted(before.keys() - target.tags.keys()))
    steps = tuple(Retag(arn=arn, add=target.tags, remove=remove) for arn in arns)
    return Plan(steps=steps, changes=tuple(differences(target.tags, before, "Tags")))


def _calls(config: Json, endpoint: Endpoint) -> list[SetDials]:
    """Grows variants first and shrinks them last, so that traffic never moves to where there is no room."""
    changed: dict[str, dict[Capacity, int]] = {}
    shrinking = set()
    for dial, count in capacities(config).items():
        if (live := endpoint.capacities.get(dial, count)) != count:
            changed.setdefault(dial.variant, {})[dial.capacity] = count
            if count < live:
                shrinking.add(dial.variant)
    calls = {name: SetDials(variant=name, capacities=values) for name, values in changed.items()}
    wanted = weights(config)
    shift = wanted.keys() == endpoint.weights.keys() and unequal_shares(wanted, endpoint.weights)
    return [
        *(call for name, call in calls.items() if name not in shrinking),
        *([SetDials(weights=wanted)] if shift else []),
        *(call for name, call in calls.items() if name in shrinking),
    ]
