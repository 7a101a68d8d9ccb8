"""A person's rollback: it fixes its target, pins what it restores and blocks what it leaves."""

from collections.abc import Callable
from typing import NamedTuple

from chalicelib.core.changes.plan import Plan
from chalicelib.core.changes.rollout import GOING_BACK, Origin, Scope, Trigger
from chalicelib.core.documents.difference import canonical
from chalicelib.core.errors import Conflict, NotFound
from chalicelib.core.resources.traffic import (
    Capacity,
    Weights,
    capacities,
    takes_weights,
    unequal_shares,
    weights,
    with_values,
)
from chalicelib.core.values import Value
from chalicelib.domain.declaration.revision import Revision
from chalicelib.domain.planning.planner import make_plan
from chalicelib.domain.requests.choices import pin_for
from chalicelib.domain.requests.roll_out import Accepted, requested
from chalicelib.domain.rollouts import way_back
from chalicelib.domain.situation import Earlier, Situation
from chalicelib.domain.sources.going_back import with_recorded_digests
from chalicelib.domain.state.blocks import after_rollback
from chalicelib.domain.state.state import State


class WayBack(Value):
    revision: str | None = None
    weights_only: bool = False


class _Landing(NamedTuple):
    target: Revision
    scope: Scope
    plan: Plan
    passed_over: tuple[str, ...] = ()


def roll_back(situation: Situation, way: WayBack, actor: str, reason: str | None) -> Accepted:
    state, left = situation.state, _leaving(situation)
    # During a ramp, a rollback is about the ramp and about no model.
    ramping = state.rollouts.ramp is not None and way.revision is None
    way = way.but(weights_only=True) if ramping else way
    if state.declaration.config_led and not (state.declaration.outline.components or way.weights_only):
        message = f"{state.name} is config-led, so its owner's tool decides what it serves. Roll back there."
        raise Conflict("config_led", message)
    chosen = _named(situation, way.revision) if way.revision else None
    if left is None:
        raise Conflict("no_target", f"{state.name} has not served anything yet.")
    if ramping:
        target, scope, plan, passed_over = _before_the_ramp(situation, left)
    elif way.weights_only:
        target, scope, plan, passed_over = _only_weights(situation, left, chosen)
    else:
        target, scope, plan, passed_over = (
            _landing(situation, left, chosen, named=True) if chosen else _last_usable(situation, left)
        )

    if scope.content:
        state = _pinned(situation, left, target)
    if scope.weights:
        state = way_back.undoing_weights(situation, state, left, target)
    details = [f"{key}: {model}" for key, model in target.summary.items()] if scope.content else []
    details += [f"weight of {name}: {w:g}" for name, w in weights(target.config).items() if scope.weights]
    details += passed_over
    state = requested(situation, state, Origin.by(actor, Trigger.ROLLBACK, reason), scope, details)
    state = state.having(state.rollouts.fixing_target(target, passed_over))
    if scope.content:
        state = state.having(state.spec.blocking(after_rollback(state.rollouts.queue[0], left, target)))
    return Accepted(state=state, target=target, plan=plan)


def _named(situation: Situation, wanted: str) -> Earlier:
    name = situation.state.name
    for earlier in situation.earlier:
        if earlier.good.id == wanted:
            return earlier
    raise NotFound(f"{name} has no good revision {wanted}. See: sagekeeper history {name} --revisions")


def _leaving(situation: Situation) -> Revision | None:
    """What a rollout is moving to, or else what really serves."""
    state = situation.state
    if (running := state.running) and not running.rollout.scope.going_back:
        return running.reverting.left if running.reverting else running.target
    if (applied := state.applied) is None:
        return None
    return applied.with_contents(situation.strayed(applied), applied.model_keys).with_settings_of(applied)


def _last_usable(situation: Situation, left: Revision) -> _Landing:
    """The newest with other models or config; or if there is none that will do, the earlier weights."""
    refusals: list[str] = []
    tried = {left.combination_id}
    for earlier in situation.earlier:
        revision = _for_this_endpoint(situation, left, earlier)
        combination = revision.combination_id if revision else earlier.good.combination
        if combination not in tried:
            try:
                landing = _landing(situation, left, earlier, named=False)
                return landing._replace(
                    plan=landing.plan + Plan(notes=tuple(refusals)), passed_over=tuple(refusals)
                )
            except Conflict as refusal:
                refusals.append(refusal.message)
            tried |= {combination} if revision else set()
    if found := _earlier_weights(situation, left, lambda one: one.good.combination == left.combination_id):
        try:
            return _in_place(situation, *found)
        except Conflict as refusal:
            refusals.insert(0, refusal.message)
    message = f"{situation.state.name} has no earlier good revision to roll back to."
    raise Conflict("no_target", " ".join([message, *refusals[:3]]))


def _landing(situation: Situation, left: Revision, earlier: Earlier, *, named: bool) -> _Landing:
    """A revision that was asked for by name brings its weights. Otherwise they are kept if that is safe."""
    served, revision = _as_it_served(situation, left, earlier), _for_this_endpoint(situation, left, earlier)
    cannot = f"Revision {earlier.good.id} cannot be rolled back to"
    if served is None or revision is None:
        raise Conflict("cannot_rebuild", f"{cannot}: its stored content is lost.")
    # A digest makes it another revision, which its blocks and the record of what it loaded do not name.
    if why := way_back.why_unusable(situation, served) or way_back.why_unusable(situation, revision):
        blocked = any(way_back.block_on(situation.state, one) for one in (served, revision))
        way = f" To deploy it all the same: sagekeeper rollout {situation.state.name} --model KEY=VERSION --retry"
        raise Conflict(
            "cannot_rebuild",
            f"{cannot}: {why}" + way * (named and blocked),
        )
    target = _with_room_for_returning_variants(revision.with_settings_of(left, no_fewer=True), left, earlier)
    had = weights(revision.config) if named else earlier.weights
    live = situation.seen.endpoint.weights if situation.seen.endpoint else had
    differs = takes_weights(target.config) and any(
        kept.keys() == had.keys() and unequal_shares(had, kept) for kept in (weights(target.config), live)
    )
    shifts = (named and differs) or way_back.overloads(situation, left, target, had)
    target, scope = way_back.with_weights(target, had if shifts else {}), GOING_BACK.but(weights=shifts)
    plan = make_plan(situation, target, scope)
    if plan.refusal:
        raise Conflict("cannot_rebuild", f"{cannot}. {plan.refusal.message}")
    return _Landing(target, scope, plan)


def _with_room_for_returning_variants(target: Revision, left: Revision, earlier: Earlier) -> Revision:
    """One that was removed or renamed comes back with the instances that it had, which scaling may have raised."""
    counts = {
        place: max(count, earlier.good.counts.get(place.variant, 0))
        for place, count in capacities(target.config).items()
        if place.capacity is Capacity.INSTANCES and place.variant not in weights(left.config)
    }
    return target.but(config=with_values(target.config, {}, counts))


def _for_this_endpoint(situation: Situation, left: Revision, earlier: Earlier) -> Revision | None:
    served = _as_it_served(situation, left, earlier)
    return served and with_recorded_digests(situation, served)


def _as_it_served(situation: Situation, left: Revision, earlier: Earlier) -> Revision | None:
    """On a config-led endpoint only the components go back."""
    if earlier.revision and situation.state.declaration.config_led:
        return earlier.revision.with_contents([left.endpoint_content()])
    return earlier.revision


def _before_the_ramp(situation: Situation, left: Revision) -> _Landing:
    running, endpoint = situation.state.running, situation.seen.endpoint
    start = running.ramp_start if running else None
    had = start.weights if start else endpoint.weights if endpoint else {}
    target, scope = (
        way_back.with_weights(situation.state.applied or left, had),
        Scope(weights=True, going_back=True),
    )
    return _Landing(target, scope, make_plan(situation, target, scope))


def _only_weights(situation: Situation, left: Revision, chosen: Earlier | None) -> _Landing:
    name = situation.state.name
    if chosen is None:
        if found := _earlier_weights(situation, left, lambda _: True):
            return _in_place(situation, *found)
        raise Conflict("no_target", f"{name} has no earlier weights to go back to.")
    if chosen.revision is None or weights(chosen.revision.config).keys() != weights(left.config).keys():
        why = "it has other variants" if chosen.revision else "its stored content is lost"
        raise Conflict(
            "cannot_rebuild", f"The weights of revision {chosen.good.id} cannot be restored: {why}."
        )
    return _in_place(situation, weights(chosen.revision.config), chosen.revision)


def _earlier_weights(
    situation: Situation, left: Revision, counts: Callable[[Earlier], bool]
) -> tuple[Weights, Revision | None] | None:
    """The weights before their last change, by a rollout or by hand, and the revision that had them."""
    state, endpoint = situation.state, situation.seen.endpoint
    if not (state.applied and endpoint and takes_weights(left.config)):
        return None
    applied = weights(state.applied.config)
    current = weights(left.config) if unequal_shares(weights(left.config), applied) else endpoint.weights
    undone = [one.weights for one in situation.earlier if one.good.weights_undone]
    history: list[tuple[Weights, Revision | None]] = [(applied, None)]
    history += [(one.weights, one.revision) for one in situation.earlier if counts(one)]
    if state.declaration.config_led and situation.named:
        history.append((weights(situation.named.config), None))
    for had, then in history:
        if had.keys() == applied.keys() and all(unequal_shares(had, other) for other in (current, *undone)):
            return had, then
    return None


def _in_place(situation: Situation, had: Weights, then: Revision | None) -> _Landing:
    assert situation.state.applied is not None
    if why := way_back.why_not_these_weights(situation, situation.state.applied, had, then):
        raise Conflict("cannot_rebuild", f"The earlier weights cannot be restored: {why}")
    target, scope = way_back.with_weights(situation.state.applied, had), Scope(weights=True, going_back=True)
    plan = make_plan(situation, target, scope)
    if plan.refusal:
        raise Conflict("cannot_rebuild", f"The weights cannot be restored. {plan.refusal.message}")
    return _Landing(target, scope, plan)


def _pinned(situation: Situation, left: Revision, target: Revision) -> State:
    state = situation.state
    restored = {
        key: pin_for(situation, key, model, left)
        for key, model in target.models.items()
        if left.models.get(key) != model
    }
    ours = target.but(config={}) if state.declaration.config_led else target
    as_declared = canonical(ours.frame) == canonical(state.declaration.outline.frame)
    same_variants = (state.spec.pins.weights or {}).keys() == weights(target.config).keys()
    pins = state.spec.pins.but(
        models={key: pin for key, pin in state.spec.pins.models.items() if key in target.models} | restored,
        weights=state.spec.pins.weights if same_variants else None,
        config=None if as_declared else target,
    )
    return state.having(state.spec.with_pins(pins))
