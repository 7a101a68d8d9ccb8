"""Who made a call to AWS, and who approved or rejected a version. All of it is users' text."""

from datetime import datetime

from chalicelib.core.values import Value

Facts = dict[str, str | float]
"""What a call asked for, such as a config's name or a variant's weight."""


class Author(Value):
    actor: str
    tool: str | None = None
    call: str
    at: datetime

    def __str__(self) -> str:
        tool = f" with {self.tool}" if self.tool else ""
        return f"{self.actor}{tool} ({self.call} at {self.at:%Y-%m-%d %H:%M:%S} UTC)"


class TrailCall(Value):
    """What is kept of one of CloudTrail's records. The rest may hold a container's environment."""

    id: str
    by: Author
    subject: str
    facts: Facts = {}
    blameless: bool = False
    """It was the autoscaler's, or our own."""
    refusal: str | None = None


class Decision(Value):
    """A version's approval status, and who had last edited the version when that was first seen."""

    approved: bool
    status: str | None = None
    actor: str | None = None
    note: str | None = None

    def told_of(self, version: str) -> str | None:
        if not (self.actor or self.note):
            return None
        verb = {"Approved": "approved", "Rejected": "rejected"}.get(
            self.status or "", f"set to {self.status}"
        )
        by = f" by {self.actor}" if self.actor else ""
        note = f": {self.note}" if self.note else ""
        return f"{version} was {verb}{by}{note}"


def subject(kind: str, name: str) -> str:
    return f"{kind}/{name.lower()}"
