"""An endpoint's immutable documents, each stored once under a hash of its content."""

import json
from collections.abc import Container, Iterable
from typing import Any

from aws_lambda_powertools.shared.cache_dict import LRUDict

from chalicelib.core.values import Address, digest
from chalicelib.store.journal import partition
from chalicelib.store.table import Table


class LostDocument(Exception):
    def __init__(self, name: str, address: str) -> None:
        super().__init__(
            f"The stored document {address} of {name} is missing or damaged. Restore the table from a backup."
        )


class Documents:
    def __init__(self, table: Table) -> None:
        self._table = table
        self._cache: Any = LRUDict(max_items=256)  # type: ignore[no-untyped-call]

    def write(self, name: str, body: Any, stored: Container[Address]) -> Address:
        """The only source of addresses, apart from a head that was read. So none names an unwritten document."""
        address = Address(digest(body, 32))
        if address not in stored:
            text = json.dumps(body)
            self._table.put_text(partition(name), f"document#{address}", text)
            self._cache[partition(name), address] = text
        return address

    def read_ahead(self, name: str, addresses: Iterable[Address]) -> None:
        """A function that has just started would otherwise make a call for each."""
        pk = partition(name)
        unread = {f"document#{address}": address for address in addresses if (pk, address) not in self._cache}
        if len(unread) > 1:
            for sk, text in self._table.get_short_texts(pk, list(unread)).items():
                self._cache[pk, unread[sk]] = text

    def read(self, name: str, address: Address) -> Any:
        key = partition(name), address
        text = self._cache.get(key) or self._table.get_text(partition(name), f"document#{address}")
        try:
            body = json.loads(text or "")
        except ValueError:
            raise LostDocument(name, address) from None
        self._cache[key] = text
        return body
