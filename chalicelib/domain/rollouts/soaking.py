"""Which packages are soaking on this endpoint, for the sake of those that come after it."""

from chalicelib.domain.rollouts.verification import in_doubt
from chalicelib.domain.situation import Situation
from chalicelib.domain.state.state import State
from chalicelib.gates import soak
from chalicelib.gates.facts import Soak


def with_soaks_timed(situation: Situation) -> State:
    state = situation.state
    doubted = {package.lower() for block in state.spec.blocks for package in block.doubts}
    doubted |= {bad.origin for bad in state.standing.bad if bad.origin}
    # A copy in another registry keeps its own approval.
    doubted |= {arn for arn in state.controls.soaks if situation.seen.lost_approval(arn)}
    soaks = soak.timed(state.controls.soaks, _soaking(state), doubted, situation.seen.at)
    return state.having(state.controls.with_soaks(soaks))


def _soaking(state: State) -> set[str]:
    """Those that have passed their rollout and take traffic, while the endpoint has no finding."""
    if state.applied is None or not state.drift.clean:
        return set()
    packages = state.applied.packages & taking_traffic(state) - set(state.standing.unchecked)
    if (running := state.running) and running.ramp:
        # Time on trial is no soak.
        packages -= in_doubt(state, running, ())
    return packages & set(state.standing.verified) if state.declaration.verify else packages


def taking_traffic(state: State) -> set[str]:
    """The origins that have a share of the traffic, and instances or copies to answer it."""
    counts = {one.name: one.count for one in state.last_look.serving}
    return {slot.origin for slot in state.answering if counts.get(slot.host, 0) != 0}


def owes_verification(state: State) -> bool:
    """Whether something serves that a rollout was meant to verify, and now could."""
    applied, standing = state.applied, state.standing
    if applied is None or not state.declaration.verify:
        return False
    return standing.cut_short or bool(applied.origins & taking_traffic(state) & set(standing.unchecked))


def awaits_verification(state: State) -> bool:
    """Whether it is owed, and will start by itself once the endpoint is managed and its alarms are in order."""
    applied = state.applied
    blocked = applied and (
        state.standing.against(applied) or any(b.covers(applied) for b in state.spec.blocks)
    )
    return owes_verification(state) and not (blocked or state.running)


def soaks_of(state: State) -> dict[str, Soak]:
    """What the endpoint vouches for."""
    look = state.last_look
    until = look.unknown_since or look.checked_at
    return soak.stopped(state.controls.soaks, until) if look.unknown and until else state.controls.soaks
