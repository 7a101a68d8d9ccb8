"""When an endpoint wants to be looked at again, sooner than the sweep would."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from chalicelib.core.changes.outcome import Later
from chalicelib.core.changes.steps import Watch
from chalicelib.domain.drift.tracker import SECOND_LOOK
from chalicelib.domain.state.state import State
from chalicelib.gates.gate import Waiting

_POLL = 60
_LONGEST_TIMER = 890

# Lambda's own guard against loops is off for the workers, so every chain of looks has an end.
# Past these limits the five-minute sweep takes over.
_QUICK_RETRIES = 4
_CLOSE_WATCH = timedelta(minutes=30)
_LONGEST_UPDATE = timedelta(hours=8)
"""AWS's own limit on an update with a strategy."""


def next_look(state: State, asked: Later | None, at: datetime) -> timedelta | None:
    """`asked` is the pause that a step, or something that is being put back, has asked for."""
    running = state.running
    if running and running.plan:
        phase = running.executing
        waits_on_aws = phase.waiting_since and not (phase.step and phase.step.verifies)
        watched = (
            timedelta(seconds=phase.step.seconds)
            if isinstance(phase.step, Watch) and phase.step.metrics
            else None
        )
        # One that is inconclusive or paused may stay so for ever.
        overrun = watched is not None and at - (phase.waiting_since or at) > watched + _CLOSE_WATCH
        fresh = running.ramp and at - (phase.waiting_since or at) < _CLOSE_WATCH
        guarded = running.can_brake and running.fleets and at - running.fleets.since < _LONGEST_UPDATE
        if overrun or (waits_on_aws and not (fresh or guarded or _began_lately(state, at))):
            return None
        return timedelta(seconds=asked.delay if asked else 1)
    delays = [*_own_delays(state, at), *([asked.delay] if asked else [])]
    return timedelta(seconds=min(delays)) if delays else None


def _own_delays(state: State, at: datetime) -> Iterator[float]:
    look = state.last_look
    if look.unknown:
        if look.failed_looks <= _QUICK_RETRIES:
            yield 5 * 2**look.failed_looks
        return
    for since in state.drift.absent_since.values():
        yield (since + SECOND_LOOK - at).total_seconds() + 1
    for lead in state.provenance.leads:
        yield min(max((lead.next_lookup - at).total_seconds(), _POLL), _LONGEST_TIMER)
    if look.wake_at and (left := (look.wake_at - at).total_seconds()) < _LONGEST_TIMER:
        yield max(left, 0) + 1
    # One that waits for a place or for the end of a freeze is called when its time comes.
    called = state.rollouts.in_line or look.waiting in (Waiting.FROZEN, Waiting.GRANT)
    busy = (state.rollouts.open and not called) or look.busy_since or look.parts_busy_since
    if busy and _began_lately(state, at):
        yield _POLL


def _began_lately(state: State, at: datetime) -> bool:
    running, look = state.running, state.last_look
    intent = running.executing.intent if running and running.plan else None
    starts = [rollout.started_at or rollout.requested_at for rollout in state.rollouts.open]
    return any(
        start and at - start < _CLOSE_WATCH
        for start in (*starts, look.busy_since, look.parts_busy_since, intent.at if intent else None)
    )
