"""Tests for chance. Each gives the logarithm of an e-value.

An e-value is a number that, if what it tests for is not so, has at most one chance in N of ever reaching N, however
often it is looked at.
"""

import math
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from chalicelib.core.resources.invocations import Tally

PROOF = math.log(1000)
_ERROR_FACTORS_TRIED = (3, 10, 100)
_EFFECT_VARIANCES_TRIED = (1, 10, 100)


class Pair(NamedTuple):
    """One minute."""

    new: Tally
    old: Tally


def more_errors(pairs: Sequence[Pair], most_a_minute: float = math.inf) -> float:
    """A likelihood ratio. Between equals, a minute's errors fall on each side as its requests do."""

    def of(new: Tally, old: Tally, factor: float) -> float:
        share = new.requests / (new.requests + old.requests)
        return new.errors * math.log(factor) - (new.errors + old.errors) * math.log1p(share * (factor - 1))

    return _mixed([sum(min(of(*pair, f), most_a_minute) for pair in pairs) for f in _ERROR_FACTORS_TRIED])


def slower(ratios: Sequence[float]) -> float:
    """A sequential t-test on the logarithm of each minute's ratio."""
    n = len(ratios)
    explained = sum(ratios) ** 2 / (n * sum(ratio**2 for ratio in ratios))
    return _mixed(
        [
            -math.log1p(n * variance) / 2 - n / 2 * math.log1p(-explained * n * variance / (1 + n * variance))
            for variance in _EFFECT_VARIANCES_TRIED
        ]
    )


def fewer_errors_than(harmful: float, usual: float, new: Tally) -> float:
    """Tries the usual rate, and with less weight one that is most of the way to the harmful one."""

    def of(rate: float) -> float:
        failed = new.errors * math.log(rate / harmful)
        return failed + (new.requests - new.errors) * (math.log1p(-rate) - math.log1p(-harmful))

    as_usual = of(max(usual, harmful / 10))
    return _mixed([*[as_usual] * 4, of(usual + 0.7 * (harmful - usual))])


def _mixed(logarithms: list[float]) -> float:
    """The mean of e-values is one too."""
    top = max(logarithms)
    return top + math.log(fmean(math.exp(one - top) for one in logarithms))
