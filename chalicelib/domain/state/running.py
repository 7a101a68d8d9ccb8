"""The phases of a running rollout, and every move between them.

    NeedsPlan ──following──> Executing ──stopping──> Unwinding
        ^                        │                       │
        └───────replanning───────┘                       │
        └─────────────────────turning_round──────────────┘

It ends, in `rollouts/finish.py`, when an Executing or Unwinding phase has no step left.
"""

from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Self

from pydantic import Field

from chalicelib.core.changes.evidence import Evidence, Verdict
from chalicelib.core.changes.outcome import Blame, Intent, Replan
from chalicelib.core.changes.plan import Plan
from chalicelib.core.changes.rollout import Ramp, Rollout, RolloutStatus, StepReport, StepStatus
from chalicelib.core.changes.steps import STEPS, BaseStep, SetInPlace, UpdateEndpoint
from chalicelib.core.values import Slice, Value
from chalicelib.domain.declaration.revision import Revision


class Ending(Value):
    status: RolloutStatus
    """`QUEUED` sends it back to wait its turn again."""
    error: str | None = None
    blame: Blame = Blame.UNKNOWN
    unverified: bool = False
    displaced: bool = False
    """Somebody else has replaced some of what it loaded."""
    at_the_door: bool = False
    hosts: tuple[str, ...] = ()
    """The variants or components that failed, where that can be told."""


class NeedsPlan(Value):
    pass


class Executing(Value):
    plan: Plan
    cursor: int = 0
    not_before: datetime | None = None
    intent: Intent | None = None
    faults: int = 0
    waiting_since: datetime | None = None
    said_inconclusive: bool = Field(default=False, alias="told")
    """The last four are about the step at the cursor."""

    @property
    def step(self) -> BaseStep | None:
        return next(iter(self.plan.steps[self.cursor :]), None)


class Unwinding(Executing):
    """It has stopped, and runs only the steps that put things back."""

    ending: Ending


class Reverting(Value):
    """Verification failed, so the rollout is on its way back."""

    left: Revision
    why: str


class Start(Value):
    """What a rollout found on the endpoint, and can put back in place."""

    config: str
    weights: dict[str, float]
    counts: dict[str, int]
    declared: dict[str, float]
    """The declaration's weights."""


class Braking(Value):
    """AWS is to stop the update. The rollout ends like this once it has, or has arrived all the same."""

    ending: Ending
    since: datetime


class Fleets(Value):
    """The two configs of an update that carries our brake."""

    old: str
    new: str
    since: datetime


class Running(Slice):
    rollout: Rollout
    target: Revision
    phase: NeedsPlan | Unwinding | Executing = NeedsPlan()
    reverting: Reverting | None = None
    began_with: Revision | None = None
    start: Start | None = None
    sent: bool = False
    """Whether anything that serves may have been changed."""
    reached: tuple[str, ...] = ()
    """The components, and as `THE_ENDPOINT` the endpoint, that have arrived at the target."""
    arrived_as: dict[str, str] = {}
    """What each of those was on when it arrived. If that changes, somebody else has moved it."""
    skipped: dict[str, str] = {}
    """The variants and components on which a check could not be made, each with the reason."""
    alarms_with_data: tuple[str, ...] = ()
    replans: int = 0
    taken: tuple[str, ...] = ()
    """Names that turned out to hold something else."""
    must_detach: tuple[str, ...] = ()
    """Hosts from which AWS has demanded that scaling be detached, though the plan did not foresee it."""
    halvings: int = 0
    """How often a way back has found no room, and made its batches smaller."""
    called_for_help: bool = False
    fleets: Fleets | None = None
    braking: Braking | None = None
    unguarded: bool = False
    """AWS would not take our additions to the update."""

    @property
    def ramp(self) -> Ramp | None:
        return self.rollout.scope.ramp

    @property
    def plan(self) -> Plan | None:
        return self.phase.plan if isinstance(self.phase, Executing) else None

    @property
    def ending(self) -> Ending | None:
        return self.phase.ending if isinstance(self.phase, Unwinding) else None

    @property
    def executing(self) -> Executing:
        if isinstance(self.phase, NeedsPlan):
            raise TypeError(f"Rollout {self.rollout.id} has no plan")
        return self.phase

    @property
    def goes_back(self) -> bool:
        return self.rollout.scope.going_back or self.reverting is not None

    @property
    def update_under_way(self) -> BaseStep | None:
        """The step, if it loads something and has been sent to AWS."""
        phase = self.phase
        sent = phase.step if isinstance(phase, Executing) and phase.intent else None
        return sent if sent and sent.swaps else None

    @property
    def can_brake(self) -> bool:
        """Whether AWS is at an update of this rollout's that carries the brake."""
        return bool(isinstance(self.update_under_way, UpdateEndpoint) and self.fleets)

    @property
    def on_its_way_back(self) -> bool:
        """Whether a ramp that has stopped has only its way back for a plan."""
        return self.ending is not None and all(step.always for step in self.executing.plan.steps)

    @property
    def reports(self) -> tuple[StepReport, ...]:
        """One for each step of the present plan."""
        steps = self.rollout.steps
        return steps[len(steps) - len(self.executing.plan.steps) :]

    @property
    def inconclusive(self) -> bool:
        return self.ending is None and any(e.verdict is Verdict.INCONCLUSIVE for e in self.rollout.evidence)

    @property
    def was_to_verify(self) -> bool:
        checks = [step.model_fields["action"].default for step in STEPS if step.verifies]
        return any(report.action in checks for report in self.rollout.steps)

    @property
    def has_shifted(self) -> bool:
        action = SetInPlace.model_fields["action"].default
        return any(
            report.action == action and report.status is StepStatus.DONE for report in self.rollout.steps
        )

    @property
    def untouched(self) -> bool:
        """Whether it has moved no model, traffic or capacity yet, and has no call on its way that would."""
        if isinstance(self.phase, NeedsPlan):
            return not self.reached
        behind = self.phase.plan.steps[: self.phase.cursor]
        return not (self.reached or self.phase.intent or any(step.swaps or step.shifts for step in behind))

    # Between phases.

    def following(self, plan: Plan, target: Revision | None = None) -> Self:
        """The report of the steps that are behind it is kept."""
        new = [StepReport(action=step.action, description=str(step)) for step in plan.steps]
        again = set() if self.reverting or self.ramp else {report.description for report in new}
        behind = [
            report
            for report in self.rollout.steps
            if report.status in (StepStatus.DONE, StepStatus.FAILED) and report.description not in again
        ]
        return self._with(
            rollout=self.rollout.but(steps=(*behind, *new), notes=plan.notes),
            target=target or self.target,
            phase=Executing(plan=plan, not_before=plan.not_before),
        )

    def replanning(self, why: Replan) -> Self:
        return self._with(
            phase=NeedsPlan(),
            replans=self.replans + 1,
            taken=(*self.taken, *why.taken),
            must_detach=(*self.must_detach, *why.must_detach),
            halvings=self.halvings + why.smaller_batches,
        )

    def stopping(self, ending: Ending) -> Self:
        """The first reason to stop is the one that counts."""
        fields = dict(self.executing) | {"ending": self.ending or ending, "not_before": None}
        return self._with(phase=Unwinding(**fields))

    def unwinding_by(self, plan: Plan) -> Self:
        """A call that is on its way is given time to show, or it would look as if nothing had to be undone."""
        assert self.ending is not None
        intent = self.executing.intent
        shown = intent.at + timedelta(seconds=10 if intent.accepted else 60) if intent else None
        return self.following(plan)._with(phase=Unwinding(plan=plan, ending=self.ending, not_before=shown))

    def turning_round(self, back_to: Revision, left: Revision, why: str) -> "Running":
        return Running(
            rollout=self.rollout,
            target=back_to,
            reverting=Reverting(left=left, why=why),
            sent=True,
            began_with=self.began_with,
        )

    # Within a phase.

    def reporting(self, status: StepStatus, note: str | None = None) -> Self:
        phase, reports = self.executing, list(self.rollout.steps)
        index = len(reports) - len(phase.plan.steps) + phase.cursor
        reports[index] = reports[index].but(status=status, note=note)
        return self._with(rollout=self.rollout.but(steps=tuple(reports)))

    def past_step(
        self, status: StepStatus, note: str | None = None, not_before: datetime | None = None
    ) -> Self:
        return self.reporting(status, note)._in_phase(
            cursor=self.executing.cursor + 1,
            not_before=not_before,
            intent=None,
            faults=0,
            waiting_since=None,
            said_inconclusive=False,
        )

    def waiting(self, why: str, at: datetime) -> Self:
        return self.reporting(StepStatus.RUNNING, why)._in_phase(
            waiting_since=self.executing.waiting_since or at
        )

    def retrying(self, why: str, at: datetime) -> Self:
        reported = self.reporting(StepStatus.RUNNING, f"Will try again: {why}")
        return reported._in_phase(faults=self.executing.faults + 1, not_before=at)

    def without_faults(self) -> Self:
        return self._in_phase(faults=0)

    def with_intent(self, intent: Intent | None) -> Self:
        return self._in_phase(intent=intent)

    def having_sent(self) -> Self:
        return self._with(sent=True)

    def arriving(self, part: str, on: str | None) -> Self:
        """It is at the target whatever becomes of the rest. A component that was removed is on nothing."""
        return self._with(reached=(*self.reached, part)).watching(part, on)

    def watching(self, part: str, on: str | None) -> Self:
        return self if on is None else self._with(arrived_as=self.arrived_as | {part: on})

    def displaced(self, part: str) -> Self:
        return self._with(reached=tuple(one for one in self.reached if one != part))

    def skipping(self, names: Iterable[str], why: str) -> Self:
        return self._with(skipped=dict.fromkeys(names, why) | self.skipped)

    def hearing_from(self, alarms: Iterable[str]) -> Self:
        return self._with(alarms_with_data=tuple(sorted({*self.alarms_with_data, *alarms})))

    def with_evidence(self, found: Iterable[Evidence]) -> Self:
        latest = {(one.subject, one.step): one for one in (*self.rollout.evidence, *found)}
        return self._with(rollout=self.rollout.but(evidence=tuple(latest.values())))

    def guarded(self, fleets: Fleets) -> Self:
        return self._with(fleets=fleets)

    def without_guard(self, why: str) -> Self:
        note = f"The update goes without sagekeeper's strategy and alarm, and is judged once it serves. {why}"
        rollout = self.rollout.but(notes=(*self.rollout.notes, note))
        return self._with(fleets=None, unguarded=True, rollout=rollout)

    def braking_for(self, ending: Ending, at: datetime) -> Self:
        return self if self.braking else self._with(braking=Braking(ending=ending, since=at))

    def having_called_for_help(self) -> Self:
        return self._with(called_for_help=True)

    def having_told(self) -> Self:
        return self._in_phase(said_inconclusive=True)

    def promoted(self) -> Self:
        unsure = (one for one in self.rollout.evidence if one.verdict is Verdict.INCONCLUSIVE)
        return self.with_evidence(one.with_verdict(Verdict.PROMOTED, one.why) for one in unsure)

    def overtaken_by(self, rollout: Rollout) -> Self:
        return self._with(rollout=self.rollout.but(superseded_by=rollout.id))

    def _in_phase(self, **changes: object) -> Self:
        return self._with(phase=self.executing.but(**changes))


THE_ENDPOINT = ""
"""Stands beside the names of components, none of which can be empty."""
