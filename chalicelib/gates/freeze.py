"""A freeze stops everything but a rollback."""

from collections.abc import Set
from datetime import datetime

from chalicelib.core.changes.rollout import Pass
from chalicelib.gates.facts import Freeze, GateFacts
from chalicelib.gates.gate import Wait, Waiting


def wait(passes: Set[Pass], facts: GateFacts, at: datetime) -> Wait | None:
    freeze = in_force(at, facts.own_freeze, facts.shared.freeze)
    if freeze is None or Pass.FREEZE in passes:
        return None
    return Wait(reason=Waiting.FROZEN, message=str(freeze), until=freeze.until)


def in_force(at: datetime, *freezes: Freeze | None) -> Freeze | None:
    """Of those that have not ended, the one that lasts longest."""
    left = [freeze for freeze in freezes if freeze and (freeze.until is None or freeze.until > at)]
    return max(left, key=lambda freeze: (freeze.until is None, freeze.until or at), default=None)
