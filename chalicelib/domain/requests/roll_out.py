"""A person's rollout by version, image, artifact or weights; a sync; and the end of their pins."""

from datetime import datetime
from itertools import chain

from chalicelib.core.changes.history import Action, Entry
from chalicelib.core.changes.plan import Plan
from chalicelib.core.changes.rollout import SYNC, Origin, Pass, RolloutStatus, Scope, Trigger
from chalicelib.core.documents.path import within
from chalicelib.core.errors import Conflict, Fault, Invalid
from chalicelib.core.resources.packages import describe_model
from chalicelib.core.resources.slots import Slot, slots_of
from chalicelib.core.resources.traffic import Weights
from chalicelib.core.values import Value
from chalicelib.domain import door
from chalicelib.domain.declaration.revision import NOTHING, Revision, content_id
from chalicelib.domain.desired.resolve import resolve, wanted_slots
from chalicelib.domain.desired.tracking import newer_versions
from chalicelib.domain.planning.planner import aimed, make_plan
from chalicelib.domain.requests import past_freeze
from chalicelib.domain.requests.choices import RolloutRequest, pinned
from chalicelib.domain.requests.control import check_gates, refusal_at
from chalicelib.domain.rollouts import queue
from chalicelib.domain.rollouts.closing import entry_for
from chalicelib.domain.rollouts.rollback.weights import would_gain
from chalicelib.domain.situation import Situation
from chalicelib.domain.state.blocks import Block, Cause
from chalicelib.domain.state.pins import Pins
from chalicelib.domain.state.standing import Bad
from chalicelib.domain.state.state import State
from chalicelib.gates import rollout_wait
from chalicelib.gates.facts import GateFacts


class Accepted(Value):
    state: State
    target: Revision | None
    plan: Plan


class Resumption(Value):
    """The pins to drop. With none named, all are."""

    models: tuple[str, ...] = ()
    weights: bool = False


def check_managed(state: State, facts: GateFacts, at: datetime) -> None:
    if not state.declaration.manages:
        why = "is in observe mode" if state.spec.declared else "has no declaration, so it is only observed"
        raise Conflict("observe_mode", f"{state.name} {why}. Apply a declaration with Policy.Mode: manage.")
    # Even a rollback needs the grant, and it can be refused before AWS is read.
    if wait := rollout_wait(frozenset(Pass), facts, at):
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
    scope = scope.but(named=_named(situation.with_state(state), request))
    if request.retry:
        state, scope = _unblocked(situation.with_state(state), scope)
    resolution = resolve(state, situation.seen, scope)
    target = resolution.target
    if target is None:
        message = f"There is nothing to roll out: {resolution.reason or 'the endpoint or its config does not exist'}"
        raise Conflict((resolution.wait and resolution.wait.reason) or "missing", message)
    target = aimed(situation, _own(situation, target, scope), scope)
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
    return Accepted(
        state=requested(situation, state, origin, scope, details, target), target=target, plan=plan
    )


def resume(situation: Situation, which: Resumption, actor: str, reason: str | None) -> Accepted:
    pins, origin = situation.state.spec.pins, Origin.by(actor, Trigger.RESUME, reason)
    if any(rollout.trigger.asked_for for rollout in situation.state.rollouts.queue):
        raise Conflict(
            "busy", "A person's request is still queued, and resuming would undo it. Let it run first."
        )
    if unknown := [key for key in which.models if key not in pins.models]:
        pinned_keys = ", ".join(pins.models) or "none"
        raise Invalid(
            "request",
            [
                Fault(path="models", message=f"has {key}, which is not pinned (pinned: {pinned_keys})")
                for key in unknown
            ],
        )
    kept = pins.without(which.models, weights=which.weights) if which != Resumption() else Pins()
    spec, dropped = situation.state.spec.with_pins(kept), kept.summary != pins.summary
    state = situation.state.having(spec.with_cause(origin) if dropped else spec)
    message = "Pins dropped; following the declaration again" if dropped else "Resumed, with no pins to drop"
    if dropped and kept.summary:
        message = f"Pins dropped: {', '.join([*which.models, *(['the weights'] if which.weights else [])])}"
    state = state.noting(
        Entry(at=situation.seen.at, action=Action.RESUMED, message=message, actor=actor, reason=reason)
    )
    freed = pins.models.keys() - kept.models.keys()
    newer = (version.arn.lower() for key, version in newer_versions(state, situation.seen) if key in freed)
    state = state.having(state.promotion.asking_for(newer))
    target = resolve(state, situation.seen).target
    scope = Scope(weights=bool(pins.weights and not kept.weights) and state.declaration.config_led)
    target = target and _own(situation, target, scope)
    plan = make_plan(situation.with_state(state), target, scope) if target else Plan()
    if situation.despite_freeze and target and plan.steps:
        state = past_freeze.queued(situation, state, origin, scope, target)
    elif scope.weights and plan.steps:
        # Nothing else moves a config-led endpoint: its revision changes only when its owner changes it.
        state = queue.enqueue(state, origin, scope, situation.seen.at)
    return Accepted(state=state, target=target, plan=plan)


def requested(
    situation: Situation,
    state: State,
    origin: Origin,
    scope: Scope,
    details: list[str],
    target: Revision | None = None,
) -> State:
    """Queues a request. The situation is as it was before it, and `state` has its pins."""
    spec = state.spec.keeping_pins_for(state.rollouts.next_id, situation.state.spec.pins)
    if situation.despite_freeze and target:
        state = past_freeze.queued(situation, state.having(spec), origin, scope, target)
        details = [*details, "despite the freeze"]
    else:
        state = queue.enqueue(state.having(spec), origin, scope, situation.seen.at)
    assert state.rollouts.newest_queued is not None
    entry = entry_for(state.rollouts.newest_queued, Action.ROLLOUT_REQUESTED, "requested", situation.seen.at)
    return state.noting(entry.but(details=tuple(details)))


def _own(situation: Situation, target: Revision, scope: Scope) -> Revision:
    """In a freeze, only the request's own part of the target. The situation is as it was before the request."""
    if not situation.despite_freeze:
        return target
    state = situation.state
    return state.sealed(
        past_freeze.own_change(state.applied, resolve(state, situation.seen).target, target, scope)
    )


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


def _named(situation: Situation, request: RolloutRequest) -> dict[str, str]:
    """The builds whose bytes, as they are now, the person asks for."""
    state, seen = situation.state, situation.seen
    slots = [
        slot
        for slot in wanted_slots(state, seen)
        if request.retry and not (request.weights or request.models)
    ]
    slots += [Slot("", "", key, state.spec.pins.models[key].model) for key in request.models]
    if request.restart:
        slots += [
            s for s, _ in state.loaded_slots if any(door.changed_sources(state, seen, s, going_back=False))
        ]
    if content := request.config and seen.content(request.config):
        slots += slots_of(content, {}, {})
    return {slot.origin: slot.key for slot in slots if slot.build}


def _unblocked(situation: Situation, scope: Scope) -> tuple[State, Scope]:
    """It retries what it names, or else the last thing that went wrong, and never an older one beside it."""
    state, resolution = situation.state, resolve(situation.state, situation.seen)
    wanted = [aimed(situation, one, scope) for one in (resolution.desired, resolution.target) if one]
    blocks = [block for block in state.spec.blocks if any(map(block.covers, wanted))]
    marks = [bad for bad in state.standing.bad if any(map(bad.covers, wanted))]
    fed = _fed_by(situation, state.spec.pins.weights or {}) if scope.weights else set()
    if scope.models or scope.weights:
        keys = tuple(f"Models.{key}" for key in scope.models)
        marks = [
            b
            for b in marks
            if b.origin in fed | scope.named.keys() or any(within(p, k) for p in b.fields for k in keys)
        ]
        blocks = [block for block in blocks if scope.models or block.only_settings]
    else:
        latest = max((one.rollout for one in chain[Block | Bad](blocks, marks)), key=int, default=None)
        blocks, marks = [b for b in blocks if b.rollout == latest], [b for b in marks if b.rollout == latest]
        last = state.rollouts.finished
        if last and last.status is RolloutStatus.FAILED and not last.scope.going_back:
            scope |= last.scope.but(models={}, config=None)
        if any(block.trigger in (Trigger.HEAL, Trigger.SYNC) for block in blocks):
            scope |= SYNC
    retried = (
        one.packages for one in wanted if any(b.covers(one) for b in chain[Block | Bad](blocks, marks))
    )
    state = state.having(state.promotion.asking_for(chain(*retried)))
    applied = state.applied or NOTHING
    unverified = applied.packages - set(state.standing.verified) and not scope.weights
    owed = state.standing.cut_short or (unverified and not (blocks or marks))
    serving = any(bad.covers(applied) and not (bad.rolled_back or scope.weights) for bad in marks)
    scope |= Scope(verify=bool(owed) or serving or any(block.cause is Cause.UNVERIFIED for block in blocks))
    return state.having(
        state.spec.lifting(blocks.__contains__), state.standing.pardoning(marks.__contains__)
    ), scope


def _fed_by(situation: Situation, new: Weights) -> set[str]:
    """The origins to which these weights would give more of the traffic."""
    applied = situation.state.applied or NOTHING
    return applied.origins_on(*would_gain(situation, applied, new))
