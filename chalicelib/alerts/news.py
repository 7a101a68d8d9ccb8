"""Decides what each destination is to hear of an endpoint."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime

from chalicelib.alerts.alert import Alert, Phase, Place, Topic
from chalicelib.alerts.emergencies import WORDS, Emergency, emergencies
from chalicelib.core.changes.finding import Kind
from chalicelib.core.changes.history import ONLY_EDITS, Action, Entry
from chalicelib.core.changes.rollout import Rollout, RolloutStatus
from chalicelib.core.values import digest
from chalicelib.domain.state.state import State

Addressed = tuple[Place, Alert]

_ROLLOUT_PHASES = {
    Action.ROLLOUT_HELD: Phase.OPENS,
    Action.ROLLOUT_STARTED: Phase.OPENS,
    Action.ROLLOUT_FINISHED: Phase.CLOSES,
}
_ABOUT_DRIFT = (Action.FINDING_OPENED, Action.FINDING_CHANGED, Action.FINDING_CLEARED, Action.TRACED)
_IN_AN_EVENT = {"id", "trigger", "actor", "reason", "revision", "from_revision", "models"}
_LONGEST_LINE = 2000


def news(
    state: State, entries: Sequence[Entry], rollouts: Mapping[str, Rollout], at: datetime
) -> tuple[list[Addressed], State]:
    """Gives the alerts that are due, and the state once they are in the outbox.

    Findings and emergencies are compared with what was last told, since not all of them have an entry.
    """
    standing, addressed = emergencies(state, entries), list[Addressed]()
    went_down = Emergency.DOWN in standing.keys() - state.history.paged
    for entry in entries:
        loud = entry.loud or (went_down and entry.action is Action.FINDING_OPENED)
        addressed += _of_entry(state, entry.but(loud=loud), rollouts.get(entry.rollout or ""))
    changes = [(Place.EVENTS, alert) for alert in _of_findings(state, at)]
    for kind in Emergency:
        if (kind in standing) != (kind in state.history.paged):
            changes += page(state.name, kind, standing.get(kind), at)
    for place, alert in changes:
        own = f"{state.history.handovers}-{digest([alert.subject, alert.phase])}"
        addressed.append((place, alert.but(id=own, entry=alert.entry.but(number=state.history.entry_count))))
    if not (entries or changes):
        return [], state
    told = state.history.alerted(findings=(one.key for one in state.drift.findings), paged=map(str, standing))
    return addressed, state.having(told)


def page(name: str, kind: Emergency, details: Sequence[str] | None, at: datetime) -> list[Addressed]:
    """Without details, it is over."""
    over, (begins, ends) = details is None, WORDS[kind]
    remedy = "sagekeeper doctor" if kind is Emergency.BLIND else f"sagekeeper status {name}"
    entry = Entry(
        at=at,
        action=Action.FINDING_CLEARED if over else Action.NOTICE,
        message=ends if over else begins,
        details=tuple(line[:_LONGEST_LINE] for line in (details or ())[:10]),
        loud=not over,
        next_command=None if over else remedy,
    )
    alert = Alert(
        endpoint=name,
        entry=entry,
        id=f"{at:%Y%m%dT%H%M%S}-{kind}",
        topic=Topic.EMERGENCY,
        subject=kind,
        phase=Phase.CLOSES if over else Phase.OPENS,
        facts={"kind": str(kind), "details": list(entry.details)},
    )
    return [(Place.PAGES, alert), (Place.EVENTS, alert)]


def _of_entry(state: State, entry: Entry, rollout: Rollout | None) -> Iterator[Addressed]:
    alert = Alert(
        endpoint=state.name, channel=state.declaration.slack_channel, entry=entry, id=str(entry.number)
    )
    if rollout:
        alert = _about_rollout(alert, rollout)
        if entry.action in (Action.ROLLOUT_STARTED, Action.ROLLOUT_FINISHED):
            yield Place.EVENTS, _as_event(alert, rollout)
    elif entry.action in _ABOUT_DRIFT:
        alert = _about_drift(alert, state)
    if entry.action in ONLY_EDITS:
        yield Place.SLACK, alert.but(phase=Phase.UPDATES, routine=True)
    elif entry.next_command or alert.aside:
        yield Place.SLACK, alert
    elif entry.action is Action.ROLLOUT_FINISHED:
        # It is not announced, but a message that says that the rollout is held must stop saying so.
        yield Place.SLACK, alert.but(aside=True, routine=True)


def _about_rollout(alert: Alert, rollout: Rollout) -> Alert:
    entry, phase = alert.entry, _ROLLOUT_PHASES.get(alert.entry.action, Phase.UPDATES)
    steps = [one.description for one in rollout.steps]
    if phase is not Phase.OPENS:
        steps = [
            f"{one.description}: {one.status}" + (f" ({one.note})" if one.note else "")
            for one in rollout.steps
        ]
    if phase is Phase.CLOSES:
        # Whoever has only a webhook was not told these at the start.
        notes = rollout.notes if rollout.status is RolloutStatus.SUCCEEDED else ()
        entry = entry.but(details=tuple(dict.fromkeys((*entry.details, *rollout.approvals, *notes))))
    starts = entry.action is Action.ROLLOUT_STARTED
    fine = phase is Phase.CLOSES and rollout.status is RolloutStatus.SUCCEEDED and not rollout.error
    return alert.but(
        entry=entry.but(next_command=None) if (starts or fine) and not entry.loud else entry,
        topic=Topic.ROLLOUT,
        subject=rollout.id,
        phase=phase,
        routine=starts,
        steps=tuple(steps),
    )


def _as_event(alert: Alert, rollout: Rollout) -> Alert:
    error = rollout.error if alert.phase is Phase.CLOSES else None
    facts = rollout.model_dump(mode="json", include=_IN_AN_EVENT) | {
        "status": str(alert.entry.outcome or RolloutStatus.RUNNING),
        "error": error and error[:_LONGEST_LINE],
    }
    return alert.but(facts=facts, steps=(), entry=alert.entry.but(details=()))


def _about_drift(alert: Alert, state: State) -> Alert:
    entry, drift = alert.entry, state.drift
    alert = alert.but(topic=Topic.DRIFT, phase=Phase.UPDATES)
    goes_on = any(one.key in state.history.published and one.key not in drift.quiet for one in drift.findings)
    if entry.action is Action.TRACED:
        return alert.but(aside=True, routine=True)
    if entry.action is Action.FINDING_CLEARED:
        return alert if goes_on else alert.but(phase=Phase.CLOSES, entry=entry.but(next_command=None))
    # The registry itself says who rejected a version.
    traceable = {one.key for one in drift.findings if one.kind is not Kind.REJECTED_VERSION}
    sought = any(one.finding in traceable and one.message in entry.details for one in state.provenance.leads)
    return alert.but(
        phase=Phase.UPDATES if goes_on else Phase.OPENS,
        awaits_author=sought
        and entry.action is Action.FINDING_OPENED
        and not (entry.loud or entry.first_sight),
    )


def _of_findings(state: State, at: datetime) -> Iterator[Alert]:
    def alert(key: str, phase: Phase, entry: Entry, by: str | None = None) -> Alert:
        kind, _, path = key.partition(" ")
        facts = {"kind": kind, "path": path, "by": by}
        return Alert(
            endpoint=state.name, entry=entry, topic=Topic.FINDING, subject=key, phase=phase, facts=facts
        )

    current = {finding.key: finding for finding in state.drift.findings}
    for key in state.history.published:
        if key not in current:
            yield alert(
                key, Phase.CLOSES, Entry(at=at, action=Action.FINDING_CLEARED, message=f"Cleared: {key}")
            )
    for key, finding in current.items():
        if key not in state.history.published:
            entry = Entry(
                at=at,
                action=Action.FINDING_OPENED,
                message=finding.message[:_LONGEST_LINE],
                next_command=f"sagekeeper status {state.name}",
            )
            yield alert(key, Phase.OPENS, entry, finding.by.actor if finding.by else None)
