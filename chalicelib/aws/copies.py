"""What was last read of a large endpoint's resources, so that a look describes only what has changed."""

from collections.abc import Callable, Container
from datetime import datetime, timedelta
from functools import cache, partial
from typing import Any, Self, TypeVar

from pydantic import TypeAdapter

from chalicelib.core.values import Value
from chalicelib.platform import Clock

T = TypeVar("T")

FEW = 8
"""An endpoint with no more components than this is read whole each time, and has no copies."""

_RECHECK_AFTER = timedelta(hours=20)
_RECHECKS_A_LOOK = 20
_TRUSTED_FOR = timedelta(hours=26)
_WHILE_UNFINISHED = timedelta(minutes=5)


class Copy(Value):
    at: datetime
    mark: str = ""
    value: Any = None


class Cache(Value):
    described: dict[str, Copy] = {}
    listed: dict[str, Copy] = {}
    unfinished: bool = False

    def without(self, keys: Container[str]) -> Self:
        return self.but(described={key: copy for key, copy in self.described.items() if key not in keys})


class Copies:
    """For one look. Until it is opened, everything is simply read.

    A `quick` look takes the slow listings as the last thorough one left them. One that `rechecks` also
    reads a few of the oldest copies again, for the changes that no listing shows.
    """

    def __init__(
        self,
        clock: Clock,
        load: Callable[[], Cache] = Cache,
        *,
        quick: bool = False,
        rechecks: bool = False,
    ) -> None:
        self._clock, self._load, self._began = clock, load, clock.now()
        self._rechecks = _RECHECKS_A_LOOK if rechecks else 0
        self._stored, self._used = Cache(), set[str]()
        self.quick, self.in_use, self.reads, self.overdue = quick, False, 0, False
        self.stamps: dict[str, str] = {}
        """For each host, something that changes whenever a rollout may have changed its parts."""

    def open(self) -> None:
        self._stored, self.in_use = self._load(), True

    @property
    def continued(self) -> bool:
        """Whether this look goes on from one that ran out of time."""
        return self._stored.unfinished

    @property
    def count(self) -> int:
        return len(self._stored.described)

    def has(self, key: str, mark: str) -> bool:
        return key in self._stored.described and self._stored.described[key].mark == mark

    def described(
        self, key: str, kind: Any, read: Callable[[], T], mark: str, own: Callable[[T], str] | None = None
    ) -> T:
        """The copy stands while it has the mark that a listing shows. A reply's `own` mark may lag behind."""
        if not self.in_use:
            return read()
        self._used.add(key)
        if (copy := self._stored.described.get(key)) and copy.mark == mark:
            old = self._began - copy.at > _RECHECK_AFTER
            if not (old and self._rechecks):
                self.overdue |= old
                return _adapter(kind).validate_python(copy.value)  # type: ignore[no-any-return]
            self._rechecks -= 1
        value = read()
        self._stored.described[key] = self._copy(kind, value, own(value) if own else mark)
        return value

    def listed(self, key: str, kind: Any, read: Callable[[], T], mark: str = "") -> T:
        """For what has no mark to go by, such as a listing itself."""
        if not self.in_use:
            return read()
        self._used.add(key)
        life = _TRUSTED_FOR if self.quick else _WHILE_UNFINISHED if self.continued else timedelta(0)
        if (copy := self._stored.listed.get(key)) and copy.mark == mark and self._began - copy.at < life:
            return _adapter(kind).validate_python(copy.value)  # type: ignore[no-any-return]
        value = read()
        self._stored.listed[key] = self._copy(kind, value, mark)
        return value

    def pages(
        self, key: str, item: Any, page: Callable[[str | None], tuple[list[T], str | None]], mark: str = ""
    ) -> tuple[list[T], datetime]:
        """A whole listing, and when it began. Each page is kept, so a long one can span several invocations."""
        items, token, number = list[T](), None, 0
        while token or not number:
            kind = tuple[list[item], str | None]
            found, token = self.listed(f"{key}/{number}", kind, partial(page, token), f"{mark} {token}")
            items, number = items + found, number + 1
        return items, self._stored.listed[f"{key}/0"].at

    def to_store(self, *, finished: bool, spared: Container[str]) -> Cache:
        """A finished look drops the old copies that it had no use for, unless they are `spared`."""

        def kept(copies: dict[str, Copy]) -> dict[str, Copy]:
            return {
                key: copy
                for key, copy in copies.items()
                if not finished
                or key in self._used
                or key in spared
                or self._began - copy.at < _RECHECK_AFTER
            }

        stored = self._stored
        unfinished = not finished or (self.quick and stored.unfinished)
        return Cache(described=kept(stored.described), listed=kept(stored.listed), unfinished=unfinished)

    def _copy(self, kind: Any, value: Any, mark: str) -> Copy:
        self.reads += 1
        return Copy(at=self._clock.now(), mark=mark, value=_adapter(kind).dump_python(value, mode="json"))


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)
