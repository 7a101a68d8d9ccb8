"""Says whether a model answers worse than what it is compared with.

Each test gives an e-value: a number that, if the model is no worse, has at most one chance in N of ever
reaching N, however often it is looked at. Each minute is compared with its own counterpart, so a swing or an
outage that hits both sides is no evidence.
"""

import math
from collections.abc import Sequence
from statistics import fmean, median
from typing import NamedTuple

from chalicelib.core.changes.evidence import Limits, Verdict
from chalicelib.core.resources.invocations import Tally, pooled

_PROOF = math.log(1000)

# A smaller difference does not matter, however certain it is.
_ERROR_FACTOR, _ERROR_MARGIN = 2, 0.001
_MEAN_FACTOR, _TAIL_FACTOR, _MARGIN_MS = 1.2, 1.5, 5

_ERROR_FACTORS_TRIED = (3, 10, 100)
_EFFECT_VARIANCES_TRIED = (1, 10, 100)
_COLLAPSE = 0.2
"""With this much more of its requests failing, two minutes are proof. Otherwise it takes four."""
_REQUESTS_FOR_A_TAIL = 100
_ENOUGH_MINUTES = 10
_FEWEST_MINUTES = 2
"""One minute says nothing about how latency varies, so it can neither condemn nor clear a slow model."""
_DELAY = 180
"""Seconds that CloudWatch may take to show a minute."""
_RECENT_MINUTES = 3
_TOLERABLE_ERROR_RATE = 0.01
"""Only where there is neither a limit nor anything to compare with."""


class Pair(NamedTuple):
    """One minute."""

    new: Tally
    old: Tally


class Case(NamedTuple):
    minutes: Sequence[Pair]
    limits: Limits
    elapsed: float
    seconds: float
    """How long it is to be watched."""
    earlier: Sequence[Pair] = ()
    """Those of a ramp's earlier steps, which add to the proof."""
    alone: bool = False
    """There is nothing to compare it with."""
    usual: Tally = Tally()
    """Then, how the others answered while they had traffic."""
    uncounted: float = 0
    """The most seconds at its start whose requests are left out."""


class Judgement(NamedTuple):
    verdict: Verdict
    why: str | None = None


def judge(case: Case) -> Judgement:
    own = [pair.new for pair in case.minutes if pair.new.requests]
    new, least, due = pooled(own), case.limits.min_invocations, case.elapsed >= case.seconds
    if new.requests < least:
        # The requests of its last minutes may yet make up the number.
        patience = _DELAY + max(case.seconds * bool(new.requests), case.uncounted)
        return _undecided(case, patience, f"only {new.requests} of the {least} requests needed")
    if why := _over_a_limit(own, case.limits, due):
        return Judgement(Verdict.WORSE, why)
    if case.alone:
        if why := _unusual(pooled(own[-_RECENT_MINUTES:]), case.usual, case.limits):
            return _undecided(case, 0, f"{why}, and with nothing to compare it with, that may be an outage")
        return Judgement(Verdict.PASSED, "nothing to compare it with") if due else Judgement(Verdict.JUDGING)
    pairs = _paired(case.minutes)
    for window in (pairs, _paired(case.earlier) + pairs):
        for why, evidence in _differences(window):
            if evidence >= _PROOF:
                return Judgement(Verdict.WORSE, why)
    if (others := sum(pair.old.requests for pair in pairs)) < least:
        return _undecided(case, _DELAY, f"only {others} of the {least} requests needed to compare it with")
    for why, evidence in _differences(pairs) if len(pairs) < _ENOUGH_MINUTES else ():
        if evidence > 1 or len(pairs) < _FEWEST_MINUTES:
            return _undecided(case, 60 * _ENOUGH_MINUTES + _DELAY, f"{why} so far, which may be chance")
    return Judgement(Verdict.PASSED if due else Verdict.JUDGING)


def _undecided(case: Case, patience: float, why: str) -> Judgement:
    late = case.elapsed >= max(case.seconds, patience)
    return Judgement(Verdict.INCONCLUSIVE, why) if late else Judgement(Verdict.JUDGING)


def _paired(minutes: Sequence[Pair]) -> list[Pair]:
    return [pair for pair in minutes if pair.new.requests and pair.old.requests]


def _differences(pairs: list[Pair]) -> list[tuple[str, float]]:
    """Those that are big enough to matter, each with the logarithm of its e-value."""
    found = []
    errors, requests = sum(new.errors for new, _ in pairs), sum(new.requests for new, _ in pairs)
    expected = sum(old.error_rate * new.requests for new, old in pairs)
    if errors > _ERROR_FACTOR * expected and errors - expected > _ERROR_MARGIN * requests:
        found.append(("more errors", _mixed([_error_evidence(pairs, f) for f in _ERROR_FACTORS_TRIED])))
    means = [(new.mean_ms, old.mean_ms) for new, old in pairs]
    tails = [(n.p99_ms, o.p99_ms) for n, o in pairs if min(n.requests, o.requests) >= _REQUESTS_FOR_A_TAIL]
    for why, factor, times in (("slower", _MEAN_FACTOR, means), ("a slower tail", _TAIL_FACTOR, tails)):
        known = [(new, old) for new, old in times if new and old]
        ratios = [math.log(new / old) for new, old in known]
        if known and median(ratios) > math.log(factor) and median(n - o for n, o in known) > _MARGIN_MS:
            found.append((why, _slowness_evidence(ratios)))
    return found


def _error_evidence(pairs: list[Pair], factor: float) -> float:
    """A likelihood ratio. Between equals, a minute's errors fall on each side as its requests do."""
    total = 0.0
    for new, old in pairs:
        share = new.requests / (new.requests + old.requests)
        evidence = new.errors * math.log(factor) - (new.errors + old.errors) * math.log1p(
            share * (factor - 1)
        )
        # Errors come in bursts, so no one minute may settle it.
        total += min(evidence, _PROOF * (0.6 if new.error_rate - old.error_rate > _COLLAPSE else 0.3))
    return total


def _slowness_evidence(ratios: list[float]) -> float:
    """A sequential t-test on the logarithm of each minute's ratio."""
    n = len(ratios)
    explained = sum(ratios) ** 2 / (n * sum(ratio**2 for ratio in ratios))
    return _mixed(
        [
            -math.log1p(n * variance) / 2 - n / 2 * math.log1p(-explained * n * variance / (1 + n * variance))
            for variance in _EFFECT_VARIANCES_TRIED
        ]
    )


def _mixed(logarithms: list[float]) -> float:
    """The mean of e-values is one too."""
    top = max(logarithms)
    return top + math.log(fmean(math.exp(one - top) for one in logarithms))


def _over_a_limit(minutes: list[Tally], limits: Limits, due: bool) -> str | None:
    """Before its time is up, only if each of the latest minutes is over it too."""
    recent = minutes[-_RECENT_MINUTES:]
    if not due and len(recent) < _RECENT_MINUTES:
        return None
    tallies = [pooled(minutes), *([] if due else recent)]
    if limits.max_error_rate is not None and all(one.error_rate > limits.max_error_rate for one in tallies):
        return f"over the MaxErrorRate of {limits.max_error_rate:g}"
    if limits.max_latency_ms is not None and all(
        (one.p99_ms or 0) > limits.max_latency_ms for one in tallies
    ):
        return f"over the MaxLatencyMs of {limits.max_latency_ms:g}"
    return None


def _unusual(recent: Tally, usual: Tally, limits: Limits) -> str | None:
    tolerable = max(_TOLERABLE_ERROR_RATE, _ERROR_FACTOR * usual.error_rate)
    if limits.max_error_rate is None and recent.error_rate > tolerable:
        return f"{recent.error_rate:.1%} of its latest requests failed"
    slow = usual.mean_ms and (recent.mean_ms or 0) > _TAIL_FACTOR * usual.mean_ms + _MARGIN_MS
    return "it has become much slower" if slow and limits.max_latency_ms is None else None
