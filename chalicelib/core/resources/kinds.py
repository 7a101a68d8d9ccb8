"""How resources of any kind are referred to, listed and granted."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from chalicelib.core.values import Json

VARIANT, COMPONENT = "variant", "inference-component"
"""What can host a model. `variant/NAME` and `inference-component/NAME` are the keys of hosts."""


class ResourceKey(str):
    """A resource in sets and indexes, such as `config/churn-1`."""

    @property
    def kind(self) -> str:
        return self.partition("/")[0]

    @property
    def name(self) -> str:
        return self.partition("/")[2]


def resource_key(kind: str, name: str) -> ResourceKey:
    return ResourceKey(f"{kind}/{name.lower()}")


class ManagedEntry(NamedTuple):
    """Something that is removed from AWS when it is taken out of a declaration."""

    kind: str
    name: str

    def __str__(self) -> str:
        return f"{self.kind} {self.name}"


def component_entry(name: str) -> ManagedEntry:
    return ManagedEntry("component", name)


class ResourceType(NamedTuple):
    """How one of SageMaker's kinds of resource is listed, described, deleted and named in IAM."""

    kind: str
    noun: str
    """Its name in AWS's calls."""
    in_arns: str
    list_field: str
    normal: Callable[[Json], Json] = dict
    disposable: bool = False
    """Whether clean-up deletes those that nothing uses."""
    stem: str | None = None
    """What its name and ARN fields begin with, where that is not the noun."""
    listed_as: str | None = None
    """The same for the summaries in its list."""

    @property
    def name_field(self) -> str:
        return f"{self.stem or self.noun}Name"

    def of_summary(self, summary: Json, field: str) -> str:
        return str(summary[f"{self.listed_as or self.noun}{field}"])


class Grant(NamedTuple):
    """Calls that IAM must allow."""

    service: str
    actions: tuple[str, ...]
    resource: str = "*"
    """The end of an ARN in this account, or `*` for calls that take none."""
    equals: Mapping[str, str] = {}
