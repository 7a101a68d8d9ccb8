"""One look at the metrics of a rollout, and the evidence that it leaves."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from itertools import cycle

from chalicelib.aws import invocations
from chalicelib.aws.errors import AwsError
from chalicelib.aws.invocations import Minutes
from chalicelib.core.changes.evidence import Evidence, Limits, Measured, Verdict
from chalicelib.core.changes.outcome import Blame, Failed
from chalicelib.core.resources.invocations import Meter, Tally, pooled
from chalicelib.domain.judge.chance import Pair
from chalicelib.domain.judge.verdict import Case, judge
from chalicelib.service.steps.progress import Progress

MINUTE = timedelta(minutes=1)
LONGEST_WINDOW = timedelta(days=1)
_SHORTEST_BASELINE = timedelta(hours=1)


class Looking:
    """`percent` is the share of a ramp's step."""

    def __init__(
        self, progress: Progress, limits: Limits, seconds: float, percent: float | None = None
    ) -> None:
        running = progress.running
        self._progress, self._percent, self._now = progress, percent, progress.aws.clock.now()
        self._meter = Meter.of(progress.state.name, running.target.config)
        self.known = {one.subject: one for one in running.rollout.evidence if one.step == percent}
        begun = [one.since for one in self.known.values() if percent is not None]
        self.since = begun[0] if begun else running.executing.waiting_since or self._now
        self._case = Case(
            (),
            limits,
            (self._now - self.since).total_seconds(),
            seconds,
            uncounted=MINUTE.total_seconds() if percent is None else 0,
            share=(percent or 100) / 100,
            last=running.ramp is None or percent == running.ramp.steps[-1],
            period=self._meter.period,
        )

    def read(
        self, hosts: Sequence[str], start: datetime, end: datetime | None = None, config: str | None = None
    ) -> dict[str, Minutes]:
        """The newest whole minute is left out, since CloudWatch may hold only a part of it."""
        end = end or floor(self._now) - MINUTE
        meter, client = self._meter._replace(config=config), self._progress.aws.cloudwatch
        return invocations.by_minute(client, meter, hosts, max(start, end - LONGEST_WINDOW), end)

    def before(self, hosts: Sequence[str]) -> dict[str, Minutes]:
        end = floor(self._progress.running.rollout.started_at or self.since)
        return self.read(hosts, end - max(_SHORTEST_BASELINE, timedelta(seconds=self._case.seconds)), end)

    def against(self, subject: str, minutes: Minutes, before: Minutes) -> Evidence:
        pairs = with_the_past(minutes, before, self._case.limits)
        enough = pooled(before.values()).requests >= self._case.limits.min_invocations
        return self.weigh(subject, pairs, "before" if enough else None)

    def weigh(
        self, subject: str, pairs: list[Pair], compared_with: str | None, earlier: Sequence[Pair] = ()
    ) -> Evidence:
        old = pooled(pair.old for pair in pairs)
        old = old if old.requests else pooled(pair.old for pair in earlier)
        found = self._blank(subject).but(
            measured=Measured.of(pooled(pair.new for pair in pairs)),
            baseline=Measured.of(old) if compared_with else None,
            compared_with=compared_with,
        )
        case = self._case._replace(minutes=pairs, earlier=earlier, alone=compared_with is None)
        judgement = judge(case)
        if judgement.verdict is not Verdict.WORSE and self._replaces_a_bad_one(subject):
            # To be no worse than that proves nothing.
            judgement = judge(case._replace(minutes=[Pair(pair.new, Tally()) for pair in pairs], alone=True))
        return found.with_verdict(*judgement)

    def _replaces_a_bad_one(self, subject: str) -> bool:
        before, standing = self._progress.running.began_with, self._progress.state.standing
        marks = (standing.of(origin) for origin in before.origins_on(subject)) if before else ()
        return self._percent is None and any(marks)

    def unreadable(self, subject: str, error: AwsError) -> Evidence:
        verdict = Verdict.INCONCLUSIVE if self._case.elapsed >= self._case.end else Verdict.JUDGING
        found = self.known.get(subject) or self._blank(subject)
        return found.with_verdict(verdict, f"the metrics cannot be read: {error}")

    def _blank(self, subject: str) -> Evidence:
        return Evidence(
            subject=subject,
            percent=self._percent,
            since=self.since,
            verdict=Verdict.JUDGING,
            measured=Measured.of(Tally()),
        )


def with_the_past(minutes: Minutes, before: Minutes, limits: Limits) -> list[Pair]:
    """Pairs the first minute with the last one before the change, and so on outwards."""
    enough = pooled(before.values()).requests >= limits.min_invocations
    return list(map(Pair, minutes.values(), cycle(reversed(before.values()) if enough else [Tally()])))


def failure_in(found: Sequence[Evidence]) -> Failed | None:
    worse = [one for one in found if one.verdict is Verdict.WORSE]
    why = f"{'. '.join(one.summary for one in worse)}."
    return Failed(why, Blame.MODEL, tuple(one.subject for one in worse)) if worse else None


def floor(time: datetime) -> datetime:
    return time.replace(second=0, microsecond=0)
