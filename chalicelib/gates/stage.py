"""A version waits until the registry has it at the life-cycle stage that is asked for."""

from datetime import datetime

from chalicelib.gates.facts import GateFacts
from chalicelib.gates.gate import Candidate, Wait, Waiting


def wait(candidate: Candidate, facts: GateFacts, at: datetime) -> Wait | None:
    version, stage, status = candidate.version, candidate.stage, candidate.stage_status
    if stage in (None, version.stage) and status in (None, version.stage_status):
        return None
    wanted = " ".join(filter(None, [stage, status]))
    return Wait(reason=Waiting.SOAK, message=f"{candidate.name} is not yet at the stage {wanted}")
