"""How often the judge turns a ramp back, beside Flagger's usual fixed rule on the same minutes.

python -m benchmarks.judge [RAMPS]
"""

import math
import sys
from collections.abc import Callable
from dataclasses import dataclass
from random import Random
from typing import NamedTuple

from chalicelib.core.changes.evidence import Limits, Verdict
from chalicelib.core.resources.invocations import Tally, pooled
from chalicelib.domain.judge import Case, Pair, judge
from sagekeeper.sandbox.aws.metrics.answers import Behaviour, answer

STEPS, MINUTES, PER_MINUTE = (10, 25, 50, 100), 10, 600
LATE = 2
"""Minutes from the end of a minute until it is acted on: CloudWatch's 90 seconds, and up to 30 until the next look."""
LONGEST_STEP = 30
USUAL = Behaviour()


class Minute(NamedTuple):
    requests: float
    new: Behaviour
    old: Behaviour


Weather = Callable[[int], Minute]


def steady(new: Behaviour) -> Callable[[Random], Weather]:
    return lambda _: lambda _: Minute(PER_MINUTE, new, USUAL)


def bursts(chance: Random) -> Weather:
    """One minute in ten has five times the requests. One in thirty, on each side by itself, goes badly."""

    def side() -> Behaviour:
        return Behaviour(0.05, 150) if chance.random() < 1 / 30 else USUAL

    return lambda _: Minute(PER_MINUTE * (5 if chance.random() < 0.1 else 1), side(), side())


def daily_swing(chance: Random) -> Weather:
    """Requests, errors and latency each swing by 80% over a day, which the ramp meets at any hour."""
    start = chance.uniform(0, 1440)

    def at(minute: int) -> Minute:
        level = 1 + 0.8 * math.sin(2 * math.pi * (start + minute) / 1440)
        both = Behaviour(USUAL.error_rate * level, USUAL.latency_ms * level)
        return Minute(PER_MINUTE * level, both, both)

    return at


def outage(chance: Random) -> Weather:
    """For five minutes, at any step, 30% of all requests fail and the rest are ten times slower."""
    start = chance.randrange(len(STEPS) * MINUTES)

    def at(minute: int) -> Minute:
        both = Behaviour(0.3, 500) if start <= minute < start + 5 else USUAL
        return Minute(PER_MINUTE, both, both)

    return at


WEATHERS = {
    "As good": steady(USUAL),
    "As good, with bursts": bursts,
    "As good, with a daily swing": daily_swing,
    "As good, with an outage of both": outage,
    "Errors up from 0.1% to 1%": steady(Behaviour(error_rate=0.01)),
    "1.5 times slower": steady(Behaviour(latency_ms=75)),
    "Half of its requests fail": steady(Behaviour(error_rate=0.5)),
}


class TurnedBack(NamedTuple):
    percent: int
    minute: int


@dataclass
class Result:
    judge: TurnedBack | None = None
    flagger: TurnedBack | None = None
    """At its first failed check, which is its default."""
    patient_flagger: TurnedBack | None = None
    """At its tenth, as in its examples."""
    stalled: bool = False


def ramp(chance: Random, weather: Weather) -> Result:
    """Both rules see every step, whatever the other has decided."""
    result, earlier, clock, failed = Result(), list[Pair](), 0, 0
    for percent in STEPS:
        minutes: list[Pair] = []
        usual = pooled(pair.old for pair in earlier)
        for elapsed in range(1, LONGEST_STEP + 1):
            minutes.append(_draw(chance, weather(clock), percent))
            clock, shown = clock + 1, minutes[:-LATE]
            if shown and (shown[-1].new.error_rate > 0.01 or (shown[-1].new.p99_ms or 0) > 500):
                result.flagger, failed = result.flagger or TurnedBack(percent, clock), failed + 1
                if failed == 10:
                    result.patient_flagger = TurnedBack(percent, clock)
            case = Case(shown, Limits(), 60 * elapsed, 60 * MINUTES, earlier, percent == 100, usual)
            verdict = Verdict.WORSE if result.judge else judge(case).verdict
            if verdict is Verdict.WORSE:
                result.judge = result.judge or TurnedBack(percent, clock)
            if elapsed >= MINUTES and verdict in (Verdict.PASSED, Verdict.WORSE):
                break
        else:
            result.stalled = True
        if result.judge and result.patient_flagger:
            break
        earlier += minutes
    return result


def _draw(chance: Random, minute: Minute, percent: int) -> Pair:
    def side(behaviour: Behaviour, share: float) -> Tally:
        got = answer(chance, behaviour, round(minute.requests * share / 100))
        return (
            Tally(got.requests, got.errors, got.mean_ms, got.percentile_ms(99)) if got.requests else Tally()
        )

    return Pair(side(minute.new, percent), side(minute.old, 100 - percent))


def ramps(name: str, count: int) -> list[Result]:
    chances = [Random(f"{name}{seed}") for seed in range(count)]
    return [ramp(chance, WEATHERS[name](chance)) for chance in chances]


def _cell(turns: list[TurnedBack | None]) -> str:
    back = [turn for turn in turns if turn]
    early, soon = sum(turn.percent < 100 for turn in back), sum(turn.minute <= 5 for turn in back)
    return " / ".join(f"{count / len(turns):.1%}" for count in (len(back), early, soon))


def main(count: int) -> None:
    print(f"Of {count} ramps, turned back: at all / before 100% / within five minutes\n")
    print("| The new model | The judge | Flagger, 1 failure | Flagger, 10 failures | Left inconclusive |")
    print("|---" * 5 + "|")
    for name in WEATHERS:
        results = ramps(name, count)
        cells = [
            _cell([getattr(one, rule) for one in results]) for rule in ("judge", "flagger", "patient_flagger")
        ]
        print(f"| {name} | {' | '.join(cells)} | {sum(one.stalled for one in results) / count:.1%} |")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1000)
