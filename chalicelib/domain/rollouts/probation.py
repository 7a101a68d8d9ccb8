"""Builds that had too little traffic to be judged in their rollout, and are judged when it comes."""

from collections.abc import Container
from datetime import datetime, timedelta

from chalicelib.core.changes.evidence import Evidence, Verdict
from chalicelib.core.changes.history import Action, Entry
from chalicelib.core.changes.rollout import SERVICE, Rollout
from chalicelib.core.resources.packages import describe_model
from chalicelib.core.resources.traffic import shadows_of
from chalicelib.domain.declaration.revision import Revision
from chalicelib.domain.state.running import Running
from chalicelib.domain.state.standing import Bad, Unjudged
from chalicelib.domain.state.state import State

WEEK = timedelta(days=7)
_AN_UPDATE = timedelta(minutes=15)
_MOST = 100
_MOST_NAMED = 5


def after_rollout(state: State, running: Running, at: datetime) -> tuple[State, list[str]]:
    """For one that has succeeded. Also gives what its closing message should say."""
    passed = {
        one.subject for one in running.rollout.evidence if one.verdict in (Verdict.PASSED, Verdict.PROMOTED)
    }
    kept = [one for one in waiting(state, at) if one.host not in passed]
    # Declared metrics are verified later by a rollout of their own.
    skip = running.goes_back or "Metrics" in state.declaration.verify
    new = [] if skip else _new(state, running.began_with, running.target, passed, running.rollout, at)
    names = list(dict.fromkeys(one.name for one in new))
    told = " and ".join(names) if len(names) <= _MOST_NAMED else f"Each of {len(names)} models"
    note = f"{told} was not judged, for lack of traffic that could tell. It is judged when that comes, for a week."
    return _noting(state, kept, new), [note] if new else []


def after_owners_change(state: State, before: Revision | None, at: datetime) -> State:
    """Another tool has moved a config-led endpoint, with no rollout of ours."""
    if not state.declaration.config_led or state.applied is None or state.applied is before:
        return state
    return _noting(state, waiting(state, at), _new(state, before, state.applied, (), None, at))


def waiting(state: State, at: datetime) -> list[Unjudged]:
    if not (state.standing.unjudged and state.declaration.judges_traffic and state.applied):
        return []
    applied = state.applied
    return [
        one
        for one in state.standing.unjudged
        if at - one.since < WEEK
        and one.origin in applied.origins_on(one.host)
        and not state.standing.of(one.origin)
    ]


def judged(state: State, build: Unjudged, found: Evidence, requests: int, at: datetime) -> State:
    """`requests` are all that it has answered. Marking it bad is enough: the next look finds the way back."""
    standing, others = state.standing, [one for one in waiting(state, at) if one != build]
    if build not in standing.unjudged:
        return state
    if found.verdict not in (Verdict.PASSED, Verdict.WORSE):
        return state.having(standing.with_unjudged([*others, build.but(requests=requests)]))
    worse = found.verdict is Verdict.WORSE
    bad = Bad(
        origin=build.origin,
        name=build.name,
        rollout=build.rollout or "0",
        actor=SERVICE,
        reason=f"{found.summary}.",
        rolled_back=False,
        everywhere=True,
        late=True,
    )
    # The only remark on one that passes beside its predecessor is that it is slower.
    slower = found.baseline and found.why
    entry = Entry(
        at=at,
        action=Action.NOTICE,
        message=f"{build.name} has been judged by its traffic, and {'is bad' if worse else 'has passed'}",
        details=(found.summary,),
        rollout=build.rollout,
        # Nothing takes a config-led endpoint's own model off but its owner.
        loud=worse and state.declaration.config_led,
        next_command=f"sagekeeper status {state.name}" if worse or slower else None,
    )
    return state.having(standing.with_unjudged(others).marking([bad] if worse else [])).noting(entry)


def _new(
    state: State,
    before: Revision | None,
    after: Revision,
    passed: Container[str],
    rollout: Rollout | None,
    at: datetime,
) -> list[Unjudged]:
    """A first model has nothing to be worse than."""
    if not (before and before.slots and state.declaration.judges_traffic):
        return []
    return [
        Unjudged(
            host=slot.host,
            origin=slot.origin,
            name=describe_model(slot.build),
            rollout=rollout and rollout.id,
            replaced_at=(rollout and rollout.started_at) or at - _AN_UPDATE,
            since=at,
        )
        for slot in after.slots
        if slot.origin not in before.origins
        and slot.host not in passed
        and slot.host not in shadows_of(after.config)
        and (before.slots_on(slot.host) or not slot.in_component)
    ]


def _noting(state: State, kept: list[Unjudged], new: list[Unjudged]) -> State:
    by_host = {one.host: one for one in (*kept, *new)}
    return state.having(state.standing.with_unjudged(list(by_host.values())[-_MOST:]))
