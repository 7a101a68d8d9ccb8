"""One pass over one endpoint: run the steps that are due, observe, review, start what is next, and record."""

from datetime import timedelta

from chalicelib.aws.errors import AwsError
from chalicelib.aws.queues import Lane
from chalicelib.core.changes.outcome import Later
from chalicelib.core.resources.kinds import resource_key
from chalicelib.domain.review.review import review
from chalicelib.domain.rollouts.soaking import soaks_of
from chalicelib.domain.rollouts.start import advance
from chalicelib.domain.state.state import State
from chalicelib.domain.views.next_look import next_look
from chalicelib.parts.drivers import DRIVERS
from chalicelib.service.context import Service
from chalicelib.service.reconcile import admission
from chalicelib.service.reconcile.runner import run_steps
from chalicelib.service.reconcile.situations import situation_of, unreadable
from chalicelib.service.steps.progress import PartAttempt, Progress

_ROUNDS = 4
_WORTH_A_LOOK = 10
"""Seconds. Through a longer pause, the status keeps up with approvals and rejections."""


def reconcile(service: Service, name: str, *, hinted: bool) -> tuple[State, timedelta | None]:
    """Gives the saved state, and the time after which it wants another look."""
    before = service.states.load(name)
    progress = Progress(service, before)
    pause = _pass(service, progress, hinted)
    state = progress.saved
    admission.keep_place(service, state)
    if soaks_of(state) != soaks_of(before):
        service.hint(*service.states.claims.of(resource_key("upstream", name))[0], lane=Lane.URGENT)
    return state, next_look(state, pause, service.now())


def _pass(service: Service, progress: Progress, hinted: bool) -> Later | None:
    """A round ends with a rollout that has a plan to run, or with nothing left to do."""
    pause, looked_again = None, False
    for _ in range(_ROUNDS):
        before, pause = progress.state, run_steps(service, progress)
        progress.state = admission.warn_others(service, before, progress.state)
        if pause:
            if hinted and (progress.running.executing.waiting_since or pause.delay > _WORTH_A_LOOK):
                progress.state = _look(service, progress.state)
            progress.commit()
            return Later(0, "It has stopped") if _just_stopped(progress) else pause
        pause = _recover(progress)
        closed = len(progress.state.history.fresh.rollouts)
        progress.state, hinted = _look(service, progress.state), False
        if not (progress.saved.version or progress.state.known):
            return None
        # A rollout that ended without a call to AWS may have changed what waits, and why.
        again = len(progress.state.history.fresh.rollouts) > closed and not looked_again
        progress.commit()
        if not (progress.state.running and progress.running.plan):
            if not again:
                return pause
            looked_again = True
    return pause


def _just_stopped(progress: Progress) -> bool:
    step = progress.running.executing.step
    return bool(progress.running.ending and step and not step.always)


def _recover(progress: Progress) -> Later | None:
    """Outside a rollout, whatever was taken off the endpoint is put back before anything else."""
    state = progress.state
    pending = [] if state.running else [one for one in DRIVERS if state.parts.memory_of(one.part).pending]
    pauses = filter(None, [driver.recover(PartAttempt(progress, driver.part)) for driver in pending])
    return min(pauses, key=lambda pause: pause.delay, default=None)


def _look(service: Service, state: State) -> State:
    try:
        reviewed = review(situation_of(service, state, partial=state.declaration.manages))
    except AwsError as error:
        return unreadable(service, state, error)
    admission.clear_own_suspects(service, reviewed.situation)
    return admission.admit(service, reviewed.situation, advance(reviewed.situation, reviewed.resolution))
