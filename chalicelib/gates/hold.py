"""With `OnApproval: hold`, a version waits for a person to promote it."""

from datetime import datetime

from chalicelib.gates.facts import GateFacts
from chalicelib.gates.gate import Candidate, Wait, Waiting


def wait(candidate: Candidate, facts: GateFacts, at: datetime) -> Wait | None:
    if candidate.released or not candidate.needs_promotion:
        return None
    return Wait(reason=Waiting.HELD, message=f"{candidate.name} needs a person to promote it")
