"""Runs the running rollout's steps, as far as they go without waiting."""

from contextlib import suppress
from datetime import timedelta

from chalicelib.aws.errors import AwsError, Meaning
from chalicelib.core.changes.finding import PATIENCE
from chalicelib.core.changes.outcome import (
    Blame,
    Displaced,
    Done,
    Failed,
    Later,
    Outcome,
    Replan,
    Retry,
    StandDown,
)
from chalicelib.core.changes.rollout import RolloutStatus, StepStatus
from chalicelib.core.changes.steps import AwaitInstances, Bake, BaseStep, Invoke, PutComponent, Trial, Watch
from chalicelib.core.documents.secrets import scrubbed
from chalicelib.domain.provenance.periods import with_update
from chalicelib.domain.rollouts.closing import calling_for_help
from chalicelib.domain.rollouts.finish import finish
from chalicelib.domain.rollouts.interrupts import interrupted, paused
from chalicelib.domain.rollouts.milestones import with_milestone
from chalicelib.domain.state.running import Ending
from chalicelib.platform import log
from chalicelib.service.context import Service
from chalicelib.service.reconcile.entering import stopped_at_the_door
from chalicelib.service.reconcile.observe import environments_of
from chalicelib.service.reconcile.situations import gate_facts
from chalicelib.service.steps import perform
from chalicelib.service.steps.progress import Progress, in_smaller_batches
from chalicelib.service.steps.ramp import trouble_between_shares
from chalicelib.service.steps.verification import still_loaded

_MOST_FAULTS = 8
_FAULTS_BEFORE_CALLING = 2
"""One throttled call is routine, and is over within seconds."""
_MOST_REPLANS = 10
_LONGEST_BACKOFF = 300
_STEPS_A_PASS = 8


def run_steps(service: Service, progress: Progress) -> Later | None:
    """Gives the pause that the rollout wants, or None once it has ended or needs a new plan."""
    for _ in range(_STEPS_A_PASS):
        running, now = progress.state.running, service.now()
        if running is None or running.plan is None:
            return None
        log.append_keys(rollout=running.rollout.id)
        phase = running.executing
        if stopped := interrupted(progress.state, running, lambda: gate_facts(service, progress.state), now):
            progress.running = stopped
        elif phase.not_before and phase.not_before > now:
            return Later((phase.not_before - now).total_seconds(), "A step has asked for a pause")
        elif phase.step is None:
            _end(progress)
        elif running.ending and not (
            phase.step.always and (progress.state.declaration.manages or running.sent)
        ):
            progress.running = running.past_step(StepStatus.SKIPPED)
        elif later := _take_in(progress, phase.step, _unless_paused(service, progress, phase.step)):
            progress.state = with_milestone(progress.state, running, now)
            return later
    return Later(0, "There are more steps") if progress.state.running and progress.running.plan else None


def _end(progress: Progress) -> None:
    """Steps on parts may have waited for a long time since the switch, so success is confirmed once more."""
    running, last = progress.running, progress.running.executing.plan.steps[-1:]
    confirmed = running.ending or running.ramp or any(s.swaps or isinstance(s, Bake | Trial) for s in last)
    if running.arrived_as and not confirmed:
        # What was seen at the switch stands if the endpoint cannot be read now.
        with suppress(AwsError):
            if isinstance(found := still_loaded(progress), Displaced):
                _stop_displaced(progress, found)
    ending = progress.running.ending or Ending(status=RolloutStatus.SUCCEEDED)
    progress.state = finish(progress.state, ending, progress.aws.clock.now())


def _unless_paused(service: Service, progress: Progress, step: BaseStep) -> Outcome:
    """A ramp that is paused goes on judging the step that it is at, and may turn back."""
    if trouble := trouble_between_shares(step, progress):
        return trouble
    outcome = _attempt(progress, step) if isinstance(step, Watch | AwaitInstances) else None
    if outcome and not isinstance(outcome, Done):
        return outcome
    wait = paused(progress.running, lambda: gate_facts(service, progress.state), service.now())
    return Later(30, f"Paused: {wait.message}") if wait else outcome or _attempt(progress, step)


def _attempt(progress: Progress, step: BaseStep) -> Outcome:
    progress.running = progress.running.reporting(StepStatus.RUNNING)
    try:
        return stopped_at_the_door(step, progress) or perform(step, progress)
    except AwsError as error:
        log.warning("A step met an error", step=str(step), error=str(error))
        # With an intent, AWS may be carrying the change out, so an unreadable endpoint is no reason to give up.
        if progress.intent or error.meaning is Meaning.BUSY:
            return Later(30, str(error))
        if error.meaning is Meaning.MISSING:
            # What was just created takes some seconds to become visible. After that, it is really gone.
            return Retry(str(error)) if progress.faults < 2 or step.part else Replan(str(error))
        if error.passing or (step.verifies and error.meaning is Meaning.DENIED):
            return Retry(str(error))
        if error.meaning is Meaning.QUOTA and (smaller := in_smaller_batches(progress, str(error))):
            return smaller
        return Failed(str(error), Blame.QUOTA if error.meaning is Meaning.QUOTA else Blame.UNKNOWN)


def _take_in(progress: Progress, step: BaseStep, outcome: Outcome) -> Later | None:
    running, now = progress.running, progress.aws.clock.now()
    match outcome:
        case Done(settle, note):
            pause = now + timedelta(seconds=settle) if settle else None
            progress.running = running.past_step(StepStatus.DONE, note, pause)
        case Later(_, why) if step.part and now - (running.executing.waiting_since or now) > PATIENCE:
            _fail(progress, step, Failed(f"Gave up waiting. {why}"))
        case Later(_, why):
            progress.running = running.waiting(why, now)
            progress.state = with_update(progress.state, now)
            return outcome
        case Retry(why, pause_given) if progress.faults < _MOST_FAULTS or _keeps_trying(progress, step):
            backoff = pause_given or timedelta(
                seconds=min(3 * 2 ** min(progress.faults, 10), _LONGEST_BACKOFF)
            )
            progress.running = running.retrying(why, now + backoff)
            if pause_given or progress.faults > _FAULTS_BEFORE_CALLING:
                _call_for_help(progress, step, why)
        case Replan(why) if running.replans < _MOST_REPLANS and not (running.ending or running.ramp):
            log.info("Planning again", why=why)
            progress.running = running.replanning(outcome)
        case StandDown(why, at_the_door):
            stopped = running.stopping(
                Ending(status=RolloutStatus.CANCELLED, error=why, at_the_door=at_the_door)
            )
            progress.running = stopped.past_step(StepStatus.SKIPPED)
        case Displaced(why):
            _stop_displaced(progress, outcome)
            progress.running = progress.running.past_step(StepStatus.FAILED, why)
        case Failed():
            _fail(progress, step, outcome)
        case Retry(why) | Replan(why):
            blame = Blame.OURSELVES if step.verifies else Blame.UNKNOWN
            _fail(progress, step, Failed(f"Gave up after repeated tries. {why}", blame))
    return None


def _keeps_trying(progress: Progress, step: BaseStep) -> bool:
    """A way back is not given up. One that has detached autoscaling ends to put that back, and then starts again."""
    return progress.running.goes_back and not (
        step.part or progress.running.ending or progress.state.parts.pending
    )


def _call_for_help(progress: Progress, step: BaseStep, why: str) -> None:
    running = progress.running
    if not running.goes_back or step.part or running.called_for_help or running.rollout.attempt:
        return
    details = (why, "It goes on trying. Any rollout that you ask for takes over.")
    progress.state = calling_for_help(progress.state, "cannot go back yet", details, progress.aws.clock.now())


def _stop_displaced(progress: Progress, found: Displaced) -> None:
    ending = Ending(status=RolloutStatus.FAILED, error=found.why, displaced=True)
    progress.running = progress.running.displaced(found.part).stopping(ending)


def _fail(progress: Progress, step: BaseStep, failure: Failed) -> None:
    why = scrubbed(failure.why, environments_of(progress.state))
    if step.part:
        progress.change(progress.state.parts.failed_at(step.part, why))
    else:
        error = f"Verification failed. {why}" if step.verifies else why
        own = (
            step.subjects
            if isinstance(step, Invoke)
            else (step.name,)
            if isinstance(step, PutComponent)
            else ()
        )
        ending = Ending(
            status=RolloutStatus.FAILED,
            error=error,
            blame=failure.blame,
            unverified=step.verifies,
            hosts=failure.hosts or own,
        )
        progress.running = progress.running.stopping(ending)
    progress.running = progress.running.past_step(StepStatus.FAILED, why)
