"""Reads who approved an endpoint's versions, and who made its changes. A failure here stops nothing."""

from chalicelib.aws import authors, registry
from chalicelib.aws.errors import AwsError
from chalicelib.aws.queues import Lane
from chalicelib.core.changes.authors import Decision
from chalicelib.core.resources.packages import Package, package_of, version_number
from chalicelib.domain.provenance.naming import author_of, named
from chalicelib.domain.situation import Situation
from chalicelib.domain.state.state import State
from chalicelib.platform import log
from chalicelib.service.context import Service

_READS_A_LOOK = 20
_KEPT_DECISIONS = 30
"""Besides those on the versions that are in use."""


def with_decisions(service: Service, situation: Situation) -> Situation:
    """Each version is read once for each change of its approval, as soon as that is seen."""
    state, seen = situation.state, situation.seen
    if seen.unread:
        return situation
    wanted = [
        *seen.packages,
        *filter(None, (package_of(pin.model) for pin in state.spec.pins.models.values())),
    ]
    for track in state.declaration.tracks.values():
        versions = [one for one in seen.approved.get(track.group, ()) if track.version in (None, one.number)]
        wanted += [one.arn for one in versions[-1:]]
    wanted += state.heading_for.new_packages(None) if state.heading_for else ()
    decisions = dict(state.provenance.decisions)
    approval = {arn: not seen.lost_approval(arn) for arn in filter(version_number, wanted)}
    unread = [
        arn
        for arn, approved in approval.items()
        if not (known := decisions.get(arn.lower())) or known.approved != approved
    ]
    # Rejections come first, then what is about to be deployed, and last what already serves.
    for arn in sorted(unread, key=lambda arn: (approval[arn], arn in seen.packages))[:_READS_A_LOOK]:
        if read := _decision(service, arn, seen.packages.get(arn), approval[arn]):
            decisions[arn.lower()] = read
    in_use = {arn.lower() for arn in wanted}
    for arn in [arn for arn in decisions if arn not in in_use][:-_KEPT_DECISIONS]:
        del decisions[arn]
    return situation.with_state(state.having(state.provenance.with_decisions(decisions)))


def with_authors(service: Service, state: State) -> State:
    leads, now = state.provenance.leads, service.now()
    if not leads:
        return state
    windows = dict.fromkeys((lead.subject, lead.since, lead.until) for lead in leads)
    calls = [call for window in windows for call in service.states.calls.on(*window)]
    # A lookup is slow, so it waits for a look that has no alert to send and no rollout to start.
    idle = not any(entry.next_command for entry in state.history.fresh.entries)
    idle = idle and not any(rollout.scope.going_back for rollout in state.rollouts.queue)
    due = [lead for lead in leads if idle and lead.next_lookup <= now and not author_of(lead, calls)]
    try:
        for query in dict.fromkeys((call, lead.since, lead.until) for lead in due for call in lead.calls):
            calls += authors.look_up(service.aws.cloudtrail, *query, service.settings.installation)
    except AwsError as error:
        log.warning("CloudTrail could not be asked who made a change", error=str(error))
        # Half of the calls might point to the wrong person.
        calls = []
    traced = named(state, calls, due, now)
    if traced.provenance.failed_update != state.provenance.failed_update:
        service.hint(state.name, lane=Lane.URGENT)
    return traced


def _decision(service: Service, arn: str, known: Package | None, approved: bool) -> Decision | None:
    """None if that is to be tried again, as when the approval has just changed."""
    try:
        package = (
            known
            if known and known.just_read
            else registry.package(service.aws.sagemaker, arn, service.aws.account)
        )
    except AwsError as error:
        log.warning("Who approved or rejected a version could not be read", error=str(error))
        return None if error.passing else Decision(approved=approved)
    if package is None or package.created is None:
        return Decision(approved=approved) if package or not approved else None
    if package.approved != approved:
        return None
    return Decision(approved=approved, status=package.approval, actor=package.editor, note=package.note)
