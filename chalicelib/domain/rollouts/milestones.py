"""The points in a long rollout that its history, and so its message in Slack, take note of."""

from datetime import datetime

from chalicelib.core.changes.history import Action
from chalicelib.domain.rollouts.closing import entry_for, models_in_words
from chalicelib.domain.state.running import Running
from chalicelib.domain.state.state import State

_NEARLY_ALL = 95


def with_milestone(state: State, before: Running, at: datetime) -> State:
    running = state.running
    if running is None or (reached := _milestone(running)) in (None, _milestone(before)):
        return state
    rollout = running.rollout
    details = (*models_in_words(state, rollout), *(one.summary for one in rollout.evidence))
    return state.noting(entry_for(rollout, Action.ROLLOUT_PROGRESS, str(reached), at).but(details=details))


def _milestone(running: Running) -> str | None:
    if running.ending or running.reverting:
        return None
    if running.braking:
        return "is stopping its update"
    heard = [one for one in running.rollout.evidence if one.measured.requests]
    if not heard:
        return "is starting its new fleet" if running.can_brake else None
    if (last := heard[-1]).step:
        return f"is judging variant {last.subject} at {last.step:g}%"
    # A stray request to the old fleet must not make it seem to go back and forth.
    beside = any(one.in_update and (one.percent or 0) < _NEARLY_ALL for one in heard)
    return "is judging the new fleet beside the old" if beside else "is judging the new model"
