"""Finds a run of bad minutes, for which no number of good ones makes up."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from chalicelib.core.resources.invocations import Tally
from chalicelib.domain.judge.chance import PROOF, Pair, more_errors

SLOWER_BY_MS = 100
_REQUESTS_FOR_A_MEAN = 3


class Run(NamedTuple):
    """So many minutes in a row, each with this much more of its requests failing, or each so many times slower."""

    minutes: int
    errors: float
    factor: float

    def failing(self, new: Tally, old: Tally) -> bool:
        return new.error_rate - old.error_rate >= self.errors and new.error_rate > 2 * old.error_rate - 1e-9

    def slow(self, new: Tally, old: Tally) -> bool:
        if not (new.mean_ms and old.mean_ms) or min(new.requests, old.requests) < _REQUESTS_FOR_A_MEAN:
            return False
        return new.mean_ms > max(self.factor * old.mean_ms, old.mean_ms + SLOWER_BY_MS)


_MILDEST = Run(3, 0.02, 3)
BESIDE_THE_OLD = (Run(1, 0.5, math.inf), Run(2, 0.2, 5), _MILDEST)
"""Errors come in bursts, so the milder the trouble, the longer it has to last."""
LEFT_ALONE = (Run(1, 0.5, math.inf), Run(2, 0.5, 20), _MILDEST._replace(minutes=7))
"""For a model that did well beside the old one. New trouble may be an outage that would have hit that too."""


def collapse(pairs: Sequence[Pair], runs: Sequence[Run], period: float) -> str | None:
    """Each pair stands for `period` seconds."""
    for run in runs:
        for window in _windows(pairs, math.ceil(60 * run.minutes / period)):
            if all(run.failing(*pair) for pair in window) and more_errors(window) >= PROOF:
                return "more errors"
            if all(run.slow(*pair) for pair in window):
                return "slower"
    return None


def in_trouble(new: Tally, old: Tally) -> bool:
    """Whether this minute may be the start of a run."""
    return _MILDEST.slow(new, old) or (_MILDEST.failing(new, old) and more_errors([Pair(new, old)]) > 2)


def _windows(pairs: Sequence[Pair], length: int) -> Iterator[Sequence[Pair]]:
    return (pairs[start : start + length] for start in range(len(pairs) - length + 1))
