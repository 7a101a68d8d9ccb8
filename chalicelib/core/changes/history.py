"""Who did what, why, when and with what outcome. An alert is an entry that is also sent to Slack."""

from datetime import datetime
from enum import StrEnum

from pydantic import Field

from chalicelib.core.changes.rollout import SERVICE
from chalicelib.core.values import Value


class Action(StrEnum):
    DECLARED = "declared"
    FORGOTTEN = "forgotten"
    RESUMED = "resumed"
    ROLLOUT_REQUESTED = "rollout_requested"
    FROZEN = "frozen"
    UNFROZEN = "unfrozen"
    MUTED = "muted"
    ROLLOUT_HELD = "rollout_held"
    ROLLOUT_STARTED = "rollout_started"
    ROLLOUT_PROGRESS = "rollout_progress"
    ROLLOUT_FINISHED = "rollout_finished"
    FINDING_OPENED = "finding_opened"
    FINDING_CHANGED = "finding_changed"
    FINDING_CLEARED = "finding_cleared"
    SERVING_CHANGED = "serving_changed"
    TRACED = "traced"
    NOTICE = "notice"


ONLY_EDITS = (Action.ROLLOUT_PROGRESS, Action.FINDING_CHANGED)
"""These bring a message up to date, and are worth none of their own."""


class Entry(Value):
    number: int = 0
    at: datetime
    action: Action
    message: str
    details: tuple[str, ...] = ()
    actor: str = SERVICE
    reason: str | None = None
    outcome: str | None = None
    rollout: str | None = None
    revision: str | None = None
    log_group: str | None = Field(default=None, exclude_if=lambda group: group is None)
    first_sight: bool = False
    """Found when the endpoint was first looked at, so perhaps one of a great many."""
    loud: bool = False
    """Production is at risk, so it is never left to a digest."""
    next_command: str | None = None
    """Set on alerts, and only on them."""
