"""An endpoint with many components is read from stored copies, and nothing is missed for it."""

from datetime import timedelta

import pytest

from chalicelib.aws import components, copies
from tests.large import build, small, until_in_sync
from tests.world import MINUTE, ROLLOUT, World, tracking_policy


def adopted(box, count, groups=1):
    world = World(box)
    document = build(world, count, groups)
    box.start_service()
    until_in_sync(world)
    world.declare(document)
    world.advance(2 * MINUTE)
    assert world.writes() == []
    world.forget_the_past()
    return world, document


def described(world):
    kinds = ("DescribeModel", "DescribeInferenceComponent", "DescribeModelPackage")
    return [call.operation for call in world.calls() if call.operation in kinds]


@pytest.mark.slow
def test_only_what_changed_is_described_and_a_replaced_model_is_among_it(aws):
    world, document = adopted(aws, 14, groups=10)
    world.plan(document)
    assert described(world) == []

    world.fault({"events": "drop"})
    world.sm.delete_model(ModelName="m-12")
    world.create_model("m-12", "other")
    world.sm.delete_model(ModelName="m-13")
    world.set_approval(1, "Rejected", "g3")
    world.advance(10 * MINUTE)
    assert sorted(world.kinds()) == ["missing_model", "rejected_version", "stale_model"]
    assert sorted(described(world)) == 2 * ["DescribeModel"] + ["DescribeModelPackage"]


@pytest.mark.slow
def test_a_first_look_goes_on_where_it_stopped_and_a_rollback_needs_no_listing_of_models(aws):
    world, _ = adopted(aws, 70)
    world.release("v2", group="g0")
    assert (world.component_serves("c0"), len(described(world)) < 30) == ("v2", True)

    for operation in ("ListModels", "ListModelPackages", "DescribeScalableTargets"):
        world.fault({"operation": operation, "effect": "deny", "times": 1000})
    world.post("rollback")
    world.advance(ROLLOUT)
    assert (world.component_serves("c0"), aws.errors) == ("v1", [])


@pytest.mark.slow
def test_scaling_is_watched_by_its_listings_and_its_tags_by_the_daily_check(aws, monkeypatch):
    world, document = adopted(aws, 10)
    policy = tracking_policy()
    policy["TargetTrackingScalingPolicyConfiguration"]["PredefinedMetricSpecification"] = {
        "PredefinedMetricType": "SageMakerInferenceComponentInvocationsPerCopy"
    }
    entry = {"InferenceComponentName": "c1", "MinCapacity": 1, "MaxCapacity": 3, "Policies": [policy]}
    for team in ("a", "b"):
        world.deploy(document | {"AutoScaling": [entry | {"Tags": {"team": team}}]})
        assert world.status()["sync"] == "in_sync"

    [target] = world.scaling.describe_scalable_targets(ServiceNamespace="sagemaker")["ScalableTargets"]
    world.scaling.tag_resource(ResourceARN=target["ScalableTargetARN"], Tags={"team": "c"})
    monkeypatch.setattr(copies, "_RECHECK_AFTER", timedelta(minutes=5))
    world.advance(6 * MINUTE)
    world.declare(document | {"AutoScaling": [entry | {"Tags": {"team": "b"}}]})
    world.advance(4 * MINUTE)
    assert world.kinds() == ["changed"]
    world.post("rollouts")
    world.settle()
    assert world.kinds() == []


def test_above_the_limit_it_is_unknown_and_says_why(aws, monkeypatch):
    monkeypatch.setattr(components, "MOST_COMPONENTS", 2)
    world = World(aws)
    build(world, 3)
    aws.start_service()
    world.advance(6 * MINUTE)
    assert "has 3 components, and sagekeeper watches at most 2" in world.status()["unknown_reason"]


def test_a_check_looks_once(world):
    world.build()
    world.forget_the_past()
    world.post("check", 200)
    world.advance(5)
    assert len(world.calls("DescribeEndpoint")) == 1


@pytest.mark.slow
def test_the_closing_alert_names_only_the_models_that_changed(world):
    document = build(world, 10)
    until_in_sync(world)
    world.declare(document)
    world.advance(3 * MINUTE)
    world.register("v2", group="g0")
    world.advance(15 * MINUTE)
    [alert] = world.alerts("succeeded")
    assert ("k0: " in alert, "k1: " in alert) == (True, False)


@pytest.mark.slow
def test_a_missing_component_is_not_cleared_while_another_tool_still_creates_it(world):
    document = build(world, 2, groups=0)
    until_in_sync(world)
    world.declare(document)
    world.sm.delete_inference_component(InferenceComponentName="c1")
    world.advance(10 * MINUTE)
    assert world.kinds() == ["changed"]
    world.sm.create_inference_component(InferenceComponentName="c1", EndpointName="churn", **small("m-0"))
    world.advance(20)
    assert (world.kinds(), world.alerts("No findings are left")) == (["changed"], [])
    world.advance(10 * MINUTE)
    assert [
        one["path"].startswith("Models.") or "c1." in one["path"] for one in world.status()["findings"]
    ] == [True]
