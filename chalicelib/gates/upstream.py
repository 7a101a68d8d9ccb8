"""A version waits until another stack vouches for it. Without an answer, or in any doubt, it waits."""

from datetime import datetime, timedelta

from chalicelib.core.resources.identity import Identity, is_same_build
from chalicelib.core.resources.packages import group_arn
from chalicelib.core.resources.report import BuildStanding, Failed, Report
from chalicelib.gates.facts import GateFacts
from chalicelib.gates.gate import After, Candidate, Wait, Waiting

_SOONEST_ASKED_AGAIN = 30


def wait(candidate: Candidate, facts: GateFacts, at: datetime) -> Wait | None:
    waits = (_wait_for(after, candidate, facts, at) for after in candidate.after if after.stack)
    # One that has an end is the least of the reasons.
    return (
        None if candidate.started else min(filter(None, waits), key=lambda one: bool(one.until), default=None)
    )


def matching(report: Report, identity: Identity) -> list[BuildStanding]:
    """Where it is known by its own ARN, no other that looks like it can speak for it."""
    own = [build for build in report.builds if build.identity.arn == identity.arn]
    # If two there load the same, a copy is of the one that it names.
    named = [build for build in report.builds if build.identity.arn == identity.copied_from]
    source = group_arn(identity.copied_from or "")
    others = [build for build in report.builds if not source or group_arn(build.identity.arn) != source]
    return [build for build in own or named or others if is_same_build(build.identity, identity)]


def failure_of(report: Report, identity: Identity) -> Failed | None:
    return next((build.bad for build in matching(report, identity) if build.bad), None)


def failure_in_words(name: str, bad: Failed, after: After) -> str:
    return f"{name} {'was rolled back' if bad.rolled_back else 'failed'} on {after}, in its rollout {bad.rollout}"


def circle(report: Report, place: str) -> str | None:
    for chain in report.comes_after:
        if place in chain:
            return " after ".join([place, report.place, *chain[: chain.index(place) + 1]])
    return None


def _wait_for(after: After, candidate: Candidate, facts: GateFacts, at: datetime) -> Wait | None:
    name, arn = candidate.name, candidate.version.arn.lower()
    report = facts.reports.get(after.key, "has not been asked yet")
    if isinstance(report, str):
        return _waiting(f"{name} waits, because the stack {after.stack} {report}")
    if not report.known:
        return _waiting(f"{name} must first serve on {after}, which knows no such endpoint")
    identity = facts.identities.get(arn) or Identity(arn=arn)
    if bad := failure_of(report, identity):
        return _waiting(failure_in_words(name, bad, after))
    builds = matching(report, identity)
    # Only time that the other stack has counted passes. Its clock is not this one's.
    if any(build.soaked_seconds is not None and build.soaked_seconds >= after.seconds for build in builds):
        return None
    if stretches := [build.soaking_seconds for build in builds if build.soaking_seconds is not None]:
        end = at + timedelta(seconds=max(after.seconds - max(stretches), _SOONEST_ASKED_AGAIN))
        return _waiting(f"{name} is soaking on {after} until {end:%Y-%m-%d %H:%M:%S} UTC").but(until=end)
    if loop := circle(report, facts.place):
        return _waiting(f"{name} waits in a circle: {loop}")
    time = f", for {after.seconds} seconds" if after.seconds else ""
    doubt = "" if builds else _why_no_match(report, identity)
    return _waiting(f"{name} must first serve on {after}, verified and in sync{time}{doubt}")


def _why_no_match(report: Report, identity: Identity) -> str:
    there = [build.identity.arn for build in report.builds]
    if identity.arn in there or identity.copied_from in there:
        return ". What served there under that ARN loaded something else"
    if there and not identity.copied_from and group_arn(identity.arn) not in map(group_arn, there):
        return ". Nothing there is known to be the same build; if it is a copy, name the original in its SourceUri"
    return ""


def _waiting(message: str) -> Wait:
    return Wait(reason=Waiting.SOAK, message=message)
