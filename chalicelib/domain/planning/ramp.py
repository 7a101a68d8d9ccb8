"""Takes one variant through rising shares of the traffic, in place, with the instances for each."""

from chalicelib.core.changes.evidence import Limits
from chalicelib.core.changes.plan import Plan, Refused
from chalicelib.core.changes.rollout import Ramp
from chalicelib.core.changes.steps import AwaitInstances, BaseStep, JudgeShare, SetInPlace
from chalicelib.core.documents.normal_form import rounded
from chalicelib.core.resources.endpoint import UNHEALTHY, Endpoint
from chalicelib.core.resources.traffic import (
    Capacity,
    VariantCapacity,
    hardware,
    shares,
    takes_weights,
    unequal_shares,
    weights,
    with_values,
)
from chalicelib.domain.declaration.revision import Revision
from chalicelib.domain.drift.endpoint import traffic_differences
from chalicelib.domain.planning import load
from chalicelib.domain.planning.verification import check_alarms
from chalicelib.domain.situation import Situation
from chalicelib.parts import PARTS


def end_of(situation: Situation, ramp: Ramp) -> Revision | None:
    """What serves, with the last share and the instances for it. None if there can be no such ramp."""
    try:
        endpoint, applied = _checked(situation, ramp)
    except Refused:
        return None
    place, count = (
        VariantCapacity(ramp.variant, Capacity.INSTANCES),
        load.needed(endpoint, ramp.variant, ramp.steps[-1] / 100),
    )
    grown = (
        {place: count} if count > endpoint.capacities[place] and place not in situation.self_moving else {}
    )
    return applied.but(
        config=with_values(applied.config, _weights_at(endpoint, ramp.variant, ramp.steps[-1]), grown)
    )


def plan(situation: Situation, ramp: Ramp) -> Plan:
    endpoint, applied = _checked(situation, ramp)
    name, verify, counts = ramp.variant, situation.state.declaration.verify, load.instances(endpoint)
    place = VariantCapacity(name, Capacity.INSTANCES)

    def at_least(variant: str, least: int) -> list[BaseStep]:
        return [
            step for part in PARTS for step in part.at_least(situation.view(part, applied), variant, least)
        ]

    steps = [step for one, least in counts.items() for step in at_least(one, least)]
    current, count = endpoint.weights, counts[name]
    for percent in ramp.steps:
        in_place = SetInPlace(expects=current, on_config=endpoint.config)
        if (needed := load.needed(endpoint, name, percent / 100)) > count:
            count = needed
            if place in situation.scaled:
                steps += [*at_least(name, count), AwaitInstances(variant=name, count=count)]
            else:
                steps.append(in_place.but(variant=name, capacities={Capacity.INSTANCES: count}))
        if unequal_shares(current, wanted := _weights_at(endpoint, name, percent)):
            steps.append(in_place.but(weights=wanted))
        current = wanted
        steps.append(
            JudgeShare(
                variant=name,
                percent=percent,
                weights=wanted,
                seconds=ramp.seconds,
                alarms=tuple(verify.get("Alarms", ())),
                metrics=Limits.declared(verify.get("Metrics", {})),
            )
        )
    steps += [
        last
        for part in PARTS
        if any(isinstance(step, part.steps) for step in steps)
        for last in part.letting_go()
    ]
    live = with_values(applied.config, endpoint.weights, endpoint.capacities)
    changes = traffic_differences(with_values(live, current, {place: count}), live)
    return Plan(steps=tuple(steps), changes=tuple(changes), notes=_notes(applied, ramp, counts, count))


def _weights_at(endpoint: Endpoint, variant: str, percent: float) -> dict[str, float]:
    others = shares({name: weight for name, weight in endpoint.weights.items() if name != variant})
    return {
        name: rounded(percent if name == variant else others[name] * (100 - percent))
        for name in endpoint.weights
    }


def _notes(applied: Revision, ramp: Ramp, counts: dict[str, int], count: int) -> tuple[str, ...]:
    name, types = ramp.variant, hardware(applied.config)
    notes = [
        f"At {ramp.steps[-1]:g}%, variant {name} has {count} instance(s); it has {counts[name]} now. "
        "The other variants keep theirs, so that the traffic can go back at once."
    ]
    if any(kind != types[name] for kind in types.values()):
        notes.append("The variants have different instance types, which are counted as if they were alike.")
    return tuple(notes)


def _checked(situation: Situation, ramp: Ramp) -> tuple[Endpoint, Revision]:
    state, endpoint, applied = situation.state, situation.seen.endpoint, situation.state.applied
    if endpoint is None or applied is None or endpoint.status in UNHEALTHY or endpoint.moving:
        raise Refused("not_serving", f"{state.name} is not in service on one config, so it cannot ramp.")
    if not takes_weights(applied.config):
        raise Refused("impossible", "Requests to components name their component, so weights move nothing.")
    counts = load.instances(endpoint)
    if len(counts) < 2 or len(counts) < len(endpoint.variants):
        message = "A ramp needs two or more production variants on instances: not serverless, and no shadow."
        raise Refused("impossible", message)
    whole = situation.named and situation.named.known
    if weights(applied.config).keys() != counts.keys() or situation.strayed(applied) or not whole:
        raise Refused(
            "drifted", f"The endpoint has drifted, so sync it first: sagekeeper rollout {state.name}"
        )
    if ramp.variant not in counts:
        raise Refused("impossible", f"The endpoint has no variant {ramp.variant}.")
    share = 100 * shares(endpoint.weights)[ramp.variant]
    if share == 100 or ramp.steps[0] < round(share, 3):
        message = (
            f"Variant {ramp.variant} has {share:.4g}% of the traffic already, and a ramp only adds to that."
        )
        raise Refused("impossible", message)
    check_alarms(situation, state.declaration.verify.get("Alarms", ()))
    return endpoint, applied
