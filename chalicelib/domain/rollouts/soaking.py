"""Which packages are soaking on this endpoint, for the sake of those that come after it."""

from chalicelib.domain.situation import Situation
from chalicelib.domain.state.state import State
from chalicelib.gates import soak
from chalicelib.gates.facts import Soak


def with_soaks_timed(situation: Situation) -> State:
    state = situation.state
    doubted = {package.lower() for block in state.spec.blocks for package in block.doubts}
    soaks = soak.timed(state.controls.soaks, _soaking(state), doubted, situation.seen.at)
    return state.having(state.controls.with_soaks(soaks))


def _soaking(state: State) -> set[str]:
    """Those that have passed their rollout and take traffic, while the endpoint has no finding."""
    if state.applied is None or not state.drift.clean:
        return set()
    packages = state.applied.packages & taking_traffic(state) - set(state.serving.unchecked)
    return packages & set(state.serving.verified) if state.declaration.verify else packages


def taking_traffic(state: State) -> set[str]:
    return {
        one.model_package.lower()
        for one in state.last_look.serving
        if one.model_package and one.takes_traffic
    }


def owes_verification(state: State) -> bool:
    """Whether something serves that a rollout was meant to verify, and now could."""
    applied, serving = state.applied, state.serving
    if applied is None or not state.declaration.verify:
        return False
    return serving.cut_short or bool(applied.packages & taking_traffic(state) & set(serving.unchecked))


def awaits_verification(state: State) -> bool:
    """Whether it is owed, and will start by itself once the endpoint is managed and its alarms are in order."""
    applied = state.applied
    blocked = applied and any(block.covers(applied) for block in state.spec.blocks)
    return owes_verification(state) and not (blocked or state.running)


def soaks_of(state: State) -> dict[str, Soak]:
    """What the endpoint vouches for."""
    look = state.last_look
    until = look.unknown_since or look.checked_at
    return soak.stopped(state.controls.soaks, until) if look.unknown and until else state.controls.soaks
