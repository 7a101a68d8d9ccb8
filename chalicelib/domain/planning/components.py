"""Creates, updates, resizes and removes inference components, each without touching the others."""

import math

from chalicelib.core.changes.plan import Plan, Refused
from chalicelib.core.changes.rollout import Scope
from chalicelib.core.changes.steps import DeleteComponent, PutComponent, SetCopies
from chalicelib.core.documents.difference import Difference
from chalicelib.core.resources.component import Component, base_of, bases_first, body_of, copies
from chalicelib.core.resources.content import Content
from chalicelib.core.resources.kinds import COMPONENT, component_entry
from chalicelib.core.resources.naming import passed_on
from chalicelib.core.resources.packages import describe_model
from chalicelib.core.resources.strategy import in_batches
from chalicelib.core.resources.traffic import hardware, weights
from chalicelib.core.values import Json
from chalicelib.core.words import counted
from chalicelib.domain.declaration.revision import Revision
from chalicelib.domain.drift import models
from chalicelib.domain.drift.components import copy_changes, path_of
from chalicelib.domain.planning import recreate
from chalicelib.domain.planning.replace import changes, with_models
from chalicelib.domain.planning.strategy import without_waits
from chalicelib.domain.situation import Situation
from chalicelib.domain.sources.drift import stale_in


def in_the_way(situation: Situation, target: Revision) -> Plan:
    """Removes the components on variants that go, which AWS wants gone before the endpoint's update."""
    leaving, displaced = _leaving(situation, target), _on_removed_variants(situation, target)
    if others := [name for name in displaced if name not in leaving]:
        message = f"A variant that would be removed hosts {', '.join(others)}, which this would not remove."
        raise Refused("impossible", f"{message} Keep the variant, or remove its components first.")
    if displaced and target.components.keys() - situation.seen.components.keys():
        message = f"{', '.join(displaced)} would have to be deleted before anything could take its place."
        raise Refused(
            "outage", f"{message} Add the new variant and components first, and remove the old ones after."
        )
    return _removal(situation, displaced)


def plan(situation: Situation, target: Revision, scope: Scope) -> Plan:
    """Bases come before their adapters, and what is removed goes only once the new is serving."""
    result = Plan.joined(
        [_component(situation, target, name, scope) for name in bases_first(target.components)]
    )
    displaced = _on_removed_variants(situation, target)
    return result + _removal(
        situation, [name for name in _leaving(situation, target) if name not in displaced]
    )


def _component(situation: Situation, target: Revision, name: str, scope: Scope) -> Plan:
    live, applied = situation.seen.components.get(name), situation.state.applied
    before = applied if applied and name in applied.components else None
    revised = before is None or any(
        target.component_content(name).differences(before.component_content(name))
    )
    revised |= before is not None and _others_models(before, name) != _others_models(target, name)
    if live is None or live.failed:
        return (
            _create(situation, target, name, live)
            if revised or scope.content or situation.seen.endpoint is None
            else Plan()
        )

    expected, record = (
        situation.expected_component(target, name),
        situation.state.serving.components.get(name),
    )
    loaded = record.content if record else None
    differs = (
        loaded is None or not (loaded.known and expected.known) or any(situation.unlike_served(expected))
    )
    stale = scope.everything and loaded is not None and any(models.stale(situation, loaded, target))
    recounted = before is None or copies(before.components[name]) != copies(target.components[name])
    counts = copy_changes(situation, target, name) if recounted or scope.everything else []
    count = counts[0].expected if counts else None
    result = Plan(changes=tuple(counts))
    restarts = scope.restart and (
        not base_of(live.body) or (record and any(stale_in(situation, record, target)))
    )
    if (differs and (revised or scope.content)) or stale or restarts:
        _check_update(name, live, expected)
        # A model under a fresh name makes the specification differ, which is AWS's only proof of an update.
        steps, loads = with_models(
            situation,
            target,
            expected.completed(loaded, record.kept if record else None),
            reuse=differs or not scope.restart,
        )
        declared = situation.state.declaration.component_strategy(name)
        # One that is not declared is sent as it is, or it would be lost.
        strategy = without_waits(declared) if declared and scope.going_back else declared or live.strategy
        strategy = in_batches(copies(live.body) or 0, situation.halvings, "COPY_COUNT") or strategy
        # A count of zero is set afterwards: an update with no copies would prove nothing about the model.
        steps.append(
            PutComponent(
                name=name,
                loads=loads,
                exists=True,
                copies=count or None,
                strategy=strategy,
                tags=passed_on(situation.namer(target).tags),
            )
        )
        room = _room(target, name, count or copies(live.body), strategy, beside=True)
        result += Plan(steps=tuple(steps), changes=changes(situation.as_served(expected), loaded), notes=room)
        count = count if count == 0 else None
    elif scope.everything and loaded:
        result += recreate.models(situation, target, loaded, loaded.models)
    return result + Plan(steps=() if count is None else (SetCopies(name=name, copies=count),))


def _create(situation: Situation, target: Revision, name: str, failed: Component | None) -> Plan:
    if owner := situation.seen.component_owners.get(name):
        message = (
            f"The endpoint {owner} has a component named {name}, and AWS allows a name once in a region."
        )
        raise Refused("name_taken", f"{message} Give this one another name, or remove that one first.")
    body, count = target.components[name], copies(target.components[name])
    steps, loads = with_models(situation, target, target.component_content(name))
    if failed:
        steps.append(DeleteComponent(name=name, failed=True))
    # AWS refuses to create a component with no copies, though it may be scaled to none afterwards.
    first = None if base_of(body) else count or 1
    steps.append(
        PutComponent(
            name=name, loads=loads, exists=False, copies=first, tags=passed_on(situation.namer(target).tags)
        )
    )
    if count == 0 and not target.attaches_to(f"{COMPONENT}/{name}"):
        steps.append(SetCopies(name=name, copies=0))
    what = ", ".join(map(describe_model, loads.models.values())) or "its container"
    what = (
        f"an adapter of {base_of(body)}"
        if base_of(body)
        else f"{what}, {counted(first or 0, 'copy', 'copies')}"
    )
    return Plan(
        steps=tuple(steps),
        changes=(Difference(path=path_of(name), expected=what),),
        notes=_room(target, name, first, None, beside=False),
    )


def _room(
    target: Revision, name: str, count: int | None, strategy: Json | None, *, beside: bool
) -> tuple[str, ...]:
    """A component's copies start on its variant's instances, and an adapter has none."""
    body = target.components[name]
    if base_of(body) or not count:
        return ()
    if batch := (strategy or {}).get("RollingUpdatePolicy", {}).get("MaximumBatchSize"):
        count = batch["Value"] if batch["Type"] == "COPY_COUNT" else math.ceil(count * batch["Value"] / 100)
    kinds = " or ".join(filter(None, hardware(target.config).get(body["VariantName"], ())))
    needs = f"Component {name} needs room for {counted(count, 'copy', 'copies')}"
    where = f" on variant {body['VariantName']}" + (f" ({kinds})" if kinds else "")
    return (f"{needs}{' at a time' if batch else ''}{where}{', beside those that run' if beside else ''}.",)


def _check_update(name: str, live: Component, expected: Content) -> None:
    new = body_of(expected)
    if (new.get("VariantName"), base_of(new)) != (live.body.get("VariantName"), base_of(live.body)):
        message = f"AWS cannot move the component {name} to another variant or base. Give it another name."
        raise Refused("impossible", message)


def _others_models(revision: Revision, name: str) -> set[str]:
    return revision.component_content(name).models.keys() - revision.models.keys()


def _leaving(situation: Situation, target: Revision) -> list[str]:
    taken_out = situation.taken_out(target)
    return [name for name in situation.seen.components if component_entry(name) in taken_out]


def _on_removed_variants(situation: Situation, target: Revision) -> list[str]:
    live, before = situation.seen.components, situation.state.applied
    gone = weights(before.config).keys() - weights(target.config).keys() if before else set()
    on_them = [name for name, component in live.items() if component.body.get("VariantName") in gone]
    return on_them + [name for name, component in live.items() if base_of(component.body) in on_them]


def _removal(situation: Situation, names: list[str]) -> Plan:
    live = situation.seen.components
    for name, component in live.items():
        if (base := base_of(component.body)) in names and name not in names:
            raise Refused("impossible", f"Removing the component {base} would delete its adapter {name} too.")
    order = bases_first({name: live[name].body for name in names})[::-1]
    changes = (Difference(path=path_of(name), actual=name) for name in order)
    return Plan(steps=tuple(DeleteComponent(name=name) for name in order), changes=tuple(changes))
