"""Reads what `Policy.After` needs: the soaks in this stack, and the reports of others."""

from contextlib import suppress
from datetime import timedelta

from chalicelib.aws.errors import AwsError
from chalicelib.aws.sources import read_sources
from chalicelib.aws.upstreams import NoReport
from chalicelib.core.changes.finding import Kind
from chalicelib.core.resources.identity import Identity, identity_of
from chalicelib.core.resources.report import Report, place_of
from chalicelib.domain.desired.tracking import newer_versions
from chalicelib.domain.observation import Observation
from chalicelib.domain.rollouts.rollback import automatic
from chalicelib.domain.state.state import State
from chalicelib.gates.facts import GateFacts
from chalicelib.service.context import Service
from chalicelib.service.reconcile.reader import Reader

_ASKING = timedelta(seconds=8)
"""No further stack is asked after this long, so that a request still ends within API Gateway's time."""
_MOST_IDENTIFIED = 20


def with_upstreams(
    service: Service, reader: Reader, state: State, seen: Observation, *, going_back: bool
) -> Observation:
    """A way back waits for no other account."""
    afters, facts = state.declaration.after, seen.gates
    summaries = {after.key: service.states.summary(after.endpoint) for after in afters if not after.stack}
    facts = facts.but(upstream={key: one.soaks for key, one in summaries.items() if one})
    if any(after.stack for after in afters) and not (going_back or seen.unread or _goes_back(state, seen)):
        facts = _with_reports(service, state, facts)
        if any(isinstance(report, Report) for report in facts.reports.values()):
            facts = facts.but(identities=_identities(reader, state, seen))
    return seen.but(gates=facts)


def _goes_back(state: State, seen: Observation) -> bool:
    """If there is no way back to take, a new version may be the way out, so only a first look skips the call."""
    if any(one.scope.going_back for one in state.rollouts.open) or (
        state.running and state.running.goes_back
    ):
        return True
    known = any(one.kind in (Kind.BAD_MODEL, Kind.REJECTED_VERSION) for one in state.drift.findings)
    return not known and automatic.is_due(state, seen, state.heading_for)


def _with_reports(service: Service, state: State, facts: GateFacts) -> GateFacts:
    settings, until = service.settings, service.now() + _ASKING
    reports: dict[str, Report | str] = {}
    for after in state.declaration.after:
        if after.stack and service.now() <= until:
            try:
                reports[after.key] = service.upstreams.report(after.stack.lower(), after.endpoint)
            except NoReport as why:
                reports[after.key] = str(why)
    place = place_of(settings.account, settings.region, settings.installation, state.name)
    return facts.but(reports=reports, place=place)


def _identities(reader: Reader, state: State, seen: Observation) -> dict[str, Identity]:
    """One that cannot be read is known by its ARN alone, and the door reads it again before it is loaded."""
    found = {}
    arns = list(dict.fromkeys(version.arn for _, version in newer_versions(state, seen)))
    with suppress(AwsError):
        for arn, package in reader.packages(arns[:_MOST_IDENTIFIED], dict(seen.approved)).items():
            stored = read_sources(reader.aws, package.sources if package else ())
            found[arn.lower()] = identity_of(arn, package, {key: one.version for key, one in stored.items()})
    return found
