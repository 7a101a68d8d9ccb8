"""Raises a target's minimum, having first stored what it was. `restore.py` puts it back."""

from chalicelib.aws.clients import Aws
from chalicelib.core.changes.outcome import SETTLE, Done, Failed, Later, Outcome
from chalicelib.parts.autoscaling.read import identity, targets
from chalicelib.parts.autoscaling.restore import not_ready
from chalicelib.parts.autoscaling.spec import Detached, Raised, Target, in_words
from chalicelib.parts.autoscaling.steps import RaiseMinimum
from chalicelib.parts.driver import Attempt


def raise_minimum(step: RaiseMinimum, attempt: Attempt[Detached]) -> Outcome:
    aws, endpoint = attempt.aws, attempt.endpoint
    if waiting := not_ready(aws, endpoint, [step.key]):
        return Later(30, waiting)
    live = _read(aws, endpoint, step.key)
    if live is None or live.body["MinCapacity"] >= (minimum := step.minimum):
        return Done()
    if (most := live.body["MaxCapacity"]) < minimum:
        return Failed(
            f"The {in_words(step.key)} needs {minimum} instances, and its MaxCapacity is now {most}."
        )
    before = attempt.memory.raised.get(step.key)
    # If somebody has set another minimum since the last step, that is the one to go back to.
    before = before if before and before.is_ours(live) else Raised(saved=live)
    raised = before.but(minimums=(*before.minimums, minimum))
    attempt.remember(attempt.memory.but(raised=attempt.memory.raised | {step.key: raised}))
    attempt.commit()
    aws.autoscaling.write(
        "RegisterScalableTarget", **identity(endpoint, step.key, live.dimension), MinCapacity=minimum
    )
    return Done(SETTLE)


def _read(aws: Aws, endpoint: str, key: str) -> Target | None:
    return targets(aws.autoscaling, endpoint, [key], aws.clock.now(), lambda _: True).get(key)
