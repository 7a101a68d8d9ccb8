"""The decisions about one kind of part. They are pure, and see only their own view of the endpoint."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field
from datetime import datetime
from typing import ClassVar, Generic, TypeVar

from chalicelib.core.changes.finding import Finding
from chalicelib.core.changes.plan import Plan
from chalicelib.core.changes.steps import BaseStep
from chalicelib.core.documents.filled import Described
from chalicelib.core.documents.path import Path
from chalicelib.core.documents.shape import RequestShapes, Shape
from chalicelib.core.errors import Fault
from chalicelib.core.resources.endpoint import Endpoint
from chalicelib.core.resources.kinds import ManagedEntry
from chalicelib.core.resources.naming import Namer
from chalicelib.core.resources.traffic import VariantCapacity
from chalicelib.core.values import Json, Value


class PartMemory(Value):
    """What a part keeps between looks. Its fields are stored in the endpoint's head, under their own names."""

    large: ClassVar[tuple[str, ...]] = ()
    """The fields that are stored as documents."""

    @property
    def pending(self) -> bool:
        """Whether something was taken off the endpoint, and is still to be put back."""
        return False

    @property
    def stuck(self) -> bool:
        """Whether that cannot be done for now."""
        return False


Live = TypeVar("Live", bound=Value)
Memory = TypeVar("Memory", bound=PartMemory)


@dataclass(frozen=True)
class Reading(Generic[Live]):
    """What one look found of a part."""

    items: Mapping[str, Live] = field(default_factory=dict)
    closed: str | None = None
    """Why this account may not read them at all."""
    incomplete: str | None = None
    """Why they could not be read just now. That is no reason to hold up a rollout."""


@dataclass(frozen=True)
class PartView(Generic[Live, Memory]):
    """All that a part may know, about the revision that it is judged by or planned towards."""

    at: datetime
    endpoint: Endpoint | None
    steady: bool
    live: Reading[Live]
    memory: Memory
    described: Described
    ignored: Sequence[str]
    wanted: Mapping[str, Json]
    applied: Mapping[str, Json]
    removed: Set[ManagedEntry]
    config: Json
    served_config: Json | None
    tags: Mapping[str, str]
    applied_tags: Mapping[str, str]
    namer: Namer
    taken: Sequence[str]
    must_detach: Sequence[str]
    corrects: Callable[[Path], bool]
    """Whether the rollout mends the drift there, and not only what its revision changes."""


class Part(ABC, Generic[Live, Memory]):
    block: str
    """Its field in a declaration, and the root of its paths."""
    stored_as: str
    """Its field in a stored revision."""
    memory: type[Memory]
    steps: tuple[type[BaseStep], ...]
    after_verification: bool
    """Whether its steps wait until the new models have passed."""

    @abstractmethod
    def shape(self, request: RequestShapes) -> Shape: ...

    @abstractmethod
    def faults(self, document: Json) -> Iterator[Fault]:
        """What its shape alone cannot say. The document may be wrong anywhere."""

    def refusals(self, document: Json) -> Iterator[Fault]:
        """Warnings of what AWS would refuse, in a document that has no faults."""
        yield from ()

    @abstractmethod
    def declared(self, document: Json) -> dict[str, Json]:
        """Its items in normal form, by key."""

    @abstractmethod
    def entries(self, wanted: Mapping[str, Json]) -> set[ManagedEntry]: ...

    @abstractmethod
    def requests(self, bodies: Mapping[str, Json]) -> dict[str, Json]:
        """Each piece of these items that is one request to AWS, by its path."""

    @abstractmethod
    def bodies(self, live: Mapping[str, Live]) -> dict[str, Json]: ...

    @abstractmethod
    def remember(self, memory: Memory, live: Mapping[str, Live]) -> Memory: ...

    @abstractmethod
    def findings(self, view: PartView[Live, Memory]) -> Iterator[Finding]: ...

    @abstractmethod
    def plan(self, view: PartView[Live, Memory], so_far: Plan) -> Plan: ...

    @abstractmethod
    def fingerprints(self, endpoint: str, hosts: Sequence[str], live: Reading[Live]) -> dict[str, str]:
        """What its driver's listings will show while nothing has changed."""

    @abstractmethod
    def adopt(self, live: Reading[Live], at: datetime) -> tuple[object, list[str]]:
        """Its block of a declaration, and warnings."""

    def at_least(self, view: PartView[Live, Memory], variant: str, count: int) -> Sequence[BaseStep]:
        """The steps that keep a variant at so many instances for the length of a ramp."""
        return ()

    def letting_go(self) -> Sequence[BaseStep]:
        """The steps that end that."""
        return ()

    def taken_along(self, view: PartView[Live, Memory], dropped: Set[ManagedEntry]) -> list[str]:
        """In words, what AWS would delete with these entries, though it was never declared."""
        return []

    def around(self, view: PartView[Live, Memory], loading: Plan) -> Plan:
        """These steps, with whatever must be taken out of their way and put back."""
        return loading

    def following(
        self, own: Mapping[str, Json], other: Mapping[str, Json], own_hosts: Set[str], other_hosts: Set[str]
    ) -> dict[str, Json]:
        """Its items for a revision that takes on another's settings."""
        return dict(other)

    def moves(self, live: Mapping[str, Live], memory: Memory) -> set[VariantCapacity | str]:
        """The capacities of variants, and the components by name, whose counts are its to move."""
        return set()

    def uses(self, wanted: Mapping[str, Json], memory: Memory) -> set[str]:
        """The resources whose events concern the endpoint, and which clean-up must spare."""
        return set()

    def tagged(self, wanted: Mapping[str, Json], live: Mapping[str, Live]) -> list[str]:
        """The ARNs of its resources in SageMaker that carry the declaration's tags."""
        return []
