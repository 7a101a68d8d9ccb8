"""The steps that only a ramp has."""

from datetime import timedelta

from chalicelib.core.changes.outcome import Blame, Displaced, Done, Failed, Later, Outcome
from chalicelib.core.changes.steps import AwaitInstances, JudgeShare
from chalicelib.core.resources.traffic import unequal_shares
from chalicelib.domain.state.running import THE_ENDPOINT
from chalicelib.service.steps.judging import judge_share
from chalicelib.service.steps.progress import Progress, perform
from chalicelib.service.steps.verification import Loaded, alarm_failure, still_loaded

_POLL = 30
_PATIENCE = timedelta(minutes=30)


@perform.register
def _(step: AwaitInstances, progress: Progress) -> Outcome:
    loaded, now = still_loaded(progress), progress.aws.clock.now()
    if not isinstance(loaded, Loaded):
        return loaded
    count = loaded.counts.get(step.variant) or 0
    if count >= step.count:
        return Done()
    why = f"Variant {step.variant} has {count} of the {step.count} instances that it needs"
    if now - (progress.running.executing.waiting_since or now) > _PATIENCE:
        return Failed(f"{why}, and Auto Scaling has not added them. Check the quota.", Blame.CAPACITY)
    return Later(_POLL, why)


@perform.register
def _(step: JudgeShare, progress: Progress) -> Outcome:
    loaded = still_loaded(progress)
    if not isinstance(loaded, Loaded):
        return loaded
    if unequal_shares(step.weights, loaded.endpoint.weights):
        return Displaced("Somebody else changed the weights, so they are left as they are.", THE_ENDPOINT)
    return alarm_failure(step, progress, "ramp") or judge_share(step, progress, loaded.endpoint)
