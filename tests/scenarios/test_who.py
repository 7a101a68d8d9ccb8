"""Who made a change, what served when, and updates by an endpoint's owner."""

from datetime import datetime

import pytest
from botocore.config import Config
from botocore.exceptions import ClientError

from sagekeeper.sandbox.sessions import local_session
from tests.world import (
    MINUTE,
    ROLLOUT,
    artifact,
    component,
    config_led,
    declaration,
    hosting,
    tracking_policy,
    two_variants,
    variant,
)

USER = "arn:aws:iam::123456789012:user/"
slow = pytest.mark.slow


def acting(world, user):
    """From now on, the world's calls to SageMaker are this user's, made with Terraform."""
    agent = Config(
        user_agent="APN/1.0 HashiCorp/1.0 Terraform/1.9.0 terraform-provider-aws/6.46.0 aws-sdk-go-v2"
    )
    world.sm = local_session(user, world.box.call_aws, world.advance).client("sagemaker", config=agent)


def authors(world):
    return {
        by and (by["actor"], by["tool"], by["call"]) for by in (f["by"] for f in world.status()["findings"])
    }


def served(world, at):
    return world.call("GET", f"/endpoints/churn/served?at={at:%Y-%m-%dT%H:%M:%S.%fZ}")


def test_the_first_alert_names_who_moved_the_endpoint(world):
    world.deploy()
    acting(world, "ci")
    world.move_by_hand("other")
    world.advance(ROLLOUT)
    assert authors(world) == {(USER + "ci", "Terraform", "UpdateEndpoint")}
    assert f"Changed by {USER}ci with Terraform" in world.alerts("Drift found")[0]
    assert served(world, world.box.now())["released_by"] == USER + "ci"


@pytest.mark.parametrize("denied", [False, pytest.param(True, marks=slow)])
def test_with_no_events_the_alert_goes_first_and_a_lookup_adds_the_name(world, denied):
    world.deploy(two_variants())
    world.fault({"events": "drop"})
    if denied:
        world.fault({"operation": "LookupEvents", "effect": "deny", "times": 100})
    acting(world, "ci")
    world.set_weights(a=1)
    world.until(lambda: world.alerts("Drift found"), 60)
    assert authors(world) == {None}
    world.advance(25 * MINUTE)
    assert authors(world) == {
        None if denied else (USER + "ci", "Terraform", "UpdateEndpointWeightsAndCapacities")
    }
    assert (len(world.alerts("Drift found")), world.status()["sync"]) == (1, "drifted")


EVENTS = pytest.mark.parametrize(
    ("events", "wait"), [("normal", 2 * MINUTE), pytest.param("drop", 13 * MINUTE, marks=slow)]
)


def names(world):
    return {f["path"]: f["by"] and f["by"]["actor"].removeprefix(USER) for f in world.status()["findings"]}


@slow
@EVENTS
def test_a_change_to_a_component_names_its_author(world, events, wait):
    world.deploy(hosting({"chat": component(), "spare": component()}))
    world.fault({"events": events})
    acting(world, "ann")
    world.create_model("other")
    world.sm.update_inference_component(
        InferenceComponentName="chat", Specification=component("other")["Specification"]
    )
    world.advance(ROLLOUT + wait)
    assert set(names(world).values()) == {"ann"}

    acting(world, "bob")
    world.sm.delete_inference_component(InferenceComponentName="spare")
    world.advance(wait)
    assert names(world)["InferenceComponents.spare"] == "bob"
    assert served(world, world.box.now())["released_by"] == USER + "bob"


@EVENTS
def test_each_change_to_autoscaling_names_its_own_author(world, events, wait):
    entry = {"VariantName": "a", "MinCapacity": 1, "MaxCapacity": 4, "Policies": [tracking_policy()]}
    world.deploy(declaration(blocks={"AutoScaling": [entry]}))
    world.fault({"events": events})
    target = {
        "ServiceNamespace": "sagemaker",
        "ResourceId": "endpoint/churn/variant/a",
        "ScalableDimension": "sagemaker:variant:DesiredInstanceCount",
    }
    ann, bob, cy = (
        local_session(user, world.box.call_aws, world.advance).client("application-autoscaling")
        for user in ("ann", "bob", "cy")
    )
    ann.register_scalable_target(**target, MaxCapacity=9)
    bob.register_scalable_target(**target, SuspendedState={"DynamicScalingInSuspended": True})
    cy.put_scaling_policy(**target, **tracking_policy(5))
    world.advance(wait)
    assert {path.split(".")[1]: name for path, name in names(world).items()} == {
        "MaxCapacity": "ann",
        "SuspendedState": "bob",
        "Policies[load]": "cy",
    }

    bob.deregister_scalable_target(**target)
    world.advance(wait)
    assert names(world) == {"AutoScaling[a]": "bob"}


def test_a_replaced_config_is_traced_to_whoever_created_it_last(world):
    world.build()
    for user in ("first", "second"):
        acting(world, user)
        world.replace_config(user)
        world.advance(MINUTE)
        assert authors(world) == {(USER + user, "Terraform", "CreateEndpointConfig")}


def test_the_approver_is_kept_though_the_version_is_edited_before_its_release(world):
    world.deploy()
    world.declare(declaration(OnApproval="hold"))
    acting(world, "reviewer")
    arn = world.register("v2", "PendingManualApproval")
    world.sm.update_model_package(
        ModelPackageArn=arn, ModelApprovalStatus="Approved", ApprovalDescription="AUC up <!channel>"
    )
    world.advance(MINUTE)
    acting(world, "editor")
    world.sm.update_model_package(ModelPackageArn=arn, CustomerMetadataProperties={"a": "b"})
    before = world.box.now()
    promoter = world.post(f"rollouts/{world.status()['rollout']['id']}/promote")["actor"]
    world.advance(ROLLOUT)
    assert f"approved by {USER}reviewer: AUC up &lt;!channel&gt;" in world.alerts("succeeded")[-1]
    [host] = served(world, world.box.now())["serving"]
    assert (host["model_package"], host["approved_by"], host["released_by"]) == (
        arn,
        USER + "reviewer",
        promoter,
    )
    assert served(world, before)["serving"][0]["model_package"].endswith("/1")

    world.sm.update_model_package(
        ModelPackageArn=arn, ModelApprovalStatus="Rejected", ApprovalDescription="leak"
    )
    world.advance(MINUTE)
    assert world.alerts(f"rejected by {USER}editor: leak")


@pytest.mark.slow
@pytest.mark.parametrize(("route", "code", "named"), [("check", 200, True), ("resume", 200, False)])
def test_a_rejection_that_a_request_finds_is_not_told_with_its_approver(world, route, code, named):
    world.deploy(declaration())
    world.fault({"events": "drop"})
    world.set_approval(1, "Rejected")
    world.post(route, code)
    world.advance(20)
    [alert] = world.alerts("now Rejected")
    assert ("approved by" in alert, "rejected by" in alert) == (False, named)


def test_the_record_of_an_undeclared_endpoint_outlives_it(world):
    start = world.box.now()
    world.advance(5)
    world.build()
    first = world.box.now()
    world.move_by_hand("other")
    world.advance(ROLLOUT)
    second = world.box.now()
    world.sm.delete_endpoint(EndpointName="churn")
    world.advance(ROLLOUT)

    answers = [served(world, at) for at in (start, first, second, world.box.now())]
    assert [one["known"] for one in answers] == [False, True, True, True]
    models = [[host["model_data"] for host in one["serving"]] for one in answers[1:]]
    assert models == [["s3://models/old.tar.gz"], ["s3://models/other.tar.gz"], []]
    assert first < datetime.fromisoformat(answers[1]["until"]) < second
    page = world.call("GET", "/history?since=2h&limit=1")
    rest = world.call("GET", f"/history?since=2h&cursor={page['cursor']}")
    assert page["items"] + rest["items"] == [one | {"endpoint": "churn"} for one in world.listed("history")]
    assert world.call("GET", "/history?since=1s")["items"] == []
    for path in (
        "/history",
        "/history?since=soon",
        "/history?since=2h&cursor=x",
        "/endpoints/churn/served?at=2999-01-01",
    ):
        world.call("GET", path, expect=400)


def test_an_update_that_scaling_is_in_the_way_of_is_made_in_one_swap(world):
    world.build()
    world.scaling.put_scaling_policy(**world.autoscale(), **tracking_policy())
    world.set_count(4)
    world.declare(config_led())
    world.advance(3 * MINUTE)
    scaling = world.all_scaling()
    with pytest.raises(ClientError):
        world.move_by_hand("new", kind="ml.c5.large")
    world.advance(MINUTE)
    assert world.alerts("Next: sagekeeper rollout churn --config hand-new")
    assert world.post("rollouts", 409, config="absent")["error"]["code"] == "incomplete"

    world.post("rollouts", config="hand-new")
    world.settle()
    assert world.listed("rollouts")[0]["error"] is None
    assert (world.serves(), world.config_name(), world.kinds()) == ("new", "hand-new", [])
    assert (world.live("CurrentInstanceCount"), world.all_scaling()) == ({"a": 4}, scaling)
    assert world.writes().count("UpdateEndpoint") == 1


@slow
def test_a_config_that_fails_verification_is_left_again(world):
    world.build()
    world.declare(config_led(Verify={"Invoke": [{"Body": "1", "ExpectMatch": "old"}]}))
    world.create_model("new")
    world.create_config("next", [variant("a", "new")])
    world.post("rollouts", config="next")
    world.settle()
    assert (world.listed("rollouts")[0]["status"], world.config_name()) == ("rolled_back", "churn-config")
    assert world.post("rollouts", 409, config="next")["error"]["code"] == "blocked"
    assert world.post("rollouts", 200, retry=True, dry_run=True)["fleet_swaps"] == 1


@pytest.mark.parametrize("events", ["normal", pytest.param("drop", marks=slow)])
def test_an_owners_update_that_aws_rolled_back_is_a_finding_until_one_succeeds(world, events):
    world.build()
    world.fault({"events": events})
    world.move_by_hand("broken")
    world.advance(3 * ROLLOUT)
    [finding] = world.status()["findings"]
    assert finding["kind"] == "failed_update"
    assert world.endpoint()["FailureReason"].rstrip(".") in finding["message"]
    world.move_by_hand("mended")
    world.advance(2 * ROLLOUT)
    assert world.kinds() == []


@slow
def test_three_different_models_in_a_day_are_no_fight(world):
    world.build()
    world.declare(config_led(OnDrift="heal"))
    for label in ("one", "two", "three"):
        world.replace_config(label)
        world.advance(2 * ROLLOUT + 2 * MINUTE)
        assert world.serves() == label


@slow
def test_the_record_catches_up_after_lost_events_and_denied_reads(world):
    world.deploy()
    before = world.box.now()
    world.fault({"events": "drop"})
    world.fault({"operation": "DescribeEndpoint", "effect": "deny", "times": 1000})
    world.move_by_hand("other")
    world.advance(ROLLOUT)
    blind = world.box.now()
    assert world.status()["sync"] == "unknown"
    world.clear_faults()
    world.advance(10 * MINUTE)
    artifacts = [served(world, at)["serving"][0]["model_data"] for at in (before, blind)]
    assert artifacts == [artifact("v1"), artifact("other")]


@slow
@pytest.mark.parametrize(
    ("fault", "status", "serves"),
    [
        ({"events": "drop"}, "succeeded", "new"),
        ({"operation": "UpdateEndpoint", "effect": "deny", "times": 100}, "failed", "old"),
    ],
)
def test_a_move_to_an_owners_config_keeps_its_scaling_through_faults(world, fault, status, serves):
    world.build()
    world.scaling.put_scaling_policy(**world.autoscale(), **tracking_policy())
    world.declare(config_led())
    scaling = world.all_scaling()
    world.create_model("new")
    world.create_config("next", [variant("a", "new", kind="ml.c5.large")])
    world.fault(fault)
    world.post("rollouts", config="next")
    world.advance(2 * ROLLOUT)
    assert (world.listed("rollouts")[0]["status"], world.serves()) == (status, serves)
    assert world.all_scaling() == scaling
