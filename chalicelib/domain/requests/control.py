"""Promoting and cancelling a rollout, and freezing or muting an endpoint."""

from datetime import datetime

from chalicelib.core.changes.history import Action, Entry
from chalicelib.core.changes.outcome import Blame
from chalicelib.core.changes.rollout import Asker, Pass, Rollout, RolloutStatus, Scope, Trigger, passes_of
from chalicelib.core.errors import Conflict
from chalicelib.domain.declaration.revision import NOTHING, Revision
from chalicelib.domain.desired.resolve import resolve
from chalicelib.domain.planning.planner import make_plan
from chalicelib.domain.requests import past_freeze
from chalicelib.domain.rollouts.closing import close, entry_for
from chalicelib.domain.rollouts.finish import finish
from chalicelib.domain.situation import Situation
from chalicelib.domain.state.blocks import Cause, after_failure
from chalicelib.domain.state.running import Ending
from chalicelib.domain.state.state import State
from chalicelib.gates.facts import Freeze
from chalicelib.gates.freeze import in_force
from chalicelib.gates.gate import Wait, Waiting


def check_gates(situation: Situation) -> None:
    """A person's request is refused, rather than left to take effect when nobody is watching."""
    passes = frozenset(Pass) if situation.despite_freeze else passes_of(Asker.PERSON, Scope())
    if wait := situation.wait_for(passes):
        raise refusal_at(wait, situation.state.name)


def refusal_at(wait: Wait, name: str) -> Conflict:
    if wait.reason is Waiting.FROZEN:
        return Conflict("frozen", f"{name} is frozen: {wait.message}")
    return Conflict("not_granted", f"Nothing can be rolled out, because {wait.message}.")


def promote(
    situation: Situation, revision: Revision | None, rollout: Rollout, actor: str, reason: str | None
) -> State:
    """`revision` is what is held. After a review, a version that has lost its approval no longer is."""
    state, held = situation.state, situation.state.rollouts.held
    if state.running and state.running.rollout.id == rollout.id and state.running.inconclusive:
        check_gates(situation)
        entry = entry_for(
            rollout.but(actor=actor, reason=reason),
            Action.NOTICE,
            "promoted without proof",
            situation.seen.at,
        )
        rollouts = state.rollouts.run(state.running.promoted())
        return state.having(rollouts.excusing_running() if situation.despite_freeze else rollouts).noting(
            entry
        )
    if held is None or held.id != rollout.id:
        why = f" {rollout.error}" if rollout.error else ""
        raise Conflict(
            "not_held", f"Rollout {rollout.id} is {rollout.status}, so it cannot be promoted.{why}"
        )
    check_gates(situation)
    if refusal := revision and make_plan(situation, revision, held.scope).refusal:
        raise Conflict(refusal.code, f"{refusal.message} Rollout {held.id} is still held.")
    queued = held.but(status=RolloutStatus.QUEUED, actor=actor, reason=reason, asker=Asker.PERSON, steps=())
    rollouts = state.rollouts.without(held).queueing(queued.but(despite_freeze=situation.despite_freeze))
    if situation.despite_freeze and revision:
        past_freeze.check_idle(state)
        own = past_freeze.own_change(state.applied, revision, revision, held.scope)
        rollouts = rollouts.letting_through(state.sealed(own), state.applied.id if state.applied else None)
    state = state.having(
        rollouts,
        state.controls.promoting(held.packages, situation.seen.gates.shared.suspects),
    )
    return state.noting(entry_for(queued, Action.ROLLOUT_REQUESTED, "promoted", situation.seen.at))


def cancel(situation: Situation, rollout: Rollout, actor: str, reason: str | None) -> State:
    """Also sees to it that the same rollout does not simply start again."""
    running = situation.state.running if rollout.status is RolloutStatus.RUNNING else None
    if any(block.rollout == rollout.id and block.retry_at for block in situation.state.spec.blocks):
        entry = entry_for(
            rollout.but(actor=actor, reason=reason),
            Action.NOTICE,
            "will not be tried again",
            situation.seen.at,
        )
        return situation.state.having(situation.state.spec.not_retrying(rollout.id)).noting(entry)
    ending = Ending(
        status=RolloutStatus.CANCELLED, error=f"Cancelled by {actor}" + (f": {reason}" if reason else ".")
    )
    if running and running.ramp and running.sent:
        return situation.state.having(situation.state.rollouts.run(running.stopping(ending)))
    if running and running.can_brake and not running.braking:
        state = _undone(situation, rollout)
        return state.having(state.rollouts.run(running.braking_for(ending, situation.seen.at)))
    if rollout.finished_at or (running and (running.sent or running.ending)):
        why = "has sent its update to AWS. Roll back instead" if running else f"is {rollout.status} already"
        raise Conflict("too_late", f"Rollout {rollout.id} {why}.")
    state = situation.state if rollout.scope.ramp else _undone(situation, rollout)
    if running:
        return finish(state, ending, situation.seen.at)
    return close(state, rollout.but(actor=actor, reason=reason), ending, situation.seen.at)


def effects_of_cancel(before: State, after: State, rollout: Rollout) -> list[str]:
    if rollout.finished_at:
        return [f"Rollout {rollout.id} will not be tried again."]
    stops = after.running and after.running.rollout.id == rollout.id
    fate = "stops, and puts the traffic back as it was before it" if stops else "is dropped"
    effects = [f"Rollout {rollout.id} {fate}."]
    if after.spec.pins != before.spec.pins:
        effects.append("The pins go back to what they were before it was asked for.")
    if rollout.trigger is Trigger.APPROVAL:
        effects.append("The version that it would have deployed is passed over from now on.")
    return effects


def freeze(state: State, new: Freeze | None, actor: str, at: datetime) -> State:
    """A shorter freeze does not cut one short that is in force."""
    if state.controls.freeze is (new and in_force(at, new, state.controls.freeze)):
        return state
    action, message = (
        (Action.FROZEN, "Frozen" + _until(new.until)) if new else (Action.UNFROZEN, "Freeze lifted")
    )
    return state.having(state.controls.with_freeze(new)).noting(
        Entry(at=at, action=action, message=message, actor=actor, reason=new and new.reason)
    )


def mute(state: State, until: datetime | None, actor: str, reason: str | None, at: datetime) -> State:
    """Ending a mute lets it run out now, so that the next look says what is still open."""
    if until is None and state.controls.muted_until is None:
        return state
    message = "Drift alerts muted" + _until(until) if until else "Drift alerts unmuted"
    return state.having(state.controls.with_mute(until or at)).noting(
        Entry(at=at, action=Action.MUTED, message=message, actor=actor, reason=reason)
    )


def _until(time: datetime | None) -> str:
    return f" until {time:%Y-%m-%d %H:%M} UTC" if time else ""


def _undone(situation: Situation, rollout: Rollout) -> State:
    state = situation.state
    if rollout.trigger.asked_for and rollout.asker is Asker.PERSON:
        for later in state.rollouts.requested_after(rollout):
            raise Conflict(
                "not_newest", f"Rollout {later.id} was asked for later and builds on it. Cancel that first."
            )
        standing = state.standing.pardoning(lambda bad: bad.rollout == rollout.id)
        return state.having(state.spec.as_before(rollout.id), standing)
    running = state.running if rollout.status is RolloutStatus.RUNNING else None
    target = running.target if running else resolve(state, situation.seen).target
    if rollout.trigger is Trigger.APPROVAL:
        packages = rollout.packages or (target or NOTHING).new_packages(state.applied)
        return state.having(state.spec.passing_over(packages))
    if target is None:
        return state
    swapped = bool(make_plan(situation, target, rollout.scope).swaps) or rollout.scope.verify
    block = after_failure(rollout, target, state.applied, Cause.CANCELLED, Blame.UNKNOWN, swapped=swapped)
    return state.having(state.spec.blocking([block]))
