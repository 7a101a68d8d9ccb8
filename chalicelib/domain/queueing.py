"""A rollout's way into the queue, and from there to its plan."""

from datetime import datetime

from chalicelib.domain import blocks, good_revisions, way_back
from chalicelib.domain.blocks import Block
from chalicelib.domain.dials import unequal_shares, weights
from chalicelib.domain.endings import close, entry_for, finish, with_blocks
from chalicelib.domain.history import Action
from chalicelib.domain.plan import Plan
from chalicelib.domain.planning.planner import plan
from chalicelib.domain.resolve import resolve
from chalicelib.domain.retreat import retreat_from
from chalicelib.domain.revision import Revision, content_mark
from chalicelib.domain.rollout import (
    GOING_BACK,
    Ask,
    Origin,
    Rollout,
    RolloutStatus,
    StepReport,
    StepStatus,
    Trigger,
)
from chalicelib.domain.situation import Situation
from chalicelib.domain.state import Ending, Heal, Run, State

_MOST_CHANGES_TOLD = 10


def enqueue(state: State, origin: Origin, ask: Ask, at: datetime) -> State:
    """Queues a rollout in place of those that wait, whose pins and wishes it takes over.

    A rollback goes to the front. It supersedes all that waits but a request for models or weights.
    """
    number, kept, earlier_pins = state.rollout_count + 1, [], dict(state.earlier_pins)
    is_rollback = ask.hurried
    for older in state.queue:
        sets_something = older.trigger is Trigger.REQUEST and (older.ask.models or older.ask.weights)
        # A policy never supersedes what a person asked for, nor takes its place in the queue.
        stays = sets_something or (origin.trigger is Trigger.REJECTION and not older.automatic)
        if stays if is_rollback else older.ask.hurried:
            kept.append(older)
            continue
        state = close(
            state, older.but(superseded_by=str(number)), Ending(status=RolloutStatus.SUPERSEDED), at
        )
        if older.trigger.asked_for and not is_rollback:
            ask = older.ask | ask
            earlier_pins |= {str(number): earlier_pins[older.id]} if older.id in earlier_pins else {}
    rollout = Rollout(**dict(origin), id=str(number), ask=ask, requested_at=at)
    queue = (rollout, *kept) if is_rollback else (*kept, rollout)
    return state.but(rollout_count=number, queue=queue, earlier_pins=earlier_pins)


def grants(state: State, target: Revision, ask: Ask) -> bool:
    """Whether the target has the models and the weights that a person asked for."""
    models = all(content_mark(target.models.get(key, {})) == mark for key, mark in ask.models.items())
    return models and not (
        ask.weights and state.pins.weights and unequal_shares(weights(target.config), state.pins.weights)
    )


def advance(now: Situation) -> State:
    """Plans the active rollout if it needs a new plan, or else starts the next one that can start."""
    state, endpoint, at = now.state, now.seen.endpoint, now.seen.at
    if endpoint and endpoint.moving:
        return state
    if state.active and state.target:
        if state.plan:
            return state
        if state.unverified:
            retreat = retreat_from(now, state.target)
            back = retreat.target if retreat else state.target
            steps = plan(now.with_state(state.but(applied=state.unverified)), back, GOING_BACK)
            return _follow(state.but(target=back), steps, at)
        if now.seen.unread and not state.active.ask.hurried:
            return _given_way(state, at)
        return _follow(state, plan(now, state.target, state.active.ask), at)
    # Restoring comes first, unless it cannot be done: then a rollout may be what repairs it.
    if not state.queue or (state.detached and state.restore_error is None):
        return state
    rollout, rest = state.queue[0], state.but(queue=state.queue[1:])
    is_rollback = rollout.ask.hurried
    if not now.seen.gates.granted or ((now.freeze or now.seen.unread) and not is_rollback):
        return state
    target = state.rollback_to if is_rollback else resolve(state, now.seen).target
    if is_rollback and rollout.trigger is Trigger.REJECTION:
        retreat = retreat_from(now, state.applied)
        target = retreat.target if retreat else None
        if retreat and retreat.shifts and state.applied:
            rollout = rollout.but(ask=rollout.ask.but(weights=True))
            rest = way_back.undoing_weights(now, rest, state.applied, retreat.target)
    elif is_rollback and not rollout.ask.content and state.applied:
        # Only the weights go back, on whatever serves when its turn comes.
        target = way_back.with_weights(state.applied, weights(target.config)) if target else None
    steps = plan(now, target, rollout.ask) if target else Plan()
    if steps.not_before and steps.not_before > at:
        return state
    block = blocking(state, target, steps) if target and not is_rollback else None
    if target and not is_rollback and not grants(state, target, rollout.ask):
        why = "What it asked for was blocked, overridden or no longer approved by the time its turn came."
        return close(rest, rollout, Ending(status=RolloutStatus.CANCELLED, error=why), at)
    if target is None or block or (steps.empty and not rollout.trigger.asked_for):
        why = f"It is blocked: {block}" if block else "There was nothing left for it to do."
        return close(rest, rollout, Ending(status=RolloutStatus.CANCELLED, error=why), at)
    if endpoint and not is_rollback:
        rest = good_revisions.leaving(rest, endpoint.weights)
    return _follow(_begin(rest.but(rollback_to=None), rollout, target, steps, at), steps, at)


def _given_way(state: State, at: datetime) -> State:
    """A rollout that cannot be planned for now must not keep a rollback waiting."""
    if not (state.active and state.queue and state.queue[0].ask.hurried):
        return state
    overtaken = state.but(active=state.active.but(superseded_by=state.queue[0].id))
    return finish(overtaken, Ending(status=RolloutStatus.SUPERSEDED), at)


def blocking(state: State, target: Revision, steps: Plan) -> Block | None:
    """The block, if any, on what this plan would try."""
    if not steps.steps:
        return None
    changes_dials = state.applied is None or state.applied.dials_id != target.dials_id
    for block in state.blocks:
        relevant = (changes_dials or not steps.swaps) if block.only_dials else steps.swaps
        # What was rolled back may still be serving, if the rollback failed. Its drift can be corrected.
        serving = block.cause.judged and state.applied and block.covers(state.applied)
        if relevant and block.covers(target) and not serving:
            return block
    return None


def _begin(state: State, rollout: Rollout, target: Revision, steps: Plan, at: datetime) -> State:
    rollout = rollout.but(
        status=RolloutStatus.RUNNING,
        started_at=at,
        revision=target.id,
        from_revision=state.applied and state.applied.id,
        models=target.summary,
    )
    if rollout.trigger is Trigger.HEAL:
        heal = Heal(at=at, findings=tuple(finding.key for finding in state.findings))
        state = state.but(heals=(*state.heals, heal))
    if rollout.trigger is Trigger.REJECTION and state.applied:
        left = rollout.but(reason="the version lost its approval")
        state = with_blocks(state, blocks.after_rollback(left, state.applied, target))
    state = state.but(
        active=rollout, target=target, run=Run(), managed=tuple(sorted({*state.managed, *target.entries}))
    )
    if not steps.steps:
        return state
    entry = entry_for(rollout, Action.ROLLOUT_STARTED, "started", at)
    return state.noting(entry.but(details=in_words(steps), next_command=f"sagekeeper status {state.name}"))


def in_words(steps: Plan) -> tuple[str, ...]:
    told = [change.as_change() for change in steps.changes[:_MOST_CHANGES_TOLD]]
    if more := len(steps.changes) - len(told):
        told.append(f"and {more} more changes")
    return (*(told or map(str, steps.steps)), *steps.notes)


def _follow(state: State, steps: Plan, at: datetime) -> State:
    """Makes this the active rollout's plan, keeping the report of the steps that are behind it."""
    assert state.active is not None
    new = [StepReport(action=step.action, description=str(step)) for step in steps.steps]
    behind = [s for s in state.active.steps if s.status in (StepStatus.DONE, StepStatus.FAILED)]
    done = (
        behind
        if state.unverified
        else [s for s in behind if s.description not in {n.description for n in new}]
    )
    run = state.run.but(cursor=0, intent=None, faults=0, not_before=steps.not_before)
    state = state.but(plan=steps, active=state.active.but(steps=(*done, *new)), run=run)
    if steps.refusal:
        return finish(state, Ending(status=RolloutStatus.FAILED, error=steps.refusal.message), at)
    return state if steps.steps else finish(state, Ending(status=RolloutStatus.SUCCEEDED), at)
