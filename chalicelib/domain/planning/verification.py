"""Proves that what was loaded works, before its revision counts as good."""

from chalicelib.domain.content import slots
from chalicelib.domain.part_steps import PutComponent
from chalicelib.domain.plan import Plan, Refused, Step
from chalicelib.domain.revision import Revision
from chalicelib.domain.rollout import Ask
from chalicelib.domain.situation import Situation
from chalicelib.domain.steps import Bake, Invoke
from chalicelib.domain.values import Json

_TARGETS = ("TargetVariant", "InferenceComponentName")


def plan(now: Situation, target: Revision, ask: Ask, loading: Plan) -> Plan:
    """A rollback and a heal go back to what has passed already, and are not held up."""
    verify, applied = now.state.declaration.verify, now.state.applied
    new = applied is None or applied.combination_id != target.combination_id or ask.restart
    # A rollout that plans again after its switch has nothing left to load, and is still to be verified.
    loads = loading.swaps or now.state.run.reached
    if not verify or ask.hurried or not ((new and loads) or ask.verify):
        return Plan()
    _check_alarms(now, verify.get("Alarms", ()))
    steps: list[Step] = []
    for entry in verify.get("Invoke", ()):
        request = {field: value for field, value in entry.items() if field != "ExpectMatch"}
        named = any(field in entry for field in _TARGETS)
        steps += [
            Invoke(request=request | where, expect=entry.get("ExpectMatch"), if_it_has_capacity=not named)
            for where in ([{}] if named else _changed(now, target, loading))
        ]
    if verify.get("Alarms") or verify.get("BakeSeconds"):
        steps.append(Bake(seconds=verify.get("BakeSeconds", 0), alarms=tuple(verify.get("Alarms", ()))))
    return Plan(steps=tuple(steps))


def _check_alarms(now: Situation, alarms: list[str]) -> None:
    for name in alarms:
        if (state := now.seen.alarms.get(name)) in (None, "ALARM"):
            trouble = "is already firing" if state else "does not exist"
            raise Refused(
                "alarm", f"The alarm {name} {trouble}, so the rollout could not be verified.", passing=True
            )


def _changed(now: Situation, target: Revision, loading: Plan) -> list[Json]:
    """The variants or components with other models; or all of them, if something else has changed."""
    if not slots(target.config):
        updated = [step.name for step in loading.steps if isinstance(step, PutComponent)]
        return [
            {"InferenceComponentName": name} for name in updated or target.components or now.seen.components
        ]
    new, old = now.as_served(target.endpoint_content()), now.served
    names = [variant["VariantName"] for variant in target.config["ProductionVariants"]]
    differing = [
        slot
        for slot in slots(new.config)
        if old is None or new.model_at(slot) not in (None, old.model_at(slot))
    ]
    changed = [name for name in names if any(f".ProductionVariants[{name}]." in slot for slot in differing)]
    return [{"TargetVariant": name} for name in changed or names]
