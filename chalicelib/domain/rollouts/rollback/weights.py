"""The weights of a way back. No restored model gets more of the traffic than it had."""

from collections.abc import Set

from chalicelib.core.changes.rollout import GOING_BACK
from chalicelib.core.resources.traffic import (
    Weights,
    gaining,
    shadows_of,
    takes_weights,
    unequal_shares,
    weights,
    with_values,
)
from chalicelib.domain import door
from chalicelib.domain.declaration.revision import Revision
from chalicelib.domain.situation import Situation
from chalicelib.domain.state.state import State


def overloads(situation: Situation, left: Revision, target: Revision, had: Weights) -> bool:
    """Whether the weights that would be kept give a restored model more of the traffic than it had."""
    more = gaining(target.config, had, _kept(situation, target))
    return any(name in had and name in more for name in other_models(target, left))


def other_models(one: Revision, other: Revision) -> list[str]:
    """The variants of the first on which the other has another model, or none."""

    def loaded(revision: Revision, name: str) -> list[object]:
        return [slot.build or slot.key for slot in revision.slots_on(name)]

    return [name for name in weights(one.config) if loaded(one, name) != loaded(other, name)]


def would_gain(situation: Situation, revision: Revision, new: Weights) -> list[str]:
    return gaining(revision.config, _kept(situation, revision), new)


def why_not_these_weights(
    situation: Situation, serving: Revision, had: Weights, then: Revision | None
) -> str | None:
    """Weights alone must not hand traffic to a model that is known to be bad, or that has never had any."""
    for name in would_gain(situation, serving, had):
        for slot in serving.slots_on(name):
            entrant = door.Entrant(slot, starts=False, gains=True)
            if found := door.objection(situation.state, situation.seen, GOING_BACK, entrant):
                return f"they give more traffic to variant {name}, and {found.why.rstrip('.')}."
        if then and not _kept(situation, serving)[name] and name in other_models(serving, then):
            return f"they give traffic to variant {name}, whose model has changed and has had none."
    return None


def drained(situation: Situation, serving: Revision, hosts: Set[str]) -> Revision | None:
    """With no traffic on these variants, if they have some and another can take it."""
    live, shadows = _kept(situation, serving), shadows_of(serving.config)
    if not (takes_weights(serving.config) and any(live.get(name) for name in hosts)):
        return None
    for had, then in ((live, None), *((one.weights, one.revision) for one in situation.earlier)):
        new = {name: 0 if name in hosts else had.get(name, 0) for name in live}
        answered = any(weight for name, weight in new.items() if name not in shadows)
        if answered and not why_not_these_weights(situation, serving, new, then):
            return with_weights(serving, new)
    return None


def with_weights(revision: Revision, new: Weights) -> Revision:
    return revision.but(config=with_values(revision.config, new, {}))


def undoing_weights(situation: Situation, state: State, left: Revision, target: Revision) -> State:
    """Pins the target's weights, and notes which were left so that asking again does not return to them."""
    wanted, live = weights(target.config), situation.seen.endpoint.weights if situation.seen.endpoint else {}
    undone = [one for one in (weights(left.config), live) if unequal_shares(one, wanted)]
    ids = {
        one.good.id for one in situation.earlier if any(not unequal_shares(one.weights, w) for w in undone)
    }
    owners = weights(situation.named.config) if state.declaration.config_led and situation.named else None
    return state.having(
        state.spec.with_pins(state.spec.pins.but(weights=wanted, owners_weights=owners)),
        state.serving.with_good(g.but(weights_undone=True) if g.id in ids else g for g in state.serving.good),
    )


def _kept(situation: Situation, target: Revision) -> dict[str, float]:
    """The live weights stay, unless a rollout that is under way changes them."""
    applied, endpoint, wanted = situation.state.applied, situation.seen.endpoint, weights(target.config)
    if applied is None or endpoint is None or endpoint.weights.keys() != wanted.keys():
        return wanted
    return wanted if unequal_shares(wanted, weights(applied.config)) else endpoint.weights
