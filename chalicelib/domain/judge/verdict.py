"""The verdict on a step: worse if that is proved, passed if harm is ruled out, and until then neither.

Each minute is compared with its own counterpart, so a swing or an outage that hits both sides is no evidence.
"""

import math
from collections.abc import Iterator, Sequence
from statistics import median
from typing import NamedTuple

from chalicelib.core.changes.evidence import TOLERABLE_ERROR_RATE, Limits, Verdict
from chalicelib.core.resources.invocations import Tally, pooled
from chalicelib.domain.judge import chance
from chalicelib.domain.judge.chance import PROOF, Pair
from chalicelib.domain.judge.collapse import BESIDE_THE_OLD, LEFT_ALONE, SLOWER_BY_MS, collapse, in_trouble

# A smaller difference does not matter, however certain it is.
_ERROR_FACTOR, _ERROR_MARGIN = 2, 0.001
_MEAN_FACTOR, _TAIL_FACTOR, _MARGIN_MS = 1.2, 1.5, 5
_LENIENT_FACTOR = 3
_HARM = 0.008
"""To pass, it must be ruled out that this much more of the endpoint's requests fail, or twice as many."""
_RULED_OUT = math.log(20)
_MOST_A_MINUTE = 0.3 * PROOF
"""Errors come in bursts, so short of a collapse it takes four minutes to prove them."""
_REQUESTS_FOR_A_TAIL = 100
_ENOUGH_MINUTES = 10
_FEWEST_MINUTES = 2
"""One minute says nothing about how latency varies, so it can neither condemn nor clear a slow model."""
_DELAY = 120
"""Seconds that CloudWatch may take to show a period that has ended."""
_RECENT_MINUTES = 3
_OUTAGE_MINUTES = 6


class Case(NamedTuple):
    minutes: Sequence[Pair]
    limits: Limits
    elapsed: float
    seconds: float
    """How long it is to be watched."""
    earlier: Sequence[Pair] = ()
    """Those of a ramp's earlier steps, which add to the proof."""
    alone: bool = False
    """There has never been anything to compare it with."""
    uncounted: float = 0
    """The most seconds at its start whose requests are left out."""
    share: float = 1
    """Of the traffic."""
    last: bool = False
    """Nothing watches it afterwards, so it cannot pass until its last minute has shown."""
    period: float = 60
    """The seconds that each of the `minutes` stands for."""

    @property
    def lag(self) -> float:
        return self.period + _DELAY

    @property
    def end(self) -> float:
        return self.seconds + (self.lag if self.last else 0)


class Judgement(NamedTuple):
    verdict: Verdict
    why: str | None = None


def judge(case: Case) -> Judgement:
    own = [pair for pair in case.minutes if pair.new.requests]
    every = [*(pair for pair in case.earlier if pair.new.requests), *own]
    beside = [pair for pair in every if pair.old.requests]
    compared, excused = (_with_stand_ins(every, excusing=one) if beside else [] for one in (False, True))
    left_alone = [filled for filled, pair in zip(excused, every, strict=False) if not pair.old.requests]
    if why := collapse(beside, BESIDE_THE_OLD, case.period) or collapse(left_alone, LEFT_ALONE, case.period):
        return Judgement(Verdict.WORSE, why)
    new, least, due = pooled(pair.new for pair in own), case.limits.min_invocations, case.elapsed >= case.end
    if new.requests < least:
        # The requests of its last minutes may yet make up the number.
        patience = case.lag + max(case.seconds if new.requests else 0, case.uncounted)
        return _undecided(case, patience, f"only {new.requests} of the {least} requests needed")
    if why := _over_a_limit([pair.new for pair in own], case.limits, due):
        return Judgement(Verdict.WORSE, why)
    if case.limits.max_latency_ms is not None and new.p99_ms is None:
        return _undecided(case, 0, "no latency is published, so the MaxLatencyMs has not been met")
    if case.alone:
        return _by_itself(case, [pair.new for pair in own], due)
    for window in ([pair for pair in own if pair.old.requests], beside):
        for why, evidence in _differences(window, case):
            if evidence >= PROOF:
                return Judgement(Verdict.WORSE, why)
    if (others := sum(pair.old.requests for pair in beside)) < least:
        return _undecided(case, case.lag, f"only {others} of the {least} requests needed to compare it with")
    for patience, why in _doubts(case, compared[-len(own) :], compared):
        return _undecided(case, patience + case.lag, why)
    return Judgement(Verdict.PASSED, _slowdown(compared[-len(own) :])) if due else Judgement(Verdict.JUDGING)


def _undecided(case: Case, patience: float, why: str) -> Judgement:
    late = case.elapsed >= max(case.end, patience)
    return Judgement(Verdict.INCONCLUSIVE, why) if late else Judgement(Verdict.JUDGING)


def _with_stand_ins(pairs: list[Pair], *, excusing: bool) -> list[Pair]:
    """Where the old model had no requests, how it did when it was well.

    `excusing` gives how it last did instead, for the first minutes of an outage that had hit both.
    """
    old = sorted((pair.old for pair in pairs if pair.old.requests), key=lambda one: one.error_rate)
    better_half = pooled(old[: len(old) // 2 + 1])
    usual = pooled(one for one in old if not in_trouble(one, better_half))
    found, outage, left = [], Tally(), 0
    for new, other in pairs:
        if other.requests:
            outage, left = other, _OUTAGE_MINUTES + 1 if excusing and in_trouble(other, usual) else 0
        else:
            left = max(left - 1, 0) if in_trouble(new, usual) else 0
        found.append(Pair(new, other if other.requests else outage if left else usual))
    return found


def _doubts(case: Case, own: list[Pair], every: list[Pair]) -> Iterator[tuple[float, str]]:
    """Why it cannot pass yet, each with the seconds after which that is worth saying."""
    if in_trouble(*own[-1]):
        yield max(case.seconds, 60 * _ENOUGH_MINUTES), "its latest minute went badly"
    for why, evidence in _differences(own, case) if len(own) * case.period < 60 * _ENOUGH_MINUTES else ():
        if evidence > 1 or len(own) < _FEWEST_MINUTES:
            yield 60 * _ENOUGH_MINUTES, f"{why} so far, which may be chance"
    new, old = _totals(own)
    if new.error_rate > _harmful(old.error_rate, 1):
        yield 2 * case.seconds, "more errors so far, which may be chance"
    if new.mean_ms and old.mean_ms and _too_slow(new.mean_ms, old.mean_ms, case.limits):
        yield 2 * case.seconds, "slower so far, which may be chance"
    new, old = _totals(every)
    harmful = _harmful(old.error_rate, case.share)
    if old.error_rate >= harmful:
        yield 2 * case.seconds, "what it is compared with fails every request"
    elif chance.fewer_errors_than(harmful, old.error_rate, new) < _RULED_OUT:
        yield 2 * case.seconds, f"an error rate of {harmful:.1%} has not been ruled out"


def _totals(pairs: list[Pair]) -> tuple[Tally, Tally]:
    """The second is how the old model would have answered the same requests."""
    new = pooled(pair.new for pair in pairs)
    weighed = pooled(old._replace(requests=one.requests) for one, old in pairs)
    expected = sum(old.error_rate * one.requests for one, old in pairs)
    # In thousands, since the expected errors are no whole number.
    return new, weighed._replace(requests=1000 * new.requests, errors=round(1000 * expected))


def _harmful(usual: float, share: float) -> float:
    return min(usual + max(_HARM / share, usual), 0.999)


def _too_slow(new: float, old: float, limits: Limits) -> bool:
    factor, margin = (_LENIENT_FACTOR, SLOWER_BY_MS) if limits.lenient else (_MEAN_FACTOR, _MARGIN_MS)
    return new > max(factor * old, old + margin)


def _slowdown(pairs: list[Pair]) -> str | None:
    """One that is worth telling, though it passes."""
    new, old = _totals(pairs)
    if new.mean_ms and old.mean_ms and _too_slow(new.mean_ms, old.mean_ms, Limits()):
        return f"but {new.mean_ms / old.mean_ms:.1f} times slower"
    return None


def _differences(pairs: list[Pair], case: Case) -> list[tuple[str, float]]:
    """Those that are big enough to matter, each with the logarithm of its e-value."""
    found = []
    errors, requests = sum(new.errors for new, _ in pairs), sum(new.requests for new, _ in pairs)
    expected = sum(old.error_rate * new.requests for new, old in pairs)
    if errors > _ERROR_FACTOR * expected and errors - expected > _ERROR_MARGIN * requests:
        found.append(("more errors", chance.more_errors(pairs, _MOST_A_MINUTE * min(case.period / 60, 2))))
    means = [(new.mean_ms, old.mean_ms) for new, old in pairs]
    tails = [(n.p99_ms, o.p99_ms) for n, o in pairs if min(n.requests, o.requests) >= _REQUESTS_FOR_A_TAIL]
    measures = (
        [("slower", _LENIENT_FACTOR, SLOWER_BY_MS, means)]
        if case.limits.lenient
        else [("slower", _MEAN_FACTOR, _MARGIN_MS, means), ("a slower tail", _TAIL_FACTOR, _MARGIN_MS, tails)]
    )
    for why, factor, margin, times in measures:
        known = [(new, old) for new, old in times if new and old]
        ratios = [math.log(new / old) for new, old in known]
        if known and median(ratios) > math.log(factor) and median(n - o for n, o in known) > margin:
            found.append((why, chance.slower(ratios)))
    return found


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


def _by_itself(case: Case, minutes: list[Tally], due: bool) -> Judgement:
    new, recent = pooled(minutes), pooled(minutes[-_RECENT_MINUTES:])
    if case.limits.max_error_rate is None:
        if recent.error_rate > 0.5 and minutes[1:]:
            return Judgement(Verdict.WORSE, "most of its requests fail")
        if (worst := max(new.error_rate, recent.error_rate)) > TOLERABLE_ERROR_RATE:
            why = f"{worst:.1%} of its requests failed, and with nothing to compare it with, that may be an outage"
            return _undecided(case, 0, why)
    return Judgement(Verdict.PASSED, "nothing to compare it with") if due else Judgement(Verdict.JUDGING)
