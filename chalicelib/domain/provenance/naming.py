"""Puts names to findings and periods, once the calls behind them are known."""

from collections.abc import Iterable, Sequence
from datetime import datetime

from chalicelib.core.changes.authors import Author, TrailCall
from chalicelib.core.changes.finding import Finding
from chalicelib.core.changes.history import Action, Entry
from chalicelib.domain.provenance.leads import SUSPECTED_FAILURE, lead_for
from chalicelib.domain.situation import Situation
from chalicelib.domain.state.provenance import FailedUpdate, WantedCall
from chalicelib.domain.state.state import State


def with_leads(situation: Situation, findings: Iterable[Finding]) -> tuple[State, tuple[Finding, ...]]:
    """A finding keeps its author while it says the same. One that says something new needs another."""
    state, named = situation.state, []
    before, leads = {one.key: one for one in state.drift.findings}, list(state.provenance.leads)
    for finding in findings:
        if (old := before.get(finding.key)) and old.message == finding.message:
            finding = finding.but(by=old.by)
        elif not finding.by and (lead := lead_for(situation, finding)):
            leads.append(lead)
        named.append(finding)
    return state.having(state.provenance.with_leads(leads)), tuple(named)


def author_of(lead: WantedCall, calls: Iterable[TrailCall]) -> Author | None:
    """Nobody, unless every call that fits was made by the same identity."""
    fitting = [
        call
        for call in calls
        if call.subject == lead.subject
        and call.by.call in lead.calls
        and lead.since <= call.by.at <= lead.until
        and lead.calls[call.by.call] in (None, *call.facts)
        and all(lead.facts.get(fact, value) == value for fact, value in call.facts.items())
        and not call.refusal
    ]
    # A call that set the very value undid whatever a move before it had set.
    last = max(fitting, key=lambda call: call.by.at, default=None)
    if last is None or last.blameless:
        return None
    rivals = [call for call in fitting if call.by.call == last.by.call or not lead.calls[last.by.call]]
    return last.by if all(call.by.actor == last.by.actor for call in rivals) else None


def named(state: State, calls: Sequence[TrailCall], looked_up: Sequence[WantedCall], at: datetime) -> State:
    """A name goes into the alert if that is still to be sent, and otherwise only into the history."""
    left: list[WantedCall] = []
    found: dict[Author, list[WantedCall]] = {}
    for lead in state.provenance.leads:
        if (author := author_of(lead, calls)) is None:
            left.append(lead.but(lookups=lead.lookups + 1) if lead in looked_up else lead)
        elif lead.finding == SUSPECTED_FAILURE:
            state = _with_failed_update(state, lead, next(call for call in calls if call.by == author))
        else:
            found.setdefault(author, []).append(lead)
    state = state.having(state.provenance.with_leads(left))
    for author, leads in found.items():
        for lead in leads:
            state = _credited(state, lead, author)
        state = _told(state, [lead.message for lead in leads], author, at)
    return state


def _with_failed_update(state: State, lead: WantedCall, call: TrailCall) -> State:
    record, provenance, config = state.serving.record, state.provenance, call.facts.get("endpointConfigName")
    if record is None or not provenance.last_failure or config in (None, record.config_name):
        return state
    update = FailedUpdate(left_on=record.config_name, config=str(config), reason=lead.message, by=call.by)
    return state.having(provenance.with_failed_update(update, provenance.last_failure))


def _credited(state: State, lead: WantedCall, author: Author) -> State:
    if lead.finding:
        return state.having(state.drift.naming(lead.finding, lead.message, author))
    period = state.provenance.period
    if period is None or period.since > lead.seen_at:
        return state
    # The hosts whose model came with this change were marked with an empty name.
    hosts = tuple(
        one.but(released_by=author.actor) if one.released_by == "" else one for one in period.serving
    )
    return state.having(state.provenance.with_period(period.but(released_by=author.actor, serving=hosts)))


def _told(state: State, messages: list[str], author: Author, at: datetime) -> State:
    history, untold = state.history, dict.fromkeys(messages)
    for entry in history.fresh.entries:
        if said := untold.keys() & {entry.message, *entry.details}:
            history = history.amending(entry.but(details=(f"Changed by {author}", *entry.details)))
            untold = {message: None for message in untold if message not in said}
    if untold:
        message = f"Traced to {author}"
        history = history.noting(Entry(at=at, action=Action.TRACED, message=message, details=tuple(untold)))
    return state.having(history)
