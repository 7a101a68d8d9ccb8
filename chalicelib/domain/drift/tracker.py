"""Opens and clears findings, and says each thing once."""

from datetime import datetime, timedelta

from chalicelib.core.changes.finding import Finding, Kind
from chalicelib.core.changes.history import Action, Entry
from chalicelib.core.documents.normal_form import COMPONENTS
from chalicelib.core.documents.path import ignores
from chalicelib.core.resources.kinds import component_entry
from chalicelib.core.values import Value
from chalicelib.domain.provenance.leads import package_in
from chalicelib.domain.provenance.naming import with_leads
from chalicelib.domain.situation import Situation
from chalicelib.domain.state.state import State

SECOND_LOOK = timedelta(minutes=2)
"""Other tools delete and then create, so one look that finds nothing proves nothing."""

_MOST_FINDINGS = 50


class Notice(Value):
    """Something that people should hear once, and that is neither a finding nor a rollout."""

    key: str
    message: str
    details: tuple[str, ...] = ()
    next_command: str
    loud: bool = False


def judge(situation: Situation, found: list[Finding]) -> State:
    state, endpoint, at = situation.state, situation.seen.endpoint, situation.seen.at
    under_way = state.running is not None or (endpoint is not None and endpoint.moving)
    if under_way:
        found = [finding for finding in found if finding.kind in (Kind.OVERDUE, Kind.BAD_MODEL)]
    absent_since = {f.key: state.drift.absent_since.get(f.key, at) for f in found if f.kind.missing}
    already = {finding.key for finding in state.drift.findings}
    unsure = {key for key, since in absent_since.items() if at - since < SECOND_LOOK and key not in already}
    current = {finding.key: finding for finding in found if finding.key not in unsure}
    if under_way or unsure or situation.seen.incomplete:
        # Such a look is only partial, so it clears nothing.
        current = {finding.key: finding for finding in state.drift.findings} | current
    findings = tuple(sorted(current.values(), key=lambda finding: finding.kind.rank)[:_MOST_FINDINGS])
    state, findings = with_leads(situation, findings)
    busy = (endpoint and endpoint.busy) or state.last_look.parts_busy_since
    if not (under_way or unsure or situation.seen.incomplete or busy):
        state = state.having(state.provenance.judged(at))
    kept = {finding.key for finding in findings}

    quiet = {*state.drift.quiet, *(finding.key for finding in findings if _told_by_rollout(state, finding))}
    opened = [f for f in findings if f.key not in already | quiet]
    cleared = [f for f in state.drift.findings if f.key not in kept | quiet]
    values = {f.key: f.actual for f in state.drift.findings if f.kind is Kind.CHANGED}
    moved = any(values.get(f.key, f.actual) != f.actual for f in findings)
    state = state.having(
        state.drift.with_findings(findings, quiet & kept, {key: absent_since[key] for key in unsure})
    )
    entries = [_cleared(state, cleared, at, gone=endpoint is None)] if cleared else []
    if opened:
        rejected = [package_in(situation, f) for f in opened if f.kind is Kind.REJECTED_VERSION]
        entry = _opened(state, opened, at)
        told = state.provenance.told_of(state.provenance.rejections_among(filter(None, rejected)))
        entries.append(entry.but(details=(*entry.details, *told)))
    elif moved:
        latest = _opened(state, [f for f in findings if f.key not in quiet], at)
        entries.append(latest.but(action=Action.FINDING_CHANGED, loud=False, next_command=None))
    if state.controls.muted_until and state.controls.muted_until <= at:
        state = state.having(state.controls.with_mute(None))
        entries = [*entries[: bool(cleared)], _opened(state, list(findings), at)] if findings else entries
    for entry in entries:
        state = state.noting(
            entry.but(next_command=None) if state.controls.muted_until and not entry.loud else entry
        )
    if not (state.running or state.last_look.unknown):
        state = state.having(state.parts.with_errors_that_explain(findings))
    return state


def announce(state: State, notices: list[Notice], at: datetime) -> State:
    for notice in notices:
        if notice.key not in state.drift.notices:
            told = notice.model_dump(exclude={"key"})
            state = state.noting(Entry(at=at, action=Action.NOTICE, **told))
    return state.having(state.drift.with_notices(notice.key for notice in notices))


def _told_by_rollout(state: State, finding: Finding) -> bool:
    """A rollout has said that what it loaded is bad, or why what it tried to create is unhealthy."""
    if finding.kind is Kind.BAD_MODEL:
        revisions = (one for one in (state.applied, state.running and state.running.target) if one)
        bad = {mark.name for revision in revisions for mark in state.standing.against(revision)}
        leaving = any(one.scope.going_back for one in state.rollouts.queue)
        return finding.actual in bad or leaving or bool(state.running and state.running.goes_back)
    block, _, name = finding.path.partition(".")
    arrived = state.applied.components if state.applied else {}
    ours = (
        component_entry(name) in state.parts.managed and name not in arrived
        if block == COMPONENTS
        else state.serving.creating
    )
    return finding.kind is Kind.UNHEALTHY and ours and block in ("Endpoint", COMPONENTS)


def _opened(state: State, findings: list[Finding], at: datetime) -> Entry:
    loud = any(finding.urgent for finding in findings)
    return Entry(
        at=at,
        action=Action.FINDING_OPENED,
        first_sight=state.version == 0,
        loud=loud,
        message="Autoscaling is detached and cannot be restored"
        if any(finding.urgent and finding.kind is not Kind.BAD_MODEL for finding in findings)
        else f"Drift found: {_kinds(findings)}",
        details=(
            *dict.fromkeys(f"Changed by {f.by}" for f in findings if f.by),
            *(f.message for f in findings),
        ),
        next_command=f"sagekeeper status {state.name}",
    )


def _cleared(state: State, findings: list[Finding], at: datetime, *, gone: bool) -> Entry:
    left = len(state.drift.findings)
    ending = (
        "The endpoint is gone."
        if gone
        else f"Findings still open: {left}"
        if left
        else "No findings are left."
    )
    forgotten = any(entry.action is Action.FORGOTTEN for entry in state.history.fresh.entries)
    ignored = all(ignores(state.declaration.ignored, finding.path) for finding in findings)
    why = "the declaration was removed" if forgotten else "the declaration ignores it" if ignored else None
    return Entry(
        at=at,
        action=Action.FINDING_CLEARED,
        outcome="unchecked" if why else None,
        message=f"No longer checked, because {why}: {_kinds(findings)}"
        if why
        else f"Cleared: {_kinds(findings)}",
        details=(*(finding.path for finding in findings), "Nothing was mended." if why else ending),
        next_command=f"sagekeeper history {state.name}",
    )


def _kinds(findings: list[Finding]) -> str:
    return ", ".join(dict.fromkeys(finding.kind for finding in findings))
