"""A person's rollback: it fixes its target, pins what it restores and blocks what it leaves."""

from collections.abc import Callable
from typing import NamedTuple

from chalicelib.domain import blocks, endings, way_back
from chalicelib.domain.dials import Weights, takes_weights, unequal_shares, weights
from chalicelib.domain.difference import canonical
from chalicelib.domain.errors import Conflict, NotFound
from chalicelib.domain.good_revisions import Earlier
from chalicelib.domain.plan import Plan
from chalicelib.domain.planning.planner import plan
from chalicelib.domain.requests.rolling_out import Accepted, requested
from chalicelib.domain.requests.wishes import pin_for
from chalicelib.domain.revision import Revision
from chalicelib.domain.rollout import GOING_BACK, Ask, Origin, Trigger
from chalicelib.domain.situation import Situation
from chalicelib.domain.state import State
from chalicelib.domain.values import Value


class WayBack(Value):
    revision: str | None = None
    weights_only: bool = False


class _Landing(NamedTuple):
    target: Revision
    ask: Ask
    plan: Plan


def roll_back(now: Situation, way: WayBack, actor: str, reason: str | None) -> Accepted:
    state, left = now.state, _leaving(now)
    if state.declaration.config_led and not (state.declaration.outline.components or way.weights_only):
        message = f"{state.name} is config-led, so its owner's tool decides what it serves. Roll back there."
        raise Conflict("config_led", message)
    chosen = _named(now, way.revision) if way.revision else None
    if left is None:
        raise Conflict("no_target", f"{state.name} has not served anything yet.")
    if way.weights_only:
        target, ask, steps = _only_weights(now, left, chosen)
    else:
        target, ask, steps = _landing(now, left, chosen, named=True) if chosen else _last_usable(now, left)

    if ask.content:
        state = _pinned(now, left, target)
    if ask.weights:
        state = way_back.undoing_weights(now, state, left, target)
    details = [f"{key}: {model}" for key, model in target.summary.items()] if ask.content else []
    details += [f"weight of {name}: {w:g}" for name, w in weights(target.config).items() if ask.weights]
    state = requested(now, state, Origin(trigger=Trigger.ROLLBACK, actor=actor, reason=reason), ask, details)
    rollout = state.queue[0].but(revision=target.id, models=target.summary)
    if ask.content:
        state = endings.with_blocks(state, blocks.after_rollback(rollout, left, target))
    return Accepted(
        state=state.but(queue=(rollout, *state.queue[1:]), rollback_to=target), target=target, plan=steps
    )


def _named(now: Situation, wanted: str) -> Earlier:
    name = now.state.name
    for earlier in now.earlier:
        if earlier.good.id == wanted:
            return earlier
    raise NotFound(f"{name} has no good revision {wanted}. See: sagekeeper history {name} --revisions")


def _leaving(now: Situation) -> Revision | None:
    """What a rollout is moving to, or else what really serves."""
    state = now.state
    if state.target and state.active and state.active.trigger is not Trigger.ROLLBACK:
        retreating = state.active.ask.hurried
        return state.applied if retreating else state.unverified or state.target
    if (applied := state.applied) is None:
        return None
    return applied.holding(now.strayed(applied), applied.slots).with_dials_of(applied)


def _last_usable(now: Situation, left: Revision) -> _Landing:
    """The newest with other models or config; or if there is none that will do, the earlier weights."""
    refusals, tried = [], {left.combination_id}
    for earlier in now.earlier:
        revision = _for_this_endpoint(now, left, earlier)
        combination = revision.combination_id if revision else earlier.good.combination
        if combination not in tried:
            try:
                return _landing(now, left, earlier, named=False)
            except Conflict as refusal:
                refusals.append(refusal.message)
            tried |= {combination} if revision else set()
    if had := _earlier_weights(now, left, lambda one: one.good.combination == left.combination_id):
        return _in_place(now, had)
    message = f"{now.state.name} has no earlier good revision to roll back to."
    raise Conflict("no_target", " ".join([message, *refusals[:3]]))


def _landing(now: Situation, left: Revision, earlier: Earlier, *, named: bool) -> _Landing:
    """A revision that was asked for by name brings its weights. Otherwise they are kept if that is safe."""
    revision, cannot = (
        _for_this_endpoint(now, left, earlier),
        f"Revision {earlier.good.id} cannot be rolled back to",
    )
    if revision is None:
        raise Conflict("cannot_rebuild", f"{cannot}: its stored content is lost.")
    if why := way_back.why_unusable(now, revision):
        way = f" To deploy it all the same: sagekeeper rollout {now.state.name} --model KEY=VERSION --retry"
        raise Conflict(
            "cannot_rebuild", f"{cannot}: {why}" + way * (named and why.startswith("it is blocked"))
        )
    target, had = (
        revision.with_dials_of(left, no_fewer=True),
        weights(revision.config) if named else earlier.weights,
    )
    shifts = way_back.overloads(now, left, target, had) or (
        named and bool(unequal_shares(had, weights(target.config)))
    )
    target, ask = way_back.with_weights(target, had if shifts else {}), GOING_BACK.but(weights=shifts)
    steps = plan(now, target, ask)
    if steps.refusal:
        raise Conflict("cannot_rebuild", f"{cannot}. {steps.refusal.message}")
    return _Landing(target, ask, steps)


def _for_this_endpoint(now: Situation, left: Revision, earlier: Earlier) -> Revision | None:
    """On a config-led endpoint only the components go back."""
    if earlier.revision and now.state.declaration.config_led:
        return earlier.revision.holding([left.endpoint_content()])
    return earlier.revision


def _only_weights(now: Situation, left: Revision, chosen: Earlier | None) -> _Landing:
    name = now.state.name
    if chosen is None:
        if had := _earlier_weights(now, left, lambda _: True):
            return _in_place(now, had)
        raise Conflict("no_target", f"{name} has no earlier weights to go back to.")
    if chosen.revision is None or weights(chosen.revision.config).keys() != weights(left.config).keys():
        why = "it has other variants" if chosen.revision else "its stored content is lost"
        raise Conflict(
            "cannot_rebuild", f"The weights of revision {chosen.good.id} cannot be restored: {why}."
        )
    return _in_place(now, weights(chosen.revision.config))


def _earlier_weights(now: Situation, left: Revision, counts: Callable[[Earlier], bool]) -> Weights | None:
    """The weights before their last change, whether that was by a rollout or by hand."""
    state, endpoint = now.state, now.seen.endpoint
    if not (state.applied and endpoint and takes_weights(left.config)):
        return None
    applied = weights(state.applied.config)
    current = weights(left.config) if unequal_shares(weights(left.config), applied) else endpoint.weights
    history = [applied, *(one.weights for one in now.earlier if counts(one) and not one.good.weights_undone)]
    if state.declaration.config_led and now.named:
        history.append(weights(now.named.config))
    return next(
        (had for had in history if had.keys() == applied.keys() and unequal_shares(had, current)), None
    )


def _in_place(now: Situation, had: Weights) -> _Landing:
    assert now.state.applied is not None
    target, ask = way_back.with_weights(now.state.applied, had), Ask(weights=True, hurried=True)
    steps = plan(now, target, ask)
    if steps.refusal:
        raise Conflict("cannot_rebuild", f"The weights cannot be restored. {steps.refusal.message}")
    return _Landing(target, ask, steps)


def _pinned(now: Situation, left: Revision, target: Revision) -> State:
    state = now.state
    restored = {
        key: pin_for(now, key, model, left)
        for key, model in target.models.items()
        if left.models.get(key) != model
    }
    ours = target.but(config={}) if state.declaration.config_led else target
    as_declared = canonical(ours.frame) == canonical(state.declaration.outline.frame)
    same_variants = (state.pins.weights or {}).keys() == weights(target.config).keys()
    pins = state.pins.but(
        models={key: pin for key, pin in state.pins.models.items() if key in target.models} | restored,
        weights=state.pins.weights if same_variants else None,
        config=None if as_declared else target,
    )
    return state.but(pins=pins)
