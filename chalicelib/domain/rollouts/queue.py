"""A rollout's way into the queue, and what it may not try."""

from datetime import datetime

from chalicelib.core.changes.plan import Plan
from chalicelib.core.changes.rollout import Asker, Origin, Rollout, RolloutStatus, Scope, Trigger
from chalicelib.core.resources.traffic import unequal_shares, weights
from chalicelib.domain.declaration.revision import Revision, content_id
from chalicelib.domain.rollouts.closing import close
from chalicelib.domain.state.blocks import Block, Cause
from chalicelib.domain.state.running import Ending
from chalicelib.domain.state.state import State

_MOST_CHANGES_TOLD = 10


def enqueue(state: State, origin: Origin, scope: Scope, at: datetime, attempt: int = 0) -> State:
    """Queues a rollout in place of those that wait, whose pins and scope it takes over."""
    number = state.rollouts.next_id
    for older in state.rollouts.queue:
        if _stays(older, origin, scope):
            continue
        if older.trigger.asked_for and not scope.going_back:
            scope = older.scope | scope
            if pins := state.spec.earlier_pins.get(older.id):
                state = state.having(state.spec.keeping_pins_for(number, pins))
        state = close(state, older.but(superseded_by=number), Ending(status=RolloutStatus.SUPERSEDED), at)
    rollout = Rollout(**dict(origin), id=number, scope=scope, requested_at=at, attempt=attempt)
    return state.having(state.rollouts.queueing(rollout))


def _stays(older: Rollout, origin: Origin, scope: Scope) -> bool:
    """Only a rollback supersedes a rollback. A person's supersedes all but a request for models or weights."""
    if not scope.going_back:
        # What passes a freeze is never joined with what has to wait for it.
        return older.scope.going_back or older.despite_freeze or origin.despite_freeze
    if origin.asker is Asker.SERVICE:
        return older.asker is Asker.PERSON
    return older.trigger is Trigger.REQUEST and bool(older.scope.models or older.scope.weights)


def grants(state: State, target: Revision, scope: Scope) -> bool:
    """Whether the target has the models and the weights that a person asked for."""
    pinned = state.spec.pins.weights
    models = all(content_id(target.builds.get(key, {})) == wanted for key, wanted in scope.models.items())
    return models and not (scope.weights and pinned and unequal_shares(weights(target.config), pinned))


def blocking(state: State, target: Revision, plan: Plan) -> Block | None:
    """The block, if any, on what this plan would try."""
    if not plan.steps:
        return None
    changes_settings = state.applied is None or state.applied.settings_id != target.settings_id
    for block in state.spec.blocks:
        relevant = (changes_settings or not plan.swaps) if block.only_settings else plan.swaps
        # What was rolled back may still be serving, if the rollback failed. Its drift can be corrected.
        serving = (
            block.cause in (Cause.ROLLED_BACK, Cause.UNVERIFIED)
            and state.applied
            and block.covers(state.applied)
        )
        if relevant and block.covers(target) and not serving:
            return block
    return None


def in_words(plan: Plan) -> tuple[str, ...]:
    told = [change.as_change() for change in plan.changes[:_MOST_CHANGES_TOLD]]
    if more := len(plan.changes) - len(told):
        told.append(f"and {more} more changes")
    return (*(told or map(str, plan.steps)), *plan.notes)
