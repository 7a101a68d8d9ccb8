"""Adds to a failed rollout what caused it, and where its containers wrote their logs."""

from chalicelib.core.changes.failure import FailureCause, log_group
from chalicelib.core.changes.rollout import Rollout, RolloutStatus, StepStatus
from chalicelib.core.changes.steps import PutComponent
from chalicelib.core.resources.component import base_of, body_of
from chalicelib.domain.state.state import State


def explained(state: State, rollout: Rollout) -> Rollout:
    running = state.running
    if rollout.status not in (RolloutStatus.FAILED, RolloutStatus.ROLLED_BACK) or not (
        running and running.plan
    ):
        return rollout
    cause = FailureCause.of(rollout.error)
    failed = zip(running.plan.steps, rollout.steps[-len(running.plan.steps) :], strict=False)
    loads = [
        step
        for step, told in failed
        if isinstance(step, PutComponent) and told.status is not StepStatus.SKIPPED
    ]
    component = (base_of(body_of(loads[-1].loads)) or loads[-1].name) if loads else None
    ran = running.plan.swaps or loads or cause
    return rollout.but(cause=cause, log_group=log_group(state.name, component) if ran else None)
