"""A version waits until it has served long enough on the endpoints of this stack that come before."""

from collections.abc import Callable, Mapping, Sequence, Set
from datetime import datetime, timedelta

from chalicelib.core.errors import Fault, Invalid
from chalicelib.core.values import digest
from chalicelib.gates.facts import GateFacts, Soak
from chalicelib.gates.gate import After, Candidate, Wait, Waiting

_KEPT = 20


def wait(candidate: Candidate, facts: GateFacts, at: datetime) -> Wait | None:
    waits = (_wait_for(after, candidate, facts, at) for after in candidate.after if not after.stack)
    return next(filter(None, waits), None)


def _wait_for(after: After, candidate: Candidate, facts: GateFacts, at: datetime) -> Wait | None:
    name = candidate.name
    if after.key not in facts.upstream:
        message = f"{name} must first serve on {after.endpoint}, which sagekeeper does not know"
        return Wait(reason=Waiting.SOAK, message=message)
    soak = facts.upstream[after.key].get(candidate.version.arn.lower())
    if soak and soak.seconds(at) >= after.seconds:
        return None
    if soak and soak.since:
        end = soak.since + timedelta(seconds=after.seconds)
        message = f"{name} is soaking on {after.endpoint} until {end:%Y-%m-%d %H:%M:%S} UTC"
        return Wait(reason=Waiting.SOAK, message=message, until=end)
    time = f", for {after.seconds} seconds" if after.seconds else ""
    message = f"{name} must first serve on {after.endpoint}, verified and in sync{time}"
    return Wait(reason=Waiting.SOAK, message=message)


def timed(soaks: Mapping[str, Soak], soaking: Set[str], doubted: Set[str], at: datetime) -> dict[str, Soak]:
    """Runs the clock of each package that is soaking, stops the others', and forgets those that were found bad."""
    every = {**soaks, **{arn: Soak() for arn in sorted(soaking - soaks.keys())}}
    clocks = [
        (
            arn,
            soak
            if arn in soaking and soak.since
            else Soak(since=at if arn in soaking else None, longest=soak.seconds(at)),
        )
        for arn, soak in every.items()
        if arn not in doubted
    ]
    return dict(clocks[-_KEPT:])


def stopped(soaks: Mapping[str, Soak], at: datetime) -> dict[str, Soak]:
    """An endpoint that cannot be read vouches for the time until then, and for no more."""
    return {arn: Soak(longest=soak.seconds(at)) for arn, soak in soaks.items()}


def soak_fingerprint(soaks: Mapping[str, Soak] | None) -> str:
    return "" if soaks is None else digest({arn: soak.model_dump(mode="json") for arn, soak in soaks.items()})


def check_no_cycle(name: str, after: Sequence[After], after_of: Callable[[str], Sequence[After]]) -> None:
    """Within one stack. A circle through another shows only when that is asked."""
    visited, open_chains = set[str](), [([name], after)]
    while open_chains:
        chain, nexts = open_chains.pop()
        for one in nexts:
            if one.key == name.lower():
                message = (
                    f"makes a cycle, in which nothing would ever deploy: {' after '.join([*chain, name])}"
                )
                raise Invalid("declaration", [Fault(path="Policy.After.EndpointName", message=message)])
            if not one.stack and one.key not in visited:
                visited.add(one.key)
                open_chains.append(([*chain, one.endpoint], after_of(one.endpoint)))
