"""The records that a change adds, on their way to items of their own."""

from collections.abc import Callable, Iterable
from datetime import datetime
from typing import Self

from chalicelib.core.changes.history import ONLY_EDITS, Action, Entry
from chalicelib.core.changes.rollout import Rollout
from chalicelib.core.values import Slice, Value

_ALWAYS_HANDED_OVER = (Action.ROLLOUT_STARTED, Action.ROLLOUT_FINISHED, Action.TRACED, *ONLY_EDITS)
"""Some destination wants these, even if they are no news to a person."""


class Receipt(Value):
    """Lets a repeated request get the first one's answer."""

    key: str
    request: str
    rollout: str | None
    at: datetime


class Journal(Value):
    """Records that outgrow the head item: committed with it, then filed as items of their own."""

    entries: tuple[Entry, ...] = ()
    rollouts: tuple[Rollout, ...] = ()
    receipts: tuple[Receipt, ...] = ()


class History(Slice):
    entry_count: int = 0
    last_alert: int = 0
    alerted_through: int = 0
    handovers: int = 0
    """How often alerts have been moved to the outbox."""
    published: tuple[str, ...] = ()
    """The keys of the findings that an event has opened, and none has cleared."""
    paged: tuple[str, ...] = ()
    """The emergencies that a page has opened, and none has ended."""
    fresh: Journal = Journal()
    """Added since the state was loaded or saved."""
    unfiled: Journal = Journal()

    def noting(self, entry: Entry) -> Self:
        number = self.entry_count + 1
        return self._with(
            entry_count=number,
            last_alert=number
            if entry.next_command or entry.action in _ALWAYS_HANDED_OVER
            else self.last_alert,
            fresh=self.fresh.but(entries=(*self.fresh.entries, entry.but(number=number))),
        )

    def rewording(self, reword: Callable[[Entry], Entry]) -> Self:
        """Only the entries that have not been committed."""
        return self._with(fresh=self.fresh.but(entries=tuple(map(reword, self.fresh.entries))))

    def amending(self, entry: Entry) -> Self:
        """Replaces an entry that has not been committed yet."""
        entries = tuple(entry if one.number == entry.number else one for one in self.fresh.entries)
        return self._with(fresh=self.fresh.but(entries=entries))

    def filing(self, rollout: Rollout) -> Self:
        return self._with(fresh=self.fresh.but(rollouts=(*self.fresh.rollouts, rollout)))

    def acknowledging(self, receipt: Receipt) -> Self:
        return self._with(fresh=self.fresh.but(receipts=(receipt,)))

    def alerted(self, findings: Iterable[str] = (), paged: Iterable[str] = ()) -> Self:
        return self._with(
            alerted_through=self.last_alert,
            handovers=self.handovers + 1,
            published=tuple(findings),
            paged=tuple(paged),
        )

    def committed(self) -> Self:
        return self._with(unfiled=self.fresh, fresh=Journal())
