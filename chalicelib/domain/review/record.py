"""Brings the facts about an endpoint up to date from one observation."""

from chalicelib.core.resources.endpoint import EndpointStatus
from chalicelib.core.resources.traffic import unequal_shares, weights
from chalicelib.core.values import Json
from chalicelib.domain.declaration.revision import NOTHING
from chalicelib.domain.drift.failed_update import with_failure_noted
from chalicelib.domain.review.fingerprints import fingerprints_of, groups_of
from chalicelib.domain.review.loaded import follow, follow_components
from chalicelib.domain.review.presuming import with_defaults_presumed
from chalicelib.domain.rollouts import good_revisions, probation
from chalicelib.domain.situation import Situation
from chalicelib.domain.sources.recording import with_sources_noted
from chalicelib.domain.state.state import State
from chalicelib.domain.views.status import serving_summary
from chalicelib.parts import PARTS


def record_facts(situation: Situation) -> State:
    """Updates the facts, and judges nothing."""
    situation = situation.then(with_failure_noted)
    situation = situation.then(_with_parts).then(_with_what_is_loaded).then(_with_baseline)
    situation = situation.then(with_sources_noted)
    state, seen = situation.state, situation.seen
    look = state.last_look.seeing(
        seen.endpoint, seen.components.values(), serving_summary(situation), seen.at
    )
    if not seen.unread:
        look = look.watching(fingerprints_of(state.name, seen), groups_of(seen), seen.at)
    why = seen.unread or seen.incomplete
    return state.having(look.unreadable(why, seen.at) if why else look.readable())


def _with_parts(situation: Situation) -> State:
    state, seen, parts = situation.state, situation.seen, situation.state.parts
    if seen.endpoint is None and not state.spec.declared:
        # With an undeclared endpoint gone, there is nothing left to put anything back on.
        return state.having(parts.forgetting())
    if seen.unread:
        return state
    declared: dict[str, Json] = {}
    live: dict[str, Json] = {}
    outline = state.declaration.outline
    for part in PARTS:
        parts = parts.with_memory(part, part.remember(parts.memory_of(part), seen.of(part).items))
        declared |= part.requests(outline.items_of(part))
        live |= part.requests(part.bodies(seen.of(part).items))
    # During a rollout, a reply may still be about what was there before.
    if not (state.running or seen.incomplete):
        parts = parts.with_described(parts.described.learning(declared, live))
    return state.having(parts)


def _with_what_is_loaded(situation: Situation) -> State:
    state, seen, endpoint = situation.state, situation.seen, situation.seen.endpoint
    serving = state.serving.with_records(
        state.serving.record, follow_components(state.serving.components, seen)
    )
    if endpoint is None:
        return state.having(serving.absent() if state.spec.declared else serving.absent().never_created())
    known = serving.record if endpoint.created == serving.endpoint_created else None
    record, incoming = follow(known, serving.incoming, endpoint, seen, situation.scaled)
    # Our own update is noted before it is sent, when AWS shows no sign of it yet.
    serving = serving.seen(endpoint, record, serving.incoming if state.running else incoming)
    if (aside := serving.strategy_aside) and not state.running and aside.sent != endpoint.strategy:
        serving = serving.with_strategy_aside(None)
    return with_defaults_presumed(state.named(endpoint.name).having(serving))


def _with_baseline(situation: Situation) -> State:
    """Until a rollout of ours, what the endpoint was found serving stands as its revision."""
    state, endpoint = situation.state, situation.seen.endpoint
    declaration, outline = state.declaration, state.declaration.outline
    content = (
        state.serving.record and state.serving.record.known and state.serving.record.content
    ) or situation.named
    if endpoint is None or content is None or state.running:
        return state
    before = state.spec.pins.owners_weights
    if before and situation.named and unequal_shares(before, weights(situation.named.config)):
        state = state.having(
            state.spec.with_pins(state.spec.pins.but(weights=None, owners_weights=None, counts={}))
        )
    if state.applied is None and endpoint.status in (EndpointStatus.CREATING, EndpointStatus.FAILED):
        return state

    applied = state.applied or NOTHING.but(
        tags={k: v for k, v in situation.seen.tags.items() if k in declaration.tags}
    )
    names = [n for n in outline.components if n in state.serving.components and n not in applied.components]
    found = [state.serving.components[name].content for name in names]
    found += [content] if state.applied is None or declaration.config_led else []
    if not found:
        return state
    # A model that the declaration names without defining it stays somebody else's.
    others = declaration.others_models
    found = [
        one.but(models={n: None if n in others else body for n, body in one.models.items()}) for one in found
    ]
    applied = applied.but(
        components=applied.components | {name: situation.seen.components[name].body for name in names}
    )
    applied = applied.with_contents(
        found, {slot: key for slot, key in outline.model_keys.items() if key not in others}
    )
    applied = state.sealed(applied)
    if names or not state.applied:
        return good_revisions.settled_on(state, applied, situation.seen.at)
    return probation.after_owners_change(
        state.having(state.serving.with_applied(applied)), state.applied, situation.seen.at
    )
