"""A block ends with its cause."""

from chalicelib.core.changes.outcome import Blame
from chalicelib.core.changes.rollout import Scope
from chalicelib.domain.declaration.declaration import Declaration
from chalicelib.domain.desired.resolve import resolve
from chalicelib.domain.planning.planner import make_plan
from chalicelib.domain.rollouts.soaking import owes_verification
from chalicelib.domain.situation import Situation
from chalicelib.domain.state.blocks import Block, Cause
from chalicelib.domain.state.spec import Spec
from chalicelib.domain.state.state import State


def without_run_out_blocks(situation: Situation) -> State:
    """A passing fault is given time."""
    state = situation.state
    return state if state.running else state.having(state.spec.retrying_what_is_due(situation.seen.at))


def without_ended_blocks(situation: Situation) -> State:
    """What was refused was never tried, so it is free once the reason has gone."""
    state = situation.state
    if state.running:
        return state
    freed = state.having(state.spec.lifting(lambda block: block.cause is Cause.REFUSED))
    if freed.spec == state.spec:
        return state
    target = resolve(freed, situation.seen).target
    return state if target and make_plan(situation.with_state(freed), target, Scope()).refusal else freed


def without_spent_blocks(state: State) -> State:
    """A failed heal blocks what is meant to be serving. Once that is in order again, the block is over."""
    applied = state.applied
    if applied is None or state.running or not state.drift.clean or owes_verification(state):
        return state
    return state.having(
        state.spec.lifting(
            lambda block: (
                not (block.cause in (Cause.ROLLED_BACK, Cause.UNVERIFIED) or block.retry_at)
                and block.covers(applied)
            )
        )
    )


def after_declaring(spec: Spec, old: Declaration | None, new: Declaration) -> Spec:
    """Another strategy may fit where the last did not. It cannot mend a bad model."""
    other_strategy = old is not None and old.strategies != new.strategies

    def ends(block: Block) -> bool:
        retried = other_strategy and block.cause is Cause.FAILED and block.blame is not Blame.MODEL
        return retried or block.cause is Cause.REFUSED

    return spec.lifting(ends)
