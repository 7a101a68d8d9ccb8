"""An index from each config, model and package group to the endpoints that it concerns.

A claim is written before the head that makes it and removed after the head that ends it, so the
index may name an endpoint too many but never one too few. Each claim carries the version of the
head that made it, so that a removal that comes late spares the claim of a newer head.
"""

from collections.abc import Iterable
from datetime import datetime

from chalicelib.core.values import digest
from chalicelib.platform import Clock
from chalicelib.store.table import Table


class Claims:
    def __init__(self, table: Table, clock: Clock) -> None:
        self._table = table
        self._clock = clock

    def take(self, endpoint: str, keys: Iterable[str], version: int) -> None:
        self._change(", {taken} = :version ADD", endpoint, keys, version)

    def release(self, endpoint: str, keys: Iterable[str], version: int) -> None:
        self._change(" REMOVE {taken} DELETE", endpoint, keys, version)

    def of(self, key: str) -> tuple[list[str], datetime | None]:
        """The endpoints that claim this resource, and when a claim on it last began or ended."""
        item = self._table.get(f"claim#{key}", "claim")
        if item is None:
            return [], None
        return sorted(item.get("endpoints", ())), datetime.fromisoformat(item["changed_at"])

    def _change(self, how: str, endpoint: str, keys: Iterable[str], version: int) -> None:
        taken = f"taken_{digest(endpoint)}"
        change = f"SET changed_at = :now{how.format(taken=taken)} endpoints :endpoint"
        no_newer_claim = f"attribute_not_exists({taken}) OR {taken} <= :version"
        values = {"now": self._clock.now().isoformat(), "endpoint": {endpoint}, "version": version}
        self._table.update_each(
            [f"claim#{k}" for k in sorted(keys)], "claim", change, no_newer_claim, **values
        )
