"""Starts the first rollout in the queue, and plans again for one that is running."""

from datetime import datetime

from chalicelib.core.changes.history import Action
from chalicelib.core.changes.plan import Plan
from chalicelib.core.changes.rollout import GOING_BACK, Asker, Ramp, Rollout, RolloutStatus, Trigger
from chalicelib.core.documents.difference import short_name
from chalicelib.core.resources.packages import package_of
from chalicelib.core.resources.traffic import weights
from chalicelib.domain.declaration.revision import Revision
from chalicelib.domain.desired.resolve import Resolution
from chalicelib.domain.desired.tracking import applied_version, tracked_keys
from chalicelib.domain.planning.owners_move import heading_to
from chalicelib.domain.planning.planner import make_plan
from chalicelib.domain.rollouts import good_revisions, queue, ramping, way_back
from chalicelib.domain.rollouts.closing import close, entry_for
from chalicelib.domain.rollouts.finish import finish
from chalicelib.domain.rollouts.interrupts import stop_if_rejected
from chalicelib.domain.rollouts.retreat import after_failed_verification, passed_over, retreat_from
from chalicelib.domain.situation import Situation
from chalicelib.domain.sources.going_back import why_not_as_planned, why_not_config, why_not_loadable
from chalicelib.domain.state.blocks import Block, Cause, after_rollback
from chalicelib.domain.state.running import Ending, RampStart, Running
from chalicelib.domain.state.state import State
from chalicelib.gates.gate import Moment

_MOST_APPROVALS = 10


def advance(situation: Situation, resolution: Resolution) -> State:
    state = situation.state.having(situation.state.rollouts.waiting_for_a_place(False))
    situation, endpoint = situation.with_state(state), situation.seen.endpoint
    if state.running and state.running.plan:
        return stop_if_rejected(situation, state.running)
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
    if rollout.scope.ramp:
        return _start_ramp(situation, rollout, rollout.scope.ramp)
    return _start(situation, rollout, resolution.target)


def _plan_again(situation: Situation, running: Running) -> State:
    state, at = situation.state, situation.seen.at
    if running.reverting:
        config = running.rollout.from_config
        if config and (why := why_not_config(situation, config, running.loaded_before)):
            error = f"Config {config} cannot be restored: {why}"
            return finish(state, Ending(status=RolloutStatus.FAILED, error=error), at)
        back = after_failed_verification(situation)
        if back is None:
            why = why_not_loadable(situation, state.applied) if state.applied else None
            error = "No good revision can be restored." + f" The last is ruled out, since {why}" * bool(why)
            return finish(state, Ending(status=RolloutStatus.FAILED, error=error), at)
        from_there = situation.with_state(state.having(state.serving.with_applied(running.reverting.left)))
        scope = GOING_BACK.but(config=config)
        return _follow(state, running.following(make_plan(from_there, back, scope), back), at)
    if running.goes_back or not situation.seen.unread:
        return _follow(
            state, running.following(make_plan(situation, running.target, running.rollout.scope)), at
        )
    # One that cannot be planned for now must not keep a rollback waiting.
    for first in state.rollouts.queue[:1]:
        if first.scope.going_back:
            state = state.having(state.rollouts.run(running.overtaken_by(first)))
            return finish(state, Ending(status=RolloutStatus.SUPERSEDED), at)
    return state


def _start_going_back(situation: Situation, rollout: Rollout) -> State:
    state, target, applied = situation.state, situation.state.rollouts.rollback_to, situation.state.applied
    if situation.wait_for(rollout.passes, Moment.START):
        return state
    notes = list(rollout.notes)
    if rollout.trigger is Trigger.REJECTION:
        retreat = retreat_from(situation, applied)
        target = retreat.target if retreat else None
        if retreat and applied:
            left = rollout.but(reason="the version lost its approval")
            state = state.having(state.spec.blocking(after_rollback(left, applied, retreat.target)))
            # Such a version is approved and newer than the one restored, so tracking would deploy it next.
            for package, why in passed_over(situation, applied).items():
                notes.append(f"{short_name(package)} was passed over, since {why}")
                block = Block(
                    models=(package.lower(),),
                    cause=Cause.ROLLED_BACK,
                    trigger=rollout.trigger,
                    rollout=rollout.id,
                    reason=notes[-1],
                )
                state = state.having(state.spec.blocking([block]))
            if retreat.shifts:
                rollout = rollout.but(scope=rollout.scope.but(weights=True))
                state = way_back.undoing_weights(situation, state, applied, retreat.target)
    elif target and applied and not rollout.scope.content:
        # Only the weights go back, on whatever serves when its turn comes.
        target = way_back.with_weights(applied, weights(target.config))
    if target is None:
        return _cancel(situation, rollout, "There was nothing left for it to do.")
    if spoilt := _spoilt(situation, rollout, target):
        return _give_up(
            situation, rollout, f"Its target was ruled out while it waited: {spoilt} Roll back again."
        )
    plan = make_plan(situation, target, rollout.scope) + Plan(notes=tuple(notes))
    return _begin(state, rollout, target, plan, situation.seen.at)


def _spoilt(situation: Situation, rollout: Rollout, target: Revision) -> str | None:
    for package in target.new_packages(situation.state.applied):
        if situation.seen.lost_approval(package):
            return f"{short_name(package)} lost its approval."
    if rollout.trigger is Trigger.ROLLBACK and rollout.scope.content:
        return why_not_as_planned(situation, target)
    return None


def _give_up(situation: Situation, rollback: Rollout, why: str) -> State:
    """Its pins go too, or the next look would deploy them."""
    state, at = situation.state, situation.seen.at
    if rollback.trigger.asked_for:
        builds_on = f"It was asked for on top of rollout {rollback.id}, which was cancelled. Ask again."
        for later in state.rollouts.requested_after(rollback):
            ending = Ending(status=RolloutStatus.CANCELLED, error=builds_on)
            state = close(state, later, ending, at, announced=True)
        state = state.having(state.spec.as_before(rollback.id))
    return close(state, rollback, Ending(status=RolloutStatus.CANCELLED, error=why), at, announced=True)


def _start(situation: Situation, rollout: Rollout, target: Revision | None) -> State:
    state, seen = situation.state, situation.seen
    if target and rollout.scope.config:
        target = heading_to(situation, target, rollout.scope.config)
        rollout = rollout.but(from_config=situation.config_name)
    if target and _carries_an_approval(state, rollout, target):
        rollout = rollout.but(asker=Asker.SERVICE)
    wait = situation.wait_for(rollout.passes, Moment.START)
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
    if wait and plan.steps:
        return state.having(state.rollouts.waiting_for_a_place(True))
    if seen.endpoint:
        state = good_revisions.leaving(state, seen.endpoint)
    if rollout.trigger is Trigger.HEAL and not rollout.attempt:
        state = state.having(state.drift.healing(seen.at, target.fleet_id))
    return _begin(state, rollout, target, plan, seen.at)


def _start_ramp(situation: Situation, rollout: Rollout, ramp: Ramp) -> State:
    state, endpoint = situation.state, situation.seen.endpoint
    if situation.wait_for(rollout.passes, Moment.START):
        return state
    target, plan = ramping.plan(situation, ramp)
    if target is None or endpoint is None:
        return _cancel(situation, rollout, "Nothing serves any more.")
    state = good_revisions.leaving(state, endpoint)
    return _begin(
        state, rollout, target, plan, situation.seen.at, ramping.starting_point(situation, endpoint)
    )


def _carries_an_approval(state: State, rollout: Rollout, target: Revision) -> bool:
    """Whether an edit would take a tracked model to a version that nobody chose."""
    if rollout.trigger is not Trigger.DECLARATION:
        return False
    return any(
        (current := applied_version(state, key)) and current.arn != package_of(target.models[key])
        for key in tracked_keys(state, target)
        if state.declaration.tracks[key].version is None
    )


def _cancel(situation: Situation, rollout: Rollout, why: str) -> State:
    return close(
        situation.state, rollout, Ending(status=RolloutStatus.CANCELLED, error=why), situation.seen.at
    )


def _begin(
    state: State,
    rollout: Rollout,
    target: Revision,
    plan: Plan,
    at: datetime,
    ramp_start: RampStart | None = None,
) -> State:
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
    record = state.serving.record
    loaded = record.loads.versions if record and rollout.from_config else {}
    running = Running(rollout=rollout, target=target, ramp_start=ramp_start, loaded_before=loaded)
    return _follow(state, running.following(plan), at)


def _approvals(state: State, target: Revision) -> tuple[str, ...]:
    rejected = state.provenance.rejections_among(state.applied.new_packages(target) if state.applied else ())
    return tuple(state.provenance.told_of([*target.new_packages(state.applied), *rejected])[:_MOST_APPROVALS])


def _follow(state: State, running: Running, at: datetime) -> State:
    state, plan = state.having(state.rollouts.run(running)), running.executing.plan
    if plan.refusal:
        return finish(state, Ending(status=RolloutStatus.FAILED, error=plan.refusal.message), at)
    return state if plan.steps else finish(state, Ending(status=RolloutStatus.SUCCEEDED), at)
