"""The sandbox's clock starts on a Monday at 10:00 UTC."""

import pytest

from tests.world import MINUTE, ROLLOUT, declaration, variant

LATER = {"From": "11:45", "Until": "11:46", "Timezone": "Europe/Paris"}
SUNDAYS = {"Days": ["Sun"]}


def test_an_approval_waits_for_the_window_and_an_edit_does_not_carry_it_in(world):
    world.deploy(declaration(Window=LATER))
    world.release("v2")
    world.deploy(declaration(variants=[variant(count=2)], Window=LATER))
    status = world.status()
    assert (status["waiting"], "until 2026-01-05 10:45 UTC" in status["waiting_reason"]) == ("window", True)
    assert (world.serves(), world.live("CurrentInstanceCount")) == ("v1", {"a": 2})
    world.advance(35 * MINUTE)
    assert (world.serves(), world.status()["waiting"]) == ("v2", None)
    assert [one["status"] for one in world.listed("rollouts")] == ["succeeded"] * 3


@pytest.mark.slow
def test_what_a_person_asks_for_does_not_wait(world):
    world.deploy(declaration(Window=SUNDAYS))
    world.register("v2")
    served = []
    for route, status, body in (
        ("rollouts", 202, {"models": {"main": 2}}),
        ("rollback", 202, {}),
        ("resume", 200, {}),
        ("rollouts", 202, {"retry": True}),
    ):
        world.post(route, status, **body)
        world.advance(ROLLOUT)
        served.append(world.serves())
    assert served == ["v2", "v1", "v1", "v2"]
    world.post("rollouts", models={"main": 1})
    world.release("v3")
    world.post("resume", 200)
    world.advance(ROLLOUT)
    world.release("v4")
    assert (world.serves(), world.status()["waiting"]) == ("v3", "window")
