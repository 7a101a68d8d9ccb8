"""What the judge is asked, and what it has found."""

from datetime import datetime
from enum import StrEnum
from typing import Self

from chalicelib.core.resources.invocations import Tally
from chalicelib.core.values import Json, Value

TOLERABLE_ERROR_RATE = 0.01
"""Only where there is neither a limit nor anything to compare with."""


class Limits(Value):
    max_error_rate: float | None = None
    max_latency_ms: float | None = None
    min_invocations: int = 100
    lenient: bool = False
    """For what is judged though nobody asked. A bigger model is often meant, so it may be somewhat slower."""

    @classmethod
    def declared(cls, metrics: Json) -> Self:
        return cls(
            max_error_rate=metrics.get("MaxErrorRate"),
            max_latency_ms=metrics.get("MaxLatencyMs"),
            min_invocations=metrics.get("MinInvocations", cls().min_invocations),
        )


class Verdict(StrEnum):
    JUDGING = "judging"
    PASSED = "passed"
    WORSE = "worse"
    INCONCLUSIVE = "inconclusive"
    NOT_JUDGED = "not_judged"
    """It was inconclusive, and nobody had asked for it to wait."""
    PROMOTED = "promoted"
    """It was inconclusive, and a person passed it."""


class Measured(Value):
    requests: int
    error_rate: float
    mean_ms: float | None
    p99_ms: float | None

    @classmethod
    def of(cls, tally: Tally) -> Self:
        mean, p99 = (ms and round(ms, 1) for ms in (tally.mean_ms, tally.p99_ms))
        return cls(requests=tally.requests, error_rate=round(tally.error_rate, 6), mean_ms=mean, p99_ms=p99)

    def __str__(self) -> str:
        latency = (
            f", mean {self.mean_ms:.0f} ms, p99 {self.p99_ms:.0f} ms" if self.mean_ms and self.p99_ms else ""
        )
        return (
            f"{self.requests:,} requests, {self.error_rate:.2%} errors{latency}"
            if self.requests
            else "0 requests"
        )


class Evidence(Value):
    """About one step of a ramp, or one variant or component in an update or a bake."""

    subject: str
    percent: float | None = None
    """Its share of the traffic, in a ramp or an update."""
    in_update: bool = False
    since: datetime
    verdict: Verdict
    why: str | None = None
    measured: Measured
    baseline: Measured | None = None
    compared_with: str | None = None
    summary: str = ""
    """All of this in a line."""

    @property
    def step(self) -> float | None:
        """A ramp has evidence for each of its shares. An update's is about all of them."""
        return None if self.in_update else self.percent

    def with_verdict(self, verdict: Verdict, why: str | None) -> Self:
        place = self.subject if self.percent is None else f"{self.subject} at {self.percent:g}%"
        against = f"; {self.compared_with}: {self.baseline}" if self.baseline else ""
        summary = (
            f"{place}, {verdict.replace('_', ' ')}{f' ({why})' if why else ''}: {self.measured}{against}"
        )
        return self.but(verdict=verdict, why=why, summary=summary)
