"""What travels on the queues. A message only says what to look at; the worker reads the truth again."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field, TypeAdapter

from chalicelib.alerts.alert import Place
from chalicelib.alerts.buttons import Button
from chalicelib.core.changes.authors import TrailCall
from chalicelib.core.documents.shape import NAME_PATTERN
from chalicelib.core.resources.sources import Watched
from chalicelib.core.values import Value

EndpointName = Annotated[str, Field(pattern=f"^{NAME_PATTERN}$", max_length=63)]


class _Message(Value):
    correlation: str | None = None
    """The id of the event or request that it stems from, for the log."""


class Turn(_Message):
    """Work that is done under a lease, and once however often it is asked for."""

    asked: int | None = None
    """For a hint: when it was given. Any turn that began later has answered it."""
    timer: int | None = None
    """For a delayed turn: when it is due. It counts only while it is the one that is pending."""


class Look(Turn):
    kind: Literal["look"] = "look"
    refused: TrailCall | None = None
    """An update that AWS refused, of which no read of the endpoint would tell."""
    outdated: tuple[str, ...] | None = None
    """Those of a large endpoint's copies that are known to be wrong, which no listing would tell."""
    endpoint: EndpointName


class Deliver(Turn):
    kind: Literal["deliver"] = "deliver"
    place: Place = Place.SLACK


class Click(_Message):
    """Its signature has been checked. Whether its user may press buttons has not."""

    kind: Literal["click"] = "click"
    button: Button
    user: str
    name: str | None = None
    channel: str
    ts: str
    at: datetime

    @property
    def actor(self) -> str:
        return f"slack:{self.user}" + (f" ({self.name})" if self.name else "")


class Job(_Message):
    kind: Literal["sweep", "survey", "cleanup"]
    cursor: str | None = None


class CheckSources(_Message):
    kind: Literal["sources"] = "sources"
    sources: tuple[tuple[EndpointName, Watched], ...] = ()
    all_of: EndpointName | None = None
    """An endpoint whose sources are to be taken from its state."""


class JudgeLate(_Message):
    kind: Literal["judge"] = "judge"
    endpoint: EndpointName


Message = Look | Deliver | Click | Job | CheckSources | JudgeLate

read_message = TypeAdapter[Message](Annotated[Message, Field(discriminator="kind")]).validate_json
