"""Runs the active rollout's steps, as far as they go without waiting."""

from datetime import timedelta

from chalicelib.aws.errors import AwsError, Meaning
from chalicelib.domain import endings
from chalicelib.domain.drifts.endpoint import PATIENCE
from chalicelib.domain.gates import in_force
from chalicelib.domain.rollout import RolloutStatus, StepStatus, Trigger
from chalicelib.domain.secrets import scrubbed
from chalicelib.domain.state import Ending, Intent, State
from chalicelib.domain.steps import BaseStep
from chalicelib.service.context import Service, log
from chalicelib.service.steps import perform
from chalicelib.service.steps.outcomes import Done, Failed, Later, Outcome, Replan, Retry, StandDown

_MOST_FAULTS = 8
_MOST_REPLANS = 10
_LONGEST_BACKOFF = 300
_STEPS_A_PASS = 8


class Runner:
    """`state` is the newest, and `saved` the last that was committed."""

    def __init__(self, service: Service, state: State) -> None:
        self.aws = service.aws
        self._service = service
        self.saved = self.state = state
        log.append_keys(rollout=state.active.id if state.active else None)

    def run(self) -> float | None:
        """Gives the seconds to wait, or None once the rollout has ended or needs a new plan."""
        for _ in range(_STEPS_A_PASS):
            plan, run = self.state.plan, self.state.run
            if plan is None:
                return None
            if run.intent is None and run.ending is None and (ending := self._overtaken()):
                self._stop(ending)
            elif run.not_before and (left := (run.not_before - self._service.now()).total_seconds()) > 0:
                return left
            elif run.cursor == len(plan.steps):
                ending = run.ending or Ending(status=RolloutStatus.SUCCEEDED)
                self.state = endings.finish(self.state, ending, self._service.now())
            elif run.ending and not self._runs_regardless(self._step):
                self._next(StepStatus.SKIPPED)
            elif (delay := self._apply(self._attempt(self._step))) is not None:
                return delay
        return 0 if self.state.plan else None

    @property
    def intent(self) -> Intent | None:
        return self.state.run.intent

    def note(self, intent: Intent | None) -> None:
        self._run(intent=intent)

    def commit(self, state: State) -> None:
        self.saved = self.state = self._service.states.save(self.saved, state)

    @property
    def _step(self) -> BaseStep:
        assert self.state.plan is not None
        return self.state.plan.steps[self.state.run.cursor]

    def _attempt(self, step: BaseStep) -> Outcome:
        self._report(StepStatus.RUNNING)
        try:
            return perform(step, self)
        except AwsError as error:
            log.warning("A step met an error", step=str(step), error=str(error))
            if self.intent:
                # AWS may be carrying the change out, so an unreadable endpoint is no reason to give up on it.
                return Later(30, str(error))
            if error.meaning is Meaning.BUSY:
                return Later(30, str(error))
            if error.meaning is Meaning.MISSING:
                # What was just created takes some seconds to become visible. After that, it is really gone.
                return Retry(str(error)) if self.state.run.faults < 2 or step.part else Replan(str(error))
            return (
                Retry(str(error))
                if error.passing
                else Failed(str(error), quota=error.meaning is Meaning.QUOTA)
            )

    def _apply(self, outcome: Outcome) -> float | None:
        run, now = self.state.run, self._service.now()
        match outcome:
            case Done(settle, note):
                self._next(StepStatus.DONE, note)
                self._run(not_before=now + timedelta(seconds=settle) if settle else None)
            case Later(_, why) if self._step.part and now - (run.waiting_since or now) > PATIENCE:
                self._fail(Failed(f"Gave up waiting. {why}"))
            case Later(delay, why):
                self._report(StepStatus.RUNNING, why)
                self._run(waiting_since=run.waiting_since or now)
                return delay
            case Retry(why) if run.faults < _MOST_FAULTS:
                self._report(StepStatus.RUNNING, f"Will try again: {why}")
                wait = min(3 * 2**run.faults, _LONGEST_BACKOFF)
                self._run(faults=run.faults + 1, not_before=now + timedelta(seconds=wait))
            case Replan(why, taken) if run.replans < _MOST_REPLANS and run.ending is None:
                log.info("Planning again", why=why)
                self._run(replans=run.replans + 1, taken=(*run.taken, *taken), intent=None)
                self.state = self.state.but(plan=None)
            case StandDown(why):
                self._stop(Ending(status=RolloutStatus.CANCELLED, error=why))
                self._next(StepStatus.SKIPPED)
            case Failed():
                self._fail(outcome)
            case Retry(why) | Replan(why):
                self._fail(Failed(f"Gave up after repeated tries. {why}"))
        return None

    def _overtaken(self) -> Ending | None:
        state = self.state
        assert state.plan is not None
        left = state.plan.steps[state.run.cursor :]
        if not state.declaration.manages and any(not (step.restores and state.run.sent) for step in left[:1]):
            return Ending(status=RolloutStatus.CANCELLED, error="The endpoint is no longer managed.")
        if not left or state.active is None or state.run.reverting:
            return None
        # A version that has lost its approval is not worth verifying.
        first = next(iter(state.queue), None)
        if first and (first.ask.hurried or (left[0].verifies and first.trigger is Trigger.REJECTION)):
            self.state = state.but(active=state.active.but(superseded_by=state.queue[0].id))
            return Ending(status=RolloutStatus.SUPERSEDED)
        if left[0].swaps and not (state.run.sent or state.active.ask.hurried) and state.active.automatic:
            freeze = in_force(self._service.now(), state.freeze, self._service.fleet.load().freeze)
            return (
                Ending(status=RolloutStatus.CANCELLED, error=f"It waits, because {freeze}")
                if freeze
                else None
            )
        return None

    def _runs_regardless(self, step: BaseStep) -> bool:
        return step.always and (self.state.declaration.manages or self.state.run.sent)

    def _fail(self, failure: Failed) -> None:
        why = scrubbed(failure.why, self.state.model_dump(include={"plan", "record", "declared"}))
        if part := self._step.part:
            self.state = self.state.but(part_errors=self.state.part_errors | {part: why})
        else:
            error = f"Verification failed. {why}" if self._step.verifies else why
            ending = Ending(
                status=RolloutStatus.FAILED, error=error, quota=failure.quota, unhealthy=failure.unhealthy
            )
            self._stop(ending.but(unverified=self._step.verifies))
        self._next(StepStatus.FAILED, why)

    def _stop(self, ending: Ending) -> None:
        self._run(ending=self.state.run.ending or ending, not_before=None)

    def _next(self, status: StepStatus, note: str | None = None) -> None:
        self._report(status, note)
        self._run(cursor=self.state.run.cursor + 1, intent=None, faults=0, waiting_since=None)

    def _run(self, **changes: object) -> None:
        self.state = self.state.but(run=self.state.run.but(**changes))

    def _report(self, status: StepStatus, note: str | None = None) -> None:
        active, plan = self.state.active, self.state.plan
        assert active is not None
        assert plan is not None
        reports = list(active.steps)
        index = len(reports) - len(plan.steps) + self.state.run.cursor
        reports[index] = reports[index].but(status=status, note=note)
        self.state = self.state.but(active=active.but(steps=tuple(reports)))
