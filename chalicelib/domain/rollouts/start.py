"""Starts the first rollout in the queue, and plans again for one that is running."""

from contextlib import suppress
from datetime import datetime

from chalicelib.core.changes.history import Action
from chalicelib.core.changes.plan import Plan
from chalicelib.core.changes.rollout import GOING_BACK, Asker, Rollout, RolloutStatus, Trigger
from chalicelib.core.resources.packages import package_of
from chalicelib.core.resources.slots import origin_of
from chalicelib.core.resources.traffic import weights
from chalicelib.domain import door
from chalicelib.domain.declaration.revision import Revision
from chalicelib.domain.desired.resolve import Resolution
from chalicelib.domain.desired.tracking import applied_version, tracked_keys
from chalicelib.domain.planning import load
from chalicelib.domain.planning.confirmed import marks_of_changes
from chalicelib.domain.planning.planner import aimed, make_plan
from chalicelib.domain.rollouts import good_revisions, queue
from chalicelib.domain.rollouts.closing import close, entry_for
from chalicelib.domain.rollouts.finish import finish
from chalicelib.domain.rollouts.rollback import automatic
from chalicelib.domain.rollouts.rollback.target import RuledOut
from chalicelib.domain.rollouts.rollback.weights import undoing_weights, with_weights
from chalicelib.domain.situation import Situation
from chalicelib.domain.state.running import Ending, Running, Start
from chalicelib.domain.state.standing import found_bad
from chalicelib.domain.state.state import State

_MOST_APPROVALS = 10


def advance(situation: Situation, resolution: Resolution) -> State:
    state = situation.state.having(situation.state.rollouts.waiting_for_a_place(False))
    situation, endpoint = situation.with_state(state), situation.seen.endpoint
    if state.running and state.running.plan:
        return state
    if endpoint and endpoint.moving:
        return state
    if state.running:
        return _plan_again(situation, state.running)
    # Restoring comes first, unless it cannot be done: then a rollout may be what repairs it.
    if not state.rollouts.queue or (state.parts.pending and not state.parts.stuck):
        return state
    rollout = state.rollouts.queue[0]
    if rollout.scope.going_back:
        return _start_going_back(situation, rollout)
    if situation.seen.unread:
        return state
    if not rollout.despite_freeze:
        return _start(situation, rollout, resolution.target)
    if rollout.from_revision != (state.applied and state.applied.id):
        return _cancel(situation, rollout, "What serves changed before its turn came. Ask again.")
    return _start(situation, rollout, state.rollouts.let_through)


def _plan_again(situation: Situation, running: Running) -> State:
    state, at = situation.state, situation.seen.at
    if running.reverting:
        return _turn_round(situation, running, running.reverting.left)
    if running.goes_back or not situation.seen.unread:
        return _follow(
            state, running.following(make_plan(situation, running.target, running.rollout.scope)), at
        )
    # One that cannot be planned for now must not keep a rollback waiting.
    if state.rollouts.queue and state.rollouts.queue[0].scope.going_back:
        state = state.having(state.rollouts.run(running.overtaken_by(state.rollouts.queue[0])))
        return finish(state, Ending(status=RolloutStatus.SUPERSEDED), at)
    return state


def _turn_round(situation: Situation, running: Running, left: Revision) -> State:
    state, at = situation.state, situation.seen.at
    try:
        landing = automatic.aim(situation)
    except RuledOut as why:
        error = (
            f"No good revision can be restored: {why}" if why.reasons else "No good revision can be restored."
        )
        return finish(state, Ending(status=RolloutStatus.FAILED, error=error), at)
    if landing is None:
        # It was moved from one of its owner's configs to another, so the way back is to the first.
        from_there = situation.with_state(state.having(state.serving.with_applied(left)))
        plan = make_plan(from_there, running.target, GOING_BACK.but(config=running.rollout.from_config))
        return _follow(state, running.following(plan), at)
    if not landing.scope.content:
        state = undoing_weights(situation, state, left, landing.target)
    return _follow(state, running.following(landing.plan, landing.target), at)


def _start_going_back(situation: Situation, rollout: Rollout) -> State:
    state, applied = situation.state, situation.state.applied
    if situation.wait_for(rollout.passes, starting=True):
        return state
    if rollout.asker is Asker.SERVICE and rollout.scope.content:
        return _start_way_back(situation, rollout)
    target = state.rollouts.rollback_to
    if applied and not rollout.scope.content:
        # Only the weights go back, on whatever serves when its turn comes.
        target = with_weights(applied, weights(target.config) if target else state.spec.pins.weights or {})
    if target is None:
        return _cancel(situation, rollout, "There was nothing left for it to do.")
    return _begin(
        situation, rollout, target, make_plan(situation, target, rollout.scope) + Plan(notes=rollout.notes)
    )


def _start_way_back(situation: Situation, rollout: Rollout) -> State:
    state, left, landing = situation.state, situation.state.applied, None
    with suppress(RuledOut):
        landing = automatic.aim(situation)
    if left is None or landing is None:
        return _cancel(situation, rollout, "There was nothing left for it to do.")
    rejected = {origin_of(left.builds[key]) for key in automatic.rejected_keys(state, situation.seen, left)}
    # Whoever approves it again need not promote it on every other endpoint.
    marks = found_bad(
        rollout,
        left,
        None,
        rejected,
        reason="the version lost its approval",
        rolled_back=True,
        everywhere=False,
    )
    state = state.having(state.standing.marking(marks))
    if landing.scope.weights:
        state = undoing_weights(situation, state, left, landing.target)
    return _begin(situation.with_state(state), rollout.but(scope=landing.scope), landing.target, landing.plan)


def _start(situation: Situation, rollout: Rollout, target: Revision | None) -> State:
    state, seen = situation.state, situation.seen
    target = target and aimed(situation, target, rollout.scope)
    if rollout.scope.config:
        rollout = rollout.but(from_config=situation.config_name)
    if target and _carries_an_approval(state, rollout, target):
        rollout = rollout.but(asker=Asker.SERVICE)
    wait = situation.wait_for(rollout.passes, starting=True)
    if wait and wait.reason:
        return state
    plan = make_plan(situation, target, rollout.scope) if target else Plan()
    if plan.not_before and plan.not_before > seen.at:
        return state
    if target and not queue.grants(state, target, rollout.scope):
        why = "What it asked for was blocked, overridden or no longer approved by the time its turn came."
        return _cancel(situation, rollout, why)
    if block := target and queue.blocking(state, target, plan):
        return _cancel(situation, rollout, f"It is blocked: {block}")
    if target is None or (plan.empty and not rollout.trigger.asked_for):
        return _cancel(situation, rollout, "There was nothing left for it to do.")
    if rollout.confirmed is not None and {*marks_of_changes(situation, target, plan)} - {*rollout.confirmed}:
        why = "What it would do has changed since it was confirmed, so nothing was done."
        return _cancel(situation, rollout, why, announced=True)
    if wait and plan.steps:
        return state.having(state.rollouts.waiting_for_a_place(True))
    if seen.endpoint:
        state = good_revisions.leaving(state, seen.endpoint)
    if rollout.trigger is Trigger.HEAL and not rollout.attempt:
        state = state.having(state.drift.healing(seen.at, target.fleet_id))
    return _begin(situation.with_state(state), rollout, target, plan)


def _carries_an_approval(state: State, rollout: Rollout, target: Revision) -> bool:
    """Whether an edit would take a tracked model to a version that nobody chose."""
    if rollout.trigger is not Trigger.DECLARATION:
        return False
    return any(
        (current := applied_version(state, key)) and current.arn != package_of(target.builds[key])
        for key in tracked_keys(state, target)
        if state.declaration.tracks[key].version is None
    )


def _cancel(situation: Situation, rollout: Rollout, why: str, *, announced: bool = False) -> State:
    ending = Ending(status=RolloutStatus.CANCELLED, error=why)
    return close(situation.state, rollout, ending, situation.seen.at, announced=announced)


def _begin(situation: Situation, rollout: Rollout, target: Revision, plan: Plan) -> State:
    state, endpoint, at = situation.state, situation.seen.endpoint, situation.seen.at
    rollout = rollout.but(
        status=RolloutStatus.RUNNING,
        started_at=at,
        revision=target.id,
        from_revision=state.applied.id if state.applied else None,
        models=target.summary,
        approvals=_approvals(state, target),
    )
    state = state.having(
        state.rollouts.without(rollout), state.parts.with_managed(state.parts.managed | target.entries)
    )
    if plan.steps:
        # The first failure's alert has said that there would be more tries.
        command = None if rollout.attempt else f"sagekeeper status {state.name}"
        entry = entry_for(rollout, Action.ROLLOUT_STARTED, "started", at)
        state = state.noting(
            entry.but(details=(*queue.in_words(plan), *rollout.approvals), next_command=command)
        )
    start = endpoint and Start(
        config=endpoint.config,
        weights=endpoint.weights,
        counts=load.instances(endpoint),
        declared=weights(state.declaration.config),
    )
    running = Running(rollout=rollout, target=target, began_with=state.applied, start=start)
    return _follow(state, running.following(plan), at)


def _approvals(state: State, target: Revision) -> tuple[str, ...]:
    rejected = state.provenance.rejections_among(state.applied.new_packages(target) if state.applied else ())
    return tuple(state.provenance.told_of([*target.new_packages(state.applied), *rejected])[:_MOST_APPROVALS])


def _follow(state: State, running: Running, at: datetime) -> State:
    state, plan = state.having(state.rollouts.run(running)), running.executing.plan
    if plan.refusal and plan.refusal.code == door.STOPPED:
        return finish(
            state, Ending(status=RolloutStatus.CANCELLED, error=plan.refusal.message, at_the_door=True), at
        )
    if plan.refusal:
        return finish(state, Ending(status=RolloutStatus.FAILED, error=plan.refusal.message), at)
    return state if plan.steps else finish(state, Ending(status=RolloutStatus.SUCCEEDED), at)
