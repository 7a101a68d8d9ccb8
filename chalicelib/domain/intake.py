"""Brings the facts about an endpoint up to date from one observation."""

from chalicelib.domain import good_revisions
from chalicelib.domain.content import Content, slots
from chalicelib.domain.dials import unequal_shares, weights
from chalicelib.domain.filled import Described, Filled, presumed
from chalicelib.domain.marks import groups_of, marks_of
from chalicelib.domain.observation import EndpointStatus
from chalicelib.domain.packages import package_of
from chalicelib.domain.parts.scaling import by_path, scheduled_limits
from chalicelib.domain.revision import NOTHING
from chalicelib.domain.serving import follow, follow_components
from chalicelib.domain.situation import Situation
from chalicelib.domain.state import State
from chalicelib.domain.status import serving_summary


def take_in(now: Situation) -> State:
    """Updates the facts, and judges nothing."""
    state, seen, endpoint = now.state, now.seen, now.seen.endpoint
    unknown = seen.unread or seen.incomplete
    if not seen.unread:
        state = state.but(
            definitions=tuple(live.definition for live in seen.monitors.values() if live.definition),
            scheduled_limits=scheduled_limits(state.scheduled_limits, seen.scaling | state.detached),
            described=_described(now),
            marks=marks_of(state.name, seen),
            groups=groups_of(seen),
            checked_at=seen.at,
        )
    state = state.but(
        unknown=unknown,
        failed_looks=state.failed_looks + 1 if unknown else 0,
        parts_busy_since=min((live.modified for live in seen.components.values() if live.busy), default=None),
        components=follow_components(state.components, seen),
        endpoint_status=endpoint and endpoint.status,
        busy_since=(state.busy_since or min(endpoint.modified, seen.at))
        if endpoint and endpoint.busy
        else None,
    )
    if endpoint is None:
        # With an undeclared endpoint gone, there is nothing left to put its scaling back on.
        forgotten: dict[str, object] = (
            {} if state.declared else {"born": None, "detached": {}, "restore_error": None}
        )
        return state.but(record=None, serving=(), **forgotten)
    if endpoint.created != state.born:
        state = state.but(born=endpoint.created, record=None)
    aside = state.strategy_aside
    record, incoming = follow(state.record, state.incoming, endpoint, seen)
    state = state.but(
        name=endpoint.name,
        strategy_aside=aside if aside and (state.active or aside.sent == endpoint.strategy) else None,
        record=record,
        # Our own update is noted before it is sent, when AWS shows no sign of it yet.
        incoming=state.incoming if state.active else incoming,
        creating=state.creating and endpoint.status != EndpointStatus.IN_SERVICE,
    )
    state = _with_baseline(now.with_state(_with_defaults_presumed(state)))
    return state.but(serving=serving_summary(now.with_state(state)))


def _described(now: Situation) -> Described:
    """Not during a rollout, when a reply may still be about what was there before."""
    state, seen, outline = now.state, now.seen, now.state.declaration.outline
    if state.active or seen.incomplete:
        return state.described
    declared = {f"Monitoring.{name}": body for name, body in outline.monitors.items()}
    live = {f"Monitoring.{name}": one.body for name, one in seen.monitors.items() if one.body}
    for key, body in outline.scaling.items():
        declared |= by_path(key, body)
    for key, target in seen.scaling.items():
        live |= by_path(key, target.body)
    return state.described.learning(declared, live)


def _with_defaults_presumed(state: State) -> State:
    """Of what somebody else made, we never saw the request. The first declaration stands in for it."""
    declaration, record = state.declaration, state.record

    def filled(found: Content, declared: Content) -> Filled:
        models = {
            key: declaration.model(
                key, package_of(found.model_at(slot)) if key in declaration.tracks else None
            )
            for slot, key in slots(declared.config).items()
            if key in declaration.model_entries
        }
        return presumed(declared.but(models=models).added_in(found))

    outline = declaration.outline
    if record and record.filled is None and record.content and not declaration.config_led:
        record = record.but(filled=filled(record.content, outline.endpoint_content()))
    components = {
        name: one.but(filled=filled(one.content, outline.component_content(name)))
        if one.filled is None and name in outline.components
        else one
        for name, one in state.components.items()
    }
    return state.but(record=record, components=components)


def _with_baseline(now: Situation) -> State:
    """Until a rollout of ours, what the endpoint was found serving stands as its revision."""
    state, endpoint = now.state, now.seen.endpoint
    declaration, outline = state.declaration, state.declaration.outline
    content = (state.record and state.record.known and state.record.content) or now.named
    if endpoint is None or content is None or state.active:
        return state
    before = state.pins.owners_weights
    if before and now.named and unequal_shares(before, weights(now.named.config)):
        state = state.but(pins=state.pins.but(weights=None, owners_weights=None))
    if state.applied is None and endpoint.status in (EndpointStatus.CREATING, EndpointStatus.FAILED):
        return state

    applied = state.applied or NOTHING.but(tags=declaration.tags)
    names = [n for n in outline.components if n in state.components and n not in applied.components]
    found = [state.components[name].content for name in names]
    found += [content] if state.applied is None or declaration.config_led else []
    if not found:
        return state
    # A model that the declaration names without defining it stays somebody else's.
    others = declaration.others_models
    found = [
        one.but(models={n: None if n in others else body for n, body in one.models.items()}) for one in found
    ]
    applied = applied.but(
        components=applied.components | {name: now.seen.components[name].body for name in names}
    )
    applied = applied.holding(found, {slot: key for slot, key in outline.slots.items() if key not in others})
    return (
        good_revisions.settled_on(state, applied, now.seen.at)
        if names or not state.applied
        else state.but(applied=applied)
    )
