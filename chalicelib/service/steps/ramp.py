"""The steps that only a ramp has."""

from contextlib import suppress
from datetime import timedelta

from chalicelib.aws import alarms, sagemaker
from chalicelib.aws.errors import AwsError
from chalicelib.core.changes.outcome import Blame, Displaced, Done, Failed, Later, Outcome
from chalicelib.core.changes.steps import AwaitInstances, BaseStep, JudgeShare
from chalicelib.core.resources.traffic import unequal_shares
from chalicelib.domain.state.running import THE_ENDPOINT
from chalicelib.service.steps.judging import judge_share, worse_since_passing
from chalicelib.service.steps.progress import Progress, perform
from chalicelib.service.steps.verification import Loaded, alarm_failure, firing, still_loaded

_POLL = 30
_PATIENCE = timedelta(minutes=30)
_MOVED = Displaced("Somebody else changed the weights, so they are left as they are.", THE_ENDPOINT)


def trouble_between_shares(step: BaseStep, progress: Progress) -> Outcome | None:
    """Instances take long to come and a freeze may last, and all the while the variant serves its last share."""
    start, phase = progress.running.start, progress.running.executing
    if not (start and progress.running.ramp) or step.always or phase.intent or isinstance(step, JudgeShare):
        return None
    passed = [one for one in phase.plan.steps[: phase.cursor] if isinstance(one, JudgeShare)]
    coming = next(one for one in phase.plan.steps[phase.cursor :] if isinstance(one, JudgeShare))
    # What cannot be read now is for the next share's judging to report.
    with suppress(AwsError):
        endpoint = sagemaker.endpoint(progress.aws.sagemaker, progress.state.name)
        if endpoint is None or endpoint.moving or endpoint.config != start.config:
            return None
        if unequal_shares(passed[-1].weights if passed else start.weights, endpoint.weights):
            return _MOVED if unequal_shares(coming.weights, endpoint.weights) else None
        if failure := firing(coming, alarms.states(progress.aws.cloudwatch, coming.alarms), "ramp"):
            return failure
        return worse_since_passing(passed[-1], progress) if passed else None
    return None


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
        return _MOVED
    return alarm_failure(step, progress, "ramp") or judge_share(step, progress)
