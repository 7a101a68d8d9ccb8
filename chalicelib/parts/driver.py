"""How one kind of part is reached in AWS. The sweep, the event rules, clean-up and IAM all follow from this."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Generic, Protocol

from chalicelib.aws.clients import Aws
from chalicelib.core.changes.outcome import Later, Outcome
from chalicelib.core.changes.steps import BaseStep
from chalicelib.core.resources.kinds import Grant, ManagedEntry, ResourceKey, ResourceType
from chalicelib.core.values import Json
from chalicelib.parts.part import Live, Memory, Part, Reading


class Attempt(Protocol[Memory]):
    """What a part's step may use and change."""

    @property
    def aws(self) -> Aws: ...

    @property
    def endpoint(self) -> str: ...

    @property
    def memory(self) -> Memory: ...

    @property
    def failing(self) -> bool:
        """Whether the rollout has stopped, and is only putting things back."""

    def remember(self, memory: Memory) -> None: ...

    def commit(self) -> None:
        """Stores what is remembered, before a call that would lose it."""

    def sending(self, requests: Mapping[str, Json]) -> None:
        """Notes requests by their paths, so that what AWS fills in can be learnt."""

    def tell(self, message: str) -> None:
        """Adds a line to the endpoint's history."""


class Driver(ABC, Generic[Live, Memory]):
    part: Part[Live, Memory]
    types: tuple[ResourceType, ...] = ()
    """Its resources in SageMaker, which IAM lets the service list, describe, tag and create."""
    listings: tuple[str, ...]
    """The kinds of fingerprint that the sweep can list."""
    state_changes: tuple[str, ...] = ()
    """The types of SageMaker's own events about it."""
    service: str
    calls: tuple[str, ...]
    """That service's calls which change it, as CloudTrail reports them."""
    reads: tuple[Grant, ...] = ()
    writes: tuple[Grant, ...]

    @abstractmethod
    def read(
        self, aws: Aws, endpoint: str, hosts: Sequence[str], whole: Callable[[ManagedEntry], bool]
    ) -> Reading[Live]: ...

    @abstractmethod
    def list_page(
        self, aws: Aws, listing: str, token: str | None
    ) -> tuple[list[tuple[str, str]], str | None]:
        """Fingerprints, each after the name of what it belongs to."""

    @abstractmethod
    def concerned(self, fields: Mapping[str, str]) -> ResourceKey | None:
        """What an event is about, from its fields by lower-cased name."""

    @abstractmethod
    def perform(self, step: BaseStep, attempt: Attempt[Memory]) -> Outcome: ...

    def recover(self, attempt: Attempt[Memory]) -> Later | None:
        """Puts back what is pending, and says when to try the rest."""
        return None

    def needs(self, summary: Json) -> list[str]:
        """For clean-up: the resources that one of its own names, from its listing."""
        return []

    def is_used(self, aws: Aws, name: str) -> bool:
        """For clean-up: whether one of its disposable resources has come into use."""
        return False
