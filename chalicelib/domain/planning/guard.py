"""Has each new build judged by its traffic, while the old fleet can still take that back."""

import math

from chalicelib.core.changes.evidence import Limits
from chalicelib.core.changes.plan import Plan
from chalicelib.core.changes.rollout import Scope
from chalicelib.core.changes.steps import Guard, PutComponent, Trial, UpdateEndpoint
from chalicelib.core.resources.brake import brake_name, with_brake
from chalicelib.core.resources.content import named_models
from chalicelib.core.resources.strategy import alarms_of, objection_to, pace_of, waiting_seconds
from chalicelib.core.resources.traffic import shadows_of, weights
from chalicelib.core.values import Json
from chalicelib.domain.declaration.revision import Revision
from chalicelib.domain.planning.strategy import excluded
from chalicelib.domain.planning.verification import BAKE_SECONDS
from chalicelib.domain.situation import Situation

ENOUGH_A_MINUTE = 10
"""The judge needs 100 requests in a bake."""
_CANARY_A_MINUTE = 15
_CANARY_SECONDS = 720
"""Long enough to prove 3% of errors, with CloudWatch's delay."""
_KEPT_SECONDS = 300
_MOST_ALARMS = 10


def guarded(situation: Situation, target: Revision, scope: Scope, loading: Plan) -> Plan:
    """The plan with our strategy and brake on its update, where AWS has guardrails for that."""
    update = next((step for step in loading.steps if isinstance(step, UpdateEndpoint)), None)
    declaration, endpoint = situation.state.declaration, situation.seen.endpoint
    content = update and update.loads.content
    if (
        not (update and content and endpoint)
        or scope.going_back
        or declaration.config_led
        or excluded(content)
    ):
        return loading
    subjects = _subjects(situation, target, scope, loading) if named_models(content.config) else ()
    counts = [one.get("InitialInstanceCount", 0) for one in content.config["ProductionVariants"]]
    strategy, notes = update.strategy, []
    if strategy is None and subjects:
        has_its_own = declaration.strategy is not None or update.displaces
        lowest = min(_requests_a_minute(situation, target, name) for name in subjects)
        choices = [*([] if has_its_own else [_canary(min(counts), lowest)]), _all_at_once()]
        strategy = next(
            (one for one in choices if not objection_to(one, endpoint.weights.keys(), content.config)), None
        )
        notes.append(_in_words(strategy or {}, min(counts)))
    seconds = waiting_seconds(strategy, max(counts)) if strategy else 0
    if not (strategy and seconds) or len(alarms_of(strategy)) >= _MOST_ALARMS:
        return loading
    brake = brake_name(situation.installation, endpoint.name, on_our_strategy=update.strategy is None)
    guard = Guard(
        strategy=with_brake(strategy, brake), brake=brake, subjects=subjects, metrics=_limits(situation)
    )
    stops = "If the new one answers worse, or you roll back," if subjects else "If you roll back meanwhile,"
    notes.append(
        f"Both fleets run for about {math.ceil(seconds / 60)} minutes. {stops} the old one takes its traffic back."
    )
    steps = tuple(update.but(guard=guard) if step is update else step for step in loading.steps)
    return loading.but(steps=steps, notes=(*loading.notes, *notes))


def trial(situation: Situation, target: Revision, scope: Scope, loading: Plan) -> Plan:
    """Declared metrics have their own bake."""
    verify = situation.state.declaration.verify
    if "Metrics" in verify or not (subjects := _subjects(situation, target, scope, loading)):
        return Plan()
    return Plan(
        steps=(Trial(seconds=BAKE_SECONDS, alarms=tuple(verify.get("Alarms", ())), subjects=subjects),)
    )


def _limits(situation: Situation) -> Limits:
    declared = situation.state.declaration.verify.get("Metrics")
    return Limits(lenient=True) if declared is None else Limits.declared(declared)


def _subjects(situation: Situation, target: Revision, scope: Scope, loading: Plan) -> tuple[str, ...]:
    """The variants and components that get a new build, and have the traffic to judge it by."""
    state = situation.state
    # A rollout that plans again after its switch has nothing left to load, and is still to be judged.
    reached = state.running.reached if state.running else ()
    if scope.going_back or not state.declaration.judges_traffic or not (loading.swaps or reached):
        return ()
    loaded = {*reached, *(step.name for step in loading.steps if isinstance(step, PutComponent))}
    shadows, before = shadows_of(target.config), state.applied
    new = (
        slot.host
        for slot in target.slots
        if slot.host not in shadows
        and (slot.host in loaded or not slot.in_component)
        and (scope.restart or before is None or not before.holds(slot))
    )
    return tuple(
        name for name in dict.fromkeys(new) if _requests_a_minute(situation, target, name) >= ENOUGH_A_MINUTE
    )


def _requests_a_minute(situation: Situation, target: Revision, host: str) -> float:
    """A variant keeps its traffic, unless it is new or its weight changes."""
    traffic, endpoint = situation.seen.traffic, situation.seen.endpoint
    if host in target.components or endpoint is None:
        return traffic.get(host, 0)
    wanted, before = weights(target.config), weights((situation.state.applied or target).config)
    if host in endpoint.weights and wanted == before:
        return traffic.get(host, 0)
    total = sum(traffic.get(one.name, 0) for one in endpoint.variants if not one.shadow)
    return total * wanted.get(host, 0) / (sum(wanted.values()) or 1)


def _canary(count: int, requests_a_minute: float) -> Json:
    size = max(1, min(math.ceil(count * _CANARY_A_MINUTE / requests_a_minute), count // 2))
    routing = {
        "Type": "CANARY",
        "CanarySize": {"Type": "INSTANCE_COUNT", "Value": size},
        "WaitIntervalInSeconds": _CANARY_SECONDS,
    }
    return {
        "BlueGreenUpdatePolicy": {
            "TrafficRoutingConfiguration": routing,
            "TerminationWaitInSeconds": _KEPT_SECONDS,
        }
    }


def _in_words(strategy: Json, count: int) -> str:
    if size := pace_of(strategy).get("CanarySize"):
        minutes = _CANARY_SECONDS // 60
        return f"A canary of {size['Value']} of {count} instances takes traffic for {minutes} minutes, then all do."
    return "Traffic moves all at once."


def _all_at_once() -> Json:
    routing = {"Type": "ALL_AT_ONCE", "WaitIntervalInSeconds": BAKE_SECONDS}
    return {"BlueGreenUpdatePolicy": {"TrafficRoutingConfiguration": routing}}
