"""Chooses the cheapest safe way to a revision."""

from chalicelib.core.changes.plan import Plan, Refused
from chalicelib.core.changes.rollout import Scope
from chalicelib.core.changes.steps import Invoke
from chalicelib.core.resources.endpoint import Endpoint, EndpointStatus
from chalicelib.domain.declaration.revision import Revision
from chalicelib.domain.drift.endpoint import stale
from chalicelib.domain.planning import components, config_led, guard, in_place, ramp, verification
from chalicelib.domain.planning.entering import through_the_door
from chalicelib.domain.planning.owners_move import heading_to
from chalicelib.domain.planning.replace import create, replace
from chalicelib.domain.situation import Situation
from chalicelib.parts import PARTS


def aimed(situation: Situation, target: Revision, scope: Scope) -> Revision:
    """The revision that a rollout with this scope ends on."""
    return (
        ramp.end_of(situation, scope.ramp) or target
        if scope.ramp
        else heading_to(situation, target, scope.config)
    )


def make_plan(situation: Situation, target: Revision, scope: Scope) -> Plan:
    try:
        plan = ramp.plan(situation, scope.ramp) if scope.ramp else _load_and_judge(situation, target, scope)
        return through_the_door(situation, target, scope, plan)
    except Refused as refused:
        return Plan(refusal=refused.refusal)


def _load_and_judge(situation: Situation, target: Revision, scope: Scope) -> Plan:
    views = [(part, situation.view(part, target, scope)) for part in PARTS]

    def cleared(plan: Plan) -> Plan:
        for part, view in views:
            plan = part.around(view, plan)
        return plan

    def with_parts(plan: Plan, *, verified: bool) -> Plan:
        for part, view in views:
            if part.after_verification == verified:
                plan += part.plan(view, plan)
        return plan

    loading = cleared(components.in_the_way(situation, target) + _endpoint(situation, target, scope))
    loading += cleared(components.plan(situation, target, scope))
    loading = guard.guarded(situation, target, scope, loading)
    checks = verification.plan(situation, target, scope, loading)
    # An answer is checked within seconds. The traffic is judged next, since a bake would leave it unwatched.
    answers = tuple(step for step in checks.steps if isinstance(step, Invoke))
    judged = (*answers, *guard.trial(situation, target, scope, loading).steps, *checks.steps[len(answers) :])
    plan = with_parts(loading, verified=False) + Plan(steps=judged)
    return with_parts(plan, verified=True)


def _endpoint(situation: Situation, target: Revision, scope: Scope) -> Plan:
    state, endpoint = situation.state, situation.seen.endpoint
    if endpoint is None:
        if state.declaration.config_led:
            raise Refused(
                "config_led", f"{state.name} does not exist, and only its owner's tool can create it."
            )
        if state.serving.deleted and not scope.recreate:
            message = (
                f"{state.name} was deleted, and only a sync brings it back: sagekeeper rollout {state.name}"
            )
            raise Refused("deleted", message)
        return create(situation, target)
    if endpoint.status == EndpointStatus.FAILED:
        if situation.own_failed_creation and not state.declaration.config_led:
            return create(situation, target)
        message = (
            f"{state.name} has failed, and AWS allows nothing but deleting it. Delete it yourself "
            f"(aws sagemaker delete-endpoint --endpoint-name {state.name}), then "
        ) + ("apply its owner's tool." if state.declaration.config_led else "sync.")
        raise Refused("endpoint_failed", message)
    if state.declaration.config_led:
        return config_led.plan(situation, endpoint, target, scope)
    if _needs_new_fleet(situation, endpoint, target, scope):
        first, shifted = in_place.weights_first(situation, endpoint, target, scope)
        return (
            first
            + replace(situation, shifted, target, scope)
            + in_place.retag(situation, endpoint, target, scope)
        )
    return in_place.set_in_place(situation, endpoint, target, scope) + in_place.retag(
        situation, endpoint, target, scope
    )


def _needs_new_fleet(situation: Situation, endpoint: Endpoint, target: Revision, scope: Scope) -> bool:
    applied, served = situation.state.applied, situation.served
    # On an endpoint with components it is they that restart, since its own fleet loads no model.
    if (scope.restart and not target.components) or (scope.everything and stale(situation, target)):
        return True
    if not scope.content and applied and applied.fleet_id == target.fleet_id:
        return False
    if served is None or not served.known or endpoint.status == EndpointStatus.ROLLBACK_FAILED:
        return True
    expected = situation.expected(target)
    return not expected.known or bool(situation.unlike_served(expected))
