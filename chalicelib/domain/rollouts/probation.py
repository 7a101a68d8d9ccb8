"""Builds that could not be judged as they arrived, and are judged when their traffic allows."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from chalicelib.core.changes.evidence import TOLERABLE_ERROR_RATE, Evidence, Verdict
from chalicelib.core.changes.history import Action, Entry
from chalicelib.core.changes.rollout import SERVICE
from chalicelib.core.documents.normal_form import COMPONENTS
from chalicelib.core.documents.path import within
from chalicelib.core.resources.packages import describe_model
from chalicelib.core.resources.slots import Slot
from chalicelib.core.resources.traffic import shadows_of, weights
from chalicelib.domain.declaration.revision import NOTHING, Revision
from chalicelib.domain.state.running import THE_ENDPOINT, Running
from chalicelib.domain.state.standing import Bad, Unjudged, changed_paths
from chalicelib.domain.state.state import State

WEEK = timedelta(days=7)
_AN_UPDATE = timedelta(minutes=15)
_MOST = 100
_MOST_NAMED = 5


def after_rollout(state: State, running: Running, at: datetime) -> tuple[State, list[str]]:
    """However it has ended, once the state says what it has left. Also gives what its closing message should say."""
    rollout, after = running.rollout, state.applied or NOTHING
    passed = {one.subject for one in rollout.evidence if one.verdict in (Verdict.PASSED, Verdict.PROMOTED)}
    fleet = THE_ENDPOINT in running.reached or running.fleets or running.reverting
    started = {*running.reached, *(weights(running.target.config) if fleet else ())}
    cleared = running.target.origins_on(*passed)
    # Where another model was started, the requests so far may have been that one's.
    known = [
        one.but(since=at, requests=0) if one.host in started and one.serves_in(after) else one
        for one in state.standing.unjudged
        if one.origin not in cleared
    ]
    state = state.having(state.standing.with_unjudged(known))
    # Declared metrics are verified later by a rollout of their own.
    if running.goes_back or not running.reached or "Metrics" in state.declaration.verify:
        return state, []
    arrived = [slot for slot in _arrived(state, running.began_with) if slot.host in started - passed]
    shadows = [slot for slot in arrived if slot.host in shadows_of(after.config)]
    new = [slot for slot in arrived if slot not in shadows]
    looked_at = {one.subject for one in rollout.evidence} & {slot.host for slot in new}
    state = _noting(state, running.began_with or NOTHING, new, rollout.id, rollout.started_at or at, at)
    return state, list(_in_words(new, shadows, for_lack_of_traffic=not looked_at))


def after_owners_change(state: State, before: Revision, at: datetime) -> State:
    """Another tool has moved a config-led endpoint, with no rollout of ours."""
    shadows = shadows_of((state.applied or NOTHING).config)
    new = [
        slot
        for slot in _arrived(state, before)
        if slot.host not in shadows and slot.origin not in before.origins
    ]
    return _noting(state, before, new, None, at - _AN_UPDATE, at) if new else state


def waiting(state: State, at: datetime) -> list[Unjudged]:
    """Those that serve. The others are remembered, since a rollback may land on them."""
    if not (state.standing.unjudged and state.declaration.judges_traffic and state.applied):
        return []
    bad = [(one.origin, one.fields) for one in state.standing.bad]
    return [
        one
        for one in state.standing.unjudged
        if at - one.since < WEEK
        and one.serves_in(state.applied)
        and not state.standing.of(one.origin)
        and (None, one.if_worse.fields) not in bad
    ]


def with_error(state: State, error: str | None) -> State:
    """Why the traffic could not be read, or that it could."""
    return state.having(state.standing.with_unjudged(one.but(error=error) for one in state.standing.unjudged))


def judged(state: State, build: Unjudged, found: Evidence, requests: int, at: datetime) -> State:
    """`requests` are all that it has answered. Marking it bad is enough: the next look finds the way back."""
    standing, others = state.standing, [one for one in state.standing.unjudged if one != build]
    if build not in standing.unjudged:
        return state
    name, command = build.if_worse.name, f"sagekeeper status {state.name}"
    entry = Entry(at=at, action=Action.NOTICE, message="", details=(found.summary,), rollout=build.rollout)
    if found.verdict is Verdict.WORSE:
        # It stays listed, so that its successor is compared with what came before it.
        state = state.having(standing.marking([build.if_worse.but(reason=f"{found.summary}.")]))
        message = f"{name} has been judged by its traffic, and is bad"
        # Nothing takes a config-led endpoint's own model off but its owner.
        return state.noting(
            entry.but(message=message, loud=state.declaration.config_led, next_command=command)
        )
    if found.verdict is Verdict.PASSED:
        # The only remark on one that passes beside its predecessor is that it is slower.
        slower = found.baseline and found.why
        message = f"{name} has been judged by its traffic, and has passed"
        entry = entry.but(message=message, next_command=command if slower else None)
        return state.having(standing.with_unjudged(others)).noting(entry)
    doubtful = found.verdict is Verdict.INCONCLUSIVE and found.measured.error_rate > TOLERABLE_ERROR_RATE
    if doubtful and not build.told:
        message = f"{name} cannot be judged yet, and some of its requests fail"
        state = state.noting(entry.but(message=message, rollout=None, next_command=command))
    return state.having(
        standing.with_unjudged([*others, build.but(requests=requests, told=build.told or doubtful)])
    )


def _arrived(state: State, before: Revision | None) -> list[Slot]:
    """The slots that have another build now. A first model has nothing to be worse than."""
    if not (before and before.slots and state.applied and state.declaration.judges_traffic):
        return []
    return [
        slot
        for slot in state.applied.slots
        if not before.holds(slot)
        and (before.slots_on(slot.host) or not slot.in_component)
        and not state.standing.of(slot.origin)
    ]


def _noting(
    state: State, before: Revision, new: list[Slot], rollout: str | None, began: datetime, at: datetime
) -> State:
    known = {(one.host, one.origin): one for one in state.standing.unjudged}
    after = state.applied or NOTHING
    changed = changed_paths(after, before) if new else []
    for slot in new[-_MOST:]:
        # A predecessor that was never judged itself is nothing to compare with.
        predecessors = [
            known[slot.host, one] for one in before.origins_on(slot.host) if (slot.host, one) in known
        ]
        earlier = (one.replaced_at for one in predecessors if at - one.replaced_at < WEEK)
        mark = Bad(
            origin=slot.origin,
            name=describe_model(slot.build),
            rollout=rollout or "0",
            actor=SERVICE,
            reason="",
            rolled_back=False,
            everywhere=True,
            late=True,
        )
        # What has been judged here, or was found here, can be worse only for its new settings.
        same = known.pop((slot.host, slot.origin), None)
        if slot.origin in before.origins and not (same and same.if_worse.origin):
            blocks = (f"Models.{slot.key}", f"{COMPONENTS}.{slot.host}")
            if not (own := [path for path in changed if any(within(path, block) for block in blocks)]):
                continue
            mark = mark.for_settings(after, own)
        known[slot.host, slot.origin] = Unjudged(
            host=slot.host,
            origin=slot.origin,
            if_worse=mark,
            rollout=rollout,
            replaced_at=min(earlier, default=began),
            since=at,
        )
    return state.having(state.standing.with_unjudged(list(known.values())[-_MOST:]))


def _in_words(new: list[Slot], shadows: list[Slot], *, for_lack_of_traffic: bool) -> Iterator[str]:
    if new:
        why = ", for lack of traffic" if for_lack_of_traffic else ""
        yield f"{_named(new)} was not judged{why}. That is done as its traffic allows, for a week."
    if shadows:
        yield f"{_named(shadows)} is only a shadow, and was not judged. Verify.Metrics would compare it."


def _named(slots: list[Slot]) -> str:
    names = list(dict.fromkeys(describe_model(slot.build) for slot in slots))
    return " and ".join(names) if len(names) <= _MOST_NAMED else f"Each of {len(names)} models"
