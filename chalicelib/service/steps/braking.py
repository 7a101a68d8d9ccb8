"""The brake of an update: set before it is sent, tripped when it must stop, and removed when it is over."""

import re
from datetime import timedelta

from chalicelib.aws import brake
from chalicelib.aws.errors import AwsError, Meaning
from chalicelib.core.changes.outcome import Later
from chalicelib.core.changes.rollout import RolloutStatus
from chalicelib.core.changes.steps import Guard, UpdateEndpoint
from chalicelib.core.resources.endpoint import Endpoint
from chalicelib.core.resources.packages import describe_model
from chalicelib.domain.rollouts.closing import calling_for_help
from chalicelib.domain.state.running import Ending, Fleets, Running
from chalicelib.platform import log
from chalicelib.service.steps.progress import POLL, Progress
from chalicelib.service.steps.trial import judge_fleets, until_the_next_minute

_TRIES = 3
_POLL_WHILE_BRAKING = 30
_TIME_TO_STOP = timedelta(minutes=3)
_ABOUT_PERMISSION = re.compile(r"DescribeAlarms|not authorized|AccessDenied|permission", re.IGNORECASE)


def armed(step: UpdateEndpoint, progress: Progress) -> Guard | None:
    """The guard to send, with its alarm in place."""
    guard, client, left = step.guard, progress.aws.cloudwatch, progress.state.serving.brake
    if guard is None or progress.running.unguarded:
        return None
    try:
        if left:
            # An alarm that is put again keeps its state.
            brake.remove(client, left)
        progress.change(progress.state.serving.with_brake(guard.brake))
        progress.commit()
        left = None
        brake.arm(client, guard.brake)
    except AwsError as error:
        if error.passing and progress.faults < _TRIES:
            raise
        if error.meaning is Meaning.DENIED:
            # None was made, so only an earlier one may be left to remove.
            progress.change(progress.state.serving.with_brake(left))
        progress.running = progress.running.without_guard(str(error))
        return None
    fleets = Fleets(old=step.from_config, new=step.loads.config_name, since=progress.aws.clock.now())
    progress.running = progress.running.guarded(fleets)
    return guard


def may_be_the_guards_fault(error: AwsError) -> bool:
    return error.meaning in (Meaning.REFUSED, Meaning.DENIED)


def could_not_read_the_brake(failure: str) -> bool:
    """AWS may take an update, and only then find that it is not allowed to watch the alarm."""
    return "alarm" in failure.lower() and bool(_ABOUT_PERMISSION.search(failure))


def watch(guard: Guard, fleets: Fleets, progress: Progress, endpoint: Endpoint, stage: str) -> Later:
    """For an update that AWS is still carrying out."""
    now = progress.aws.clock.now()
    starting = bool(endpoint.stages) and all(one.stage == "Creating" for one in endpoint.stages)
    judged = (
        guard.subjects
        and not progress.running.braking
        and (progress.running.rollout.evidence or not starting)
    )
    if judged and (failure := judge_fleets(guard, fleets, progress)):
        ending = Ending(
            status=RolloutStatus.FAILED,
            error=f"Verification failed. {failure.why}",
            blame=failure.blame,
            unverified=True,
            hosts=failure.hosts,
        )
        progress.running = progress.running.braking_for(ending, now)
    if not (braking := progress.running.braking):
        return Later(
            until_the_next_minute(now) if guard.subjects else POLL, _so_far(progress.running) + stage
        )
    if now - braking.since > _TIME_TO_STOP and not (starting or progress.running.called_for_help):
        details = (
            braking.ending.error,
            "AWS has not acted on the alarm. It goes back once the update has ended.",
        )
        progress.state = calling_for_help(progress.state, "cannot be stopped", details, now)
    progress.commit()
    brake.trip(progress.aws.cloudwatch, guard.brake)
    return Later(_POLL_WHILE_BRAKING, f"Stopping the update. {stage}")


def release(progress: Progress) -> None:
    """Whenever no update needs it. If that fails, each sweep tries again."""
    name, running = progress.state.serving.brake, progress.state.running
    if name is None or (running and running.can_brake):
        return
    try:
        brake.remove(progress.aws.cloudwatch, name)
    except AwsError as error:
        log.warning("The brake could not be removed", error=str(error))
        return
    progress.change(progress.state.serving.with_brake(None))


def _so_far(running: Running) -> str:
    first = next(iter(running.rollout.evidence), None)
    slots = running.target.slots_on(first.subject) if first else ()
    return f"{describe_model(slots[0].build)} on {first.summary}. " if first and slots else ""
