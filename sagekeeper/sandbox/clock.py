"""Simulated time, and the work that is due in it."""

import heapq
import itertools
import math
from collections.abc import Callable
from datetime import UTC, datetime, timedelta

START = datetime(2026, 1, 5, 10, tzinfo=UTC)
_START_MILLIS = int(START.timestamp()) * 1000

Action = Callable[[], None]
_Timer = tuple[int, int, Action]


class Clock:
    """Counts whole milliseconds, so that no rounding builds up over simulated weeks.

    AWS's own changes and the service's invocations wait in separate lanes: AWS carries on while a
    function sleeps, but the next function starts only if the sleeper hands the clock back, as a strand does.
    """

    def __init__(self) -> None:
        self._elapsed = 0
        self._changes: list[_Timer] = []
        self._invocations: list[_Timer] = []
        self._order = itertools.count()
        self._advancing = False
        self._horizon = 0

    def now(self) -> datetime:
        return START + timedelta(milliseconds=self._elapsed)

    def epoch(self) -> float:
        return (_START_MILLIS + self._elapsed) / 1000

    def tick(self) -> None:
        """Keeps the timestamps of two calls apart."""
        self._elapsed += 1

    def change_after(self, seconds: float, action: Action) -> None:
        heapq.heappush(self._changes, (self._in(seconds), next(self._order), action))

    def invoke_after(self, seconds: float, action: Action) -> None:
        heapq.heappush(self._invocations, (self._in(seconds), next(self._order), action))

    def sleep(self, seconds: float) -> None:
        """Moves on without starting an invocation. Outside `advance`, no status changes either."""
        self._run_until(self._in(seconds), [self._changes] if self._advancing else [])

    def skip(self, seconds: float) -> bool:
        """Moves on if that passes neither a timer nor the end of the current `advance`."""
        end = self._in(seconds)
        lanes = (self._changes, self._invocations)
        if end > self._horizon or any(lane and lane[0][0] <= end for lane in lanes):
            return False
        self._elapsed = end
        return True

    def advance(self, seconds: float) -> None:
        end = self._in(seconds)
        self._advancing, self._horizon = True, end
        try:
            self._run_until(end, [self._changes, self._invocations])
        finally:
            self._advancing, self._horizon = False, 0

    def advance_until(self, done: Callable[[], bool]) -> None:
        """For something that a timer will bring about."""
        while not done():
            due = min(lane[0][0] for lane in (self._changes, self._invocations) if lane)
            self.advance(max(0, due - self._elapsed) / 1000)

    def _in(self, seconds: float) -> int:
        if not 0 <= seconds < math.inf:
            raise ValueError(f"seconds must be a finite number, 0 or more, not {seconds}")
        return self._elapsed + math.ceil(round(seconds * 1000, 3))

    def _run_until(self, end: int, lanes: list[list[_Timer]]) -> None:
        while due := [lane for lane in lanes if lane and lane[0][0] <= end]:
            at, _, action = heapq.heappop(min(due, key=lambda lane: lane[0][:2]))
            self._elapsed = max(self._elapsed, at)
            action()
        self._elapsed = max(self._elapsed, end)
