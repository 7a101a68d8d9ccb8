"""A failure is tried once, reported once and blocked. Passing faults are ridden out."""

import json
import re

import pytest

from tests.world import HOUR, MINUTE, ROLLOUT, declaration, model, tracked, two_variants, variant


@pytest.mark.slow
def test_a_model_that_fails_its_health_check_is_tried_once_and_the_next_deploys(deployed):
    deployed.register("v2-broken")
    deployed.advance(HOUR)

    status = deployed.status()
    assert (deployed.serves(), deployed.writes().count("UpdateEndpoint")) == ("v1", 1)
    assert (status["rollout"]["status"], status["waiting"], status["sync"]) == (
        "failed",
        "blocked",
        "in_sync",
    )
    [alert] = deployed.alerts("failed")
    assert "ping health check" in alert
    assert "--retry" not in alert

    deployed.release("v3")
    assert (deployed.serves(), deployed.status()["waiting"]) == ("v3", None)


@pytest.mark.slow
@pytest.mark.parametrize("outcome", ["silent_rollback", "rolling_back"])
def test_an_update_that_ends_in_service_on_the_old_config_has_failed(deployed, outcome):
    config = deployed.config_name()
    deployed.fault({"update_outcome": outcome})
    deployed.register("v2")
    deployed.advance(2 * ROLLOUT)
    assert (deployed.endpoint()["EndpointStatus"], deployed.serves()) == ("InService", "v1")
    assert deployed.status()["rollout"]["status"] == "failed"
    assert config in deployed.configs()

    deployed.post("rollouts", retry=True)
    deployed.advance(ROLLOUT)
    assert (deployed.serves(), deployed.writes().count("CreateModel")) == ("v2", 1)


def test_a_failed_rollback_of_aws_leaves_a_mixed_fleet_that_a_sync_repairs(deployed):
    deployed.fault({"update_outcome": "update_rollback_failed"})
    deployed.release("v2")
    assert deployed.kinds() == ["unhealthy"]
    deployed.post("rollouts")
    deployed.advance(ROLLOUT)
    assert (deployed.serves(), deployed.kinds()) == ("v1", [])


def test_an_internal_error_of_aws_is_tried_again(deployed):
    deployed.fault({"update_outcome": "internal_error"})
    deployed.register("v2")
    deployed.advance(2 * ROLLOUT)
    assert (deployed.serves(), deployed.alerts("failed")) == ("v2", [])


@pytest.mark.slow
def test_while_a_version_is_blocked_weights_and_heals_apply_to_what_serves(world):
    world.deploy(two_variants(OnDrift="heal"))
    world.release("v2-broken")
    world.forget_the_past()

    world.deploy(two_variants(1, 1, OnDrift="heal"))
    assert (world.writes(), world.live("CurrentWeight")) == (
        ["UpdateEndpointWeightsAndCapacities"],
        {"a": 1, "b": 1},
    )

    world.move_by_hand("stray")
    world.advance(2 * ROLLOUT)
    assert (world.serves(), world.kinds(), world.status()["waiting"]) == ("v1", [], "blocked")


def test_weights_and_counts_that_came_with_a_failed_change_wait_with_it(world):
    world.deploy(declaration(model("v1"), [variant(count=8)]))
    world.forget_the_past()
    world.deploy(declaration(model("broken"), [variant(count=2)]))
    world.advance(ROLLOUT)
    assert (world.live("CurrentInstanceCount"), world.kinds()) == ({"a": 8}, [])


@pytest.mark.slow
def test_one_blocked_model_does_not_hold_up_another_on_the_same_endpoint(world):
    world.register("v1")
    world.register("f1", group="fraud")
    variants = [variant("a", "main"), variant("b", "other")]
    world.deploy(declaration(models={"main": tracked(), "other": tracked("fraud")}, variants=variants))
    world.release("v2-broken")
    world.release("f2", group="fraud")
    assert (world.serves("a"), world.serves("b"), world.status()["waiting"]) == ("v1", "f2", "blocked")


def test_an_approval_that_was_refused_deploys_once_the_reason_has_gone(world):
    world.create_model("theirs")
    world.deploy(declaration(variants=[variant(), variant("b", "theirs")]))
    world.sm.delete_model(ModelName="theirs")
    world.release("v2")
    assert (world.serves(), len(world.alerts("failed"))) == ("v1", 1)
    world.create_model("theirs")
    world.advance(ROLLOUT)
    assert world.serves() == "v2"


def test_after_a_quota_refusal_another_instance_type_is_used(deployed):
    deployed.fault({"quota": {"ml.g5.xlarge": 0}})
    deployed.deploy(declaration(variants=[variant(kind="ml.g5.xlarge")]))
    assert len(deployed.calls("UpdateEndpoint")) == 1
    assert "ml.g5.xlarge" in deployed.alerts("failed")[0]

    deployed.deploy(declaration(variants=[variant(kind="ml.c5.large")]))
    assert deployed.config()["ProductionVariants"][0]["InstanceType"] == "ml.c5.large"
    assert deployed.status()["sync"] == "in_sync"


def test_a_first_creation_that_failed_is_reported_once_and_replaced_for_the_next_version(world):
    world.register("v1-broken")
    world.deploy()
    world.advance(ROLLOUT)
    assert (world.endpoint()["EndpointStatus"], len(world.alerts()), len(world.alerts("health check"))) == (
        "Failed",
        1,
        1,
    )
    assert world.stays_quiet()

    world.release("v2")
    world.advance(2 * MINUTE)
    assert (world.serves(), world.status()["sync"]) == ("v2", "in_sync")
    assert world.writes() == ["CreateModel", "CreateEndpointConfig", "DeleteEndpoint", "CreateEndpoint"]


def test_somebody_elses_failed_endpoint_is_not_replaced(world):
    world.create_model("broken")
    world.create_config("theirs", [variant("a", "broken")])
    world.sm.create_endpoint(EndpointName="churn", EndpointConfigName="theirs")
    world.advance(ROLLOUT)
    assert world.declare(declaration(model("v1")), 409)["error"]["code"] == "endpoint_failed"
    assert world.stays_quiet()


@pytest.mark.parametrize("kind", ["config", "model"])
def test_a_leftover_with_the_name_about_to_be_used_is_never_reused_unread(deployed, kind):
    config, name = deployed.config_name(), deployed.model_name()
    deployed.release("v2")
    if kind == "config":
        deployed.sm.delete_endpoint_config(EndpointConfigName=config)
        deployed.create_model("impostor")
        deployed.create_config(config, [variant("a", "impostor")])
    else:
        deployed.sm.delete_model(ModelName=name)
        deployed.create_model(name, "impostor")

    deployed.post("rollback")
    deployed.advance(ROLLOUT)

    assert (deployed.serves(), deployed.kinds()) == ("v1", [])
    assert not [write for write in deployed.writes() if write.startswith("Delete")]


@pytest.mark.parametrize("moment", ["before", "after the plan", "with its model"])
def test_a_deleted_current_config_is_put_back_so_that_the_update_goes_through(deployed, moment):
    config = deployed.config_name()
    if moment == "with its model":
        deployed.sm.delete_model(ModelName=deployed.model_name())
    deployed.register("v2")
    if moment == "after the plan":
        deployed.until_called("CreateEndpointConfig")
    deployed.sm.delete_endpoint_config(EndpointConfigName=config)
    deployed.advance(ROLLOUT)
    assert (deployed.serves(), deployed.kinds(), deployed.alerts("Drift")) == ("v2", [], [])
    assert config in deployed.configs()


def test_a_config_deleted_while_the_update_runs_does_not_matter(deployed):
    deployed.register("v2")
    deployed.until_called("UpdateEndpoint")
    deployed.sm.delete_endpoint_config(EndpointConfigName=deployed.config_name())
    deployed.advance(ROLLOUT)
    assert (deployed.serves(), deployed.alerts("Drift")) == ("v2", [])


def test_a_config_that_is_not_ours_is_put_back_without_our_tag(world):
    world.build()
    world.sm.delete_endpoint_config(EndpointConfigName="churn-config")
    world.deploy()
    assert (world.serves(), world.tags("endpoint-config", "churn-config")) == ("v1", {})


@pytest.mark.slow
@pytest.mark.parametrize("effect", ["throttle", "error", "lose_reply", "crash_before", "crash_after"])
@pytest.mark.parametrize("operation", ["CreateModel", "CreateEndpointConfig", "UpdateEndpoint"])
def test_a_passing_fault_changes_nothing_about_the_result(deployed, operation, effect):
    deployed.fault({"operation": operation, "effect": effect})
    deployed.register("v2")
    deployed.advance(2 * ROLLOUT)
    assert (deployed.serves(), len(deployed.models()), len(deployed.configs())) == ("v2", 2, 2)
    assert len(deployed.calls("UpdateEndpoint")) <= (
        2 if effect in ("throttle", "error", "crash_before") else 1
    )
    assert len(deployed.alerts("succeeded")) == len(deployed.alerts()) == 1


def test_a_broken_update_whose_reply_was_lost_is_still_sent_only_once(deployed):
    deployed.fault({"operation": "UpdateEndpoint", "effect": "lose_reply"})
    deployed.register("v2-broken")
    deployed.advance(3 * ROLLOUT)
    assert (len(deployed.calls("UpdateEndpoint")), deployed.status()["rollout"]["status"]) == (1, "failed")


def test_a_fault_that_does_not_pass_is_retried_ever_more_slowly_and_then_given_up(deployed):
    deployed.fault({"operation": "CreateModel", "effect": "throttle", "times": 1000})
    deployed.register("v2")
    deployed.advance(HOUR)
    times = [call.at for call in deployed.calls("CreateModel")]
    assert 3 < len(times) < 12
    assert times[-1] - times[-2] > 10 * (times[1] - times[0])
    assert "Rate exceeded" in deployed.status()["rollout"]["error"]


def test_a_denied_write_fails_at_once_with_the_reason(deployed):
    deployed.fault({"operation": "UpdateEndpoint", "effect": "deny", "times": 10})
    deployed.release("v2")
    assert len(deployed.calls("UpdateEndpoint")) == 1
    assert "not authorized" in deployed.status()["rollout"]["error"]


def test_a_rollout_waits_out_maintenance(deployed):
    deployed.fault({"endpoint_status": {"churn": "SystemUpdating"}})
    deployed.release("v2")
    assert deployed.calls("UpdateEndpoint") == []
    deployed.clear_faults()
    deployed.advance(ROLLOUT)
    assert (deployed.serves(), deployed.alerts("Drift")) == ("v2", [])


@pytest.mark.slow
@pytest.mark.parametrize("status", [500, 429])
def test_slack_being_down_neither_stops_a_rollout_nor_loses_an_alert(deployed, status):
    deployed.fault({"slack_status": status})
    deployed.release("v2", "v3")
    assert (deployed.serves(), deployed.alerts()) == ("v3", [])
    deployed.clear_faults()
    deployed.advance(6 * MINUTE)
    assert [alert.splitlines()[0].split(": ")[1] for alert in deployed.alerts()] == [
        f"Rollout {number} (approval) succeeded" for number in (2, 3)
    ]


@pytest.mark.slow
def test_environment_values_appear_nowhere_but_in_the_declaration(world):
    def with_token(label, token):
        return declaration(model(label, Environment={"TOKEN": token}))

    world.deploy(with_token("v1", "secret-one"))
    said = [world.plan(with_token("v1", "secret-two")), world.declare(with_token("v1", "secret" * 200), 400)]
    world.deploy(with_token("broken", "secret-two"))
    world.create_model("hand", "v1", Environment={"TOKEN": "secret-three"})
    world.create_config("hand", [variant("a", "hand"), variant("b", "hand")])
    world.sm.update_endpoint(EndpointName="churn", EndpointConfigName="hand")
    world.advance(ROLLOUT)
    said += [
        world.status(),
        world.post("plan", 200),
        world.post("rollback", 200, dry_run=True),
        world.clean_up(),
    ]
    said += [world.listed(what) for what in ("rollouts", "revisions", "history")]

    everything = json.dumps([said, world.box.slack, world.box.logs])
    assert "Environment.TOKEN" in everything
    assert re.findall(r".{0,60}secret(?:-|secret).{0,20}", everything) == []
    assert world.call("GET", "/endpoints/churn/declaration") == with_token("broken", "secret-two")
