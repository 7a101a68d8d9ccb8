"""An endpoint is in sync only if what it serves matches."""

import pytest

from tests.world import (
    DAY,
    HOUR,
    MINUTE,
    ROLLOUT,
    World,
    config_led,
    declaration,
    model,
    two_variants,
    variant,
)


class TestAConfigCreatedAgainUnderItsName:
    @pytest.mark.parametrize("gap", [1, 90])
    def test_it_is_stale_and_one_alert_names_both_models(self, world, gap):
        world.build()
        world.replace_config("new", gap=gap)
        assert world.until(world.alerts) <= 60
        world.advance(20 * MINUTE)

        assert (world.serves(), world.kinds(), world.writes()) == ("old", ["stale_config"], [])
        [alert] = world.alerts()
        for part in ("old.tar.gz", "new.tar.gz", "123456789012", "us-east-1", "churn", "Next: sagekeeper"):
            assert part in alert

    def test_with_every_event_lost_the_next_sweep_notices(self, world):
        world.build()
        world.fault({"events": "drop"})
        world.replace_config("new")
        assert world.until(world.alerts) <= 5 * MINUTE + 10
        assert world.kinds() == ["stale_config"]

    def test_it_stays_stale_after_scaling_has_moved_the_last_modified_time(self, world):
        world.build()
        world.autoscale()
        world.fault({"events": "drop"})
        world.replace_config("new")
        world.set_count(3)
        world.advance(10 * MINUTE)
        assert (world.kinds(), world.status()["evidence"]) == (["stale_config"], "recorded")

    def test_with_the_same_content_it_is_in_sync_even_under_other_model_names(self, world):
        world.build()
        world.sm.delete_endpoint_config(EndpointConfigName="churn-config")
        world.create_model("twin", "old")
        world.create_config("churn-config", [variant("a", "twin")])
        world.advance(MINUTE)
        world.sm.delete_model(ModelName="churn-old")
        assert world.stays_quiet()
        assert world.status()["sync"] == "in_sync"

    def test_with_only_another_count_it_is_healed_in_place(self, world):
        world.build()
        world.declare(config_led())
        world.sm.delete_endpoint_config(EndpointConfigName="churn-config")
        world.create_config("churn-config", [variant("a", "churn-old", count=3)])
        world.advance(MINUTE)
        assert world.kinds() == ["stale_config"]

        world.post("rollouts")
        world.advance(ROLLOUT)
        assert (world.writes(), world.kinds()) == (["UpdateEndpointWeightsAndCapacities"], [])
        assert world.live("CurrentInstanceCount") == {"a": 3}

    def test_a_declared_endpoint_is_healed_back_to_its_declaration(self, world):
        world.deploy(declaration(OnDrift="heal"))
        world.replace_config("new")
        world.advance(ROLLOUT)
        assert (world.serves(), world.kinds()) == ("v1", [])
        assert (
            len(world.alerts("Drift found: stale_config")) == len(world.alerts("Cleared: stale_config")) == 1
        )
        assert world.stays_quiet()


class TestFirstSight:
    @pytest.fixture
    def before(self, aws):
        world = World(aws)
        world.build()
        return world

    def start(self, world):
        world.box.start_service()
        world.advance(6 * MINUTE)

    def test_a_config_newer_than_the_endpoint_is_inferred_stale_and_never_becomes_the_record(self, before):
        before.autoscale()
        before.replace_config("new")
        self.start(before)
        before.set_count(2)
        before.advance(10 * MINUTE)

        status = before.status()
        assert (before.kinds(), status["evidence"]) == (["stale_config"], "inferred")
        assert status["serving"][0]["model_data"] is None
        assert "inferred" in before.alerts()[0]

    def test_a_running_image_that_the_config_does_not_name_gives_away_a_swap_that_scaling_hid(self, before):
        before.sm.delete_model(ModelName="churn-old")
        before.create_model("churn-old", "old", Image="123456789012.dkr.ecr.us-east-1.amazonaws.com/churn:2")
        before.set_count(2)
        before.advance(3 * MINUTE)
        self.start(before)
        assert before.kinds() == ["stale_model"]

    def test_an_inferred_stale_config_can_be_synced(self, before):
        before.replace_config("new")
        self.start(before)
        before.declare(config_led())
        before.post("rollouts")
        before.advance(2 * ROLLOUT)
        assert (before.serves(), before.kinds(), before.status()["evidence"]) == ("new", [], "recorded")

    def test_an_untouched_endpoint_is_in_sync(self, before):
        self.start(before)
        status = before.status()
        assert (status["sync"], status["declared"], status["mode"]) == ("in_sync", False, "observe")
        assert before.alerts() == []


def test_a_model_created_again_under_its_name_is_stale_and_its_secrets_are_not_told(world):
    world.build()
    world.sm.delete_model(ModelName="churn-old")
    world.create_model("churn-old", "old", Environment={"TOKEN": "hunter2-hunter2"})
    world.advance(MINUTE)
    [alert] = world.alerts()
    assert world.kinds() == ["stale_model"]
    assert "Environment.TOKEN" in alert
    assert "hunter2" not in alert


def test_a_stale_model_of_a_declared_endpoint_is_never_reused_by_the_heal(world):
    world.deploy(declaration(model("v1"), OnDrift="heal"))
    name = world.model_name()
    world.sm.delete_model(ModelName=name)
    world.create_model(name, "impostor")
    world.advance(ROLLOUT)
    assert (world.serves(), world.kinds()) == ("v1", [])
    assert world.model_name() != name


def test_an_update_by_hand_is_reported_by_field_and_cleared_by_a_sync(world):
    world.deploy(declaration(model("v1")))
    world.forget_the_past()
    world.move_by_hand("other", kind="ml.c5.large")
    world.advance(ROLLOUT)

    assert {f["path"]: (f["expected"], f["actual"]) for f in world.status()["findings"]} == {
        "EndpointConfig.ProductionVariants[a].InstanceType": ("ml.m5.large", "ml.c5.large"),
        "Models.main.PrimaryContainer.ModelDataUrl": ("s3://models/v1.tar.gz", "s3://models/other.tar.gz"),
    }
    assert (len(world.alerts()), world.writes()) == (1, [])

    assert world.post("rollouts")["trigger"] == "sync"
    world.advance(ROLLOUT)
    assert (world.serves(), world.kinds(), len(world.alerts("Cleared"))) == ("v1", [], 1)


def test_the_same_content_under_other_names_is_not_drift(world):
    world.deploy(declaration(model("v1"), OnDrift="heal"))
    world.move_by_hand("v1")
    assert world.stays_quiet()
    assert (world.config_name(), world.status()["sync"]) == ("hand-v1", "in_sync")


def test_an_owner_who_updates_an_undeclared_endpoint_causes_no_alert(world):
    world.build()
    world.move_by_hand("new")
    world.sm.delete_endpoint_config(EndpointConfigName="churn-config")
    assert world.stays_quiet()
    assert world.status()["serving"][0]["model_data"] == "s3://models/new.tar.gz"


def test_a_weight_that_reads_back_rounded_or_scaled_is_in_sync(world):
    world.deploy(two_variants(0.8, 0.2, OnDrift="heal"))
    assert world.live("CurrentWeight")["a"] == 0.800000011920929
    world.set_weights(a=80, b=20)
    assert world.stays_quiet()
    assert [serving["weight"] for serving in world.status()["serving"]] == [0.8, 0.2]


def test_counts_that_a_scaler_moves_are_not_drift_and_others_are(world):
    world.deploy(two_variants())
    world.autoscale(variant="a")
    world.set_count(7, "a")
    assert world.stays_quiet()
    world.set_count(3, "b")
    assert world.until(world.alerts) <= 60
    [finding] = world.status()["findings"]
    assert finding["path"] == "EndpointConfig.ProductionVariants[b].InitialInstanceCount"


def test_an_ignored_field_is_no_finding_and_survives_a_rollout(world):
    ignore = ["EndpointConfig.ProductionVariants[*].InstanceType", "Models.*.Environment.DEBUG"]
    world.deploy(declaration(model("v1"), Ignore=ignore, OnDrift="heal"))
    world.create_model("tuned", "v1", Environment={"DEBUG": "1"})
    world.create_config("tuned", [variant("a", "tuned", kind="ml.c5.large")])
    world.sm.update_endpoint(EndpointName="churn", EndpointConfigName="tuned")
    assert world.stays_quiet()

    world.deploy(declaration(model("v2"), Ignore=ignore, OnDrift="heal"))

    assert (world.serves(), world.kinds()) == ("v2", [])
    assert world.config()["ProductionVariants"][0]["InstanceType"] == "ml.c5.large"
    assert world.sm.describe_model(ModelName=world.model_name())["PrimaryContainer"]["Environment"] == {
        "DEBUG": "1"
    }


class TestSomethingMissing:
    @pytest.mark.parametrize("kind", ["config", "model", "endpoint"])
    def test_it_is_reported_after_two_looks_two_minutes_apart(self, deployed, kind):
        {
            "config": lambda: deployed.sm.delete_endpoint_config(EndpointConfigName=deployed.config_name()),
            "model": lambda: deployed.sm.delete_model(ModelName=deployed.model_name()),
            "endpoint": lambda: deployed.sm.delete_endpoint(EndpointName="churn"),
        }[kind]()
        assert 120 <= deployed.until(deployed.alerts) <= 180
        assert deployed.kinds() == [f"missing_{kind}"]
        assert deployed.stays_quiet()

    def test_a_deleted_config_and_model_are_put_back_without_a_new_fleet(self, world):
        world.deploy(declaration(OnDrift="heal"))
        config, name = world.config_name(), world.model_name()
        world.sm.delete_endpoint_config(EndpointConfigName=config)
        world.sm.delete_model(ModelName=name)
        world.forget_the_past()
        world.advance(ROLLOUT)
        assert (world.writes(), world.kinds()) == (["CreateModel", "CreateEndpointConfig"], [])
        assert world.tags("endpoint-config", config)["sagekeeper:endpoint"] == "churn"

    def test_a_deleted_endpoint_comes_back_only_by_a_sync(self, world):
        world.deploy(declaration(OnDrift="heal"))
        world.sm.delete_endpoint(EndpointName="churn")
        world.forget_the_past()
        world.release("v2")
        world.deploy(declaration(variants=[variant(count=2)], OnDrift="heal"))
        assert world.post("rollouts", 409, models={"main": 2})["error"]["code"] == "deleted"
        assert world.writes() == []

        world.post("rollouts")
        world.advance(ROLLOUT)
        assert (world.serves(), world.kinds()) == ("v2", [])

    def test_an_undeclared_endpoint_that_is_deleted_leaves_the_list_quietly(self, world):
        world.build()
        world.sm.delete_endpoint(EndpointName="churn")
        assert world.stays_quiet()
        assert world.call("GET", "/endpoints")["items"] == []
        world.deploy()
        assert world.serves() == "v1"

    def test_an_endpoint_created_again_is_judged_by_what_it_loaded_this_time(self, world):
        world.build()
        world.fault({"events": "drop"})
        world.replace_config("new")
        world.sm.delete_endpoint(EndpointName="churn")
        world.advance(MINUTE)
        world.sm.create_endpoint(EndpointName="churn", EndpointConfigName="churn-config")
        world.advance(2 * ROLLOUT)
        assert (world.serves(), world.status()["sync"]) == ("new", "in_sync")


@pytest.mark.parametrize("effect", ["throttle", "deny", "error"])
@pytest.mark.parametrize(
    "operation", ["DescribeEndpoint", "DescribeEndpointConfig", "DescribeModel", "ListModelPackages"]
)
def test_a_read_that_fails_gives_unknown_and_never_missing(deployed, operation, effect):
    deployed.fault({"operation": operation, "effect": effect, "times": 1000})
    assert deployed.post("check", 200)["sync"] == "unknown"
    assert deployed.stays_quiet(10 * MINUTE)
    status = deployed.status()
    assert (status["sync"], status["findings"]) == ("unknown", [])
    assert operation in status["unknown_reason"]

    deployed.clear_faults()
    deployed.advance(6 * MINUTE)
    assert deployed.status()["sync"] == "in_sync"


def test_one_unreadable_endpoint_does_not_stop_the_sweep(aws):
    world = World(aws)
    for name in ("first", "second"):
        world.build(name)
    aws.start_service()
    world.fault({"operation": "DescribeEndpointConfig", "effect": "deny", "skip": 1, "times": 1000})
    world.advance(6 * MINUTE)
    assert sorted(one["sync"] for one in world.call("GET", "/endpoints")["items"]) == ["in_sync", "unknown"]


def test_a_failed_endpoint_is_unhealthy_and_is_never_deleted(world):
    world.deploy(declaration(OnDrift="heal"))
    world.fault({"endpoint_status": {"churn": "Failed"}})
    world.forget_the_past()
    world.release("v2")
    assert world.kinds() == ["unhealthy"]
    assert world.post("rollouts", 409, retry=True)["error"]["code"] == "endpoint_failed"
    assert world.writes() == []


@pytest.mark.slow
def test_an_update_that_never_ends_is_overdue_once_and_is_followed_to_its_end(deployed):
    deployed.fault({"update_outcome": "stuck"})
    deployed.register("v2")
    deployed.advance(3 * HOUR)
    assert (deployed.kinds(), len(deployed.alerts("overdue"))) == (["overdue"], 1)
    deployed.clear_faults()
    deployed.advance(ROLLOUT)
    assert (deployed.serves(), deployed.kinds(), deployed.status()["rollout"]["status"]) == (
        "v2",
        [],
        "succeeded",
    )


@pytest.mark.slow
def test_a_settled_endpoint_causes_no_writes_and_no_alerts_for_a_day_and_is_read_in_full_once(deployed):
    checked = deployed.status()["checked_at"]
    assert deployed.stays_quiet(DAY + 10 * MINUTE)
    assert deployed.status()["checked_at"] > checked
    assert len(deployed.calls("DescribeModel")) <= 2
