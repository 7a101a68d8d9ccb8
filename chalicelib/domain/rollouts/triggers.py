"""Which rollout is due without anybody asking for it, and whether it may be queued."""

from collections.abc import Sequence
from typing import NamedTuple

from chalicelib.core.changes.rollout import GOING_BACK, HEAL, Asker, Origin, Scope, Trigger, passes_of
from chalicelib.core.resources.kinds import component_entry
from chalicelib.core.resources.packages import package_of, version_number
from chalicelib.domain.declaration.revision import Revision
from chalicelib.domain.desired.resolve import Resolution
from chalicelib.domain.desired.tracking import tracked_keys
from chalicelib.domain.drift.tracker import Notice
from chalicelib.domain.planning.planner import make_plan
from chalicelib.domain.rollouts import queue
from chalicelib.domain.rollouts.healing import heal_or_explain
from chalicelib.domain.rollouts.retreat import retreat_from
from chalicelib.domain.rollouts.soaking import owes_verification
from chalicelib.domain.situation import Situation
from chalicelib.domain.state.blocks import Cause
from chalicelib.domain.state.state import State
from chalicelib.gates.gate import Moment, Wait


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


def queue_retreat(situation: Situation) -> State:
    """It goes ahead of whatever waits, so no freeze, limit or edit holds it up."""
    state = situation.state
    on_its_way = any(one.scope.going_back for one in state.rollouts.queue) or (
        state.running and state.running.goes_back
    )
    if on_its_way or situation.wait_for(passes_of(Asker.SERVICE, GOING_BACK), Moment.QUEUE):
        return state
    if retreat_from(situation, state.heading_for) is None:
        return state
    return queue.enqueue(state, Origin(trigger=Trigger.REJECTION), GOING_BACK, situation.seen.at)


def queue_what_is_due(situation: Situation, resolution: Resolution) -> Due:
    state, target = situation.state, resolution.target
    if target is None or not state.declaration.manages:
        return Due(state.having(state.spec.acted_on()))
    if state.rollouts.queue or (state.running and state.running.goes_back):
        for rollout in state.rollouts.queue:
            if wait := situation.wait_for(rollout.passes, Moment.QUEUE):
                return Due(state, wait, queue.in_words(make_plan(situation, target, rollout.scope)))
        # What is queued will take the change along, unless it is a rollback.
        takes_it = any(not rollout.scope.going_back for rollout in state.rollouts.queue)
        return Due(state.having(state.spec.acted_on()) if takes_it else state)
    wanted = _wanted(situation, resolution, target)
    if not isinstance(wanted, _Wanted):
        return Due(state.having(state.spec.acted_on()), notices=[wanted] if wanted else [])
    if wait := situation.wait_for(passes_of(wanted.origin.asker, wanted.scope), Moment.QUEUE):
        return Due(state, wait, queue.in_words(make_plan(situation, target, wanted.scope)))
    state = state.having(state.spec.acted_on())
    return Due(queue.enqueue(state, wanted.origin, wanted.scope, situation.seen.at, wanted.attempt))


def _wanted(situation: Situation, resolution: Resolution, target: Revision) -> _Wanted | Notice | None:
    state, ended = situation.state, situation.state.spec.to_retry
    if ended and ended.covers(target):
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
    if any(block.covers(target) for block in state.spec.blocks) or set(situation.seen.alarms.values()) - {
        "OK"
    }:
        return False
    return bool(make_plan(situation, target, Scope(verify=True)).steps)


def _trigger(state: State, target: Revision) -> Trigger:
    def version(revision: Revision | None, key: str) -> int:
        return version_number(package_of(revision.models.get(key) if revision else None) or "") or 0

    moves = [version(target, key) - version(state.heading_for, key) for key in tracked_keys(state, target)]
    if state.declaration.rolls_back_rejected and any(move < 0 for move in moves):
        return Trigger.REJECTION
    return Trigger.APPROVAL if any(moves) else Trigger.DECLARATION
