"""What is remembered of the things that go with an endpoint."""

from collections.abc import Iterable, Sequence
from typing import Any, Self

from pydantic import Field

from chalicelib.core.changes.finding import Finding
from chalicelib.core.documents.filled import Described
from chalicelib.core.documents.path import within
from chalicelib.core.resources.kinds import ManagedEntry
from chalicelib.core.values import Slice
from chalicelib.parts.part import Memory, Part, PartMemory


class PartsState(Slice):
    managed: frozenset[ManagedEntry] = frozenset()
    """The entries that were applied in manage mode, and so are removed when they are taken out."""
    errors: dict[str, str] = Field(default={}, alias="part_errors")
    """Why a part could not be set, by its path."""
    described: Described = Described()
    memories: dict[str, PartMemory] = {}

    @property
    def pending(self) -> bool:
        return any(memory.pending for memory in self.memories.values())

    @property
    def stuck(self) -> bool:
        return any(memory.stuck for memory in self.memories.values())

    def memory_of(self, part: Part[Any, Memory]) -> Memory:
        memory = self.memories.get(part.stored_as)
        return memory if isinstance(memory, part.memory) else part.memory()

    def error_at(self, path: str) -> str | None:
        return next((why for part, why in self.errors.items() if within(path, part)), None)

    def with_memory(self, part: Part[Any, Memory], memory: Memory) -> Self:
        return self._with(memories=self.memories | {part.stored_as: memory})

    def forgetting(self) -> Self:
        return self._with(memories={})

    def with_managed(self, entries: Iterable[ManagedEntry]) -> Self:
        return self._with(managed=frozenset(entries))

    def with_described(self, described: Described) -> Self:
        return self._with(described=described)

    def failed_at(self, path: str, why: str) -> Self:
        return self._with(errors=self.errors | {path: why})

    def with_errors_that_explain(self, findings: Sequence[Finding]) -> Self:
        kept = {part: why for part, why in self.errors.items() if any(within(f.path, part) for f in findings)}
        return self._with(errors=kept)
