"""Judges the builds that had no traffic in their rollout. It asks only CloudWatch, and at first only for a count."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from chalicelib.aws import invocations
from chalicelib.aws.errors import AwsError
from chalicelib.aws.queues import Lane
from chalicelib.core.changes.evidence import Evidence, Limits, Measured, Verdict
from chalicelib.core.resources.invocations import Meter, pooled
from chalicelib.domain.judge.verdict import Case, judge
from chalicelib.domain.planning.verification import BAKE_SECONDS
from chalicelib.domain.rollouts import probation
from chalicelib.domain.state.standing import Unjudged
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
    ages = ((one.status.endpoint, now - one.unjudged_since) for one in summaries if one.unjudged_since)
    due = (
        name
        for name, age in ages
        if age < _AT_EVERY_SWEEP or (age < probation.WEEK and has_its_turn(name, now))
    )
    service.send(*(JudgeLate(endpoint=name) for name in due))


def judge_late(service: Service, name: str) -> None:
    state, now = service.states.load(name), service.now()
    if state.running or state.applied is None:
        return
    meter = Meter.of(state.name, state.applied.config)
    for build in probation.waiting(state, now):
        try:
            _judge(service, name, meter, build, now)
        except AwsError as error:
            log.warning("The traffic could not be read", error=str(error))
            return


def _judge(service: Service, name: str, meter: Meter, build: Unjudged, now: datetime) -> None:
    client, hosts = service.aws.cloudwatch, [build.host]
    start, end = floor(build.since) + MINUTE, floor(now) - MINUTE
    count = sum(invocations.requests(client, meter._replace(period=3600), hosts, start, end)[build.host])
    if count < 1.25 * build.requests + _FEWEST_NEW_REQUESTS:
        return
    minutes = invocations.by_minute(client, meter, hosts, max(start, end - LONGEST_WINDOW), end)[build.host]
    until = floor(build.replaced_at)
    before = invocations.by_minute(client, meter, hosts, until - LONGEST_WINDOW, until)[build.host]
    pairs = with_the_past(minutes, before, _LIMITS)
    old = pooled(pair.old for pair in pairs)
    case = Case(
        pairs, _LIMITS, meter.period * len(pairs), BAKE_SECONDS, alone=not old.requests, period=meter.period
    )
    found = Evidence(
        subject=build.host,
        since=build.since,
        verdict=Verdict.JUDGING,
        measured=Measured.of(pooled(minutes.values())),
        baseline=Measured.of(old) if old.requests else None,
        compared_with="before" if old.requests else None,
    ).with_verdict(*judge(case))
    service.states.change(name, lambda state: probation.judged(state, build, found, count, now))
    if found.verdict in (Verdict.PASSED, Verdict.WORSE):
        service.hint(name, lane=Lane.URGENT)
