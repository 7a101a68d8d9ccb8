"""Deployment strategies are AWS's own, passed on and followed."""

import pytest

from chalicelib.core.resources.brake import without_ours
from tests.world import HOUR, MINUTE, ROLE, ROLLOUT, declaration, variant

ALARM = {"AutoRollbackConfiguration": {"Alarms": [{"AlarmName": "errors"}]}}


def canary(wait=600, **policy):
    routing = {
        "Type": "CANARY",
        "CanarySize": {"Type": "INSTANCE_COUNT", "Value": 1},
        "WaitIntervalInSeconds": wait,
    }
    return {"BlueGreenUpdatePolicy": {"TrafficRoutingConfiguration": routing, **policy}, **ALARM}


def rolling(wait=600):
    batch = {"Type": "CAPACITY_PERCENT", "Value": 50}
    return {"RollingUpdatePolicy": {"MaximumBatchSize": batch, "WaitIntervalInSeconds": wait}, **ALARM}


def guarded(strategy, variants=None, main=None):
    return declaration(main, variants or [variant(count=4)], blocks={"DeploymentConfig": strategy})


def sent(world):
    """Without the brake."""
    return [without_ours(call.params.get("DeploymentConfig", {})) for call in world.calls("UpdateEndpoint")]


@pytest.fixture(autouse=True)
def alarm(world):
    world.create_alarm("errors")


@pytest.mark.slow
def test_a_canary_that_takes_hours_shows_its_progress_and_is_followed_to_its_end(world):
    strategy = canary(3600, TerminationWaitInSeconds=3600, MaximumExecutionTimeoutInSeconds=14400)
    world.deploy(guarded(strategy))
    world.register("v2")
    world.advance(20 * MINUTE)
    assert "a is Baking" in world.status()["rollout"]["steps"][-1]["note"]
    world.advance(2 * HOUR)
    assert (sent(world), world.serves(), world.status()["rollout"]["status"]) == (
        [strategy],
        "v2",
        "succeeded",
    )
    assert world.alerts("Drift") == []


@pytest.mark.slow
def test_a_tripped_alarm_fails_the_rollout_and_blocks_the_version(world):
    world.deploy(guarded(canary()))
    world.release("v2")
    world.set_alarm("errors")
    world.advance(ROLLOUT)
    assert (world.serves(), world.status()["waiting"], "errors" in world.alerts("failed")[0]) == (
        "v1",
        "blocked",
        True,
    )


@pytest.mark.slow
@pytest.mark.parametrize("strategy", [canary(), rolling()], ids=["canary", "rolling"])
def test_a_rollback_waits_for_no_stage_or_alarm_and_the_users_strategy_survives_it(world, strategy):
    world.deploy(guarded(strategy))
    world.register("v2")
    world.settle()
    world.declare(declaration(variants=[variant(count=4)]))
    world.set_alarm("errors")
    world.post("rollback")
    assert world.until(lambda: world.status()["rollout"]["status"] == "succeeded", 60) <= ROLLOUT + 3 * MINUTE
    assert (world.serves(), "RollingUpdatePolicy" in (sent(world)[-1] or {})) == ("v1", strategy == rolling())

    world.post("resume", 200)
    world.register("v3")
    world.advance(MINUTE)
    assert sent(world)[-1] == strategy


def test_the_plan_says_what_aws_would_refuse_or_silently_skip(world):
    world.deploy(guarded(canary()))
    for document, words in [
        (guarded(canary(), [variant(count=1, kind="ml.c5.large")]), "variant a has 1"),
        (guarded(canary(), [variant(count=4), variant("b", count=4)]), "same variant names"),
    ]:
        assert words in world.plan(document)["refusal"]["message"]
    vendor = {"ModelPackageName": "arn:aws:sagemaker:us-east-1:865070037744:model-package/vendor-model"}
    for document, words in [
        (guarded(canary(), [variant(count=4, kind="ml.inf1.xlarge")]), "Inf1"),
        (guarded(canary(), main={"ExecutionRoleArn": ROLE, "PrimaryContainer": vendor}), "Marketplace"),
        (
            guarded(canary(), [variant(count=4, kind="ml.c5.large")]),
            "canary update that waits 600 seconds a step, and back if errors",
        ),
    ]:
        assert words in world.plan(document)["notes"][0]


def test_a_strategy_outside_aws_limits_is_a_fault(world):
    strategy = rolling() | canary(MaximumExecutionTimeoutInSeconds=600)
    strategy["RollingUpdatePolicy"]["MaximumBatchSize"]["Value"] = 80
    faults = world.declare(guarded(strategy), 400)["error"]["details"]
    assert [fault["path"].rpartition(".")[2] for fault in faults] == [
        "DeploymentConfig",
        "Value",
        "MaximumExecutionTimeoutInSeconds",
    ]


@pytest.mark.slow
def test_a_rollback_during_a_canary_stops_it_and_says_so(world):
    world.deploy(guarded(canary(3600)))
    world.register("v2")
    world.advance(ROLLOUT)
    hint = "is being stopped"
    assert hint in world.post("rollback", 200, dry_run=True)["waiting_reason"]
    world.post("rollback")
    assert hint in world.status()["waiting_reason"]
    world.advance(ROLLOUT)
    assert ({world.serves() for _ in range(8)}, world.status()["rollout"]["status"]) == ({"v1"}, "succeeded")


def test_a_plan_that_sends_no_update_warns_of_a_strategy_that_the_next_one_cannot_use(deployed):
    assert "would refuse" in "".join(deployed.plan(guarded(canary(), [variant(count=1)]))["notes"])
    assert deployed.plan(guarded(canary()))["notes"] == []
