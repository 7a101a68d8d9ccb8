"""A model that arrives without traffic is judged when that comes, whatever happens in between."""

import pytest

from tests.alerts.listening import pages
from tests.traffic import busy
from tests.world import MINUTE, component, config_led, declaration, hosting, model, tracked, variant

slow = pytest.mark.slow
FOUR = declaration(variants=[variant(count=4)])


def traffic(world, per_minute, name="churn"):
    world.fault({"traffic": {"endpoint": name, "per_minute": per_minute}})


def failing(world, label, error_rate=1):
    world.fault({"behaviour": {"match": f"/{label}.", "error_rate": error_rate}})


def until_it_serves(world, label, within, name="churn"):
    world.until(
        lambda: world.serves(name=name) == label and world.status(name)["sync"] == "in_sync", 120, within
    )
    world.settle(name)


@pytest.fixture
def lull(world):
    """Version 1 has answered well, and its callers have gone for now."""
    busy(world, FOUR)
    world.advance(5 * MINUTE)
    traffic(world, 0)
    world.advance(16 * MINUTE)
    return world


@pytest.mark.parametrize("by", ["the judge", pytest.param("a person", marks=slow)])
def test_a_rollback_that_lands_on_an_unjudged_model_judges_it_and_goes_on(lull, by):
    failing(lull, "v2", 0.3)
    failing(lull, "v3")
    lull.release("v2", "v3")
    if by == "a person":
        lull.post("rollback")
        lull.settle()
    traffic(lull, 600)
    until_it_serves(lull, "v1", 50 * MINUTE)


@slow
@pytest.mark.parametrize(("error_rate", "serves"), [(1, "v1"), (0.3, "v1"), (0.001, "v3")])
def test_a_model_is_judged_while_its_successor_starts_and_is_no_yardstick_once_it_is_bad(
    lull, error_rate, serves
):
    failing(lull, "v2", max(error_rate, 0.3))
    failing(lull, "v3", error_rate)
    lull.release("v2")
    traffic(lull, 600)
    lull.advance(3 * MINUTE)
    lull.register("v3")
    lull.advance(10 * MINUTE)
    assert lull.alerts("churn/2 has been judged by its traffic, and is bad")
    until_it_serves(lull, serves, (25 if error_rate == 1 else 50) * MINUTE)
    lull.advance(20 * MINUTE)
    assert (lull.serves(), lull.alerts("is needed: churn/2")) == (serves, [])


@slow
def test_a_canary_that_failed_is_not_held_against_the_unjudged_model_that_it_was_to_replace(lull):
    lull.release("v2")
    failing(lull, "v3")
    traffic(lull, 600)
    lull.fault({"operation": "GetMetricData", "effect": "error", "times": 8})
    lull.register("v3")
    lull.advance(50 * MINUTE)
    assert (lull.serves(), lull.alerts("churn/2 has been judged by its traffic, and is bad")) == ("v2", [])


@slow
def test_errors_with_nothing_to_compare_with_are_told_once(world):
    world.deploy(FOUR)
    failing(world, "v2", 0.3)
    world.release("v2")
    traffic(world, 600)
    world.advance(40 * MINUTE)
    assert (world.serves(), len(world.alerts("cannot be judged"))) == ("v2", 1)


@slow
def test_such_errors_count_if_the_version_is_bad_elsewhere(world):
    busy(world, FOUR)
    world.deploy(declaration(name="quiet"))
    failing(world, "v2", 0.3)
    world.release("v2")
    world.settle()
    traffic(world, 600, "quiet")
    until_it_serves(world, "v1", 30 * MINUTE, "quiet")


@slow
def test_metrics_that_cannot_be_read_are_a_blind_spot_and_not_a_lack_of_traffic(world):
    busy(world, FOUR)
    failing(world, "v2")
    world.fault({"operation": "GetMetricData", "effect": "deny", "times": 10_000})
    world.release("v2")
    world.settle()
    world.advance(21 * MINUTE)
    assert (world.alerts("lack of traffic"), pages(world)) == ([], [("sagekeeper/blind", "ALARM")])
    world.clear_faults()
    traffic(world, 600)
    until_it_serves(world, "v1", 20 * MINUTE)
    world.advance(5 * MINUTE)
    assert pages(world)[-1] == ("sagekeeper/blind", "OK")


def test_an_update_by_its_owner_is_judged_and_reported(world):
    world.build()
    busy(world, config_led())
    failing(world, "new")
    world.move_by_hand("new")
    world.advance(20 * MINUTE)
    assert (world.kinds(), len(world.alerts("and is bad")), world.writes()) == (["bad_model"], 1, [])


def test_a_new_shadow_is_said_not_to_have_been_judged(world):
    shadow = {"ShadowProductionVariants": [variant("dark", "other")]}
    world.deploy(declaration(models={"main": model(), "other": tracked()}, config=shadow))
    world.release("v2")
    assert len(world.alerts("churn/2 is only a shadow, and was not judged")) == 1


@slow
def test_a_change_of_settings_is_judged_late_too_and_blames_no_version(lull):
    lull.deploy(
        FOUR | {"Models": {"main": tracked() | {"PrimaryContainer": {"Environment": {"MODE": "new"}}}}}
    )
    assert lull.alerts("was not judged")
    failing(lull, "v1")
    traffic(lull, 600)
    lull.forget_the_past()
    lull.until(lambda: lull.calls("UpdateEndpoint"), 30, 20 * MINUTE)
    failing(lull, "v1", 0.001)
    lull.settle()
    served = lull.sm.describe_model(ModelName=lull.model_name())
    assert ("MODE" in str(served), lull.serves(), lull.status()["sync"]) == (False, "v1", "in_sync")


@slow
def test_a_component_that_arrived_in_a_rollout_that_failed_is_judged(world):
    def document(one, two):
        return hosting(
            {"one": component("one"), "two": component("two")}, {"one": model(one), "two": model(two)}
        )

    world.deploy(document("a1", "b1"))
    failing(world, "a2")
    world.deploy(document("a2", "broken"))
    assert (world.status()["rollout"]["status"], world.component_serves("one")) == ("failed", "a2")
    traffic(world, 600)
    world.until(lambda: world.component_serves("one") == "a1", 120, 30 * MINUTE)
