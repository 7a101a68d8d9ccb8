"""Keeps the record of what an endpoint served, from when, and who approved and released it."""

from datetime import datetime, timedelta

from chalicelib.core.changes.authors import subject
from chalicelib.core.changes.history import Action, Entry
from chalicelib.core.changes.rollout import Rollout, RolloutStatus
from chalicelib.core.changes.steps import PutComponent, UpdateEndpoint
from chalicelib.core.documents.difference import short_name
from chalicelib.core.documents.normal_form import containers
from chalicelib.core.resources.endpoint import Endpoint, EndpointStatus
from chalicelib.core.resources.packages import artifact_of
from chalicelib.core.resources.slots import Slot, slots_of
from chalicelib.core.resources.traffic import unequal_shares, weights
from chalicelib.domain.provenance import leads
from chalicelib.domain.situation import Situation
from chalicelib.domain.state.last_look import Serving
from chalicelib.domain.state.provenance import Host, Period, Update, WantedCall
from chalicelib.domain.state.state import State

_MOST_HOSTS_TOLD = 10
_MOST_UPDATES = 100
_NOT_THE_MODEL = {"weight", "count", "approved_by", "approval_note", "released_by"}


def with_period(situation: Situation) -> State:
    """Begins a new period if other models or weights serve. A change of counts is no new period."""
    endpoint, at = situation.seen.endpoint, situation.seen.at
    state = with_update(situation.state, at, endpoint)
    before = state.provenance.period
    if (endpoint and endpoint.moving) or not (before or state.known):
        return state
    up = endpoint if endpoint and endpoint.status != EndpointStatus.FAILED else None
    live = {variant.name: variant.current_weight for variant in up.variants} if up else {}
    serving = [
        one if one.component or one.weight is None else one.but(weight=live.get(one.name))
        for one in state.last_look.serving
        if up and (not one.component or one.name in state.serving.components)
    ]
    config = up.config if up else None
    if before is None:
        hosts = tuple(_host(state, one, None) for one in serving)
        return state.having(state.provenance.with_period(Period(since=at, config=config, serving=hosts)))
    earlier = {_model(one): one for one in before.serving}
    new = [one for one in serving if _model(one) not in earlier]
    moved = bool(new) or config != before.config or len(serving) != len(earlier)
    if not moved and all(earlier[_model(one)].weight == one.weight for one in serving):
        return state

    since = max(_changed_at(situation, new), before.since + timedelta(microseconds=1))
    rollout = _rollout_behind(situation, since, moved=moved) if up else None
    by = rollout.actor if rollout else None
    hosts = tuple(
        earlier[_model(one)].but(weight=one.weight, released_by=earlier[_model(one)].released_by or None)
        if _model(one) in earlier
        else _host(state, one, by or "")
        for one in serving
    )
    period = Period(since=since, config=config, serving=hosts, rollout=rollout and rollout.id, released_by=by)
    state = state.having(state.provenance.with_period(period))
    if rollout:
        return state
    message = _in_words(before, period, moved=moved)
    if lead := _lead(situation, before, period, moved=moved):
        state = state.having(
            state.provenance.with_leads([*state.provenance.leads, lead.but(message=message)])
        )
    details = tuple(map(_describe, hosts[:_MOST_HOSTS_TOLD]))
    return state.noting(Entry(at=at, action=Action.SERVING_CHANGED, message=message, details=details))


def with_update(state: State, at: datetime, endpoint: Endpoint | None = None) -> State:
    """Notes the update that is under way, or that it has ended. Without an `endpoint`, only ours is known."""
    period, running, incoming = state.provenance.period, state.running, state.serving.incoming
    step = running.executing.step if running and running.plan and running.executing.intent else None
    theirs = endpoint and endpoint.moving and incoming and incoming.config_name == endpoint.pending_config
    to, content = None, None
    if isinstance(step, PutComponent):
        to, content = step.name, step.loads
    elif incoming and (theirs or isinstance(step, UpdateEndpoint)):
        to, content = incoming.config_name, incoming.content
    if period is None or (to is None and (endpoint is None or endpoint.busy)):
        return state
    ended = min(at, endpoint.modified) if endpoint and to is None else at
    updates = [
        one if one.until or one.to == to else one.but(until=ended if ended > one.since else at)
        for one in period.updates
    ]
    if to and content and all(one.until for one in updates):
        slots = slots_of(content, {}, running.target.versions if running else {})
        by = running.rollout.actor if running and step else None
        since = (endpoint and theirs and endpoint.pending_since) or at
        updates.append(
            Update(since=since, to=to, serving=tuple(_host(state, _incoming(one), by) for one in slots))
        )
    kept = tuple(updates[-_MOST_UPDATES:])
    return (
        state
        if kept == period.updates
        else state.having(state.provenance.with_period(period.but(updates=kept)))
    )


def _incoming(slot: Slot) -> Serving:
    first = next(iter(containers(slot.build or {})), {})
    return Serving(
        name=slot.host,
        model_package=slot.package,
        image=first.get("Image"),
        model_data=artifact_of(first),
        component=slot.in_component,
    )


def _model(host: Serving) -> str:
    return host.model_dump_json(exclude=_NOT_THE_MODEL)


def _host(state: State, serving: Serving, released_by: str | None) -> Host:
    decision = state.provenance.decisions.get((serving.model_package or "").lower())
    approval = decision if decision and decision.approved else None
    return Host(
        **dict(serving.but(count=None)),
        approved_by=approval and approval.actor,
        approval_note=approval and approval.note,
        released_by=released_by,
    )


def _changed_at(situation: Situation, new: list[Serving]) -> datetime:
    """AWS's own time where it has one, since the look may come minutes later."""
    seen, last = situation.seen, situation.state.provenance.judged_at
    times = [
        seen.components[one.name].modified for one in new if one.component and one.name in seen.components
    ]
    latest = max([*times, seen.endpoint.modified]) if seen.endpoint else seen.at
    return min(latest, seen.at) if last is None or latest >= last else seen.at


def _rollout_behind(situation: Situation, since: datetime, *, moved: bool) -> Rollout | None:
    state, running = situation.state, situation.state.running
    rollout = running.rollout if running else state.rollouts.finished
    if rollout is None or rollout.started_at is None or since < rollout.started_at:
        return None
    if rollout.finished_at and rollout.finished_at < (state.provenance.judged_at or since):
        return None
    if (
        rollout.finished_at
        and rollout.finished_at < since
        and situation.seen.at - rollout.finished_at > timedelta(minutes=1)
    ):
        return None
    # Somebody else may have acted while it ran.
    target, endpoint = state.heading_for, situation.seen.endpoint
    if moved:
        ours = (
            running.reached or running.reverting
            if running
            else rollout.status is not RolloutStatus.SUPERSEDED
        )
        return rollout if ours or (target and not situation.strayed(target)) else None
    as_planned = target and endpoint and not unequal_shares(weights(target.config), endpoint.weights)
    return rollout if as_planned or rollout.scope.weights else None


def _lead(situation: Situation, before: Period, period: Period, *, moved: bool) -> WantedCall | None:
    if situation.seen.endpoint is None:
        return leads.on_endpoint(situation, {"DeleteEndpoint": None})
    if not moved:
        return leads.on_endpoint(situation, {leads.IN_PLACE: "weights"})
    if period.config != before.config:
        return leads.on_endpoint(situation, leads.MOVES)
    new = [one.name for one in period.serving if one.component and one.released_by == ""]
    gone = {one.name for one in before.serving if one.component} - {one.name for one in period.serving}
    match new, list(gone):
        case [name], _:
            return leads.since_last_look(situation, subject("component", name), leads.COMPONENT_MOVES)
        case [], [name]:
            return leads.since_last_look(
                situation, subject("component", name), {"DeleteInferenceComponent": None}
            )
    return None


def _in_words(before: Period, period: Period, *, moved: bool) -> str:
    if period.config is None:
        return "The endpoint is gone or has failed, and serves nothing"
    if period.config != before.config:
        return f"The endpoint now serves config {period.config}"
    return "The endpoint now serves other models" if moved else "The endpoint's weights have changed"


def _describe(host: Host) -> str:
    model = short_name(host.model_package) if host.model_package else host.model_data or host.image
    return f"{host.name}: {model or 'no known model'}" + (
        f", weight {host.weight:g}" if host.weight is not None else ""
    )
