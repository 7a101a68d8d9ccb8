"""The way back that nobody has to ask for. It is looked for as long as something serves that must not."""

from collections.abc import Callable, Iterator
from functools import partial

from chalicelib.core.changes.rollout import GOING_BACK, SERVICE, Asker
from chalicelib.core.resources.packages import in_group
from chalicelib.domain.declaration.revision import Revision
from chalicelib.domain.desired.tracking import way_back_was_cancelled
from chalicelib.domain.observation import Observation
from chalicelib.domain.rollouts.rollback import target as landing
from chalicelib.domain.rollouts.rollback.target import Landing, RuledOut
from chalicelib.domain.situation import Situation
from chalicelib.domain.state.state import State


def must_go(state: State, seen: Observation, revision: Revision | None) -> list[str]:
    """The keys whose builds are bad and answer requests, or are rejected under `OnRejection: rollback`."""
    if revision is None or not state.declaration.manages:
        return []
    answering = {(slot.host, slot.origin) for slot in state.answering}
    ours = [slot for slot in revision.slots if slot.in_component or not state.declaration.config_led]
    bad = {one.origin for one in state.standing.bad}
    keys = [slot.key for slot in ours if slot.origin in bad and (slot.host, slot.origin) in answering]
    return list(dict.fromkeys([*keys, *rejected_keys(state, seen, revision)]))


def rejected_keys(state: State, seen: Observation, revision: Revision) -> list[str]:
    """The slots that follow their group, and whose version has been withdrawn."""
    declaration, found = state.declaration, []
    for slot in revision.slots if declaration.rolls_back_rejected else ():
        # A rollout that stopped half way leaves one declared model under two keys, so its place counts too.
        name = (
            slot.key
            if slot.key in declaration.tracks
            else declaration.outline.slot_keys.get(slot.path, slot.key)
        )
        track = declaration.tracks.get(name)
        follows = track and track.version is None and name not in state.spec.pins.models
        if (
            follows
            and track
            and slot.package
            and in_group(slot.package, track.group)
            and seen.withdrawn(slot.package)
        ):
            found.append(slot.key)
    return found


def is_due(state: State, seen: Observation, revision: Revision | None) -> bool:
    if revision is None or way_back_was_cancelled(state):
        return False
    ours = state.declaration.manages and not state.declaration.config_led
    return bool(must_go(state, seen, revision)) or (
        ours and any(bad.fields for bad in state.standing.against(revision))
    )


def way_back(situation: Situation, left: Revision, first: Revision | None = None) -> Landing:
    """To `first` if that will do; else slot by slot, to a whole revision, or at least out of the traffic."""
    keys = must_go(situation.state, situation.seen, left)

    def ways() -> Iterator[Callable[[], Landing]]:
        if first and first.combination_id != left.combination_id:
            yield partial(_to_first, situation, first)
        if keys:
            yield partial(landing.to_earlier_builds, situation, left, keys)
        # One slot's trouble stops no other.
        for key in keys if keys[1:] else ():
            yield partial(landing.to_earlier_builds, situation, left, [key])
        # A slot that was only rejected, or never had another build, is no reason to take back the others.
        bad_fields = any(bad.fields for bad in situation.state.standing.against(left))
        if first or bad_fields:
            yield from landing.to_earlier_revisions(situation, left, removing=True)

    try:
        return landing.first_of(ways())
    except RuledOut as stopped:
        if not stopped.reasons:
            raise
        try:
            return landing.without_traffic(situation, keys).after(stopped.reasons)
        except RuledOut:
            raise stopped from None


def aim(situation: Situation) -> Landing | None:
    """The way back that is about to be planned, if there is one. Raises RuledOut."""
    state, running = situation.state, situation.state.running
    if running and running.reverting:
        if running.plan or running.rollout.from_config:
            return None
        arrived = running.reverting.left
        return way_back(
            situation.with_state(state.having(state.serving.with_applied(arrived))), arrived, running.target
        )
    left = state.heading_for
    if left is None or (running and running.goes_back) or not is_due(state, situation.seen, left):
        return None
    if any(one.scope.going_back and one.asker is Asker.PERSON for one in state.rollouts.queue):
        return None
    return way_back(situation, left, _pinned(situation, left))


def _pinned(situation: Situation, left: Revision) -> Revision | None:
    """Where a person's rollback was going, which is tried again."""
    state, pins = situation.state, situation.state.spec.pins
    if not any(bad.rolled_back and bad.actor != SERVICE for bad in state.standing.against(left)):
        return None
    target = pins.config.with_settings_of(left, no_fewer=True) if pins.config else left
    target = target.but(config=pins.traffic_on(target.config))
    return target.with_builds({key: pin.model for key, pin in pins.models.items()})


def _to_first(situation: Situation, first: Revision) -> Landing:
    """What has been rejected meanwhile gives way too."""
    if keys := rejected_keys(situation.state, situation.seen, first):
        first = landing.to_earlier_builds(situation, first, keys).target
    return landing.exactly(situation, first, GOING_BACK, first.slots)
