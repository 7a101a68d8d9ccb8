from datetime import UTC, datetime, timedelta

import pytest

from chalicelib.domain.blindness import Sight, after_sweep

ERRORS = {"E": "ListEndpoints: denied", "M": "ListModels: denied"}
SIGNS = {"notice": "!", "finding_cleared": "+"}


@pytest.mark.parametrize(
    ("sweeps", "said"),
    [
        pytest.param("E E - E E -", "- - - - - -", id="a passing fault says nothing"),
        pytest.param("E E E E E - -", "- - ! - - + -", id="a lasting one is told once"),
        pytest.param("E EM EM EM M -", "- - ! - - +", id="what overlaps is told together"),
        pytest.param("E E E EM EM EM E", "- - ! - - ! +", id="an old cause hides no new one"),
        pytest.param("E E E M M -", "- - ! ! - +", id="a cause behind another is not the end"),
        pytest.param("E E M M E E M M E -", "- - ! - ! - - - - +", id="causes that take turns are told"),
    ],
)
def test_what_is_said_after_each_sweep(sweeps, said):
    sight, at, signs = Sight(), datetime(2026, 1, 1, tzinfo=UTC), []
    for failing in sweeps.split():
        at += timedelta(minutes=5)
        sight, alerts = after_sweep(sight, [ERRORS[one] for one in failing.strip("-")], {}, at)
        signs.append("".join(SIGNS[alert.action] for alert in alerts) or "-")
    assert " ".join(signs) == said
