"""Judges the builds that had no traffic in their rollout. It asks only CloudWatch, and at first only for a count."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from chalicelib.aws import invocations
from chalicelib.aws.errors import AwsError
from chalicelib.aws.queues import Lane
from chalicelib.core.changes.evidence import TOLERABLE_ERROR_RATE, Evidence, Limits, Measured, Verdict
from chalicelib.core.resources.invocations import Meter, pooled
from chalicelib.domain.judge.verdict import Case, judge
from chalicelib.domain.planning.verification import BAKE_SECONDS
from chalicelib.domain.rollouts import probation
from chalicelib.domain.state.standing import Unjudged
from chalicelib.domain.state.state import State
from chalicelib.domain.views.summary import Summary
from chalicelib.platform import log
from chalicelib.service.context import Service
from chalicelib.service.messages import JudgeLate
from chalicelib.service.source_checks import has_its_turn
from chalicelib.service.steps.looking import LONGEST_WINDOW, MINUTE, floor, with_the_past

_AT_EVERY_SWEEP = timedelta(hours=3)
"""After that it is asked for hourly, which keeps a week's counting under a quarter of a cent."""
_FEWEST_NEW_REQUESTS = 20
_LIMITS = Limits(lenient=True)


def ask_for_judging(service: Service, summaries: Iterable[Summary]) -> None:
    now = service.now()
    for_now = (one for one in summaries if one.unjudged_since and _is_due(one, now - one.unjudged_since, now))
    service.send(*(JudgeLate(endpoint=one.status.endpoint) for one in for_now))


def _is_due(summary: Summary, age: timedelta, now: datetime) -> bool:
    hourly = age < probation.WEEK and has_its_turn(summary.status.endpoint, now)
    return age < _AT_EVERY_SWEEP or hourly or summary.judging_error is not None


def judge_late(service: Service, name: str) -> None:
    state, now = service.states.load(name), service.now()
    if state.applied is None:
        return
    meter, builds, error = Meter.of(state.name, state.applied.config), probation.waiting(state, now), None
    if running := state.running:
        # Only their configs tell two fleets apart, and nothing does so for a component's old and new copies.
        meter = meter._replace(config=running.start.config if running.start else None)
        changing = running.target.hosts_unlike(running.began_with or state.applied)
        builds = [one for one in builds if (meter.endpoint and meter.config) or one.host not in changing]
    verdicts = []
    try:
        verdicts = [_judge(service, state, meter, build, now) for build in builds]
    except AwsError as failure:
        log.warning("The traffic could not be read", error=str(failure))
        error = str(failure)
    if any(one.error != error for one in state.standing.unjudged):
        service.states.change(name, lambda state: probation.with_error(state, error))
    if any(verdicts):
        service.hint(name, lane=Lane.URGENT)


def _judge(service: Service, state: State, meter: Meter, build: Unjudged, now: datetime) -> bool:
    """Whether there is anything to tell."""
    client, hosts = service.aws.cloudwatch, [build.host]
    start, end = floor(build.since) + MINUTE, floor(now) - MINUTE
    count = sum(invocations.requests(client, meter._replace(period=3600), hosts, start, end)[build.host])
    if count < 1.25 * build.requests + _FEWEST_NEW_REQUESTS:
        return False
    minutes = invocations.by_minute(client, meter, hosts, max(start, end - LONGEST_WINDOW), end)[build.host]
    until = floor(build.replaced_at)
    any_fleet = meter._replace(config=None)
    before = invocations.by_minute(client, any_fleet, hosts, until - LONGEST_WINDOW, until)[build.host]
    pairs = with_the_past(minutes, before, _LIMITS)
    old = pooled(pair.old for pair in pairs)
    # With nothing to compare with, errors may be an outage, unless the version has failed elsewhere too.
    suspect = not old.requests and build.origin in service.shared.load().suspects
    limits = _LIMITS.but(max_error_rate=TOLERABLE_ERROR_RATE) if suspect else _LIMITS
    case = Case(
        pairs, limits, meter.period * len(pairs), BAKE_SECONDS, alone=not old.requests, period=meter.period
    )
    found = Evidence(
        subject=build.host,
        since=build.since,
        verdict=Verdict.JUDGING,
        measured=Measured.of(pooled(minutes.values())),
        baseline=Measured.of(old) if old.requests else None,
        compared_with="before" if old.requests else None,
    ).with_verdict(*judge(case))
    after = service.states.change(state.name, lambda state: probation.judged(state, build, found, count, now))
    return after.history.entry_count > state.history.entry_count
