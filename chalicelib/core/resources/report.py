"""What one stack tells another about an endpoint. It holds no secret, and no text that a person wrote."""

from datetime import datetime

from chalicelib.core.resources.identity import Identity
from chalicelib.core.values import Value

FORMAT = 1
"""It rises only if a field changes its meaning. A reader passes over fields that it does not know."""

Chain = tuple[str, ...]
"""Endpoints, each of which comes after the next, as `place_of` names them."""


class Failed(Value):
    rollout: str
    rolled_back: bool


class BuildStanding(Value):
    identity: Identity
    verified: bool
    soaked_seconds: float | None
    """Its longest stretch, by the clock of the stack that answers. None if it has had none."""
    soaking_seconds: float | None
    """The length of its present stretch, if it is in one."""
    soaking_since: datetime | None
    bad: Failed | None


class Report(Value):
    format: int
    place: str
    known: bool
    """Whether the stack knows an endpoint of that name."""
    builds: tuple[BuildStanding, ...]
    comes_after: tuple[Chain, ...]


def place_of(account: str, region: str, installation: str, endpoint: str) -> str:
    return f"{account}/{region}/{installation}/{endpoint.lower()}"
