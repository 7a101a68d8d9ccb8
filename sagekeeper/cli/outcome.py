"""How a command ends."""

from collections.abc import Iterable
from enum import IntEnum
from typing import Any

Json = dict[str, Any]

FAILURES = ("failed", "rolled_back")


class Exit(IntEnum):
    FINE = 0
    ERROR = 1
    PENDING = 2
    """Drift, pending changes or a blocked revision."""


class Failure(Exception):
    """Ends the command with a message and exit status 1."""

    def __init__(
        self, message: str, details: Iterable[Json] = (), code: str = "error", beside: Json | None = None
    ) -> None:
        """With --json, the fields of `beside` are printed next to the error."""
        super().__init__(message)
        self.beside = beside or {}
        self.message = message
        self.details = list(details)
        self.code = code


def worst(exits: Iterable[Exit]) -> Exit:
    return max(exits, key=[Exit.FINE, Exit.PENDING, Exit.ERROR].index, default=Exit.FINE)


def is_open(rollout: Json | None) -> bool:
    return rollout is not None and rollout["status"] in ("queued", "running")


def exit_for(status: Json) -> Exit:
    pending = status["waiting"] or status["waiting_reason"] or is_open(status["rollout"])
    to_be_created = pending and status["endpoint_status"] in (None, "Creating") and status["readable"]
    if status["sync"] == "unknown" and not to_be_created:
        return Exit.ERROR
    return Exit.PENDING if pending or status["findings"] else Exit.FINE
