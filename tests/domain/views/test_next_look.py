from chalicelib.core.changes.outcome import Later
from chalicelib.domain.views.next_look import next_look
from chalicelib.gates.gate import Waiting
from tests.tables import (
    HOUR,
    MINUTE,
    NOW,
    SWAP_AND_BAKE,
    rollout,
    running,
    state,
    table,
)

LONG_AGO = NOW - HOUR


@table(
    {
        "settled": ({}, None),
        "a soak ends soon": ({"wake_at": NOW + MINUTE}, 61),
        "a soak has ended": ({"wake_at": LONG_AGO}, 1),
        "a soak ends after several sweeps": ({"wake_at": NOW + HOUR}, None),
        "something is absent, and needs its second look": ({"absent_since": {"config": NOW}}, 121),
        "a read failed": ({"unknown": "Throttled", "failed_looks": 1}, 10),
        "reads back off": ({"unknown": "Throttled", "failed_looks": 4}, 80),
        "and are left to the sweep": ({"unknown": "Throttled", "failed_looks": 5}, None),
        "the endpoint is busy": ({"busy_since": NOW}, 60),
        "it has long been busy": ({"busy_since": LONG_AGO}, None),
        "a rollout is queued": ({"queue": [rollout()]}, 60),
        "one in line is called": ({"queue": [rollout()], "in_line": True}, None),
        "so is a frozen one": ({"queue": [rollout()], "waiting": Waiting.FROZEN}, None),
        "the sooner of two": ({"busy_since": NOW, "wake_at": NOW + 5 * MINUTE}, 60),
    }
)
def test_seconds_to_the_next_look(given, answer):
    delay = next_look(state(**given), None, NOW)
    assert (delay and delay.total_seconds()) == answer


@table(
    {
        "an update": (running(done=1).waiting("Updating", NOW), MINUTE),
        "a long update is left to the sweep": (
            running(done=1, started_at=LONG_AGO).waiting("Updating", LONG_AGO),
            None,
        ),
        "a long bake is not": (
            running(steps=SWAP_AND_BAKE, done=2, started_at=LONG_AGO).waiting("Baking", LONG_AGO),
            MINUTE,
        ),
    }
)
def test_a_step_that_asks_for_a_minute(given, answer):
    assert next_look(state(running=given), Later(60, "Busy"), NOW) == answer
