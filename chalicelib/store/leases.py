"""One writer for each endpoint, and one pending look."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from uuid import uuid4

from chalicelib.platform import Clock
from chalicelib.store.table import ConditionFailed, Item, Table

LEASE_SECONDS = 100
"""Longer than a worker may run, and shorter than its message stays hidden after a crash."""

_FREE = "(attribute_not_exists(held_until) OR held_until < :now OR holder = :holder)"


@dataclass
class Lease:
    """Times are milliseconds since the epoch. Changes to them are saved when the lease ends."""

    looked: int
    """When the last completed look began. It has answered every hint that is older."""
    timer: int
    """When the one pending delayed look is due, or 0."""
    unfinished: int
    """How many holders in a row failed or timed out, this one included until it ends well."""


class Held(Exception):
    pass


class Answered(Exception):
    """Another look has already done, or will do, what this one was for."""


class Leases:
    def __init__(self, table: Table, clock: Clock) -> None:
        self._table = table
        self._clock = clock

    def millis(self) -> int:
        return int(self._clock.now().timestamp() * 1000)

    @contextmanager
    def hold(self, name: str, asked: int | None = None, timer: int | None = None) -> Iterator[Lease]:
        """For a hint given at `asked`, for the delayed look due at `timer`, or with neither, regardless."""
        key, holder, now = (f"lease#{name.lower()}", "lease"), uuid4().hex, self.millis()
        condition = _FREE
        values: Item = {"holder": holder, "now": now, "one": 1, "until": now + LEASE_SECONDS * 1000}
        if asked is not None:
            condition, values["asked"] = (
                f"{_FREE} AND (attribute_not_exists(looked) OR looked <= :asked)",
                asked,
            )
        elif timer is not None:
            condition, values["timer"] = f"{_FREE} AND timer_due = :timer", timer
        try:
            item = self._table.update(
                *key, "SET holder = :holder, held_until = :until ADD unfinished :one", condition, **values
            )
        except ConditionFailed as failed:
            # While it is held, the holder may be about to store the very timer that this message is.
            raise Held if failed.item.get("held_until", 0) >= now else Answered from None
        lease = Lease(
            looked=int(item.get("looked", 0)),
            timer=int(item.get("timer_due", 0)),
            unfinished=int(item["unfinished"]),
        )
        try:
            yield lease
            lease.unfinished = 0
        finally:
            with suppress(ConditionFailed):
                freed = {
                    "holder": holder,
                    "looked": lease.looked,
                    "timer_due": lease.timer,
                    "unfinished": lease.unfinished,
                }
                self._table.put(*key, freed, "holder = :holder", holder=holder)
