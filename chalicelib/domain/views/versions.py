"""Where each recent version of a group stands on one endpoint, as of its last look."""

from enum import StrEnum

from chalicelib.core.changes.rollout import SERVICE
from chalicelib.core.resources.identity import Identity
from chalicelib.core.resources.packages import in_group, version_number
from chalicelib.core.values import Value
from chalicelib.domain.declaration.revision import NOTHING
from chalicelib.domain.desired.tracking import passed_over
from chalicelib.domain.state.state import State
from chalicelib.domain.views.status import status_of
from chalicelib.gates.gate import Waiting

_RECENT = 10


class Position(StrEnum):
    SERVING = "serving"
    ROLLING_OUT = "rolling_out"
    WAITING = "waiting"
    BAD = "bad"
    CANCELLED = "cancelled"
    SERVED = "served"


class VersionHere(Value):
    identity: Identity
    version: int
    state: Position
    serving: bool
    """One that is bad may serve too."""
    waiting: Waiting | None = None
    reason: str | None = None
    actor: str | None = None
    """Who said that it is bad."""


class EndpointVersions(Value):
    endpoint: str
    unknown_reason: str | None
    """Why the last look failed, in which case these are from an earlier one."""
    versions: tuple[VersionHere, ...]


def versions_on(state: State, group: str) -> EndpointVersions:
    known = {*state.loaded_origins, *state.promotion.newer_versions, *state.controls.soaks}
    known |= {package.lower() for package in state.spec.cancelled}
    known |= {bad.origin for bad in state.standing.bad if bad.origin}
    known |= {package.lower() for block in state.spec.blocks for package in block.doubts}
    arns = sorted((arn for arn in known if in_group(arn, group)), key=lambda arn: -(version_number(arn) or 0))
    recent = [arn for index, arn in enumerate(arns) if index < _RECENT or arn in state.loaded_origins]
    return EndpointVersions(
        endpoint=state.name,
        unknown_reason=state.last_look.unknown,
        versions=tuple(_standing(state, arn) for arn in recent),
    )


def _standing(state: State, arn: str) -> VersionHere:
    serving, look, running = arn in state.loaded_origins, state.last_look, state.running
    here = VersionHere(
        identity=state.promotion.identity(arn),
        version=version_number(arn) or 0,
        state=Position.SERVING if serving else Position.SERVED,
        serving=serving,
    )
    if bad := state.standing.of(arn):
        return here.but(state=Position.BAD, reason=bad.in_words(serving=serving), actor=bad.actor)
    if block := next((one for one in state.spec.blocks if arn in map(str.lower, one.doubts)), None):
        return here.but(state=Position.BAD, reason=str(block), actor=SERVICE)
    if running and arn in running.target.origins - (running.began_with or NOTHING).origins:
        return here.but(state=Position.ROLLING_OUT, reason=f"rollout {running.rollout.id}")
    if not serving and arn in map(str.lower, state.spec.cancelled):
        return here.but(state=Position.CANCELLED, reason=passed_over(state, arn))
    if serving or arn not in state.promotion.newer_versions:
        return here
    if wait := state.promotion.newer_versions[arn]:
        return here.but(state=Position.WAITING, waiting=wait.reason, reason=wait.message)
    reason = status_of(state).waiting_reason
    otherwise = (
        "its rollout has not started" if state.declaration.manages else "the endpoint is only observed"
    )
    return here.but(state=Position.WAITING, waiting=look.waiting, reason=reason or otherwise)
