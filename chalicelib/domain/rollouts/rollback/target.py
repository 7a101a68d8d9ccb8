"""Where a way back lands. Each function gives a landing that passes the door, or raises RuledOut with the reason."""

from collections.abc import Callable, Container, Iterable, Iterator, Sequence, Set
from copy import deepcopy
from functools import partial
from typing import NamedTuple

from chalicelib.core.changes.outcome import Blame
from chalicelib.core.changes.plan import Plan
from chalicelib.core.changes.rollout import GOING_BACK, Scope
from chalicelib.core.documents.normal_form import containers
from chalicelib.core.resources.component import base_of
from chalicelib.core.resources.packages import describe_model
from chalicelib.core.resources.slots import Slot
from chalicelib.core.resources.sources import UNKNOWN_VERSION, Sort
from chalicelib.core.resources.traffic import (
    Capacity,
    Weights,
    capacities,
    takes_weights,
    unequal_shares,
    weights,
    with_values,
)
from chalicelib.core.values import Json
from chalicelib.domain import door
from chalicelib.domain.declaration.revision import NOTHING, Revision
from chalicelib.domain.planning.planner import make_plan
from chalicelib.domain.rollouts.rollback import weights as traffic
from chalicelib.domain.situation import Earlier, Situation

_MOST_COMPARED = 10
WEIGHTS_BACK = Scope(weights=True, going_back=True)


class Landing(NamedTuple):
    target: Revision
    scope: Scope
    plan: Plan
    passed_over: tuple[str, ...] = ()
    instead_of: Revision | None = None
    """For one that only drains some builds, the revision without them."""

    def after(self, reasons: Iterable[str]) -> "Landing":
        """With the reasons why nearer ones would not do."""
        told = tuple(dict.fromkeys(reasons))
        return self._replace(plan=self.plan + Plan(notes=told), passed_over=(*told, *self.passed_over))


class RuledOut(Exception):
    def __init__(self, *reasons: str) -> None:
        # Several ways back may fail for one cause.
        new = [
            why
            for n, why in enumerate(reasons[:_MOST_COMPARED])
            if not any(said in why for said in reasons[:n])
        ]
        super().__init__(" ".join(new[:3]))
        self.reasons = reasons


def first_of(ways: Iterable[Callable[[], Landing]]) -> Landing:
    """The one search."""
    reasons: list[str] = []
    for way in ways:
        try:
            return way().after(reasons)
        except RuledOut as ruled_out:
            reasons += ruled_out.reasons
    raise RuledOut(*dict.fromkeys(reasons))


def to_earlier_revisions(
    situation: Situation, left: Revision, *, removing: bool
) -> Iterator[Callable[[], Landing]]:
    """The newest good one of each other combination of models and config."""
    tried = {left.combination_id}
    for earlier in situation.earlier:
        revision = _as_it_served(situation, left, earlier)
        combination = revision.combination_id if revision else earlier.good.combination
        if combination not in tried:
            tried |= {combination} if revision else set()
            yield partial(to_revision, situation, left, earlier, removing=removing)


def to_revision(
    situation: Situation, left: Revision, earlier: Earlier, *, named: bool = False, removing: bool = False
) -> Landing:
    """One that is `named` brings its weights. Components that came later stay, unless bad ones are for `removing`."""
    revision, cannot = (
        _as_it_served(situation, left, earlier),
        f"Revision {earlier.good.id} cannot be rolled back to",
    )
    if revision is None:
        raise RuledOut(f"{cannot}: its stored content is lost.")
    later = left.components.keys() - revision.components.keys()
    bad = {slot.host for slot in left.slots if removing and situation.state.standing.of(slot.origin)}
    kept = with_components_of(revision, left, later - bad)
    target = _with_room_for_returning_variants(kept.with_settings_of(left, no_fewer=True), left, earlier)
    had = weights(revision.config) if named else earlier.weights
    live = situation.seen.endpoint.weights if situation.seen.endpoint else had
    differs = takes_weights(target.config) and any(
        now.keys() == had.keys() and unequal_shares(had, now) for now in (weights(target.config), live)
    )
    # Rather than feed a bad sibling, the restored model takes more than it had.
    feeds_bad = any(
        map(situation.state.standing.of, target.origins_on(*traffic.would_gain(situation, target, had)))
    )
    shifts = (named and differs) or (traffic.overloads(situation, left, target, had) and not feeds_bad)
    try:
        return exactly(
            situation,
            traffic.with_weights(target, had if shifts else {}),
            GOING_BACK.but(weights=shifts),
            revision.slots,
        )
    except RuledOut as why:
        raise RuledOut(f"{cannot}: {why}") from None


def to_earlier_builds(situation: Situation, left: Revision, keys: Sequence[str]) -> Landing:
    """Each of these slots gets the last build that served well in its place. All else stays as it is today."""
    target, shifts, reasons = left, False, list[str]()
    for key in keys:
        earlier, build = _last_good_build(situation, left, key, reasons)
        target = target.with_builds({key: build})
        if traffic.overloads(situation, left, target, earlier.weights):
            shifted = _with_earlier_weights(situation, target, earlier)
            target, shifts = shifted or target, shifts or shifted is not None
    restored = [slot for slot in target.slots if slot.key in keys]
    return exactly(situation, target, GOING_BACK.but(weights=shifts), restored).after(reasons)


def to_weights(situation: Situation, had: Weights, then: Revision | None) -> Landing:
    """In place, on whatever serves."""
    applied = situation.state.applied
    assert applied is not None
    if why := traffic.why_not_these_weights(situation, applied, had, then):
        raise RuledOut(f"The earlier weights cannot be restored: {why}")
    return exactly(situation, traffic.with_weights(applied, had), WEIGHTS_BACK)


def without_traffic(situation: Situation, keys: Container[str]) -> Landing:
    """For builds that cannot be replaced now."""
    applied = situation.state.applied or NOTHING
    target = traffic.drained(situation, applied, {slot.host for slot in applied.slots if slot.key in keys})
    if target is None:
        raise RuledOut
    return exactly(situation, target, WEIGHTS_BACK).after(["Its traffic is taken away in place."])


def exactly(situation: Situation, target: Revision, scope: Scope, restored: Sequence[Slot] = ()) -> Landing:
    """The `restored` slots must be fit to serve. The door has its say on whatever else the plan would load."""
    if scope.content:
        if bad := [one for one in situation.state.standing.against(target) if one.fields]:
            raise RuledOut(f"{bad[-1].in_words().rstrip('.')}.")
        at_stake = [slot for slot in restored if not _stays_idle(situation, target, slot)]
        if why := next(filter(None, (_why_unfit(situation, target, slot) for slot in at_stake)), None):
            raise RuledOut(why)
        target = _with_approved_images(situation, target)
    plan = make_plan(situation, target, scope)
    if plan.refusal:
        raise RuledOut(plan.refusal.message)
    return Landing(target, scope, plan)


def with_components_of(revision: Revision, other: Revision, names: Set[str]) -> Revision:
    """Those that have no variant or base left to run on are not taken."""
    fitting = {
        n for n in names if other.components[n].get("VariantName") in (None, *weights(revision.config))
    }
    hosts = revision.components.keys() | fitting
    fitting = {name for name in fitting if base_of(other.components[name]) in (None, *hosts)}
    return revision.with_hosts_of(other, fitting) if fitting else revision


def _stays_idle(situation: Situation, target: Revision, slot: Slot) -> bool:
    """It is there already, and is to get no traffic."""
    here = any(one.origin == slot.origin for one in situation.state.loaded_on.get(slot.host, ()))
    return here and weights(target.config).get(slot.host) == 0


def _why_unfit(situation: Situation, target: Revision, slot: Slot) -> str | None:
    """A failure that was not the model's fault says nothing against one that has served well."""
    state = situation.state
    if slot.build is None:
        return None
    found = door.objection(state, situation.seen, GOING_BACK, door.Entrant(slot, starts=False, gains=True))
    if found:
        return f"{found.why.rstrip('.')}."
    if slot.origin in state.loaded_origins and any(
        one.build == slot.build for one in state.loaded_on.get(slot.host, ())
    ):
        return None
    for block in state.spec.blocks:
        if block.blame is Blame.MODEL and not block.only_settings and block.covers(target):
            return f"it is blocked ({str(block).rstrip('.')})."
    found = door.objection(state, situation.seen, GOING_BACK, door.Entrant(_with_digests(situation, slot)))
    return f"{found.why}." if found else None


def _last_good_build(
    situation: Situation, left: Revision, key: str, reasons: list[str]
) -> tuple[Earlier, Json]:
    """Found by its place, since the model that was there before sagekeeper had no key."""
    slot = next(slot for slot in left.slots if slot.key == key)
    tried = [slot.build]
    for earlier in situation.earlier:
        build = earlier.revision and earlier.revision.build_for(slot)
        if not build or build in tried:
            continue
        tried.append(build)
        candidate = left.with_builds({key: build})
        bad = [
            one.in_words()
            for one in situation.state.standing.against(candidate)
            if one.fields and not one.covers(left)
        ]
        if not (why := next(iter(bad), None) or _why_unfit(situation, candidate, slot._replace(build=build))):
            return earlier, build
        reasons.append(f"{describe_model(build)} was passed over, since {why}")
    raise RuledOut(*reasons)


def _with_earlier_weights(situation: Situation, target: Revision, earlier: Earlier) -> Revision | None:
    """A variant that has been added since gets no traffic. One that gains some gets the model that it had then."""
    then = earlier.revision or target
    had = {name: earlier.weights.get(name, 0) for name in weights(target.config)}
    for name in set(traffic.would_gain(situation, target, had)) & set(traffic.other_models(target, then)):
        for slot in target.slots_on(name):
            build = then.build_for(slot)
            if slot.build and build and not _why_unfit(situation, target, slot._replace(build=build)):
                target = target.with_builds({slot.key: build})
    return (
        None
        if traffic.why_not_these_weights(situation, target, had, None)
        else traffic.with_weights(target, had)
    )


def _with_approved_images(situation: Situation, target: Revision) -> Revision:
    """What would be loaded from a tag that has moved is named by the digest that served."""
    pinned = {slot.key: new.build for slot in target.slots if (new := _with_digests(situation, slot)) != slot}
    if not pinned:
        return target
    loading = target.hosts_unlike(situation.state.applied or NOTHING)
    keys = {slot.key for slot in target.slots if slot.host in loading}
    return target.with_builds({key: build for key, build in pinned.items() if build and key in keys})


def _with_digests(situation: Situation, slot: Slot) -> Slot:
    """A package's image cannot be named otherwise."""
    state = situation.state
    for source, _ in door.changed_sources(state, situation.seen, slot, going_back=True):
        version = state.standing.approved.get(slot.origin, {}).get(source.key, UNKNOWN_VERSION)
        if source.sort is Sort.IMAGE and version != UNKNOWN_VERSION:
            slot = slot._replace(build=deepcopy(slot.build))
            for container in containers(slot.build or {}):
                if container.get("Image") == source.address:
                    container["Image"] = source.at_digest(version)
    return slot


def _as_it_served(situation: Situation, left: Revision, earlier: Earlier) -> Revision | None:
    """On a config-led endpoint only the components go back."""
    if earlier.revision and situation.state.declaration.config_led:
        return earlier.revision.with_contents([left.endpoint_content()])
    return earlier.revision


def _with_room_for_returning_variants(target: Revision, left: Revision, earlier: Earlier) -> Revision:
    """One that was removed or renamed comes back with the instances that it had, which scaling may have raised."""
    counts = {
        place: max(count, earlier.good.counts.get(place.variant, 0))
        for place, count in capacities(target.config).items()
        if place.capacity is Capacity.INSTANCES and place.variant not in weights(left.config)
    }
    return target.but(config=with_values(target.config, {}, counts))
