"""A version that has failed on one endpoint waits for a person on the others."""

from collections.abc import Container, Iterable
from datetime import datetime

from chalicelib.gates.facts import GateFacts, Shared, Suspect
from chalicelib.gates.gate import Candidate, Wait, Waiting

_KEPT = 1000


def wait(candidate: Candidate, facts: GateFacts, at: datetime) -> Wait | None:
    suspect = facts.shared.suspects.get(candidate.version.arn.lower())
    # Where it failed, it is blocked instead.
    if candidate.trusted or suspect is None or suspect.endpoint == facts.endpoint:
        return None
    what = "was rolled back" if suspect.rolled_back else "failed"
    message = f"{candidate.name} {what} on {suspect.endpoint}, in its rollout {suspect.rollout}"
    return Wait(reason=Waiting.HELD, message=message)


def suspecting(shared: Shared, packages: Iterable[str], by: Suspect) -> Shared:
    """The first failure is the one that is remembered."""
    new = {arn.lower(): by for arn in packages if arn.lower() not in shared.suspects}
    return shared.but(suspects=dict(list((shared.suspects | new).items())[-_KEPT:]))


def clearing(shared: Shared, endpoint: str, working: Container[str]) -> Shared:
    """A package that works after all where it failed is free again everywhere."""
    kept = {
        arn: one for arn, one in shared.suspects.items() if one.endpoint != endpoint or arn not in working
    }
    return shared.but(suspects=kept)
