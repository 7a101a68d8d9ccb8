"""History entries, finished rollouts and receipts.

Each is committed inside the head and copied to an item of its own before the head's next write,
so a reader looks in both places and never sees one that was not committed.
"""

from collections.abc import Iterator
from datetime import datetime, timedelta

from chalicelib.core.changes.history import Entry
from chalicelib.core.changes.rollout import Rollout
from chalicelib.core.values import digest
from chalicelib.domain.state.history import Journal, Receipt
from chalicelib.domain.state.state import State
from chalicelib.store.table import Table

_RECEIPT_LIFE = timedelta(days=7)
_LAST = 10**10 - 1


def partition(name: str) -> str:
    return f"endpoint#{name.lower()}"


class Journals:
    def __init__(self, table: Table) -> None:
        self._table = table

    def file(self, name: str, journal: Journal) -> None:
        pk = partition(name)
        for entry in journal.entries:
            self._table.put(pk, _key("entry", entry.number), {"body": entry.model_dump_json()})
        for rollout in journal.rollouts:
            self._table.put(pk, _key("rollout", int(rollout.id)), {"body": rollout.model_dump_json()})
        for receipt in journal.receipts:
            expires = int((receipt.at + _RECEIPT_LIFE).timestamp())
            self._table.put(
                pk, _receipt_key(receipt.key), {"body": receipt.model_dump_json(), "expires": expires}
            )

    def entries(self, state: State, first: int, last: int) -> list[Entry]:
        """Oldest first, ends included."""
        found = {entry.number: entry for entry in state.history.unfiled.entries}
        filed = self._range(state, "entry", first, min([last, *(number - 1 for number in found)]))
        found |= {entry.number: entry for entry in map(Entry.model_validate_json, filed)}
        return [found[number] for number in sorted(found) if first <= number <= last]

    def rollouts(self, state: State, first: int, last: int) -> list[Rollout]:
        """Oldest first, ends included."""
        filed = map(Rollout.model_validate_json, self._range(state, "rollout", first, last))
        found = {int(r.id): r for r in (*filed, *state.history.unfiled.rollouts, *state.rollouts.unfinished)}
        return [found[number] for number in sorted(found) if first <= number <= last]

    def receipt(self, state: State, key: str, at: datetime) -> Receipt | None:
        found = next((receipt for receipt in state.history.unfiled.receipts if receipt.key == key), None)
        if found is None and (item := self._table.get(partition(state.name), _receipt_key(key))):
            found = Receipt.model_validate_json(item["body"])
        # DynamoDB removes expired items only some days later.
        return found if found and at - found.at < _RECEIPT_LIFE else None

    def _range(self, state: State, kind: str, first: int, last: int) -> Iterator[str]:
        for item in self._table.between(partition(state.name), _key(kind, first), _key(kind, last)):
            yield item["body"]


def _key(kind: str, number: int) -> str:
    return f"{kind}#{min(max(number, 0), _LAST):010}"


def _receipt_key(key: str) -> str:
    return f"receipt#{digest(key, 32)}"
