"""What every rollback keeps to, a person's or a policy's: where it may land, and with which weights."""

from chalicelib.domain.content import Content, slots
from chalicelib.domain.dials import Weights, traffic, turned, unequal_shares, weights
from chalicelib.domain.normal import variants
from chalicelib.domain.packages import package_of, short_name
from chalicelib.domain.revision import Revision
from chalicelib.domain.situation import Situation
from chalicelib.domain.state import State
from chalicelib.domain.values import Json


def why_unusable(now: Situation, revision: Revision) -> str | None:
    for model in revision.models.values():
        if (package := package_of(model)) and now.seen.lost_approval(package):
            return f"{short_name(package)} is no longer approved."
    block = next((b for b in now.state.blocks if not b.only_dials and b.covers(revision)), None)
    return f"it is blocked ({str(block).rstrip('.')})." if block else None


def overloads(now: Situation, left: Revision, target: Revision, had: Weights) -> bool:
    """Whether the weights that would be kept give a restored model more of the traffic than it had."""
    new, old = target.endpoint_content(), left.endpoint_content()
    changed = [slot for slot in slots(new.config) if _loaded(new, slot) != _loaded(old, slot)]
    restored = [
        variant["VariantName"]
        for path, variant in variants(new.config)
        if any(slot.startswith(f"{path}.") for slot in changed)
    ]
    kept = _kept_weights(now, target)
    if kept.keys() != had.keys():
        return False
    before, after = traffic(new.config, had), traffic(new.config, kept)
    return any(after[name] > before[name] * (1 + 1e-5) for name in restored)


def with_weights(revision: Revision, new: Weights) -> Revision:
    return revision.but(config=turned(revision.config, new, {}))


def undoing_weights(now: Situation, state: State, left: Revision, target: Revision) -> State:
    """Pins the target's weights, and notes which were left so that asking again does not return to them."""
    wanted, live = weights(target.config), now.seen.endpoint.weights if now.seen.endpoint else {}
    undone = [one for one in (weights(left.config), live) if unequal_shares(one, wanted)]
    ids = {one.good.id for one in now.earlier if any(not unequal_shares(one.weights, w) for w in undone)}
    owners = weights(now.named.config) if state.declaration.config_led and now.named else None
    return state.but(
        pins=state.pins.but(weights=wanted, owners_weights=owners),
        good=tuple(good.but(weights_undone=True) if good.id in ids else good for good in state.good),
    )


def _loaded(content: Content, slot: str) -> Json | str | None:
    return content.model_at(slot) or slots(content.config).get(slot)


def _kept_weights(now: Situation, target: Revision) -> dict[str, float]:
    """The live weights stay, unless a rollout that is under way changes them."""
    applied, endpoint, wanted = now.state.applied, now.seen.endpoint, weights(target.config)
    if applied is None or endpoint is None or endpoint.weights.keys() != wanted.keys():
        return wanted
    return wanted if unequal_shares(wanted, weights(applied.config)) else endpoint.weights
