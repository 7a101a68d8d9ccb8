"""Names a plan, so that a confirmation is for that plan and no other."""

from chalicelib.core.changes.plan import Plan
from chalicelib.core.changes.steps import AwaitInstances, BaseStep, DeleteCopy, SetInPlace
from chalicelib.core.documents.difference import canonical
from chalicelib.core.documents.secrets import masked
from chalicelib.core.values import digest
from chalicelib.domain.declaration.revision import NOTHING, Revision
from chalicelib.domain.planning.confirmed import marks_of_changes
from chalicelib.domain.situation import Situation

_FOLLOW_THE_LOAD = ("raise_minimum", "restore_minimums")


def plan_id(situation: Situation, target: Revision | None, plan: Plan) -> str:
    """It leaves out the counts that a scaler moves, and the names that follow from those or from a secret."""
    target, endpoint, moving = target or NOTHING, situation.seen.endpoint, situation.self_moving
    changes = marks_of_changes(situation, target, plan)
    steps = [_told(step) for step in plan.steps if not (moving and _follows_the_load(step))]
    # A new fleet is built with the weights and counts that are live.
    carried = (
        [endpoint.weights, sorted(pair for pair in endpoint.capacities.items() if pair[0] not in moving)]
        if endpoint and plan.swaps
        else None
    )
    aim = canonical(masked(target.but(salt="").model_dump(mode="json"))) if plan.steps else None
    return digest([situation.state.name, aim, changes, steps, carried, plan.refusal and plan.refusal.code])


def _told(step: BaseStep) -> str:
    return step.action if step.uses or isinstance(step, DeleteCopy) else str(step)


def _follows_the_load(step: BaseStep) -> bool:
    grows = isinstance(step, SetInPlace) and step.only_up
    return grows or isinstance(step, AwaitInstances) or step.action in _FOLLOW_THE_LOAD
