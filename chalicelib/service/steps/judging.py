"""Reads the metrics of a bake or of a ramp's step, asks the judge, and keeps the evidence."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from itertools import cycle

from chalicelib.aws import invocations
from chalicelib.aws.errors import AwsError
from chalicelib.aws.invocations import Minutes
from chalicelib.core.changes.evidence import Evidence, Limits, Measured, Verdict
from chalicelib.core.changes.history import Action
from chalicelib.core.changes.outcome import Blame, Done, Failed, Later, Outcome
from chalicelib.core.changes.steps import Bake, JudgeShare, Watch
from chalicelib.core.resources.content import named_models
from chalicelib.core.resources.endpoint import Endpoint
from chalicelib.core.resources.invocations import Tally, pooled
from chalicelib.domain.judge import Case, Pair, judge
from chalicelib.domain.rollouts.closing import entry_for
from chalicelib.service.steps.progress import Progress

_POLL = 30
_MINUTE = timedelta(minutes=1)
_LONGEST_WINDOW = timedelta(days=1)
_SHORTEST_BASELINE = timedelta(hours=1)
_OTHERS, _BEFORE = "the other variants", "before"


def judge_share(step: JudgeShare, progress: Progress, endpoint: Endpoint) -> Outcome:
    looking = _Looking(step, step.metrics, progress, endpoint.name, step.percent)
    return looking.conclude([_share(looking, step, progress)])


def worse_since_passing(step: JudgeShare, progress: Progress, endpoint: Endpoint) -> Failed | None:
    """A step that has passed keeps its verdict and its numbers, unless the variant is now worse."""
    looking = _Looking(step, step.metrics, progress, endpoint.name, step.percent)
    found = _share(looking, step, progress)
    if found.verdict is not Verdict.WORSE:
        return None
    progress.running = progress.running.with_evidence([found])
    return Failed(f"{found.summary}.", Blame.MODEL)


def _share(looking: "_Looking", step: JudgeShare, progress: Progress) -> Evidence:
    """The models are the same from step to step, so the minute in which the weights moved counts too."""
    others = [name for name in step.weights if name != step.variant]
    past = [one for one in progress.running.rollout.evidence if one.percent != step.percent]
    start = _floor(looking.since)
    try:
        minutes = looking.read([step.variant, *others], _floor(past[0].since) if past else start)
        pairs = _side_by_side(minutes, step.variant, others)
        current = [pair for at, pair in pairs.items() if at >= start]
        if step.percent < 100:
            earlier = [pair for at, pair in pairs.items() if at < start]
            found = looking.weigh(step.variant, current, _OTHERS, earlier)
        elif past:
            usual = pooled(pair.old for pair in pairs.values())
            found = looking.weigh(step.variant, current, None, usual=usual)
        else:
            found = looking.against(step.variant, minutes[step.variant], _together(looking.before(others)))
    except AwsError as error:
        found = looking.unreadable(step.variant, error)
    return found


def judge_bake(
    step: Bake, limits: Limits, progress: Progress, endpoint: Endpoint, subjects: Sequence[str]
) -> Outcome:
    name = endpoint.name if named_models(progress.running.target.config) else None
    looking = _Looking(step, limits, progress, name, None)
    try:
        found = list(_baking(looking, progress, endpoint, subjects))
    except AwsError as error:
        found = [looking.unreadable(subject, error) for subject in subjects]
    return looking.conclude(found)


def _baking(
    looking: "_Looking", progress: Progress, endpoint: Endpoint, subjects: Sequence[str]
) -> Iterator[Evidence]:
    shadows = [one.name for one in endpoint.variants if one.shadow and one.name in subjects]
    production = [one.name for one in endpoint.variants if not one.shadow] if shadows else []
    # The old fleet answered under the same names until some time in the minute of the switch.
    minutes = looking.read([*dict.fromkeys([*subjects, *production])], _floor(looking.since) + _MINUTE)
    applied = progress.state.applied
    config = applied.config if applied and named_models(applied.config) else {}
    former = [variant["VariantName"] for variant in config.get("ProductionVariants", ())]
    # If nothing was loaded, what served before is the very same model.
    before = (
        looking.before([*dict.fromkeys([*subjects, *former])]) if applied and progress.running.reached else {}
    )
    for subject in subjects:
        if subject in shadows:
            yield looking.weigh(subject, [*_side_by_side(minutes, subject, production).values()], _OTHERS)
        else:
            baseline = before.get(subject) or _together({name: before.get(name, {}) for name in former})
            yield looking.against(subject, minutes[subject], baseline)


class _Looking:
    """One look at the metrics."""

    def __init__(
        self, step: Watch, limits: Limits, progress: Progress, endpoint: str | None, percent: float | None
    ) -> None:
        self._step, self._limits, self._progress = step, limits, progress
        self._endpoint, self._percent = endpoint, percent
        self._now = progress.aws.clock.now()
        begun = [one.since for one in self._known().values() if percent is not None]
        self.since = begun[0] if begun else progress.running.executing.waiting_since or self._now
        self._elapsed = (self._now - self.since).total_seconds()

    def read(self, hosts: Sequence[str], start: datetime, end: datetime | None = None) -> dict[str, Minutes]:
        """The newest whole minute is left out, since CloudWatch may hold only a part of it."""
        end = end or _floor(self._now) - _MINUTE
        start = max(start, end - _LONGEST_WINDOW)
        return invocations.by_minute(self._progress.aws.cloudwatch, self._endpoint, hosts, start, end)

    def before(self, hosts: Sequence[str]) -> dict[str, Minutes]:
        end = _floor(self._progress.running.rollout.started_at or self.since)
        return self.read(hosts, end - max(_SHORTEST_BASELINE, timedelta(seconds=self._step.seconds)), end)

    def against(self, subject: str, minutes: Minutes, before: Minutes) -> Evidence:
        """Pairs the first minute with the last one before the rollout, and so on outwards."""
        enough = pooled(before.values()).requests >= self._limits.min_invocations
        old = cycle(reversed(before.values()) if enough else [Tally()])
        return self.weigh(subject, list(map(Pair, minutes.values(), old)), _BEFORE if enough else None)

    def weigh(
        self,
        subject: str,
        pairs: list[Pair],
        compared_with: str | None,
        earlier: Sequence[Pair] = (),
        usual: Tally | None = None,
    ) -> Evidence:
        alone = compared_with is None
        case = Case(pairs, self._limits, self._elapsed, self._step.seconds, earlier, alone, usual or Tally())
        if isinstance(self._step, Bake):
            case = case._replace(uncounted=_MINUTE.total_seconds())
        found = self._blank(subject).but(
            measured=Measured.of(pooled(pair.new for pair in pairs)),
            baseline=None if alone else Measured.of(pooled(pair.old for pair in pairs)),
            compared_with=compared_with,
        )
        return found.with_verdict(*judge(case))

    def unreadable(self, subject: str, error: AwsError) -> Evidence:
        verdict = Verdict.INCONCLUSIVE if self._elapsed >= self._step.seconds else Verdict.JUDGING
        found = self._known().get(subject) or self._blank(subject)
        return found.with_verdict(verdict, f"the metrics cannot be read: {error}")

    def conclude(self, found: list[Evidence]) -> Outcome:
        progress, known = self._progress, self._known()
        promoted = {one.subject: one for one in known.values() if one.verdict is Verdict.PROMOTED}
        found = [one if one.verdict is Verdict.WORSE else promoted.get(one.subject, one) for one in found]
        progress.running = progress.running.with_evidence(found)
        if worse := [one.summary for one in found if one.verdict is Verdict.WORSE]:
            hosts = tuple(one.subject for one in found if one.verdict is Verdict.WORSE)
            return Failed(f"{'. '.join(worse)}.", Blame.MODEL, hosts)
        unsure = [one.summary for one in found if one.verdict is Verdict.INCONCLUSIVE]
        if unsure and not progress.running.executing.said_inconclusive:
            self._tell(unsure)
        waiting = unsure or [one.summary for one in found if one.verdict is Verdict.JUDGING]
        return Later(_POLL, waiting[0]) if waiting else Done()

    def _tell(self, unsure: list[str]) -> None:
        progress, rollout = self._progress, self._progress.running.rollout
        advice = "It stays where it is and goes on judging. Promote it to go on without proof."
        entry = entry_for(rollout, Action.NOTICE, "is inconclusive", self._now).but(
            details=(*unsure, advice), next_command=f"sagekeeper promote {progress.state.name} {rollout.id}"
        )
        progress.running = progress.running.having_told()
        progress.state = progress.state.noting(entry)

    def _known(self) -> dict[str, Evidence]:
        evidence = self._progress.running.rollout.evidence
        return {one.subject: one for one in evidence if one.percent == self._percent}

    def _blank(self, subject: str) -> Evidence:
        return Evidence(
            subject=subject,
            percent=self._percent,
            since=self.since,
            verdict=Verdict.JUDGING,
            measured=Measured.of(Tally()),
        )


def _side_by_side(minutes: dict[str, Minutes], subject: str, others: Sequence[str]) -> dict[datetime, Pair]:
    old = _together({name: minutes[name] for name in others})
    return {at: Pair(new, old.get(at, Tally())) for at, new in minutes[subject].items()}


def _together(hosts: dict[str, Minutes]) -> Minutes:
    times = sorted({at for minutes in hosts.values() for at in minutes})
    return {at: pooled(minutes.get(at, Tally()) for minutes in hosts.values()) for at in times}


def _floor(time: datetime) -> datetime:
    return time.replace(second=0, microsecond=0)
