"""What can hold a version or a rollout back. Each gate is one file with one pure rule, `wait`."""

from collections.abc import Set
from datetime import datetime

from chalicelib.core.changes.rollout import Pass
from chalicelib.gates import freeze, grant, hold, place, soak, stage, suspect, upstream, window
from chalicelib.gates.facts import GateFacts
from chalicelib.gates.gate import Candidate, RolloutGate, VersionGate, Wait

VERSION_GATES: tuple[VersionGate, ...] = (
    stage.wait,
    upstream.wait,
    soak.wait,
    suspect.wait,
    hold.wait,
    window.wait,
)
ROLLOUT_GATES: tuple[RolloutGate, ...] = (grant.wait, freeze.wait, place.wait)


def version_wait(candidate: Candidate, facts: GateFacts, at: datetime) -> Wait | None:
    """Why this version may not be wanted here yet, by the first gate that it has not passed."""
    return next(filter(None, (gate(candidate, facts, at) for gate in VERSION_GATES)), None)


def rollout_wait(passes: Set[Pass], facts: GateFacts, at: datetime, *, starting: bool = False) -> Wait | None:
    """Why a rollout with these passes may not go on. It needs a place only to start."""
    passes = passes if starting else {*passes, Pass.PLACE}
    return next(filter(None, (gate(passes, facts, at) for gate in ROLLOUT_GATES)), None)
