"""Seeded random walks over a small fleet with every gate up, judged by an oracle that knows only the promises."""

import os
from collections import Counter

import pytest

from tests.reliability.fleet.drawing import draw_walk
from tests.reliability.fleet.oracle import RULES
from tests.reliability.fleet.walking import play, script, shrink
from tests.reliability.fleet.witness import Broken

SAMPLE = (1, 2, 3)


def walk(seed, length, moves=None, rules=RULES, shrinking=False):
    start, steps = draw_walk(seed, length, moves)
    try:
        return play(start, steps, rules)
    except Broken as broken:
        steps = shrink(start, steps, broken.rule) if shrinking else steps
        report = f"Seed {seed} breaks the rule {broken}\n\n{script(start, steps)}"
    pytest.fail(report, pytrace=False)


@pytest.mark.slow
def test_a_sample_of_walks():
    seen = sum((walk(seed, 25) for seed in SAMPLE), Counter())
    assert set(seen) >= {"approval", "rejection", "rollback", "heal", "cancelled", "failed", "rolled_back"}


def listed(variable):
    return os.environ.get(variable, "").replace(",", " ").split()


_FIRST = int(os.environ.get("SEED", "1"))


@pytest.mark.long
@pytest.mark.parametrize("seed", range(_FIRST, _FIRST + int(os.environ.get("WALKS", "100"))))
def test_many_walks(seed):
    rules = set(listed("RULES")) or RULES
    assert rules <= RULES, f"the rules are {sorted(RULES)}"
    walk(seed, int(os.environ.get("STEPS", "25")), listed("MOVES"), rules, bool(listed("SHRINK")))
