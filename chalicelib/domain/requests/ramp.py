"""A person's request for a ramp."""

from collections.abc import Iterator
from itertools import pairwise

from chalicelib.core.changes.rollout import Origin, Ramp, Scope, Trigger
from chalicelib.core.errors import Conflict, Fault, Invalid
from chalicelib.domain.declaration.revision import NOTHING
from chalicelib.domain.planning.planner import aimed, make_plan
from chalicelib.domain.requests.choices import RolloutRequest
from chalicelib.domain.requests.control import check_gates
from chalicelib.domain.requests.roll_out import Accepted, requested
from chalicelib.domain.situation import Situation

_LAST_SHARE = 99.99
"""Above this, the other variants' weights would be rounded away."""


def ramp_up(
    situation: Situation, request: RolloutRequest, ramp: Ramp, actor: str, reason: str | None
) -> Accepted:
    state = situation.state
    if faults := list(_faults(situation, request, ramp)):
        raise Invalid("request", faults)
    check_gates(situation)
    for other in state.rollouts.open:
        message = (
            f"Rollout {other.id} is {other.status}, and a ramp starts from what serves. Ask after its end."
        )
        raise Conflict("busy", message)
    scope, applied = Scope(ramp=ramp), state.applied or NOTHING
    if request.retry:
        state = state.having(
            state.standing.pardoning(lambda bad: bad.origin in applied.origins_on(ramp.variant))
        )
    target = aimed(situation, applied, scope)
    plan = make_plan(situation.with_state(state), target, scope)
    if plan.refusal:
        raise Conflict(plan.refusal.code, plan.refusal.message)
    details = [f"ramp of {ramp.variant}: {', '.join(f'{percent:g}%' for percent in ramp.steps)}"]
    origin = Origin.by(actor, Trigger.REQUEST, reason)
    return Accepted(
        state=requested(situation, state, origin, scope, details, target), target=target, plan=plan
    )


def _faults(situation: Situation, request: RolloutRequest, ramp: Ramp) -> Iterator[Fault]:
    for field in ("models", "weights", "restart", "config"):
        if getattr(request, field):
            yield Fault(path=field, message="cannot go with a ramp, which moves traffic and loads nothing")
    if any(later <= earlier for earlier, later in pairwise((0, *ramp.steps))):
        yield Fault(path="ramp.steps", message="must each be above 0, and above the one before")
    if any(_LAST_SHARE < percent < 100 for percent in ramp.steps):
        yield Fault(path="ramp.steps", message=f"must each be 100, or at most {_LAST_SHARE}")
    endpoint = situation.seen.endpoint
    if endpoint and ramp.variant not in endpoint.weights:
        message = f"is not a variant; the endpoint has {', '.join(endpoint.weights) or 'none'}"
        yield Fault(path="ramp.variant", message=message)
