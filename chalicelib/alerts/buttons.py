"""What a button under a message stands for."""

from enum import StrEnum

from pydantic import Field

from chalicelib.alerts.alert import Topic
from chalicelib.core.documents.shape import NAME_PATTERN
from chalicelib.core.values import Value


class Verb(StrEnum):
    PROMOTE = "Promote"
    CANCEL = "Cancel"
    ROLL_BACK = "Roll back"
    SYNC = "Sync"
    MUTE = "Mute"


class Button(Value):
    """Slack keeps it in the message, and sends it back with a click."""

    verb: Verb
    endpoint: str = Field(pattern=f"^{NAME_PATTERN}$", max_length=63)
    channel: str
    topic: Topic
    subject: str
    plan: str = ""
    """The id of the plan that it was shown with. If it would now do anything else, it is out of date."""


class Offer(Value):
    button: Button
    plan: tuple[str, ...]
    """What the person is asked to confirm."""
