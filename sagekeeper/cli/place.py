"""The account and region that a command speaks of."""

from typing import NamedTuple

from sagekeeper.cli.api import Api
from sagekeeper.cli.outcome import Json


class Place(NamedTuple):
    """In a declaration either may be left out, which means any."""

    account: str | None
    region: str | None

    @classmethod
    def of_service(cls, api: Api) -> "Place":
        health = api.call("GET", "/health")
        return cls(health["account"], health["region"])

    @classmethod
    def of_declaration(cls, document: Json) -> "Place":
        return cls(document.get("Account"), document.get("Region"))

    def meets(self, other: "Place") -> bool:
        return all(None in (mine, theirs) or mine == theirs for mine, theirs in zip(self, other, strict=True))

    def __str__(self) -> str:
        return f"account {self.account or '(any)'}, {self.region or 'any region'}"
