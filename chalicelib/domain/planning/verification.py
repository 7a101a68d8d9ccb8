"""Proves that what was loaded works, before its revision counts as good."""

from chalicelib.core.changes.evidence import Limits
from chalicelib.core.changes.plan import Plan, Refused
from chalicelib.core.changes.rollout import Scope
from chalicelib.core.changes.steps import Bake, BaseStep, Invoke, PutComponent
from chalicelib.core.documents.normal_form import variants
from chalicelib.core.documents.path import within
from chalicelib.core.resources.content import named_models
from chalicelib.domain.declaration.revision import Revision
from chalicelib.domain.situation import Situation

_TARGETS = ("TargetVariant", "InferenceComponentName")
BAKE_SECONDS = 600


def plan(situation: Situation, target: Revision, scope: Scope, loading: Plan) -> Plan:
    """A rollback and a heal go back to what has passed already, and are not held up."""
    verify, applied = situation.state.declaration.verify, situation.state.applied
    new = applied is None or applied.combination_id != target.combination_id or scope.restart
    new = new or situation.state.standing.cut_short
    # A rollout that plans again after its switch has nothing left to load, and is still to be verified.
    loads = loading.swaps or (situation.state.running and situation.state.running.reached)
    if not verify or scope.going_back or not ((new and loads) or scope.verify):
        return Plan()
    check_alarms(situation, verify.get("Alarms", ()))
    changed = _changed(situation, target, loading)
    field = "TargetVariant" if named_models(target.config) else "InferenceComponentName"
    steps: list[BaseStep] = []
    for entry in verify.get("Invoke", ()):
        request = {key: value for key, value in entry.items() if key != "ExpectMatch"}
        named = any(key in entry for key in _TARGETS)
        steps += [
            Invoke(request=request | where, expect=entry.get("ExpectMatch"), if_it_has_capacity=not named)
            for where in ([{}] if named else [{field: name} for name in changed])
        ]
    metrics = Limits.declared(verify["Metrics"]) if "Metrics" in verify else None
    if verify.get("Alarms") or verify.get("BakeSeconds") or metrics:
        steps.append(
            Bake(
                seconds=verify.get("BakeSeconds", BAKE_SECONDS),
                metrics=metrics,
                alarms=tuple(verify.get("Alarms", ())),
                subjects=(*changed, *(_changed_shadows(situation, target) if metrics else ())),
            )
        )
    return Plan(steps=tuple(steps))


def check_alarms(situation: Situation, alarms: list[str]) -> None:
    for name in alarms:
        if (state := situation.seen.alarms.get(name)) in (None, "ALARM"):
            trouble = "is already firing" if state else "does not exist"
            raise Refused(
                "alarm", f"The alarm {name} {trouble}, so the rollout could not be verified.", passing=True
            )


def _changed_shadows(situation: Situation, target: Revision) -> list[str]:
    """A shadow cannot be invoked by name, but it has metrics of its own."""
    names, applied = (
        [v["VariantName"] for v in target.config.get("ShadowProductionVariants", ())],
        situation.state.applied,
    )

    def models(revision: Revision, name: str) -> list[object]:
        return [slot.build or slot.key for slot in revision.slots_on(name)]

    return [name for name in names if applied is None or models(applied, name) != models(target, name)]


def _changed(situation: Situation, target: Revision, loading: Plan) -> list[str]:
    """The variants or components with other or unchecked models; or all, if something else has changed."""
    standing = situation.state.standing
    if named_models(target.config):
        new, old = situation.as_served(target.endpoint_content()), situation.served
        differing = [
            s
            for s in named_models(new.config)
            if old is None or new.model_at(s) not in (None, old.model_at(s))
        ]
        paths = {variant["VariantName"]: path for path, variant in variants(target.config)}
        names = [variant["VariantName"] for variant in target.config["ProductionVariants"]]
        changed = {name for name in names if any(within(slot, paths[name]) for slot in differing)}
    else:
        names = list(target.components or situation.seen.components)
        changed = {step.name for step in loading.steps if isinstance(step, PutComponent)}
        changed |= set(situation.state.running.reached if situation.state.running else ())
    changed |= {name for name in names if target.origins_on(name) & set(standing.unchecked)}
    return names if standing.cut_short else [name for name in names if name in changed] or names
