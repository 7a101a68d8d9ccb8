"""What should serve while a part of what is wanted may not: as much of the rest as can go without it."""

from chalicelib.core.changes.rollout import Scope
from chalicelib.core.resources.component import base_of
from chalicelib.core.resources.slots import Slot
from chalicelib.domain import door
from chalicelib.domain.declaration.revision import Revision, content_id
from chalicelib.domain.desired.tracking import applied_version, build_of
from chalicelib.domain.observation import Observation
from chalicelib.domain.state.blocks import Block
from chalicelib.domain.state.state import State


def loadable(
    wanted: Revision, state: State, seen: Observation, scope: Scope
) -> tuple[Revision | None, list[door.Objection]]:
    """Also gives what the door has kept out."""
    applied = state.applied
    if applied is None:
        stopped = _objections(wanted.slots, state, seen, scope)
        return None if stopped or any(
            block.covers(wanted) for block in state.spec.blocks
        ) else wanted, stopped
    candidate, stopped = _unblocked(wanted, applied, state), []
    if candidate.combination_id != applied.combination_id:
        for bad in state.standing.against(candidate):
            if bad.fields and not bad.covers(applied):
                candidate = candidate.with_fields_of(applied, list(bad.fields))
        # First the build that serves stands in for a new one. What is still stopped then stays wholly as it is.
        stopped = _objections(_reloaded(candidate, applied, state), state, seen, scope)
        candidate = _with_serving_builds(candidate, [one.slot for one in stopped], applied, state, seen)
        still = _objections(_reloaded(candidate, applied, state), state, seen, scope) if stopped else []
        if hosts := _hosts_held_up(candidate, applied, {one.slot.host for one in still}):
            candidate = candidate.with_hosts_of(applied, hosts).with_settings_of(candidate)
        stopped += [one for one in still if one not in stopped]
    if any(block.only_settings and block.covers(candidate) for block in state.spec.blocks):
        candidate = candidate.with_settings_of(applied)
    return candidate, stopped


def _objections(slots: list[Slot], state: State, seen: Observation, scope: Scope) -> list[door.Objection]:
    ours = (slot for slot in slots if slot.build and (slot.in_component or not state.declaration.config_led))
    found = (door.objection(state, seen, scope, door.Entrant(slot)) for slot in ours)
    return [one for one in found if one] if state.declaration.manages else []


def _reloaded(revision: Revision, applied: Revision, state: State) -> list[Slot]:
    """A new fleet loads all that is on it, and a base loads its adapters."""
    hosts = revision.hosts_unlike(applied)
    if hosts - revision.components.keys() and not state.declaration.config_led:
        return revision.slots
    return [
        s for s in revision.slots if s.host in hosts or base_of(revision.components.get(s.host, {})) in hosts
    ]


def _hosts_held_up(revision: Revision, applied: Revision, stopped: set[str]) -> set[str]:
    """Those that are stopped, and those whose change would load them."""
    if not stopped:
        return set()
    bases = {base_of(revision.components.get(host, {})) for host in stopped}
    return {
        h
        for h in revision.hosts_unlike(applied)
        if h in stopped or h in bases or h not in revision.components
    }


def _unblocked(wanted: Revision, applied: Revision, state: State) -> Revision:
    blocks = _in_the_way(wanted, applied, state)
    if not blocks:
        return wanted
    blamed = {one for block in blocks if block.config in (None, applied.config_id) for one in block.models}
    slots = [slot for slot in wanted.slots if slot.build and blamed & {content_id(slot.build), slot.origin}]
    candidate = wanted.with_builds({slot.key: build for slot in slots if (build := applied.build_for(slot))})
    if _in_the_way(candidate, applied, state):
        candidate = applied.with_settings_of(wanted)
    if any(block.came_with == (applied.settings_id, wanted.settings_id) for block in blocks):
        candidate = candidate.with_settings_of(applied)
    return candidate


def _in_the_way(revision: Revision, applied: Revision, state: State) -> list[Block]:
    if applied.combination_id == revision.combination_id:
        return []
    return [block for block in state.spec.blocks if not block.only_settings and block.covers(revision)]


def _with_serving_builds(
    revision: Revision, slots: list[Slot], applied: Revision, state: State, seen: Observation
) -> Revision:
    """A tracked model takes the version that serves with the settings that are declared, so that edits apply."""
    builds = {}
    for slot in slots:
        current = None if slot.key in state.spec.pins.models else applied_version(state, slot.key)
        if build := build_of(state, slot.key, current.arn, seen) if current else applied.build_for(slot):
            builds[slot.key] = build
    return revision.with_builds(builds)
