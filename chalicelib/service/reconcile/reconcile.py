"""One pass over one endpoint: run the steps that are due, observe, review, start what is next, and record."""

from datetime import timedelta

from chalicelib.aws.errors import AwsError, OutOfTime
from chalicelib.aws.queues import Lane
from chalicelib.core.changes.outcome import Later
from chalicelib.core.resources.kinds import resource_key
from chalicelib.domain.drift.failed_update import with_refusal
from chalicelib.domain.review.review import review
from chalicelib.domain.rollouts.interrupts import stopped_for_a_way_back
from chalicelib.domain.rollouts.soaking import soaks_of
from chalicelib.domain.rollouts.start import advance
from chalicelib.domain.state.running import Running
from chalicelib.domain.state.state import State
from chalicelib.domain.views.next_look import next_look
from chalicelib.parts.drivers import DRIVERS
from chalicelib.service.context import Service
from chalicelib.service.messages import Look
from chalicelib.service.reconcile import admission
from chalicelib.service.reconcile.advising import with_advice
from chalicelib.service.reconcile.runner import run_steps
from chalicelib.service.reconcile.situations import copies_for, situation_of, unreadable
from chalicelib.service.reconcile.tracing import with_authors, with_decisions
from chalicelib.service.restores import without_restored_rollouts
from chalicelib.service.steps.braking import release
from chalicelib.service.steps.progress import PartAttempt, Progress

_ROUNDS = 4
_READING = timedelta(seconds=30)
"""A pass begins no read for a look later than this, which is a third of a worker's time."""
_WORTH_A_LOOK = 10
"""Seconds. Through a longer pause, the status keeps up with approvals and rejections."""


def reconcile(service: Service, look: Look) -> tuple[State, timedelta | None]:
    """Gives the saved state, and the time after which it wants another look."""
    name, hinted = look.endpoint, look.timer is None
    before = service.states.load(name)
    progress, looks = Progress(service, before), _Looks(service, look.outdated or (), rechecks=not hinted)
    progress.state = without_restored_rollouts(service, progress.state)
    if look.refused:
        progress.state = with_refusal(progress.state, look.refused)
    pause = _pass(service, progress, hinted, looks)
    state = progress.saved
    admission.keep_place(service, state)
    if soaks_of(state) != soaks_of(before):
        service.hint(*service.states.claims.of(resource_key("upstream", name))[0], lane=Lane.URGENT)
    delays = [delay for delay in (next_look(state, pause, service.now()), looks.again) if delay is not None]
    return state, min(delays, default=None)


def _pass(service: Service, progress: Progress, hinted: bool, looks: "_Looks") -> Later | None:
    """A round ends with a rollout that has a plan to run, or with nothing left to do."""
    pause, looked_again = None, False
    for _ in range(_ROUNDS):
        before, pause = progress.state, run_steps(service, progress)
        progress.state = admission.warn_others(service, progress.state)
        release(progress)
        if pause:
            stepped = progress.running
            waits = stepped.executing.waiting_since or pause.delay > _WORTH_A_LOOK
            if (hinted and waits) or _has_swapped(before, progress):
                progress.state = looks.at(progress.state)
            progress.commit()
            return Later(0, "It has stopped") if _just_stopped(progress, stepped) else pause
        pause = _recover(progress)
        closed = len(progress.state.history.fresh.rollouts)
        progress.state, hinted = looks.at(progress.state), False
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


def _has_swapped(before: State, progress: Progress) -> bool:
    """Whether other models have just taken over, which ends the soak of those that they replace."""
    done = progress.running.executing
    start = before.running.executing.cursor if before.running and before.running.plan else 0
    return any(step.swaps for step in done.plan.steps[start : done.cursor])


def _just_stopped(progress: Progress, before_the_look: Running) -> bool:
    running, step = progress.running, progress.running.executing.step
    to_brake = stopped_for_a_way_back(progress.state, running, progress.aws.clock.now())
    braking = running.braking and not before_the_look.braking
    return bool(to_brake or braking or (running.ending and step and not step.always))


def _recover(progress: Progress) -> Later | None:
    """Outside a rollout, whatever was taken off the endpoint is put back before anything else."""
    state = progress.state
    pending = [] if state.running else [one for one in DRIVERS if state.parts.memory_of(one.part).pending]
    pauses = filter(None, [driver.recover(PartAttempt(progress, driver.part)) for driver in pending])
    return min(pauses, key=lambda pause: pause.delay, default=None)


class _Looks:
    """The looks of one pass. Those at a large endpoint may want to go on `again` after a time."""

    def __init__(self, service: Service, outdated: tuple[str, ...], *, rechecks: bool) -> None:
        self._outdated = outdated
        self._service, self._rechecks, self._until = service, rechecks, service.now() + _READING
        self.again: timedelta | None = None

    def at(self, state: State) -> State:
        service, running, idle = self._service, state.running, not state.rollouts.open
        # A rollback waits for no slow listing, unless it has already found the stored ones out of date.
        quick = any(one.scope.going_back for one in state.rollouts.open) and not (running and running.replans)
        copies = copies_for(
            service, state.name, quick=quick, rechecks=self._rechecks and idle, outdated=self._outdated
        )
        self._outdated = ()
        left = (self._until - service.now()).total_seconds()
        try:
            with service.aws.sagemaker.within(left), service.aws.autoscaling.within(left):
                situation = situation_of(service, state, partial=state.declaration.manages, copies=copies)
        except OutOfTime as error:
            if not copies.reads and left > _READING.total_seconds() / 2:
                return unreadable(service, state, error)
            self.again = timedelta(seconds=1)
            # What was last found stands meanwhile, but not for long.
            last = state.last_look.checked_at
            if last and not copies.continued:
                return state
            return state.having(state.last_look.unfinished(error.message, service.now()))
        except AwsError as error:
            return unreadable(service, state, error)
        # A look in several goes has not seen what changed between them.
        more = idle and not situation.seen.unread and (copies.continued or copies.overdue)
        self.again = timedelta(minutes=1) if more else None
        reviewed = review(with_decisions(service, situation))
        admission.clear_own_suspects(service, reviewed.situation)
        advanced = advance(reviewed.situation, reviewed.resolution)
        state = admission.admit(service, reviewed.situation, advanced)
        return with_advice(service, reviewed.situation.with_state(with_authors(service, state)))
