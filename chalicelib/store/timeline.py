"""Two indexes by time: each endpoint's past periods, and the history entries of every endpoint.

Both are written before the head. A period is filed only once it has been committed, and the index of
entries may name one too many, which its reader leaves out, but never one too few.
"""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import NamedTuple

from chalicelib.domain.state.provenance import Period
from chalicelib.domain.state.state import State
from chalicelib.store.documents import Documents
from chalicelib.store.journal import partition
from chalicelib.store.table import Table

_ENTRIES = "entries"
_SERVED = "served#"


class Pointer(NamedTuple):
    at: str
    endpoint: str
    number: int

    def __str__(self) -> str:
        return f"{self.at}_{self.endpoint}_{self.number:010}"


class Timeline:
    def __init__(self, table: Table, documents: Documents) -> None:
        self._table = table
        self._documents = documents

    def file(self, old: State, new: State) -> None:
        for entry in new.history.fresh.entries:
            self._table.put(_ENTRIES, str(Pointer(moment(entry.at), new.name.lower(), entry.number)), {})
        ended, current = old.provenance.period, new.provenance.period
        if ended and current and ended.since != current.since:
            self._table.put(
                partition(old.name), _SERVED + moment(ended.since), {"document": old.stored["period"]}
            )

    def period(self, state: State, at: datetime) -> tuple[Period | None, datetime | None]:
        """The period that held then, or None before the first; and when the next began."""
        current, pk, key = state.provenance.period, partition(state.name), _SERVED + moment(at)
        if current is None or current.since <= at:
            return current, None
        held = next(self._table.between(pk, _SERVED, key, backwards=True, page=1), None)
        after = next(self._table.between(pk, f"{key}~", f"{_SERVED}~", page=1), None)
        return (
            Period.model_validate(self._documents.read(state.name, held["document"])) if held else None,
            datetime.fromisoformat(after["sk"].removeprefix(_SERVED)) if after else current.since,
        )

    def pointers(self, since: datetime, start: str | None, page: int) -> Iterator[Pointer]:
        """Newest first, from `start` on."""
        for item in self._table.between(_ENTRIES, moment(since), start or "~", backwards=True, page=page):
            at, endpoint, number = item["sk"].split("_")
            yield Pointer(at, endpoint, int(number))


def moment(at: datetime) -> str:
    """Sorts as text in the order of time."""
    return at.astimezone(UTC).isoformat(timespec="microseconds").replace("+00:00", "Z")
