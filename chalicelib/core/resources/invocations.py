"""How a variant or a component has answered its requests."""

from collections.abc import Iterable
from typing import NamedTuple


class Tally(NamedTuple):
    requests: int = 0
    errors: int = 0
    mean_ms: float | None = None
    p99_ms: float | None = None

    @property
    def error_rate(self) -> float:
        return self.errors / self.requests if self.requests else 0


def pooled(tallies: Iterable[Tally]) -> Tally:
    """Percentiles cannot be added up, so that of the whole is their mean, weighted by requests."""
    busy = [one for one in tallies if one.requests]
    return Tally(
        sum(one.requests for one in busy),
        sum(one.errors for one in busy),
        _mean([(one.mean_ms, one.requests) for one in busy if one.mean_ms]),
        _mean([(one.p99_ms, one.requests) for one in busy if one.p99_ms]),
    )


def _mean(weighted: list[tuple[float, int]]) -> float | None:
    return sum(value * n for value, n in weighted) / sum(n for _, n in weighted) if weighted else None
