"""Queues the automatic rollout that is due, unless a freeze or a missing grant is in its way."""

from chalicelib.domain import queueing
from chalicelib.domain.gates import ROLLOUTS_NOT_GRANTED
from chalicelib.domain.healing import heal_or_explain
from chalicelib.domain.packages import package_of, version_number
from chalicelib.domain.planning.planner import plan
from chalicelib.domain.resolve import Resolution
from chalicelib.domain.retreat import retreat_from
from chalicelib.domain.revision import Revision
from chalicelib.domain.rollout import GOING_BACK, Ask, Origin, Trigger
from chalicelib.domain.situation import Situation
from chalicelib.domain.state import State, Waiting
from chalicelib.domain.verdicts import Notice


def gated(now: Situation, state: State, resolution: Resolution) -> tuple[State, Resolution]:
    """Takes back what was just queued, if a freeze or a missing grant is in its way."""
    due = next(
        (rollout for rollout in state.queue if not (rollout.ask.hurried and now.seen.gates.granted)), None
    )
    if due is None or resolution.target is None or (now.seen.gates.granted and not now.freeze):
        return state.but(due=(), cause=None if due or not state.queue else state.cause), resolution
    waiting = (
        (Waiting.FROZEN, str(now.freeze)) if now.seen.gates.granted else (Waiting.GRANT, ROLLOUTS_NOT_GRANTED)
    )
    changes = queueing.in_words(plan(now, resolution.target, due.ask))
    return now.state.but(due=changes), resolution.but(waiting=waiting[0], reason=waiting[1])


def enqueue_retreat(now: Situation) -> State:
    """It goes ahead of whatever waits, so no freeze, limit or edit holds it up."""
    state = now.state
    going_back = state.unverified or any(rollout.ask.hurried for rollout in state.open_rollouts)
    if going_back or not now.seen.gates.granted or not retreat_from(now, state.target or state.applied):
        return state
    return queueing.enqueue(state, Origin(trigger=Trigger.REJECTION), GOING_BACK, now.seen.at)


def enqueue_what_is_due(now: Situation, resolution: Resolution) -> tuple[State, list[Notice]]:
    state, target = now.state, resolution.target
    going_back = state.unverified or (state.active and state.active.ask.hurried)
    if target is None or not state.declaration.manages or state.queue or going_back:
        return state, []
    heading_for, led = state.target or state.applied, state.declaration.config_led
    gone = now.seen.endpoint is None and state.deleted
    # Only its owner, or a heal, moves a config-led endpoint itself.
    behind = heading_for is None or (
        heading_for.parts_id != target.parts_id if led else heading_for.id != target.id
    )
    left_over = not state.active and any(
        f"component {name}" in now.taken_out(target) for name in now.seen.components
    )
    if (behind or (left_over and not resolution.waiting)) and not gone and not (led and heading_for is None):
        origin = state.cause or Origin(trigger=_trigger(heading_for, target, state))
        return queueing.enqueue(state, origin, Ask(), now.seen.at), []
    return heal_or_explain(now, target)


def _trigger(before: Revision | None, target: Revision, state: State) -> Trigger:
    def version(revision: Revision | None, key: str) -> int:
        return version_number(package_of(revision.models.get(key) if revision else None) or "") or 0

    following = [key for key, track in state.declaration.tracks.items() if key not in state.pins.models]
    moves = [version(target, key) - version(before, key) for key in following]
    if state.declaration.rolls_back_rejected and any(move < 0 for move in moves):
        return Trigger.REJECTION
    return Trigger.APPROVAL if any(moves) else Trigger.DECLARATION
