"""Seeded random walks, judged by the bytes that answer."""

import os

import pytest

from tests.reliability.builds.oracle import draw, play

_FIRST = int(os.environ.get("SEED", "1"))


@pytest.mark.slow
def test_a_sample_of_walks():
    assert sum(play(*draw(seed, 14)) for seed in range(1, 5)) > 0


@pytest.mark.long
@pytest.mark.parametrize("seed", range(_FIRST, _FIRST + int(os.environ.get("WALKS", "100"))))
def test_many_walks(seed):
    play(*draw(seed, int(os.environ.get("STEPS", "14"))))
