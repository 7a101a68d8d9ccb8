"""Builds that could not be judged as they arrived, and are judged when their traffic allows."""

from datetime import datetime, timedelta

from chalicelib.core.changes.evidence import Evidence, Verdict
from chalicelib.core.changes.history import Action, Entry
from chalicelib.core.changes.rollout import SERVICE, Rollout
from chalicelib.core.resources.packages import describe_model
from chalicelib.core.resources.slots import Slot
from chalicelib.core.resources.traffic import shadows_of, weights
from chalicelib.domain.declaration.revision import NOTHING, Revision
from chalicelib.domain.state.running import THE_ENDPOINT, Running
from chalicelib.domain.state.standing import Bad, Unjudged
from chalicelib.domain.state.state import State

WEEK = timedelta(days=7)
_AN_UPDATE = timedelta(minutes=15)
_MOST = 100
_MOST_NAMED = 5
_WORTH_TELLING = 0.01
"""Of its requests failing."""


def after_rollout(state: State, running: Running, at: datetime) -> tuple[State, list[str]]:
    """For one that has succeeded. Also gives what its closing message should say."""
    evidence, before, target = running.rollout.evidence, running.began_with, running.target
    passed = {one.subject for one in evidence if one.verdict in (Verdict.PASSED, Verdict.PROMOTED)}
    cleared = target.origins_on(*passed)
    state = state.having(
        state.standing.with_unjudged(one for one in state.standing.unjudged if one.origin not in cleared)
    )
    # Declared metrics are verified later by a rollout of their own.
    if running.goes_back or "Metrics" in state.declaration.verify:
        return state, []
    arrived = [slot for slot in _arrived(state, before, target) if slot.host not in passed]
    shadows = [slot for slot in arrived if slot.host in shadows_of(target.config)]
    new = [slot for slot in arrived if slot not in shadows]
    why = "" if any(one.subject == slot.host for one in evidence for slot in new) else ", for lack of traffic"
    notes = (
        [f"{_named(new)} was not judged{why}. That is done as its traffic allows, for a week."] if new else []
    )
    if shadows:
        notes.append(
            f"{_named(shadows)} is only a shadow, and was not judged. Verify.Metrics would compare it."
        )
    return _noting(state, before, new, running.rollout, at), notes


def after_two_models(state: State, running: Running, at: datetime) -> State:
    """Where a rollout has started another model, however it ended, the requests so far may have been that one's."""
    fleet = THE_ENDPOINT in running.reached or running.fleets or running.reverting
    hosts = {*running.reached, *(weights(running.target.config) if fleet else ())}
    serving = {(slot.host, slot.origin) for slot in (state.applied or NOTHING).slots if slot.host in hosts}
    return state.having(
        state.standing.with_unjudged(
            one.but(since=at, requests=0) if (one.host, one.origin) in serving else one
            for one in state.standing.unjudged
        )
    )


def after_owners_change(state: State, before: Revision | None, at: datetime) -> State:
    """Another tool has moved a config-led endpoint, with no rollout of ours."""
    after = state.applied or NOTHING
    new = [slot for slot in _arrived(state, before, after) if slot.host not in shadows_of(after.config)]
    return _noting(state, before, new, None, at) if new else state


def waiting(state: State, at: datetime) -> list[Unjudged]:
    """Those that serve. The others are remembered, since a rollback may land on them."""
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


def with_error(state: State, error: str | None) -> State:
    """Why the traffic could not be read, or that it could."""
    return state.having(state.standing.with_unjudged(one.but(error=error) for one in state.standing.unjudged))


def judged(state: State, build: Unjudged, found: Evidence, requests: int, at: datetime) -> State:
    """`requests` are all that it has answered. Marking it bad is enough: the next look finds the way back."""
    standing, others = state.standing, [one for one in state.standing.unjudged if one != build]
    if build not in standing.unjudged:
        return state
    if found.verdict not in (Verdict.PASSED, Verdict.WORSE):
        doubtful = found.verdict is Verdict.INCONCLUSIVE and found.measured.error_rate > _WORTH_TELLING
        if doubtful and not build.told:
            message = f"{build.name} cannot be judged yet, and some of its requests fail"
            command = f"sagekeeper status {state.name}"
            state = state.noting(
                Entry(
                    at=at,
                    action=Action.NOTICE,
                    message=message,
                    details=(found.summary,),
                    next_command=command,
                )
            )
        return state.having(
            standing.with_unjudged([*others, build.but(requests=requests, told=build.told or doubtful)])
        )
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
    # One that is bad stays listed, so that its successor is compared with what came before it.
    return state.having(standing.marking([bad]) if worse else standing.with_unjudged(others)).noting(entry)


def _arrived(state: State, before: Revision | None, after: Revision) -> list[Slot]:
    """A first model has nothing to be worse than."""
    if not (before and before.slots and state.declaration.judges_traffic):
        return []
    return [
        slot
        for slot in after.slots
        if slot.origin not in before.origins and (before.slots_on(slot.host) or not slot.in_component)
    ]


def _named(slots: list[Slot]) -> str:
    names = list(dict.fromkeys(describe_model(slot.build) for slot in slots))
    return " and ".join(names) if len(names) <= _MOST_NAMED else f"Each of {len(names)} models"


def _noting(
    state: State, before: Revision | None, new: list[Slot], rollout: Rollout | None, at: datetime
) -> State:
    known = {(one.host, one.origin): one for one in state.standing.unjudged}
    for slot in new:
        # A predecessor that was never judged itself is nothing to compare with.
        predecessors = (
            known.get((slot.host, origin)) for origin in (before or NOTHING).origins_on(slot.host)
        )
        earlier = (one.replaced_at for one in predecessors if one and at - one.replaced_at < WEEK)
        began = min(earlier, default=(rollout and rollout.started_at) or at - _AN_UPDATE)
        known.pop((slot.host, slot.origin), None)
        known[slot.host, slot.origin] = Unjudged(
            host=slot.host,
            origin=slot.origin,
            name=describe_model(slot.build),
            rollout=rollout and rollout.id,
            replaced_at=began,
            since=at,
        )
    return state.having(state.standing.with_unjudged(list(known.values())[-_MOST:]))
