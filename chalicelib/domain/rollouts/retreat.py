"""The rollback that `OnRejection: rollback` makes: each rejected model gives way to the last that served well."""

from collections.abc import Iterator
from typing import NamedTuple

from chalicelib.core.resources.packages import in_group, package_of
from chalicelib.core.resources.traffic import weights
from chalicelib.core.values import Json
from chalicelib.domain.declaration.revision import Revision
from chalicelib.domain.desired.tracking import retreat_has_ended
from chalicelib.domain.observation import Observation
from chalicelib.domain.rollouts import way_back
from chalicelib.domain.situation import Earlier, Situation
from chalicelib.domain.sources.going_back import why_not_loadable, with_recorded_digests
from chalicelib.domain.state.state import State


class Retreat(NamedTuple):
    target: Revision
    shifts: bool
    """Whether the weights go back too."""


def rejected_keys(state: State, seen: Observation, *revisions: Revision | None) -> list[str]:
    """The models that follow their group, and whose version has lost its approval."""
    if not state.declaration.rolls_back_rejected:
        return []
    tracks, declared = state.declaration.tracks, state.declaration.outline.model_keys
    found = []
    for revision in filter(None, revisions):
        for slot, key in revision.model_keys.items():
            # A rollout that stopped half way leaves one declared model under two keys, so its place counts too.
            name = key if key in tracks else declared.get(slot, key)
            track, package = tracks.get(name), package_of(revision.models.get(key))
            follows = track and track.version is None and name not in state.spec.pins.models
            if (
                follows
                and track
                and package
                and in_group(package, track.group)
                and seen.lost_approval(package)
            ):
                found.append(key)
    return list(dict.fromkeys(found))


def retreat_from(situation: Situation, left: Revision | None) -> Retreat | None:
    """None if nothing in this revision is rejected, or there is nothing to go back to."""
    if left is None or retreat_has_ended(situation.state):
        return None
    retreat = Retreat(left, shifts=False)
    for key in rejected_keys(situation.state, situation.seen, left):
        if found := _last_good(situation, left, key):
            earlier, model = found
            retreat = retreat._replace(target=retreat.target.but(models=retreat.target.models | {key: model}))
            if way_back.overloads(situation, left, retreat.target, earlier.weights):
                retreat = _with_earlier_weights(situation, retreat, earlier)
    return None if retreat.target == left else retreat


def _with_earlier_weights(situation: Situation, retreat: Retreat, earlier: Earlier) -> Retreat:
    """A variant that has been added since gets no traffic. One that gains some gets the model that it had then."""
    target, then = retreat.target, earlier.revision or retreat.target
    had = {name: earlier.weights.get(name, 0) for name in weights(target.config)}
    models = {}
    for name in set(way_back.gaining(situation, target, had)) & set(way_back.other_models(target, then)):
        for key, old in zip(target.keys_on(name), then.keys_on(name), strict=False):
            if key in target.models and old in then.models:
                models[key] = then.models[old]
    usable = {
        k: m for k, m in models.items() if not way_back.why_unusable(situation, target.but(models={k: m}))
    }
    target = target.but(models=target.models | usable)
    if way_back.why_not_these_weights(situation, target, had, None):
        return retreat
    return Retreat(way_back.with_weights(target, had), shifts=True)


def after_failed_verification(situation: Situation) -> Revision | None:
    """What served before, or if that never passed either, the last revision that did."""
    state, applied = situation.state, situation.state.applied
    if applied is None:
        return None
    if not (
        state.serving.cut_short or state.spec.found_wanting(applied) or why_not_loadable(situation, applied)
    ):
        retreat = retreat_from(situation, applied)
        return with_recorded_digests(situation, retreat.target if retreat else applied)
    for earlier in situation.earlier:
        good = earlier.revision
        if good and not (way_back.why_unusable(situation, good) or state.spec.found_wanting(good)):
            if state.declaration.config_led:
                good = good.with_contents([applied.endpoint_content()])
            target = with_recorded_digests(situation, good).with_settings_of(applied, no_fewer=True)
            shifts = way_back.overloads(situation, applied, target, earlier.weights)
            return way_back.with_weights(target, earlier.weights if shifts else {})
    return None


def passed_over(situation: Situation, left: Revision) -> dict[str, str]:
    """The packages that a retreat skips because they no longer hold what served, each with the reason."""
    found = {}
    for key in rejected_keys(situation.state, situation.seen, left):
        for _, alone in _candidates(situation, left, key):
            if not way_back.why_unusable(situation, alone):
                break
            if (package := package_of(alone.models[key])) and (why := why_not_loadable(situation, alone)):
                found[package] = why
    return found


def _last_good(situation: Situation, left: Revision, key: str) -> tuple[Earlier, Json] | None:
    for earlier, alone in _candidates(situation, left, key):
        if not way_back.why_unusable(situation, alone):
            return earlier, with_recorded_digests(situation, alone).models[key]
    return None


def _candidates(situation: Situation, left: Revision, key: str) -> Iterator[tuple[Earlier, Revision]]:
    """Found by its place, since the model that was there before sagekeeper had no key."""
    places = [slot for slot, name in left.model_keys.items() if name == key]
    for earlier in situation.earlier:
        if earlier.revision is None:
            continue
        before = earlier.revision.model_keys
        if model := earlier.revision.models.get(next((before[s] for s in places if s in before), key)):
            yield earlier, left.but(models={key: model})
