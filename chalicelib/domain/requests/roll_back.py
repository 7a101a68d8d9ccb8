"""A person's rollback: it fixes its target, pins what it restores, and says that what it leaves is bad."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

from chalicelib.core.changes.outcome import Blame
from chalicelib.core.changes.rollout import Origin, Rollout, Trigger
from chalicelib.core.documents.difference import canonical
from chalicelib.core.errors import Conflict, Fault, Invalid, NotFound, suggestion
from chalicelib.core.resources.traffic import Weights, takes_weights, unequal_shares, weights
from chalicelib.core.values import Value, sentences
from chalicelib.domain.declaration.revision import Revision
from chalicelib.domain.planning.planner import make_plan
from chalicelib.domain.requests.choices import pin_for
from chalicelib.domain.requests.roll_out import Accepted, requested
from chalicelib.domain.rollouts.rollback import target as landing
from chalicelib.domain.rollouts.rollback.target import Landing, RuledOut
from chalicelib.domain.rollouts.rollback.weights import undoing_weights, with_weights
from chalicelib.domain.situation import Earlier, Situation
from chalicelib.domain.state.blocks import Cause, after_failure
from chalicelib.domain.state.standing import found_bad
from chalicelib.domain.state.state import State


class WayBack(Value):
    revision: str | None = None
    weights_only: bool = False
    models: tuple[str, ...] = ()


def roll_back(situation: Situation, way: WayBack, actor: str, reason: str | None) -> Accepted:
    left, found = aim(situation, way)
    state, target, scope = situation.state, found.target, found.scope
    if scope.content:
        state = _pinned(situation, left, target, way.models)
    if scope.weights:
        state = undoing_weights(situation, state, left, target)
    details = [
        f"{key}: {model}"
        for key, model in target.summary.items()
        if scope.content and key in (way.models or [key])
    ]
    details += [f"weight of {name}: {w:g}" for name, w in weights(target.config).items() if scope.weights]
    state = requested(
        situation, state, Origin.by(actor, Trigger.ROLLBACK, reason), scope, [*details, *found.passed_over]
    )
    state = state.having(state.rollouts.fixing_target(target, found.passed_over))
    if undone := target if scope.content else found.instead_of:
        state = _with_verdict(state, state.rollouts.queue[0], left, undone)
    return Accepted(state=state, target=target, plan=found.plan)


def aim(situation: Situation, way: WayBack) -> tuple[Revision, Landing]:
    """What it leaves, and where it lands."""
    state = situation.state
    if way.models and (way.revision or way.weights_only):
        raise Invalid(
            "request", [Fault(path="models", message="goes with neither a revision nor weights_only")]
        )
    # During a ramp, a rollback that names nothing is about the ramp and about no model.
    ramping = state.rollouts.ramp is not None and not (way.revision or way.models)
    if state.declaration.config_led and not (
        state.declaration.outline.components or way.weights_only or ramping
    ):
        message = f"{state.name} is config-led, so its owner's tool decides what it serves. Roll back there."
        raise Conflict("config_led", message)
    chosen = _named(situation, way.revision) if way.revision else None
    left = _leaving(situation, way)
    if left is None:
        raise Conflict("no_target", f"{state.name} has not served anything yet.")
    try:
        if ramping:
            return left, _before_the_ramp(situation, left)
        if way.weights_only:
            return left, _only_weights(situation, left, chosen)
        if chosen:
            return left, landing.to_revision(situation, left, chosen, named=True)
    except RuledOut as why:
        bad = chosen and chosen.revision and state.standing.against(chosen.revision)
        way_out = f"To deploy it all the same: sagekeeper rollout {state.name} --model KEY=VERSION --retry"
        raise Conflict("cannot_rebuild", str(sentences(str(why), way_out if bad else None))) from None
    return _slots(situation, left, way.models) if way.models else _last_change(situation, left)


def _named(situation: Situation, wanted: str) -> Earlier:
    name = situation.state.name
    for earlier in situation.earlier:
        if earlier.good.id == wanted:
            return earlier
    raise NotFound(f"{name} has no good revision {wanted}. See: sagekeeper history {name} --revisions")


def _leaving(situation: Situation, way: WayBack) -> Revision | None:
    """What a rollout is moving to, or else what really serves."""
    state, running = situation.state, situation.state.running
    if way.models and (
        under_way := state.rollouts.rollback_to or (running and running.goes_back and running.target)
    ):
        return under_way
    if running and not running.rollout.scope.going_back and not (running.ramp and way.models):
        return running.reverting.left if running.reverting else running.target
    if (applied := state.applied) is None:
        return None
    serving = applied.with_contents(situation.strayed(applied), applied.model_keys).with_settings_of(applied)
    # Somebody who has gone back by hand has left the applied revision, and wants that to stick.
    good = [
        one.revision for one in situation.earlier if one.revision and not state.standing.against(one.revision)
    ]
    by_hand = serving.origins - applied.origins
    return applied if by_hand and by_hand <= {origin for one in good for origin in one.origins} else serving


def _slots(situation: Situation, left: Revision, keys: Sequence[str]) -> tuple[Revision, Landing]:
    ours = {
        s.key
        for s in left.slots
        if s.build and (s.in_component or not situation.state.declaration.config_led)
    }
    message = "is not a model or an adapter of this endpoint"
    if faults := [
        Fault(path="models", message=f"has {key}, which {message}{suggestion(key, ours)}")
        for key in keys
        if key not in ours
    ]:
        raise Invalid("request", faults)
    try:
        return left, landing.to_earlier_builds(situation, left, list(dict.fromkeys(keys)))
    except RuledOut as why:
        message = f"{situation.state.name} has no earlier good model to roll back to for {' or '.join(keys)}."
        return left, _drained(situation, left, keys, why, message)


def _last_change(situation: Situation, left: Revision) -> tuple[Revision, Landing]:
    """The newest with other models or config; or if there is none that will do, the earlier weights."""
    name = situation.state.name
    others = [
        one.revision
        for one in situation.earlier
        if one.revision and one.good.combination != left.combination_id
    ]
    if others and (added := sorted(left.components.keys() - others[0].components.keys())):
        kept = landing.with_components_of(others[0], left, set(added))
        if kept.combination_id == left.combination_id and not situation.state.standing.against(others[0]):
            raise Conflict(
                "no_target",
                f"The last change only added {', '.join(added)}, and a rollback removes nothing that serves. Take it "
                f"out of the declaration, or name what should go back: sagekeeper rollback {name} --model KEY",
            )
    # An endpoint that was moved back by hand stays where it is.
    ways = list(landing.to_earlier_revisions(situation, left, removing=False))
    for earlier in situation.earlier if situation.strayed(left) else ():
        if earlier.revision and earlier.revision.origins == situation.state.loaded_origins != left.origins:
            ways.insert(0, partial(landing.to_revision, situation, left, earlier))
            break
    message = f"{name} has no earlier good revision to roll back to."
    try:
        return left, landing.first_of(ways)
    except RuledOut as stopped:
        reasons = stopped.reasons
    if found := _earlier_weights(situation, left, lambda one: one.good.combination == left.combination_id):
        try:
            return left, landing.to_weights(situation, *found).after(reasons)
        except RuledOut as why:
            reasons = (*why.reasons, *reasons)
    keys = [slot.key for slot in left.slots if others and slot.build != others[0].build_for(slot)]
    return left, _drained(situation, left, keys, RuledOut(*reasons), message)


def _drained(
    situation: Situation, left: Revision, keys: Sequence[str], why: RuledOut, message: str
) -> Landing:
    """Only where there was something to go back to, and it was stopped."""
    if why.reasons:
        with suppress(RuledOut):
            without = left.but(models={key: model for key, model in left.models.items() if key not in keys})
            return landing.without_traffic(situation, keys).after(why.reasons)._replace(instead_of=without)
    unmarked = (
        " Nothing was marked as bad. To keep a version from other endpoints, reject it in the registry."
    )
    raise Conflict("no_target", f"{message} {why}".strip() + (unmarked if why.reasons else ""))


def _before_the_ramp(situation: Situation, left: Revision) -> Landing:
    running, endpoint = situation.state.running, situation.seen.endpoint
    start = running.start if running and running.ramp else None
    had = start.weights if start else endpoint.weights if endpoint else {}
    target = with_weights(situation.state.applied or left, had)
    return Landing(target, landing.WEIGHTS_BACK, make_plan(situation, target, landing.WEIGHTS_BACK))


def _only_weights(situation: Situation, left: Revision, chosen: Earlier | None) -> Landing:
    if chosen is None:
        if found := _earlier_weights(situation, left, lambda _: True):
            return landing.to_weights(situation, *found)
        raise Conflict("no_target", f"{situation.state.name} has no earlier weights to go back to.")
    if chosen.revision is None or weights(chosen.revision.config).keys() != weights(left.config).keys():
        why = "it has other variants" if chosen.revision else "its stored content is lost"
        raise RuledOut(f"The weights of revision {chosen.good.id} cannot be restored: {why}.")
    return landing.to_weights(situation, weights(chosen.revision.config), chosen.revision)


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


def _pinned(situation: Situation, left: Revision, target: Revision, only: Sequence[str]) -> State:
    state, pins = situation.state, situation.state.spec.pins
    restored = {
        key: pin_for(situation, key, build, left)
        for key, build in target.builds.items()
        if left.builds.get(key) != build
    }
    pins = pins.but(models={key: pin for key, pin in pins.models.items() if key in target.builds} | restored)
    if not only:
        ours = target.but(config={}) if state.declaration.config_led else target
        as_declared = canonical(ours.layout) == canonical(state.declaration.outline.layout)
        same_variants = (pins.weights or {}).keys() == weights(target.config).keys()
        pins = pins.but(
            weights=pins.weights if same_variants else None, config=None if as_declared else target
        )
    return state.having(state.spec.with_pins(pins))


def _with_verdict(state: State, rollback: Rollout, left: Revision, restored: Revision) -> State:
    origins = left.origins - restored.origins
    reason = rollback.reason or ""
    marks = found_bad(rollback, left, restored, origins, reason=reason, rolled_back=True, everywhere=True)
    state = state.having(state.standing.marking(marks))
    if not origins or left.config_id == restored.config_id or not rollback.scope.content:
        return state
    # The config that came with a bad build is not tried with the builds that are restored.
    block = after_failure(
        rollback.but(error=reason), left, restored, Cause.ROLLED_BACK, Blame.UNKNOWN, swapped=True
    )
    return state.having(state.spec.blocking([block.but(came_with=None)]))
