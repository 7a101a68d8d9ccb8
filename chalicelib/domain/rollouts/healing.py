"""Decides whether drift is healed automatically."""

from collections import Counter

from chalicelib.core.changes.finding import Kind
from chalicelib.core.changes.rollout import HEAL
from chalicelib.domain import door
from chalicelib.domain.declaration.revision import Revision
from chalicelib.domain.drift.tracker import Notice
from chalicelib.domain.planning.planner import make_plan
from chalicelib.domain.rollouts import queue
from chalicelib.domain.situation import Situation
from chalicelib.domain.state.drift_log import drift_id

_HEALS_A_DAY = 2
_BEYOND_HEALING = (
    Kind.BAD_MODEL,
    Kind.REJECTED_VERSION,
    Kind.OVERDUE,
    Kind.FAILED_UPDATE,
    Kind.MISSING_ENDPOINT,
    Kind.STALE_ARTIFACT,
    Kind.STALE_IMAGE,
)


def heal_or_explain(situation: Situation, target: Revision) -> bool | Notice:
    """Whether to heal now; or, if healing has stopped, the notice that says why."""
    state, endpoint = situation.state, situation.seen.endpoint
    drift = [
        f for f in state.drift.findings if f.kind not in _BEYOND_HEALING and not state.parts.error_at(f.path)
    ]
    unsettled = state.running or state.drift.absent_since or endpoint is None or endpoint.moving
    if unsettled or not (state.declaration.heals and drift):
        return False
    plan = make_plan(situation, target, HEAL)
    if plan.refusal and plan.refusal.code == door.STOPPED:
        return Notice(
            key="unapproved",
            message="Healing waits",
            details=(plan.refusal.message,),
            next_command=f"sagekeeper status {state.name}",
        )
    if not plan.steps or queue.blocking(state, target, plan):
        return False
    healed = Counter(
        key for heal in state.drift.heals_within_a_day(situation.seen.at) for key in heal.findings
    )
    recurring = [
        finding.path for finding in drift if healed[drift_id(finding, target.fleet_id)] >= _HEALS_A_DAY
    ]
    return not recurring or Notice(
        key="fight",
        message="Healing has stopped: the same drift came back a third time within a day",
        details=("Another tool seems to be fighting sagekeeper over this endpoint.", *recurring),
        next_command=f"sagekeeper history {state.name}",
    )
