"""Whose turn it is to make a call whose rate AWS limits for the whole account."""

from datetime import UTC, datetime, timedelta

from chalicelib.store.table import FORMAT, ConditionFailed, Table

_EPOCH = datetime.fromtimestamp(0, UTC)
_MICROSECOND = timedelta(microseconds=1)


class SharedTurns:
    """An item for each operation holds the time of its next free turn, which every function moves on."""

    def __init__(self, table: Table) -> None:
        self._table = table
        self._seen: dict[str, int] = {}
        """The stored time only grows, so one that is still ahead saves asking whether the operation is idle."""

    def take(self, operation: str, now: datetime, gap: timedelta, latest: datetime | None) -> datetime | None:
        key, start, step = (f"rate#{operation}", "rate"), (now - _EPOCH) // _MICROSECOND, gap // _MICROSECOND
        if self._seen.get(operation, 0) <= start:
            try:
                self._table.update(
                    *key,
                    "SET free_at = :free, data_format = :format",
                    "attribute_not_exists(free_at) OR free_at <= :now",
                    free=start + step,
                    format=FORMAT,
                    now=start,
                )
            except ConditionFailed as busy:
                self._seen[operation] = int(busy.item["free_at"])
            else:
                self._seen[operation] = start + step
                return now
        if latest and _EPOCH + self._seen[operation] * _MICROSECOND > latest:
            return None
        item = self._table.update(*key, "ADD free_at :step", step=step)
        self._seen[operation] = int(item["free_at"])
        return _EPOCH + (self._seen[operation] - step) * _MICROSECOND
