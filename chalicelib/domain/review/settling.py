"""A new revision that leaves nothing to change needs no rollout."""

from chalicelib.core.changes.rollout import Scope
from chalicelib.core.resources.traffic import unequal_shares, weights
from chalicelib.domain.declaration.revision import Revision
from chalicelib.domain.planning.planner import make_plan
from chalicelib.domain.rollouts import good_revisions
from chalicelib.domain.situation import Situation
from chalicelib.domain.state.state import State


def take_as_applied(situation: Situation, target: Revision | None) -> State:
    state, applied, declaration = situation.state, situation.state.applied, situation.state.declaration
    if target is None or state.running or not situation.steady:
        return state
    if (
        declaration.manages
        and not declaration.verify
        and (state.standing.cut_short or state.standing.unchecked)
    ):
        state = state.having(state.standing.needing_no_check())
        state = good_revisions.settled_on(state, applied, situation.seen.at) if applied else state
    if applied and declaration.config_led and applied.fleet_id != target.fleet_id:
        target = target.with_contents([applied.endpoint_content()])
    if target != applied and make_plan(situation, target, Scope()).empty:
        settle = good_revisions.restated if _also_serves(situation, target) else good_revisions.settled_on
        state = settle(state, target, situation.seen.at)
    in_place = state.applied.entries & target.entries if state.applied else set()
    return state.having(
        state.parts.with_managed(state.parts.managed | in_place if declaration.manages else ())
    )


def _also_serves(situation: Situation, target: Revision) -> bool:
    """Whether the applied revision describes what serves as well as the target does."""
    applied = situation.state.applied
    if applied is None or situation.strayed(applied):
        return False
    # One that has only just been found has its config's weights, which need not be the live ones.
    just_found = any(good.since == situation.seen.at for good in situation.state.serving.good[:1])
    return just_found or not unequal_shares(weights(applied.config), weights(target.config))
