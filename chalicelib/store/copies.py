"""A large endpoint's copies. They are apart from its state: losing them costs only time."""

from collections.abc import Container
from datetime import timedelta

from pydantic import ValidationError

from chalicelib.aws.copies import Cache
from chalicelib.core.values import digest
from chalicelib.platform import Clock
from chalicelib.store.journal import partition
from chalicelib.store.table import Table

_LIFE = timedelta(days=7)


class CopyStore:
    def __init__(self, table: Table, clock: Clock) -> None:
        self._table, self._clock = table, clock

    def load(self, name: str) -> Cache:
        pointer = self._table.get(partition(name), "copies")
        text = pointer and self._table.get_text(partition(name), f"copies#{pointer['address']}")
        try:
            return Cache.model_validate_json(text or "{}")
        except ValidationError:
            return Cache()

    def drop(self, name: str, keys: Container[str]) -> None:
        """These are read afresh by the next look, and so is every listing."""
        if (copies := self.load(name)) != Cache():
            self.save(name, copies.without(keys).but(listed={}))

    def save(self, name: str, copies: Cache) -> None:
        text, expires = copies.model_dump_json(), self._clock.now() + _LIFE
        address = digest(text, 32)
        self._table.put_text(partition(name), f"copies#{address}", text, expires)
        self._table.put(partition(name), "copies", {"address": address, "expires": int(expires.timestamp())})
