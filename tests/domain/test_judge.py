import pytest

from chalicelib.core.changes.evidence import Limits
from chalicelib.core.resources.invocations import Tally
from chalicelib.domain.judge.chance import Pair
from chalicelib.domain.judge.verdict import Case, judge

FINE, FAILING, SLOW = Tally(300, 0, 50, 100), Tally(300, 150, 50, 100), Tally(300, 0, 80, 160)
SOME_ERRORS, NONE = FINE._replace(errors=6), Tally()


CRAWLING, OUTAGE, BESIDE = Tally(300, 0, 30_000, 60_000), Tally(300, 90, 500, 1000), [Pair(FINE, FINE)] * 10


def case(new, old=FINE, elapsed=600, limits=None, **more):
    pairs = [Pair(one, old) for one in new]
    return Case(pairs, Limits(**limits or {}), elapsed, 600, **more)


CASES = {
    "alike, and time is left": (case([FINE] * 5, elapsed=420), "judging"),
    "alike": (case([FINE] * 8), "passed"),
    "better": (case([FINE] * 8, FAILING), "passed"),
    "an outage of both": (case([FAILING] * 8, FAILING), "passed"),
    "one minute in which half fail": (case([FAILING], elapsed=180), "worse"),
    "one burst": (case([FINE._replace(errors=8), *[FINE] * 9], elapsed=720), "passed"),
    "one burst that leaves its numbers much worse": (
        case([FINE._replace(errors=90), *[FINE] * 9]),
        "judging",
    ),
    "a collapse after many good minutes": (
        case(
            [*[Tally(60_000, 60, 50, 100)] * 30, *[Tally(60_000, 15_000, 50, 100)] * 2],
            Tally(60_000, 60, 50, 100),
        ),
        "worse",
    ),
    "crawling for the last two minutes": (case([*[FINE] * 8, *[CRAWLING] * 2]), "worse"),
    "crawling in the last minute": (case([*[FINE] * 8, CRAWLING]), "judging"),
    "no errors, in too few requests to rule out harm": (case([Tally(20, 0, 50, 100)] * 10), "judging"),
    "the same, with a tenth of the traffic": (case([Tally(20, 0, 50, 100)] * 10, share=0.1), "passed"),
    "its last minutes have not shown": (case([FINE] * 8, last=True), "judging"),
    "slower, where nobody asked": (case([SLOW] * 8, limits={"lenient": True}), "passed"),
    "far slower, where nobody asked": (
        case([SLOW._replace(mean_ms=160)] * 3, limits={"lenient": True}),
        "worse",
    ),
    "a limit on latency, and none published": (
        case([Tally(300)] * 8, limits={"max_latency_ms": 90}),
        "inconclusive",
    ),
    "one point for five bad minutes": (case([SOME_ERRORS._replace(errors=30)], period=300), "worse"),
    "left alone, and then most fail": (case([FAILING], NONE, earlier=BESIDE), "worse"),
    "left alone, with what may be an outage": (case([OUTAGE] * 5, NONE, earlier=BESIDE), "judging"),
    "left alone, and that goes on": (case([OUTAGE] * 7, NONE, earlier=BESIDE), "worse"),
    "left alone in an outage of both": (
        case([FAILING] * 5, NONE, earlier=[*BESIDE, Pair(FAILING, FAILING)]),
        "judging",
    ),
    "the same, and it never recovers": (
        case([FAILING] * 7, NONE, earlier=[*BESIDE, Pair(FAILING, FAILING)]),
        "worse",
    ),
    "the same, and it recovers": (
        case([*[FAILING] * 3, *[FINE] * 5], NONE, earlier=[*BESIDE, Pair(FAILING, FAILING)]),
        "judging",
    ),
    "two terrible minutes": (case([FAILING] * 2, elapsed=240), "worse"),
    "a few errors in every minute": (case([SOME_ERRORS] * 4, elapsed=360), "worse"),
    "the same, over two steps": (case([SOME_ERRORS] * 2, earlier=[Pair(SOME_ERRORS, FINE)] * 2), "worse"),
    "only since this step": (case([FAILING] * 2, earlier=[Pair(FINE, SOME_ERRORS)] * 30), "worse"),
    "certainly more errors, but too few to matter": (
        case([Tally(10**6, 500, 50, 100)] * 10, Tally(10**6, 10, 50, 100)),
        "passed",
    ),
    "slower": (case([SLOW] * 6), "worse"),
    "slower, but not yet for certain": (case([SLOW] * 3), "judging"),
    "slower in the only minute that has shown": (case([SLOW]), "judging"),
    "certainly slower, but too little to matter": (case([Tally(300, 0, 55, 110)] * 30), "passed"),
    "a slower tail": (case([FINE._replace(p99_ms=300)] * 8), "worse"),
    "no latency published": (case([Tally(300)] * 8), "passed"),
    "too few requests, but all fail": (case([Tally(5, 5, 50, 100)] * 3), "worse"),
    "too few requests": (case([Tally(5, 0, 50, 100)] * 11, elapsed=780), "inconclusive"),
    "too few until the last minutes show": (case([Tally(12, 0, 50, 100)] * 8), "judging"),
    "none yet": (case([], elapsed=60), "judging"),
    "none until a short bake's first whole minute shows": (
        case([], elapsed=210, uncounted=60)._replace(seconds=60),
        "judging",
    ),
    "none on the other side": (case([FINE] * 8, NONE), "inconclusive"),
    "over a limit, like the others": (
        case([SOME_ERRORS] * 3, SOME_ERRORS, 300, {"max_error_rate": 0.01}),
        "worse",
    ),
    "over a limit for a minute": (case([FINE, FINE, SLOW], FINE, 300, {"max_latency_ms": 110}), "judging"),
    "over a limit at the end": (case([FINE] * 8, limits={"max_latency_ms": 90}), "worse"),
    "alone": (case([FINE] * 8, NONE, alone=True), "passed"),
    "alone and failing": (case([FAILING] * 8, NONE, alone=True), "inconclusive"),
    "alone and slow": (case([SLOW] * 8, NONE, 1400, earlier=BESIDE), "inconclusive"),
    "alone and well again": (case([*[FAILING] * 5, *[FINE] * 3], NONE, alone=True), "inconclusive"),
    "alone, and most fail": (case([FINE._replace(errors=200)] * 2, NONE, alone=True), "worse"),
}


@pytest.mark.parametrize(("given", "verdict"), CASES.values(), ids=CASES)
def test_the_verdict(given, verdict):
    assert judge(given).verdict == verdict
