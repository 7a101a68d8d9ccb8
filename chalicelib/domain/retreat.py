"""The rollback that `OnRejection: rollback` makes: each rejected model gives way to the last that served well."""

from typing import NamedTuple

from chalicelib.domain import way_back
from chalicelib.domain.blocks import Cause
from chalicelib.domain.good_revisions import Earlier
from chalicelib.domain.observation import Observation
from chalicelib.domain.packages import in_group, package_of
from chalicelib.domain.revision import Revision
from chalicelib.domain.rollout import Trigger
from chalicelib.domain.situation import Situation
from chalicelib.domain.state import State
from chalicelib.domain.values import Json


class Retreat(NamedTuple):
    target: Revision
    shifts: bool
    """Whether the weights go back too."""


def rejected_keys(state: State, seen: Observation, *revisions: Revision | None) -> list[str]:
    """The models that follow their group, and whose version has lost its approval."""
    if not state.declaration.rolls_back_rejected:
        return []
    tracks = state.declaration.tracks
    return [
        key
        for revision in filter(None, revisions)
        for key, model in revision.models.items()
        if key in tracks and tracks[key].version is None and key not in state.pins.models
        if (package := package_of(model)) and in_group(package, tracks[key].group)
        if seen.lost_approval(package)
    ]


def retreat_from(now: Situation, left: Revision | None) -> Retreat | None:
    """None if nothing in this revision is rejected, or there is nothing to go back to."""
    if left is None or has_failed(now.state):
        return None
    target, shifts = left, False
    for key in rejected_keys(now.state, now.seen, left):
        if found := _last_good(now, left, key):
            earlier, model = found
            target = target.but(models=target.models | {key: model})
            if way_back.overloads(now, left, target, earlier.weights):
                target, shifts = way_back.with_weights(target, earlier.weights), True
    return None if target == left else Retreat(target, shifts)


def has_failed(state: State) -> bool:
    """One failed retreat is enough: trying each older version in turn could go on for hours."""
    since = int(state.good[0].rollout or 0) if state.good else 0
    return any(
        block.trigger is Trigger.REJECTION
        and block.cause is not Cause.ROLLED_BACK
        and int(block.rollout) > since
        for block in state.blocks
    )


def _last_good(now: Situation, left: Revision, key: str) -> tuple[Earlier, Json] | None:
    """Found by its place, since the model that was there before sagekeeper had no key."""
    places = [slot for slot, name in left.slots.items() if name == key]
    for earlier in now.earlier:
        if earlier.revision is None:
            continue
        before = earlier.revision.slots
        model = earlier.revision.models.get(next((before[s] for s in places if s in before), key))
        alone = model and left.but(models={key: model})
        if model and alone and not way_back.why_unusable(now, alone):
            return earlier, model
    return None
