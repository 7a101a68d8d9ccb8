"""Lets one request through a freeze, and nothing that waits for the freeze to end."""

from dataclasses import replace
from typing import Any

from chalicelib.core.changes.rollout import Origin, Scope
from chalicelib.core.documents.difference import label
from chalicelib.core.errors import Conflict
from chalicelib.core.resources.traffic import weights, with_values
from chalicelib.domain.declaration.revision import Revision
from chalicelib.domain.rollouts import queue
from chalicelib.domain.situation import Situation
from chalicelib.domain.state.state import State
from chalicelib.gates.freeze import in_force


def excused(situation: Situation, asked: bool) -> Situation:
    """With no freeze in force, the request is an ordinary one."""
    state, seen = situation.state, situation.seen
    frozen = in_force(seen.at, state.controls.freeze, seen.gates.shared.freeze) is not None
    return replace(situation, despite_freeze=asked and frozen)


def own_change(applied: Revision | None, before: Revision | None, after: Revision, scope: Scope) -> Revision:
    """What serves, with only what the request has changed in what is wanted, and what it has named."""
    if applied is None:
        return after
    served, old, new = (
        one.but(salt="").model_dump(mode="json") for one in (applied, before or applied, after)
    )
    own = Revision.model_validate(_merged(served, old, new))
    own = own.with_builds({key: after.builds[key] for key in scope.models if key in after.builds})
    if scope.weights:
        own = own.but(config=with_values(own.config, weights(after.config), {}))
    return own


def check_idle(state: State) -> None:
    for other in state.rollouts.open:
        if other.started_at or other.despite_freeze or other.scope.going_back:
            message = f"Rollout {other.id} is {other.status}, and this has to start from what serves."
            raise Conflict("busy", f"{message} Ask after its end, or cancel it.")


def queued(situation: Situation, state: State, origin: Origin, scope: Scope, target: Revision) -> State:
    check_idle(state)
    state = queue.enqueue(state, origin.but(despite_freeze=True), scope, situation.seen.at)
    return state.having(state.rollouts.letting_through(target, state.applied.id if state.applied else None))


def _merged(served: Any, old: Any, new: Any) -> Any:
    if old == new or (served is None and old is not None):
        return served
    three = (served, old, new)
    if (
        all(isinstance(one, list) for one in three)
        and (field := label(new))
        and field == label(old) == label(served)
    ):
        return list(_merged(*({item[field]: item for item in one} for one in three)).values())
    if not all(isinstance(one, dict) for one in three):
        return new
    merged = {key: _merged(served.get(key), old.get(key), new.get(key)) for key in served | new}
    return {key: value for key, value in merged.items() if value is not None}
