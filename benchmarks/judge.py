"""How often the judge turns a model back, on drawn minutes and with no service around it.

python -m benchmarks.judge [SEEDS]
"""

import math
import sys
from collections.abc import Callable, Iterator, Sequence
from random import Random
from typing import NamedTuple

from chalicelib.core.changes.evidence import Limits, Verdict
from chalicelib.core.resources.invocations import Tally
from chalicelib.domain.judge.chance import Pair
from chalicelib.domain.judge.verdict import Case, judge
from sagekeeper.sandbox.aws.metrics.answers import Behaviour, answer

USUAL, FAILING, CRAWLING = Behaviour(), Behaviour(error_rate=1), Behaviour(latency_ms=30_000)
CANARY = (0.25,) * 12 + (1,) * 6
"""Each minute's share in the default update of four instances."""
RAMP, STEP_MINUTES = (0.1, 0.25, 0.5, 1), 10
LATE = 2
"""A minute is read when two more have ended, and 25 seconds before the second of those does."""
LONGEST_RAMP = 180


class Minute(NamedTuple):
    requests: float
    new: Behaviour
    old: Behaviour


Weather = Callable[[int], Minute]


class Result(NamedTuple):
    verdict: Verdict
    minute: int
    share: float


def steady(new: Behaviour, requests: int = 600) -> Callable[[Random, int], Weather]:
    return lambda *_: lambda _: Minute(requests, new, USUAL)


def bursts(chance: Random, _: int) -> Weather:
    """One minute in ten has five times the requests. One in thirty, on each side by itself, goes badly."""

    def side() -> Behaviour:
        return Behaviour(0.05, 150) if chance.random() < 1 / 30 else USUAL

    return lambda _: Minute(600 * (5 if chance.random() < 0.1 else 1), side(), side())


def daily_swing(chance: Random, _: int) -> Weather:
    """Requests, errors and latency each swing by 80% over a day, which the rollout meets at any hour."""
    start = chance.uniform(0, 1440)

    def at(minute: int) -> Minute:
        level = 1 + 0.8 * math.sin(2 * math.pi * (start + minute) / 1440)
        both = Behaviour(USUAL.error_rate * level, USUAL.latency_ms * level)
        return Minute(600 * level, both, both)

    return at


def outage(error_rate: float) -> Callable[[Random, int], Weather]:
    """For five minutes, at any time, so many of all requests fail and the rest are ten times slower."""

    def weather(chance: Random, minutes: int) -> Weather:
        start, bad = chance.randrange(minutes), Behaviour(error_rate, 500)
        return lambda minute: Minute(600, *[bad if start <= minute < start + 5 else USUAL] * 2)

    return weather


def canary(chance: Random, weather: Weather) -> Result:
    minutes: list[Pair] = []
    while True:
        share = CANARY[min(len(minutes), len(CANARY) - 1)]
        minutes.append(_draw(chance, weather(len(minutes)), share))
        since_arrival = 60 * (len(minutes) - len(CANARY))
        case = Case(minutes[:-LATE], Limits(lenient=True), since_arrival, 0, last=True)
        if (verdict := judge(case).verdict) is not Verdict.JUDGING:
            return Result(verdict, len(minutes), share)


def ramp(chance: Random, weather: Weather) -> Result:
    minutes: list[Pair] = []
    for share in RAMP:
        start, verdict = len(minutes), Verdict.JUDGING
        while verdict is not Verdict.PASSED:
            minutes.append(_draw(chance, weather(len(minutes)), share))
            shown, elapsed = minutes[:-LATE], 60 * (len(minutes) - start)
            case = Case(shown[start:], Limits(), elapsed, 60 * STEP_MINUTES, shown[:start])
            verdict = judge(case._replace(share=share, last=share == 1)).verdict
            if verdict is Verdict.WORSE or len(minutes) >= LONGEST_RAMP:
                return Result(
                    Verdict.WORSE if verdict is Verdict.WORSE else Verdict.INCONCLUSIVE, len(minutes), share
                )
    return Result(Verdict.PASSED, len(minutes), 1)


WAYS = {"canary": (canary, len(CANARY)), "ramp": (ramp, len(RAMP) * STEP_MINUTES)}
ROWS = (
    ("As good", "canary", steady(USUAL)),
    ("As good, with bursts", "canary", bursts),
    ("As good, with a daily swing", "canary", daily_swing),
    ("As good, with 30% failing on both", "canary", outage(0.3)),
    ("As good, with everything failing on both", "canary", outage(1)),
    ("Errors up from 0.1% to 3%", "canary", steady(Behaviour(0.03))),
    ("Twice as slow", "canary", steady(Behaviour(latency_ms=100))),
    ("Four times as slow", "canary", steady(Behaviour(latency_ms=200))),
    ("As good, with bursts", "ramp", bursts),
    ("1.5 times slower", "ramp", steady(Behaviour(latency_ms=75))),
    ("As good, at 60 a minute", "ramp", steady(USUAL, 60)),
    ("Errors up from 0.1% to 1%, at 60 a minute", "ramp", steady(Behaviour(0.01), 60)),
)


def collapses(way: str, seeds: int) -> Iterator[int | None]:
    """The minutes until each was turned back. It begins at any minute of the planned time."""
    play, planned = WAYS[way]
    for seed in range(seeds):
        chance = Random(f"collapse{way}{seed}")
        start = chance.randrange(planned)
        requests, bad = chance.choice((60, 600, 60_000)), chance.choice((FAILING, CRAWLING))
        result = play(chance, _from(start, Minute(requests, USUAL, USUAL), bad))
        yield result.minute - start if result.verdict is Verdict.WORSE else None


def _from(start: int, usual: Minute, bad: Behaviour) -> Weather:
    return lambda minute: usual._replace(new=bad) if minute >= start else usual


def _draw(chance: Random, minute: Minute, share: float) -> Pair:
    def side(behaviour: Behaviour, part: float) -> Tally:
        got = answer(chance, behaviour, round(minute.requests * part))
        return (
            Tally(got.requests, got.errors, got.mean_ms, got.percentile_ms(99)) if got.requests else Tally()
        )

    return Pair(side(minute.new, share), side(minute.old, 1 - share))


def _part(results: Sequence[Result], counts: Callable[[Result], bool]) -> str:
    return f"{sum(map(counts, results)) / len(results):.1%}"


def main(seeds: int) -> None:
    print("| The new model | In a | Turned back | Before 100% | Passed | In three times its planned time |")
    print("|---" * 6 + "|")
    for name, way, weather in ROWS:
        play, planned = WAYS[way]
        chances = (Random(f"{name}{seed}") for seed in range(seeds))
        results = [play(chance, weather(chance, planned)) for chance in chances]
        passed = [one.minute for one in results if one.verdict is Verdict.PASSED]
        cells = (
            _part(results, lambda one: one.verdict is Verdict.WORSE),
            _part(results, lambda one: one.verdict is Verdict.WORSE and one.share < 1),
            f"{len(passed) / seeds:.1%}",
            f"{sum(minute <= 3 * planned for minute in passed) / seeds:.1%}",
        )
        print(f"| {name} | {way} | {' | '.join(cells)} |", flush=True)
    for way in WAYS:
        taken = list(collapses(way, seeds))
        print(
            f"\nCollapses in a {way}: {taken.count(None)} missed, the slowest found in {max(filter(None, taken))} minutes"
        )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1000)
