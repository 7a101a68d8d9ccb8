"""Nothing is written until the stack's parameters allow it."""

from collections.abc import Set
from datetime import datetime

from chalicelib.core.changes.rollout import Pass
from chalicelib.gates.facts import GateFacts
from chalicelib.gates.gate import Wait, Waiting

_ROLLOUTS_NOT_GRANTED = "this stack may not change SageMaker; set its parameter AllowRollouts to true"
CLEANUP_NOT_GRANTED = "this stack may not delete anything; set its parameter AllowCleanup to true"


def wait(passes: Set[Pass], facts: GateFacts, at: datetime) -> Wait | None:
    return None if facts.granted else Wait(reason=Waiting.GRANT, message=_ROLLOUTS_NOT_GRANTED)
