import pytest

from tests.scenarios.test_ramp import TRAFFIC, ab, half_way, weights
from tests.world import MINUTE


@pytest.mark.parametrize("options", ["--ramp b", "--ramp b=ten", "--every 5m", "--ramp b=10 --every soon"])
def test_a_ramp_that_cannot_be_read_names_the_option(offline, options):
    result = offline(f"rollout churn {options}")
    assert result.code != 0
    assert options.split()[-2] in result.err


@pytest.mark.slow
def test_a_ramp_is_promoted_and_followed_and_the_next_is_cancelled(world, cli):
    world.deploy(ab())
    assert cli("rollout churn --ramp b=10,15 --every 3m --no-wait").code == 0
    world.advance(5 * MINUTE)
    world.fault(TRAFFIC)
    said = cli("promote churn").out
    assert "b at 10%, promoted" in said
    assert "b at 15%, passed" in said

    half_way(world, seconds=3600)
    assert "Rollout cancelled" in cli("cancel churn").out
    assert weights(world) == {"a": 85, "b": 15}
