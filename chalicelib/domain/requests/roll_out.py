"""A person's rollout by version, image, artifact or weights; a sync; and the end of their pins."""

from datetime import datetime

from chalicelib.core.changes.history import Action, Entry
from chalicelib.core.changes.plan import Plan
from chalicelib.core.changes.rollout import SYNC, Origin, Pass, RolloutStatus, Scope, Trigger
from chalicelib.core.errors import Conflict, Fault, Invalid
from chalicelib.core.resources.packages import describe_model
from chalicelib.core.values import Value
from chalicelib.domain.declaration.revision import Revision, content_id
from chalicelib.domain.desired.resolve import resolve
from chalicelib.domain.planning.owners_move import heading_to
from chalicelib.domain.planning.planner import make_plan
from chalicelib.domain.requests.choices import RolloutRequest, pinned
from chalicelib.domain.requests.control import check_gates, refusal_at
from chalicelib.domain.rollouts import queue
from chalicelib.domain.rollouts.closing import entry_for
from chalicelib.domain.situation import Situation
from chalicelib.domain.state.blocks import Cause
from chalicelib.domain.state.pins import Pins
from chalicelib.domain.state.state import State
from chalicelib.gates import rollout_wait
from chalicelib.gates.facts import GateFacts
from chalicelib.gates.gate import Moment


class Accepted(Value):
    state: State
    target: Revision | None
    plan: Plan


def check_managed(state: State, facts: GateFacts, at: datetime) -> None:
    if not state.declaration.manages:
        why = "is in observe mode" if state.spec.declared else "has no declaration, so it is only observed"
        raise Conflict("observe_mode", f"{state.name} {why}. Apply a declaration with Policy.Mode: manage.")
    # Even a rollback needs the grant, and it can be refused before AWS is read.
    if wait := rollout_wait(frozenset(Pass), Moment.REQUEST, facts, at):
        raise refusal_at(wait, state.name)


def roll_out(situation: Situation, request: RolloutRequest, actor: str, reason: str | None) -> Accepted:
    if request.weights and (ramp := situation.state.rollouts.ramp):
        way = f"sagekeeper cancel {situation.state.name} {ramp.id}"
        raise Conflict("busy", f"Rollout {ramp.id} is a ramp, which is moving the weights. To end it: {way}")
    _check_config(situation.state, request)
    state = pinned(situation, request)
    check_gates(situation)
    scope = _scope_of(request).but(
        models={key: content_id(state.spec.pins.models[key].model) for key in request.models}
    )
    if request.retry:
        state, scope = _unblocked(situation.with_state(state), scope)
    resolution = resolve(state, situation.seen)
    target = resolution.target
    if target is None:
        message = f"There is nothing to roll out: {resolution.reason or 'the endpoint or its config does not exist'}"
        raise Conflict((resolution.wait and resolution.wait.reason) or "missing", message)
    target = heading_to(situation, target, scope.config)
    plan = make_plan(situation.with_state(state), target, scope)
    if plan.refusal:
        raise Conflict(plan.refusal.code, plan.refusal.message)
    block = queue.blocking(state, target, plan)
    if block or not queue.grants(state, target, scope):
        why = str(block or resolution.reason).rstrip(".")
        raise Conflict(
            "blocked",
            f"That is blocked ({why}). To try it again, ask the same with --retry.",
        )
    origin = Origin.by(actor, Trigger.SYNC if request == RolloutRequest() else Trigger.REQUEST, reason)
    details = [f"{key}: {describe_model(state.spec.pins.models[key].model)}" for key in request.models]
    details += [f"weight of {name}: {weight:g}" for name, weight in request.weights.items()]
    details += [f"config: {request.config}"] if request.config else []
    details += [flag for flag in ("retry", "restart") if getattr(request, flag)]
    return Accepted(state=requested(situation, state, origin, scope, details), target=target, plan=plan)


def resume(situation: Situation, actor: str, reason: str | None) -> Accepted:
    pins, origin = situation.state.spec.pins, Origin.by(actor, Trigger.RESUME, reason)
    if any(rollout.trigger.asked_for for rollout in situation.state.rollouts.queue):
        raise Conflict(
            "busy", "A person's request is still queued, and resuming would undo it. Let it run first."
        )
    spec = situation.state.spec.with_pins(Pins())
    state = situation.state.having(spec.with_cause(origin) if pins.summary else spec)
    message = (
        "Pins dropped; following the declaration again" if pins.summary else "Resumed, with no pins to drop"
    )
    state = state.noting(
        Entry(at=situation.seen.at, action=Action.RESUMED, message=message, actor=actor, reason=reason)
    )
    target = resolve(state, situation.seen).target
    scope = Scope(weights=bool(pins.weights) and state.declaration.config_led)
    plan = make_plan(situation.with_state(state), target, scope) if target else Plan()
    if scope.weights and plan.steps:
        # Nothing else moves a config-led endpoint: its revision changes only when its owner changes it.
        state = queue.enqueue(state, origin, scope, situation.seen.at)
    return Accepted(state=state, target=target, plan=plan)


def requested(situation: Situation, state: State, origin: Origin, scope: Scope, details: list[str]) -> State:
    """Queues a request. The situation is as it was before it, and `state` has its pins."""
    spec = state.spec.keeping_pins_for(state.rollouts.next_id, situation.state.spec.pins)
    state = queue.enqueue(state.having(spec), origin, scope, situation.seen.at)
    assert state.rollouts.newest_queued is not None
    entry = entry_for(state.rollouts.newest_queued, Action.ROLLOUT_REQUESTED, "requested", situation.seen.at)
    return state.noting(entry.but(details=tuple(details)))


def with_config_to_retry(state: State, request: RolloutRequest) -> RolloutRequest:
    """A bare retry after a move to an owner's config that went wrong is about that config."""
    last = state.rollouts.finished
    went_wrong = last and last.status in (RolloutStatus.FAILED, RolloutStatus.ROLLED_BACK)
    bare = request == RolloutRequest(retry=True) and state.declaration.config_led
    return request.but(config=last.scope.config) if last and went_wrong and bare else request


def _check_config(state: State, request: RolloutRequest) -> None:
    if request.config and not state.declaration.config_led:
        message = (
            f"is only for a config-led endpoint, and the declaration of {state.name} has an EndpointConfig"
        )
        raise Invalid("request", [Fault(path="config", message=message)])
    if request.config and request.weights:
        raise Invalid("request", [Fault(path="config", message="brings its own weights, so give no others")])


def _scope_of(request: RolloutRequest) -> Scope:
    if request == RolloutRequest():
        return SYNC
    return Scope(
        content=bool(request.models) or (request.retry and not request.weights),
        weights=bool(request.weights),
        restart=request.restart,
        config=request.config,
    )


def _unblocked(situation: Situation, scope: Scope) -> tuple[State, Scope]:
    resolution = resolve(situation.state, situation.seen)
    wanted = [
        heading_to(situation, revision, scope.config)
        for revision in (resolution.desired, resolution.target)
        if revision
    ]
    lifted = [block for block in situation.state.spec.blocks if any(map(block.covers, wanted))]
    # It retries what it names, or else the last thing that went wrong, and never an older block beside it.
    if scope.weights and not scope.models:
        lifted = [block for block in lifted if block.only_settings]
    elif not scope.models:
        lifted = [block for block in lifted if block.rollout == lifted[-1].rollout]
        last = situation.state.rollouts.finished
        if last and last.status is RolloutStatus.FAILED:
            scope |= last.scope.but(models={}, config=None)
        if any(block.trigger in (Trigger.HEAL, Trigger.SYNC) for block in lifted):
            scope |= SYNC
    state = situation.state
    unverified = state.applied and state.applied.packages - set(state.serving.verified) and not scope.weights
    owed = state.serving.cut_short or (unverified and not lifted)
    scope |= Scope(verify=bool(owed) or any(block.cause is Cause.UNVERIFIED for block in lifted))
    return state.having(state.spec.lifting(lifted.__contains__)), scope
