"""Creates, updates, resizes and removes inference components, each without touching the others."""

from chalicelib.domain.content import Content
from chalicelib.domain.dials import weights
from chalicelib.domain.difference import Difference
from chalicelib.domain.drifts import models
from chalicelib.domain.drifts.components import copy_changes, path_of
from chalicelib.domain.packages import describe_model
from chalicelib.domain.part_steps import DeleteComponent, PutComponent, SetCopies
from chalicelib.domain.parts.components import Component, base_of, bases_first, body_of, copies
from chalicelib.domain.parts.scaling import COMPONENT
from chalicelib.domain.plan import Plan, Refused
from chalicelib.domain.planning import fleet, put_back
from chalicelib.domain.planning.strategy import hurried
from chalicelib.domain.revision import Revision
from chalicelib.domain.rollout import Ask
from chalicelib.domain.situation import Situation


def in_the_way(now: Situation, target: Revision) -> Plan:
    """Removes the components on variants that go, which AWS wants gone before the endpoint's update."""
    leaving, homeless = _leaving(now, target), _homeless(now, target)
    if others := [name for name in homeless if name not in leaving]:
        message = f"A variant that would be removed hosts {', '.join(others)}, which this would not remove."
        raise Refused("impossible", f"{message} Keep the variant, or remove its components first.")
    if homeless and target.components.keys() - now.seen.components.keys():
        message = f"{', '.join(homeless)} would have to be deleted before anything could take its place."
        raise Refused(
            "outage", f"{message} Add the new variant and components first, and remove the old ones after."
        )
    return _removal(now, homeless)


def plan(now: Situation, target: Revision, ask: Ask) -> Plan:
    """Bases come before their adapters, and what is removed goes only once the new is serving."""
    result = Plan()
    for name in bases_first(target.components):
        result += _component(now, target, name, ask)
    homeless = _homeless(now, target)
    return result + _removal(now, [name for name in _leaving(now, target) if name not in homeless])


def _component(now: Situation, target: Revision, name: str, ask: Ask) -> Plan:
    live, applied = now.seen.components.get(name), now.state.applied
    before = applied if applied and name in applied.components else None
    revised = before is None or any(
        target.component_content(name).differences(before.component_content(name))
    )
    revised |= before is not None and _others_models(before, name) != _others_models(target, name)
    if live is None or live.failed:
        return (
            _create(now, target, name, live)
            if revised or ask.content or now.seen.endpoint is None
            else Plan()
        )

    expected, record = now.expected_component(target, name), now.state.components.get(name)
    loaded = record.content if record else None
    differs = loaded is None or not (loaded.known and expected.known) or any(now.unlike_served(expected))
    stale = ask.everything and loaded is not None and any(models.stale(now, loaded, target))
    recounted = before is None or copies(before.components[name]) != copies(target.components[name])
    counts = copy_changes(now, target, name) if recounted or ask.everything else []
    count = counts[0].expected if counts else None
    result = Plan(changes=tuple(counts))
    if (differs and (revised or ask.content)) or stale or (ask.restart and not base_of(live.body)):
        _check_update(name, live, expected)
        # A model under a fresh name makes the specification differ, which is AWS's only proof of an update.
        steps, loads = fleet.with_models(now, target, expected, reuse=differs or not ask.restart)
        declared = now.state.declaration.component_strategy(name)
        # One that is not declared is sent as it is, or it would be lost.
        strategy = hurried(declared) if declared and ask.hurried else declared or live.strategy
        # A count of zero is set afterwards: an update with no copies would prove nothing about the model.
        steps.append(
            PutComponent(
                name=name,
                loads=loads,
                exists=True,
                copies=count or None,
                strategy=strategy,
                tags=now.namer(target).tags,
            )
        )
        result += Plan(steps=tuple(steps), changes=fleet.changes(now.as_served(expected), loaded))
        count = count if count == 0 else None
    elif ask.everything and loaded:
        result += put_back.models(now, target, loaded, loaded.models)
    return result + Plan(steps=() if count is None else (SetCopies(name=name, copies=count),))


def _create(now: Situation, target: Revision, name: str, failed: Component | None) -> Plan:
    body, count = target.components[name], copies(target.components[name])
    steps, loads = fleet.with_models(now, target, target.component_content(name))
    if failed:
        steps.append(DeleteComponent(name=name, failed=True))
    # AWS refuses to create a component with no copies, though it may be scaled to none afterwards.
    first = None if base_of(body) else count or 1
    steps.append(
        PutComponent(name=name, loads=loads, exists=False, copies=first, tags=now.namer(target).tags)
    )
    if count == 0 and f"{COMPONENT}/{name}" not in target.scaling:
        steps.append(SetCopies(name=name, copies=0))
    what = ", ".join(map(describe_model, loads.models.values())) or "its container"
    what = f"an adapter of {base_of(body)}" if base_of(body) else f"{what}, {first} copies"
    return Plan(steps=tuple(steps), changes=(Difference(path=path_of(name), expected=what),))


def _check_update(name: str, live: Component, expected: Content) -> None:
    new = body_of(expected)
    if (new.get("VariantName"), base_of(new)) != (live.body.get("VariantName"), base_of(live.body)):
        message = f"AWS cannot move the component {name} to another variant or base. Give it another name."
        raise Refused("impossible", message)


def _others_models(revision: Revision, name: str) -> set[str]:
    return revision.component_content(name).models.keys() - revision.models.keys()


def _leaving(now: Situation, target: Revision) -> list[str]:
    return [name for name in now.seen.components if f"component {name}" in now.taken_out(target)]


def _homeless(now: Situation, target: Revision) -> list[str]:
    live, before = now.seen.components, now.state.applied
    gone = weights(before.config).keys() - weights(target.config).keys() if before else set()
    on_them = [name for name, component in live.items() if component.body.get("VariantName") in gone]
    return on_them + [name for name, component in live.items() if base_of(component.body) in on_them]


def _removal(now: Situation, names: list[str]) -> Plan:
    live = now.seen.components
    for name, component in live.items():
        if (base := base_of(component.body)) in names and name not in names:
            raise Refused("impossible", f"Removing the component {base} would delete its adapter {name} too.")
    order = bases_first({name: live[name].body for name in names})[::-1]
    changes = (Difference(path=path_of(name), actual=name) for name in order)
    return Plan(steps=tuple(DeleteComponent(name=name) for name in order), changes=tuple(changes))
