"""What was confirmed is what happens, and one request passes a freeze by itself."""

import pytest

from tests.traffic import busy
from tests.world import DAY, HOUR, MINUTE, ROLLOUT, declaration, model, tracking_policy, two_variants, variant


def scaled(high, main=None):
    scaling = {"VariantName": "a", "MinCapacity": 1, "MaxCapacity": high, "Policies": [tracking_policy()]}
    return declaration(main, blocks={"AutoScaling": [scaling]})


def test_a_sync_is_refused_with_the_new_plan_once_it_would_do_more(deployed):
    deployed.set_count(3)
    deployed.advance(ROLLOUT)
    shown = deployed.post("rollouts", 200, dry_run=True)
    assert deployed.post("plan", 200)["plan_id"] == shown["plan_id"]
    deployed.set_count(20)
    deployed.advance(ROLLOUT)
    refused = deployed.post("rollouts", 409, expected_plan=shown["plan_id"])
    assert (refused["error"]["code"], refused["plan"]["changes"][0]["before"]) == ("unexpected_plan", 20)
    deployed.post("rollouts", expected_plan=refused["plan"]["plan_id"])
    deployed.settle()
    assert deployed.live("CurrentInstanceCount") == {"a": 1}


def test_a_declarations_plan_outlasts_a_scaler_and_not_an_approval(world):
    world.deploy(scaled(10))
    edited = scaled(10) | {"EndpointConfig": {"ProductionVariants": [variant(kind="ml.c5.large")]}}
    shown = world.plan(edited)["plan_id"]
    world.set_count(4)
    world.advance(ROLLOUT)
    assert world.plan(edited)["plan_id"] == shown
    world.register("v2")
    assert world.declare(edited, 409, f"?expected_plan={shown}")["error"]["code"] == "unexpected_plan"
    world.declare(edited, query=f"?expected_plan={world.plan(edited)['plan_id']}&reason=PR%2012")
    assert "PR 12" in [entry["reason"] for entry in world.listed("history")]


def test_unfreezing_lists_an_approval_that_no_look_has_seen(deployed):
    deployed.call("PUT", "/freeze", {"reason": "the sale"})
    shown = deployed.call("DELETE", "/freeze?dry_run=true")
    deployed.register("v2")
    deployed.call("DELETE", f"/freeze?expected_plan={shown['plan_id']}", expect=409)
    shown = deployed.call("DELETE", "/freeze?dry_run=true")
    assert shown["items"][0]["changes"][0] == "churn/1 → churn/2"
    deployed.call("DELETE", f"/freeze?expected_plan={shown['plan_id']}")
    deployed.advance(ROLLOUT)
    assert deployed.serves() == "v2"


@pytest.mark.parametrize("path", ["/freeze", "/endpoints/churn/freeze"])
def test_the_longer_freeze_holds_and_lifting_it_lists_a_paused_ramp(world, path):
    world.deploy(two_variants())
    world.post("rollouts", ramp={"variant": "b", "steps": [25, 50]})
    world.advance(MINUTE)
    long = world.call("PUT", path, {"reason": "the sale", "seconds": 3 * DAY})
    assert world.call("PUT", path, {"reason": "lunch", "seconds": HOUR}) == long
    assert "variant b" in world.call("DELETE", f"{path}?dry_run=true")["items"][0]["changes"][0]


def test_weights_pass_a_freeze_and_the_waiting_version_does_not(world):
    world.deploy(two_variants())
    world.call("PUT", "/freeze", {"reason": "the sale"})
    world.release("v2")
    world.post("rollouts", 409, weights={"b": 0})
    world.post("rollouts", 400, weights={"b": 0}, despite_freeze=True)
    world.post("rollouts", weights={"b": 0}, despite_freeze=True, reason="b is down")
    world.advance(ROLLOUT)
    assert (world.live("CurrentWeight")["b"], world.serves(), world.status()["waiting"]) == (
        0,
        "v1",
        "frozen",
    )
    world.call("DELETE", "/freeze")
    world.advance(ROLLOUT)
    assert (world.live("CurrentWeight")["b"], world.serves()) == (0, "v2")


@pytest.mark.parametrize("stored_first", [False, True])
def test_an_edit_passes_a_freeze_and_the_edit_before_it_does_not(world, stored_first):
    world.deploy(scaled(4, model("v1")))
    world.call("PUT", "/endpoints/churn/freeze", {"reason": "the sale"})
    world.declare(scaled(9 if stored_first else 4, model("v2")))
    world.declare(scaled(9, model("v2")), query="?despite_freeze=true&reason=load")
    world.advance(ROLLOUT)
    assert (world.limits(), world.serves(), world.status()["waiting"]) == ((1, 9), "v1", "frozen")


def test_a_promotion_is_planned_and_passes_a_freeze_without_the_edit_that_waits(world):
    world.deploy()
    world.declare(declaration(OnApproval="hold"))
    world.release("v2")
    world.call("PUT", "/freeze", {"reason": "the sale"})
    world.declare(declaration(variants=[variant(kind="ml.c5.large")], OnApproval="hold"))
    assert world.post("rollouts/2/promote", 409, dry_run=True)["error"]["code"] == "frozen"
    shown = world.post("rollouts/2/promote", 200, dry_run=True, despite_freeze=True)
    world.post("rollouts/2/promote", 409, despite_freeze=True, reason="a fix", expected_plan="another")
    world.post("rollouts/2/promote", despite_freeze=True, reason="a fix", expected_plan=shown["plan_id"])
    world.advance(ROLLOUT)
    assert (world.serves(), world.config()["ProductionVariants"][0]["InstanceType"]) == ("v2", "ml.m5.large")


def test_a_misspelt_group_is_refused_on_an_endpoint_that_serves(deployed):
    misspelt = declaration()
    misspelt["Models"]["main"]["Track"]["ModelPackageGroupName"] = "chrun"
    assert "did you mean churn?" in deployed.declare(misspelt, 400)["error"]["details"][0]["message"]


def test_scaling_that_was_never_declared_goes_only_when_that_is_allowed(world):
    world.deploy(scaled(4))
    world.scaling.put_scheduled_action(
        **world.autoscale(1, 4),
        ScheduledActionName="nightly",
        Schedule="cron(0 2 * * ? *)",
        ScalableTargetAction={"MinCapacity": 1},
    )
    assert world.plan(declaration())["removes"] == ["the undeclared scheduled action nightly of variant a"]
    assert world.declare(declaration(), 409)["error"]["code"] == "removal_not_allowed"
    world.deploy(declaration(), "?allow_removal=true")
    assert world.all_scaling() == {}


@pytest.mark.parametrize(("meanwhile", "status", "count"), [(3, "succeeded", 1), (20, "cancelled", 20)])
def test_a_sync_that_has_to_wait_does_no_more_than_was_confirmed(deployed, meanwhile, status, count):
    deployed.create_alarm("errors")
    deployed.set_alarm("errors", "OK")
    deployed.declare(declaration(model("v2"), Verify={"Alarms": ["errors"]}))
    deployed.advance(ROLLOUT)
    deployed.set_count(3)
    deployed.advance(2 * MINUTE)
    deployed.post("rollouts", expected_plan=deployed.post("rollouts", 200, dry_run=True)["plan_id"])
    deployed.set_count(meanwhile)
    deployed.settle()
    assert (deployed.status()["rollout"]["status"], deployed.live("CurrentInstanceCount")["a"]) == (
        status,
        count,
    )
    assert len(deployed.alerts("since it was confirmed")) == (status == "cancelled")


@pytest.mark.parametrize(
    ("route", "traffic", "actions"),
    [
        ("rollback", 600, ["stop_update"]),
        ("rollouts/2/cancel", 600, ["stop_update"]),
        ("rollback", 0, ["await_update", "update_endpoint"]),
    ],
)
def test_the_plan_of_a_way_back_during_an_update_says_what_it_will_do(world, route, traffic, actions):
    busy(world, declaration(variants=[variant(count=4)]), traffic)
    world.register("v2")
    world.advance(7 * MINUTE if traffic else MINUTE)
    plan = world.post(route, 200, dry_run=True)
    assert ([one["action"] for one in plan["steps"]], plan["findings"]) == (actions, [])
    assert [(one["before"][-7:], one["after"][-7:]) for one in plan["changes"]] == [("churn/2", "churn/1")]
    world.advance(MINUTE)
    world.post(route, 202 if route == "rollback" else 200, expected_plan=plan["plan_id"])
    world.settle()
    assert (world.serves(), world.writes().count("UpdateEndpoint")) == ("v1", len(actions))


def test_a_rollbacks_plan_lists_no_finding_that_it_would_itself_cause(deployed):
    deployed.release("v2")
    assert deployed.post("rollback", 200, dry_run=True)["findings"] == []


def test_a_version_that_waits_for_a_misspelt_endpoint_is_announced_once(deployed):
    deployed.declare(declaration(After={"EndpointName": "stagign"}))
    deployed.release("v2", "v3")
    assert (deployed.serves(), len(deployed.alerts("stagign"))) == ("v1", 1)
