"""Reads the metrics of a bake or of a ramp's step, asks the judge, and keeps the evidence."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from chalicelib.aws.errors import AwsError
from chalicelib.aws.invocations import Minutes
from chalicelib.core.changes.evidence import Evidence, Limits, Verdict
from chalicelib.core.changes.history import Action
from chalicelib.core.changes.outcome import Done, Failed, Later, Outcome
from chalicelib.core.changes.steps import Bake, JudgeShare
from chalicelib.core.resources.content import named_models
from chalicelib.core.resources.endpoint import Endpoint
from chalicelib.core.resources.invocations import Tally, pooled
from chalicelib.domain.judge.chance import Pair
from chalicelib.domain.rollouts.closing import entry_for
from chalicelib.service.steps.looking import MINUTE, Looking, failure_in, floor
from chalicelib.service.steps.progress import Progress

_POLL = 30
_OTHERS = "the other variants"


def judge_share(step: JudgeShare, progress: Progress) -> Outcome:
    looking = Looking(progress, step.metrics, step.seconds, step.percent)
    return _conclude(progress, looking, [_share(looking, step, progress)])


def worse_since_passing(step: JudgeShare, progress: Progress) -> Failed | None:
    """A step that has passed keeps its verdict and its numbers, unless the variant is now worse."""
    found = [_share(Looking(progress, step.metrics, step.seconds, step.percent), step, progress)]
    if failure := failure_in(found):
        progress.running = progress.running.with_evidence(found)
    return failure


def _share(looking: Looking, step: JudgeShare, progress: Progress) -> Evidence:
    """The models are the same from step to step, so the minute in which the weights moved counts too."""
    others = [name for name in step.weights if name != step.variant]
    past = [one for one in progress.running.rollout.evidence if one.percent != step.percent]
    start = floor(looking.since)
    try:
        minutes = looking.read([step.variant, *others], floor(past[0].since) if past else start)
        pairs = _side_by_side(minutes, step.variant, others)
        current = [pair for at, pair in pairs.items() if at >= start]
        if step.percent < 100 or past:
            earlier = [pair for at, pair in pairs.items() if at < start]
            found = looking.weigh(step.variant, current, _OTHERS, earlier)
        else:
            found = looking.against(step.variant, minutes[step.variant], _together(looking.before(others)))
    except AwsError as error:
        found = looking.unreadable(step.variant, error)
    return found


def judge_bake(
    step: Bake, limits: Limits, progress: Progress, endpoint: Endpoint, subjects: Sequence[str]
) -> Outcome:
    looking = Looking(progress, limits, step.seconds)
    try:
        found = list(after_the_switch(looking, progress, endpoint, subjects))
    except AwsError as error:
        found = [looking.unreadable(subject, error) for subject in subjects]
    return _conclude(progress, looking, found)


def after_the_switch(
    looking: Looking, progress: Progress, endpoint: Endpoint, subjects: Sequence[str]
) -> Iterator[Evidence]:
    shadows = [one.name for one in endpoint.variants if one.shadow and one.name in subjects]
    production = [one.name for one in endpoint.variants if not one.shadow] if shadows else []
    # The old fleet answered under the same names until some time in the minute of the switch.
    minutes = looking.read([*dict.fromkeys([*subjects, *production])], floor(looking.since) + MINUTE)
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


def _conclude(progress: Progress, looking: Looking, found: list[Evidence]) -> Outcome:
    promoted = {one.subject: one for one in looking.known.values() if one.verdict is Verdict.PROMOTED}
    found = [one if one.verdict is Verdict.WORSE else promoted.get(one.subject, one) for one in found]
    progress.running = progress.running.with_evidence(found)
    if failure := failure_in(found):
        return failure
    unsure = [one.summary for one in found if one.verdict is Verdict.INCONCLUSIVE]
    if unsure and not progress.running.executing.said_inconclusive:
        _tell(progress, unsure)
    waiting = unsure or [one.summary for one in found if one.verdict is Verdict.JUDGING]
    return Later(_POLL, waiting[0]) if waiting else Done()


def _tell(progress: Progress, unsure: list[str]) -> None:
    rollout = progress.running.rollout
    advice = "It stays where it is and goes on judging. Promote it to go on without proof."
    entry = entry_for(rollout, Action.NOTICE, "is inconclusive", progress.aws.clock.now()).but(
        details=(*unsure, advice), next_command=f"sagekeeper promote {progress.state.name} {rollout.id}"
    )
    progress.running = progress.running.having_told()
    progress.state = progress.state.noting(entry)


def _side_by_side(minutes: dict[str, Minutes], subject: str, others: Sequence[str]) -> dict[datetime, Pair]:
    old = _together({name: minutes[name] for name in others})
    return {at: Pair(new, old.get(at, Tally())) for at, new in minutes[subject].items()}


def _together(hosts: dict[str, Minutes]) -> Minutes:
    times = sorted({at for minutes in hosts.values() for at in minutes})
    return {at: pooled(minutes.get(at, Tally()) for minutes in hosts.values()) for at in times}
