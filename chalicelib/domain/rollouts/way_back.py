"""What every rollback keeps to, a person's or a policy's: where it may land, and with which weights."""

from chalicelib.core.changes.outcome import Blame
from chalicelib.core.documents.difference import short_name
from chalicelib.core.documents.normal_form import variants
from chalicelib.core.documents.path import within
from chalicelib.core.resources.content import Content, named_models
from chalicelib.core.resources.packages import package_of
from chalicelib.core.resources.traffic import Weights, traffic, unequal_shares, weights, with_values
from chalicelib.core.values import Json
from chalicelib.domain.declaration.revision import Revision
from chalicelib.domain.situation import Situation
from chalicelib.domain.sources.going_back import why_not_loadable
from chalicelib.domain.state.blocks import Block
from chalicelib.domain.state.state import State

_ROUNDING = 1 + 1e-5


def why_unusable(situation: Situation, revision: Revision) -> str | None:
    for model in revision.models.values():
        if (package := package_of(model)) and situation.seen.lost_approval(package):
            return f"{short_name(package)} is no longer approved."
    block = block_on(situation.state, revision)
    return f"it is blocked ({str(block).rstrip('.')})." if block else why_not_loadable(situation, revision)


def block_on(state: State, revision: Revision) -> Block | None:
    """A failure that was not the models' fault says nothing against a revision that has served well."""
    blocks = (
        block
        for block in state.spec.blocks
        if not block.only_settings
        and (block.blame is Blame.MODEL or (block.cause.judged and not block.blame.passes))
    )
    return next((block for block in blocks if block.covers(revision)), None)


def overloads(situation: Situation, left: Revision, target: Revision, had: Weights) -> bool:
    """Whether the weights that would be kept give a restored model more of the traffic than it had."""
    before, after = traffic(target.config, had), traffic(target.config, _kept_weights(situation, target))
    return any(after[name] > before[name] * _ROUNDING for name in other_models(target, left) if name in had)


def other_models(one: Revision, other: Revision) -> list[str]:
    """The variants of the first on which the other has another model, or none."""
    mine, theirs = one.endpoint_content(), other.endpoint_content()
    changed = [slot for slot in named_models(mine.config) if _loaded(mine, slot) != _loaded(theirs, slot)]
    return [
        v["VariantName"] for path, v in variants(mine.config) if any(within(slot, path) for slot in changed)
    ]


def gaining(situation: Situation, revision: Revision, new: Weights) -> list[str]:
    """The variants that these weights would give more of the traffic."""
    before, after = (
        traffic(revision.config, _kept_weights(situation, revision)),
        traffic(revision.config, new),
    )
    return [name for name in before if after.get(name, 0) > before[name] * _ROUNDING]


def why_not_these_weights(
    situation: Situation, serving: Revision, had: Weights, then: Revision | None
) -> str | None:
    """Weights alone must not hand traffic to a model that is known to be bad, or that has never had any."""
    now = _kept_weights(situation, serving)
    for name in gaining(situation, serving, had):
        keys = serving.keys_on(name)
        if why := why_unusable(
            situation, serving.but(models={k: m for k, m in serving.models.items() if k in keys})
        ):
            return f"they give more traffic to variant {name}, and {why}"
        if then and not now[name] and name in other_models(serving, then):
            return f"they give traffic to variant {name}, whose model has changed and has had none."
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


def _loaded(content: Content, slot: str) -> Json | str | None:
    return content.model_at(slot) or named_models(content.config).get(slot)


def _kept_weights(situation: Situation, target: Revision) -> dict[str, float]:
    """The live weights stay, unless a rollout that is under way changes them."""
    applied, endpoint, wanted = situation.state.applied, situation.seen.endpoint, weights(target.config)
    if applied is None or endpoint is None or endpoint.weights.keys() != wanted.keys():
        return wanted
    return wanted if unequal_shares(wanted, weights(applied.config)) else endpoint.weights
