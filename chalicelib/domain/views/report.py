"""How each package version stands on an endpoint, for the stacks that come after it."""

from datetime import datetime, timedelta

from chalicelib.core.resources.packages import version_number
from chalicelib.core.resources.report import BuildStanding, Failed
from chalicelib.domain.rollouts.soaking import soaks_of
from chalicelib.domain.state.state import State
from chalicelib.gates import soak

_UNWATCHED = timedelta(minutes=15)
_MOST_BAD = 100


def standings(state: State, at: datetime, last_sweep: datetime | None) -> tuple[BuildStanding, ...]:
    """A stack whose sweeps have stopped would not see drift, so it vouches for no time since."""
    soaks, watched = soaks_of(state), max(filter(None, [state.last_look.checked_at, last_sweep]), default=at)
    if at - watched > _UNWATCHED:
        soaks = soak.stopped(soaks, watched)
    failed = {
        package.lower(): Failed(rollout=block.rollout, rolled_back=False)
        for block in state.spec.blocks
        for package in block.doubts
    }
    for bad in state.standing.bad[-_MOST_BAD:]:
        if bad.origin and version_number(bad.origin):
            failed[bad.origin] = Failed(rollout=bad.rollout, rolled_back=bad.rolled_back)
    found = []
    for arn in dict.fromkeys([*soaks, *failed, *filter(version_number, sorted(state.loaded_origins))]):
        timed = None if arn in failed else soaks.get(arn)
        since = timed.since if timed else None
        found.append(
            BuildStanding(
                identity=state.promotion.identity(arn),
                verified=arn in state.standing.verified and arn not in failed,
                soaked_seconds=timed.seconds(at) if timed else None,
                soaking_seconds=(at - since).total_seconds() if since else None,
                soaking_since=since,
                bad=failed.get(arn),
            )
        )
    return tuple(found)
