import pytest

from chalicelib.core.changes.evidence import Limits
from chalicelib.core.resources.invocations import Tally
from chalicelib.domain.judge import Case, Pair, judge

FINE, FAILING, SLOW = Tally(300, 0, 50, 100), Tally(300, 150, 50, 100), Tally(300, 0, 80, 160)
SOME_ERRORS, NONE = FINE._replace(errors=6), Tally()


def case(new, old=FINE, elapsed=600, limits=None, **more):
    pairs = [Pair(one, old) for one in new]
    return Case(pairs, Limits(**limits or {}), elapsed, 600, **more)


CASES = {
    "alike, and time is left": (case([FINE] * 5, elapsed=420), "judging"),
    "alike": (case([FINE] * 8), "passed"),
    "better": (case([FINE] * 8, FAILING), "passed"),
    "an outage of both": (case([FAILING] * 8, FAILING), "passed"),
    "one terrible minute": (case([FAILING, *[FINE] * 9], elapsed=720), "passed"),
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
    "too few requests": (case([Tally(5, 5, 50, 100)] * 11, elapsed=780), "inconclusive"),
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
    "alone and slow": (case([SLOW._replace(mean_ms=200)] * 8, NONE, alone=True, usual=FINE), "inconclusive"),
    "alone and well again": (case([*[FAILING] * 5, *[FINE] * 3], NONE, alone=True), "passed"),
}


@pytest.mark.parametrize(("given", "verdict"), CASES.values(), ids=CASES)
def test_the_verdict(given, verdict):
    assert judge(given).verdict == verdict
