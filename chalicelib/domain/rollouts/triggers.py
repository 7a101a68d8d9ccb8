"""Which rollout is due without anybody asking for it, and whether it may be queued."""

from collections.abc import Sequence
from typing import NamedTuple

from chalicelib.core.changes.rollout import GOING_BACK, HEAL, Asker, Origin, Scope, Trigger, passes_of
from chalicelib.core.resources.kinds import component_entry
from chalicelib.core.resources.packages import package_of, version_number
from chalicelib.core.values import digest
from chalicelib.domain import door
from chalicelib.domain.declaration.revision import Revision
from chalicelib.domain.desired.resolve import Resolution
from chalicelib.domain.desired.tracking import tracked_keys
from chalicelib.domain.drift.tracker import Notice
from chalicelib.domain.planning.planner import make_plan
from chalicelib.domain.rollouts import queue
from chalicelib.domain.rollouts.healing import heal_or_explain
from chalicelib.domain.rollouts.rollback import automatic
from chalicelib.domain.rollouts.rollback.target import RuledOut
from chalicelib.domain.rollouts.soaking import owes_verification
from chalicelib.domain.situation import Situation
from chalicelib.domain.state.blocks import Cause
from chalicelib.domain.state.state import State
from chalicelib.gates.gate import Wait, Waiting

_MOST_REASONS = 5


class Due(NamedTuple):
    state: State
    wait: Wait | None = None
    changes: tuple[str, ...] = ()
    """What would be changed, were it not for that."""
    notices: Sequence[Notice] = ()


class _Wanted(NamedTuple):
    origin: Origin
    scope: Scope = Scope()
    attempt: int = 0


def queue_way_back(situation: Situation) -> tuple[State, list[Notice]]:
    """It goes ahead of whatever waits, so no freeze, limit or edit holds it up. If there is none, a person is called."""
    state, at, left = situation.state, situation.seen.at, situation.state.heading_for
    on_its_way = any(one.scope.going_back for one in state.rollouts.queue) or (
        state.running and state.running.goes_back
    )
    pausing = any(block.retry_at and block.scope.going_back for block in state.spec.blocks)
    if left is None or on_its_way or pausing or situation.wait_for(passes_of(Asker.SERVICE, GOING_BACK)):
        return state, []
    try:
        if automatic.aim(situation) is None:
            return state, []
    except RuledOut as stopped:
        details = (
            *stopped.reasons[:_MOST_REASONS],
            "It goes back by itself once it can. A rollout of another model ends this too.",
        )
        command = f"sagekeeper status {state.name}"
        notice = Notice(
            key="no way back",
            message="It cannot go back for now",
            details=details,
            next_command=command,
            loud=True,
        )
        return state, [notice] if stopped.reasons else []
    rejected, failed = automatic.rejected_keys(state, situation.seen, left), state.spec.to_retry
    origin = (
        Origin(trigger=Trigger.REJECTION)
        if rejected
        else Origin(trigger=Trigger.ROLLBACK, reason="A bad model serves")
    )
    attempt = failed.attempt + 1 if failed and failed.scope.going_back else 0
    return queue.enqueue(state.having(state.spec.having_retried()), origin, GOING_BACK, at, attempt), []


def queue_what_is_due(situation: Situation, resolution: Resolution) -> Due:
    state, target = situation.state, resolution.target
    if target is None or not state.declaration.manages:
        return Due(state.having(state.spec.acted_on()))
    if state.rollouts.queue or (state.running and (state.running.goes_back or state.running.braking)):
        for rollout in state.rollouts.queue:
            if wait := situation.wait_for(rollout.passes):
                return Due(state, wait, queue.in_words(make_plan(situation, target, rollout.scope)))
        # What is queued will take the change along, unless it is a rollback.
        takes_it = any(not rollout.scope.going_back for rollout in state.rollouts.queue)
        return Due(state.having(state.spec.acted_on()) if takes_it else state)
    wanted = _wanted(situation, resolution, target)
    if not isinstance(wanted, _Wanted):
        return Due(state.having(state.spec.acted_on()), notices=[wanted] if wanted else [])
    if wait := situation.wait_for(passes_of(wanted.origin.asker, wanted.scope)):
        return Due(state, wait, queue.in_words(make_plan(situation, target, wanted.scope)))
    if (refusal := make_plan(situation, target, wanted.scope).refusal) and refusal.code == door.STOPPED:
        return Due(
            state,
            Wait(reason=Waiting.BLOCKED, message=refusal.message),
            notices=[waits(state, refusal.message)],
        )
    state = state.having(state.spec.acted_on())
    return Due(queue.enqueue(state, wanted.origin, wanted.scope, situation.seen.at, wanted.attempt))


def waits(state: State, why: str) -> Notice:
    return Notice(
        key=f"door {digest(why)}",
        message="A change waits",
        details=(why,),
        next_command=f"sagekeeper status {state.name}",
    )


def _wanted(situation: Situation, resolution: Resolution, target: Revision) -> _Wanted | Notice | None:
    state, ended = situation.state, situation.state.spec.to_retry
    if ended and ended.covers(target) and not (ended.scope.going_back and ended.scope.content):
        scope = ended.scope.but(verify=ended.scope.verify or ended.cause is Cause.UNVERIFIED)
        return _Wanted(Origin(trigger=ended.trigger), scope, ended.attempt + 1)
    if _is_behind(situation, resolution, target):
        return _Wanted(state.spec.cause or Origin(trigger=_trigger(state, target)))
    if heal := heal_or_explain(situation, target):
        return heal if isinstance(heal, Notice) else _Wanted(Origin(trigger=Trigger.HEAL), HEAL)
    if _can_verify(situation, target):
        reason = "What serves has not been verified"
        return _Wanted(Origin(trigger=Trigger.DECLARATION, reason=reason), Scope(verify=True))
    return None


def _is_behind(situation: Situation, resolution: Resolution, target: Revision) -> bool:
    state, heading_for = situation.state, situation.state.heading_for
    if situation.seen.endpoint is None and state.serving.deleted:
        return False
    if heading_for is None:
        return not state.declaration.config_led
    # Only its owner, or a heal, moves a config-led endpoint itself.
    if (
        heading_for.parts_id != target.parts_id
        if state.declaration.config_led
        else heading_for.id != target.id
    ):
        return True
    left_over = situation.taken_out(target) & set(map(component_entry, situation.seen.components))
    return bool(left_over) and not (state.running or resolution.wait)


def _can_verify(situation: Situation, target: Revision) -> bool:
    state = situation.state
    if state.running or not (situation.steady and owes_verification(state)) or situation.strayed(target):
        return False
    if state.standing.against(target) or any(block.covers(target) for block in state.spec.blocks):
        return False
    if set(situation.seen.alarms.values()) - {"OK"}:
        return False
    return bool(make_plan(situation, target, Scope(verify=True)).steps)


def _trigger(state: State, target: Revision) -> Trigger:
    def version(revision: Revision | None, key: str) -> int:
        return version_number(package_of(revision.builds.get(key) if revision else None) or "") or 0

    moves = [version(target, key) - version(state.heading_for, key) for key in tracked_keys(state, target)]
    if state.declaration.rolls_back_rejected and any(move < 0 for move in moves):
        return Trigger.REJECTION
    return Trigger.APPROVAL if any(moves) else Trigger.DECLARATION
