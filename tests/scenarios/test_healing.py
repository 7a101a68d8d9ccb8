"""Healing, and the restraint that goes with it."""

import pytest

from tests.world import DAY, MINUTE, ROLLOUT, config_led, declaration, model, two_variants, variant

HEAL = 2 * ROLLOUT + 2 * MINUTE


@pytest.fixture
def owned(world):
    """An endpoint that another tool owns, and that sagekeeper heals."""
    world.build()
    world.declare(config_led(OnDrift="heal"))
    world.forget_the_past()
    return world


@pytest.mark.slow
def test_a_config_led_endpoint_ends_up_serving_the_new_model_on_its_owners_config(owned):
    owned.replace_config("new", gap=90)
    replaced = owned.config()
    owned.advance(HEAL)

    assert (owned.serves(), owned.kinds()) == ("new", [])
    assert owned.writes() == [
        "CreateEndpointConfig",
        "UpdateEndpoint",
        "UpdateEndpoint",
        "DeleteEndpointConfig",
    ]
    assert (owned.calls("CreateEndpointConfig")[0].at - replaced["CreationTime"]).total_seconds() >= 120
    # The owner's next plan is empty: its config is untouched, the endpoint names it, and there is no other.
    assert owned.config()["CreationTime"] == replaced["CreationTime"]
    assert owned.configs() == {"churn-config"}
    assert len(owned.alerts("Drift found")) == 1
    assert owned.stays_quiet()


@pytest.mark.slow
def test_a_sync_does_the_same_and_its_plan_says_that_it_takes_two_swaps(world):
    world.build()
    world.declare(config_led())
    world.replace_config("new")
    assert world.post("plan", 200)["fleet_swaps"] == 2
    world.post("rollouts")
    world.advance(HEAL)
    assert (world.serves(), world.config_name()) == ("new", "churn-config")


@pytest.mark.slow
def test_the_heal_keeps_a_scaled_out_fleet(owned):
    owned.autoscale()
    owned.set_count(6)
    owned.advance(3 * MINUTE)
    owned.replace_config("new")
    owned.advance(HEAL)
    assert (owned.serves(), owned.live("CurrentInstanceCount")) == ("new", {"a": 6})


def test_a_missing_config_is_left_to_its_owner_until_a_person_asks(owned):
    owned.sm.delete_endpoint_config(EndpointConfigName="churn-config")
    owned.advance(HEAL)
    assert (owned.kinds(), owned.writes()) == (["missing_config"], [])

    assert owned.post("rollouts", 409, weights={"a": 2})["error"]["code"] == "incomplete"
    owned.post("rollouts")
    owned.advance(MINUTE)
    assert (owned.kinds(), owned.writes()) == ([], ["CreateEndpointConfig"])
    assert owned.tags("endpoint-config", "churn-config") == {}


@pytest.mark.slow
def test_it_stands_down_when_the_owner_acts_between_the_swaps_and_then_follows_the_owner(owned):
    owned.replace_config("new")
    owned.until_called("UpdateEndpoint")
    owned.replace_config("newer")
    owned.advance(2 * HEAL)

    assert [r["status"] for r in owned.listed("rollouts")] == ["succeeded", "cancelled"]
    assert (owned.serves(), owned.config_name(), owned.kinds()) == ("newer", "churn-config", [])
    assert owned.configs() == {"churn-config"}


@pytest.mark.slow
def test_a_broken_model_in_the_owners_config_is_tried_once_and_their_next_one_is_healed(owned):
    owned.replace_config("broken")
    owned.advance(2 * HEAL)
    assert (owned.serves(), owned.writes().count("UpdateEndpoint")) == ("old", 1)
    assert (owned.configs(), owned.status()["waiting"]) == ({"churn-config"}, "blocked")
    assert owned.post("rollouts", 409)["error"]["code"] == "blocked"

    owned.replace_config("fixed")
    owned.advance(HEAL)
    assert (owned.serves(), owned.kinds()) == ("fixed", [])


@pytest.mark.slow
def test_an_endpoint_that_is_forgotten_mid_heal_is_still_returned_to_its_owners_config(owned):
    owned.replace_config("new")
    owned.until_called("UpdateEndpoint")
    owned.call("DELETE", "/endpoints/churn/declaration")
    owned.advance(HEAL)
    assert (owned.serves(), owned.config_name(), owned.configs()) == ("new", "churn-config", {"churn-config"})


@pytest.mark.slow
def test_a_third_heal_of_the_same_drift_in_a_day_is_not_made(world):
    world.deploy(two_variants(OnDrift="heal"))
    world.forget_the_past()
    for _ in range(3):
        world.set_weights(a=1, b=1)
        world.advance(ROLLOUT)

    assert world.writes() == ["UpdateEndpointWeightsAndCapacities"] * 2
    assert len(world.alerts("fighting")) == 1
    assert world.live("CurrentWeight") == {"a": 1, "b": 1}
    assert world.stays_quiet()

    world.advance(DAY)
    world.post("check", 200)
    world.advance(ROLLOUT)
    assert world.live("CurrentWeight") == {"a": 9, "b": 1}


class TestObserveMode:
    def test_nothing_is_written_and_requests_are_refused(self, world):
        world.build()
        world.deploy(declaration(Mode="observe", OnDrift="heal"))
        world.release("v2")
        for route in ("rollouts", "rollback", "resume"):
            assert world.post(route, 409)["error"]["code"] == "observe_mode"
        assert (world.serves(), world.writes()) == ("old", [])
        assert set(world.kinds()) == {"changed"}

    def test_an_undeclared_endpoint_takes_no_requests(self, world):
        world.build()
        assert world.post("rollouts", 409)["error"]["code"] == "observe_mode"

    def test_switching_to_it_stops_a_rollout_that_has_not_been_sent(self, deployed):
        deployed.register("v2")
        deployed.until_called("CreateModel")
        deployed.declare(declaration(Mode="observe"))
        deployed.advance(ROLLOUT)
        assert (deployed.writes(), deployed.status()["rollout"]["status"]) == (["CreateModel"], "cancelled")

    def test_switching_a_matching_declaration_to_manage_deploys_nothing(self, world):
        world.build()
        world.deploy(declaration(model("old"), Mode="observe"))
        world.deploy(declaration(model("old")))
        assert (world.writes(), world.status()["sync"], world.listed("rollouts")) == ([], "in_sync", [])


def test_a_change_of_policy_key_order_or_model_keys_deploys_nothing(deployed):
    revision = deployed.status()["revision"]
    renamed = declaration(variants=[dict(reversed(variant("a", "renamed").items()))], OnDrift="heal")
    renamed["Models"] = {"renamed": renamed["Models"]["main"]}
    deployed.declare(renamed)
    assert deployed.stays_quiet()
    assert (deployed.status()["revision"], len(deployed.listed("rollouts"))) == (revision, 1)


def test_a_new_revision_that_is_already_in_place_starts_no_rollout(deployed):
    deployed.move_by_hand("hotfix")
    deployed.advance(ROLLOUT)
    deployed.deploy(declaration(model("hotfix")))
    assert (deployed.writes(), deployed.kinds(), len(deployed.listed("rollouts"))) == ([], [], 1)


def test_removing_the_declaration_leaves_the_endpoint_serving_and_watched(deployed):
    assert deployed.call("DELETE", "/endpoints/churn/declaration")["declared"] is False
    deployed.release("v2")
    assert (deployed.serves(), deployed.writes(), deployed.status()["sync"]) == ("v1", [], "in_sync")


@pytest.mark.slow
def test_a_serving_variant_is_removed_only_if_the_request_allows_it(world):
    world.deploy(two_variants())
    assert "variant b" in world.declare(declaration(), 409)["error"]["message"]
    assert world.stays_quiet()
    world.deploy(declaration(), "?allow_removal=true")
    assert list(world.live("CurrentWeight")) == ["a"]


def test_an_endpoint_that_cloudformation_owns_is_taken_over_only_by_policy(world):
    world.build()
    # Only CloudFormation itself can set a tag with this prefix.
    world.fault(
        {"system_tags": {world.endpoint()["EndpointArn"]: {"aws:cloudformation:stack-name": "serving-stack"}}}
    )
    assert "serving-stack" in world.declare(declaration(model("v1")), 409)["error"]["message"]
    world.deploy(declaration(model("v1"), TakeOver=True))
    assert world.serves() == "v1"
