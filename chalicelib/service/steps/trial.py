"""Judges a new build: beside the old fleet while AWS moves the traffic, and to the end once it has arrived."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from chalicelib.aws.errors import AwsError
from chalicelib.aws.invocations import Minutes
from chalicelib.core.changes.evidence import Evidence, Verdict
from chalicelib.core.changes.outcome import Done, Failed, Later, Outcome
from chalicelib.core.changes.steps import Guard, Trial
from chalicelib.core.resources.invocations import Tally
from chalicelib.domain.judge.chance import Pair
from chalicelib.domain.state.running import Fleets
from chalicelib.service.steps.judging import after_the_switch
from chalicelib.service.steps.looking import Looking, failure_in, floor
from chalicelib.service.steps.progress import Progress, perform
from chalicelib.service.steps.verification import Loaded, alarm_failure, still_loaded

_PAST = timedelta(hours=1)
_SECOND_OF_THE_MINUTE = 35
_LONGEST_UPDATE = timedelta(days=1).total_seconds()


def judge_fleets(guard: Guard, fleets: Fleets, progress: Progress) -> Failed | None:
    """While the update runs, nothing passes, and nothing has waited too long."""
    looking = Looking(progress, guard.metrics, _LONGEST_UPDATE)
    try:
        found = [_worse_or_open(one) for one in _by_fleet(looking, fleets, guard.subjects)]
    except AwsError as error:
        found = [looking.unreadable(subject, error) for subject in guard.subjects]
    progress.running = progress.running.with_evidence(found)
    return failure_in(found)


def _worse_or_open(found: Evidence) -> Evidence:
    waiting = None if found.measured.requests else "waiting for CloudWatch, which is two minutes behind"
    return found if found.verdict is Verdict.WORSE else found.with_verdict(Verdict.JUDGING, waiting)


def until_the_next_minute(now: datetime) -> float:
    """CloudWatch charges for each read and has news once a minute, so that is when it is read."""
    return (_SECOND_OF_THE_MINUTE - now.second - 1) % 60 + 1


@perform.register
def _(step: Trial, progress: Progress) -> Outcome:
    loaded, running = still_loaded(progress, step.subjects), progress.running
    if not isinstance(loaded, Loaded):
        return loaded
    if failure := alarm_failure(step, progress, "bake"):
        return failure
    # If the fleets could be told apart, AWS's waits were the bake, and only their last minutes have yet to show.
    told_apart = any(one.in_update and one.measured.requests for one in running.rollout.evidence)
    fleets = running.fleets if told_apart else None
    looking = Looking(progress, step.metrics, 0 if fleets else step.seconds)
    try:
        found = (
            _by_fleet(looking, fleets, step.subjects)
            if fleets
            else list(after_the_switch(looking, progress, loaded.endpoint, step.subjects))
        )
    except AwsError as error:
        found = [looking.unreadable(subject, error) for subject in step.subjects]
    found = [
        one.with_verdict(Verdict.NOT_JUDGED, one.why) if one.verdict is Verdict.INCONCLUSIVE else one
        for one in found
    ]
    progress.running = progress.running.with_evidence(found)
    waiting = [one.summary for one in found if one.verdict is Verdict.JUDGING]
    pause = until_the_next_minute(progress.aws.clock.now())
    return failure_in(found) or (Later(pause, waiting[0]) if waiting else Done())


def _by_fleet(looking: Looking, fleets: Fleets, subjects: Sequence[str]) -> list[Evidence]:
    new = looking.read(subjects, floor(fleets.since), config=fleets.new)
    old = looking.read(subjects, floor(fleets.since) - _PAST, config=fleets.old)
    return [_weigh(looking, subject, new[subject], old[subject]) for subject in subjects]


def _weigh(looking: Looking, subject: str, new: Minutes, old: Minutes) -> Evidence:
    pairs = [Pair(tally, old.get(at, Tally())) for at, tally in new.items()]
    if any(pair.old.requests for pair in pairs[1:]) or (pairs and pairs[-1].old.requests):
        found = looking.weigh(subject, pairs, "the old fleet")
    else:
        # All traffic moved at once, so at most the minute of the switch had both.
        before = {at: tally for at, tally in old.items() if at not in new}
        found = looking.against(subject, new, before or looking.before([subject])[subject] if new else before)
    percent = next(
        (round(100 * one.requests / (one.requests + other.requests)) for one, other in pairs[-1:]), None
    )
    return found.but(in_update=True, percent=percent).with_verdict(found.verdict, found.why)
