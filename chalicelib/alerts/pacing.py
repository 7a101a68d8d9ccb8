"""Decides when waiting alerts are posted, and whether singly or as a digest."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from chalicelib.alerts.alert import Alert
from chalicelib.core.values import Value

_MINUTE = timedelta(minutes=1)
_MOST_A_MINUTE = 10
_MOST_IN_A_DIGEST = 100

# A burst is waited out, so that it can be told as one, but never for long.
_LULL = timedelta(seconds=2)
_LULL_AT_FIRST_SIGHT = timedelta(seconds=20)
_LONGEST_WAIT = timedelta(seconds=40)


class Channel(Value):
    """How posting to one destination has gone lately."""

    posted: tuple[datetime, ...] = ()
    digest_at: datetime | None = None
    failures: int = 0
    error: str | None = None
    not_before: datetime | None = None

    def after_posting(self, count: int, at: datetime) -> "Channel":
        posted = (*self._recent(at), *[at] * min(count, _MOST_A_MINUTE))[-_MOST_A_MINUTE:]
        # Slack takes one message a second.
        rested = at + timedelta(seconds=1)
        return Channel(posted=posted, digest_at=at if count > 1 else self.digest_at, not_before=rested)

    def after_failure(self, retry_after: int, at: datetime) -> "Channel":
        pause = timedelta(seconds=max(retry_after, min(2 ** min(self.failures + 1, 10), 240)))
        return self.but(failures=self.failures + 1, not_before=at + pause)

    def rested(self, at: datetime) -> datetime:
        return self.not_before or at

    def next_post(self, waiting: Sequence[Alert], at: datetime) -> tuple[datetime, int]:
        """When to post next, and how many of these alerts, oldest first, go in that message."""
        oldest, newest = waiting[0].entry, waiting[-1].entry
        if (urgent := next((n for n, alert in enumerate(waiting) if alert.entry.loud), None)) is not None:
            # What has to go before it goes at once, and as one message.
            return self.rested(at), min(max(urgent, 1), _MOST_IN_A_DIGEST)
        lull = _LULL_AT_FIRST_SIGHT if newest.first_sight else _LULL
        times = [min(newest.at + lull, oldest.at + _LONGEST_WAIT), self.rested(at)]
        if len(self._recent(at)) + len(waiting) <= _MOST_A_MINUTE:
            return max(times), 1
        if len(waiting) < _MOST_IN_A_DIGEST:
            # In a storm there is one message a minute, unless it is full.
            times += [self.digest_at + _MINUTE] if self.digest_at else []
            times += (
                [min(self._recent(at)[0] + _MINUTE, oldest.at + _LONGEST_WAIT)] if len(waiting) == 1 else []
            )
        return max(times), min(len(waiting), _MOST_IN_A_DIGEST)

    def _recent(self, at: datetime) -> list[datetime]:
        return [time for time in self.posted if at - time < _MINUTE]
