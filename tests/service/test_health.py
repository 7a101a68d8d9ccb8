"""Grants, metrics, logs and the format of the table."""

import json

import pytest

from sagekeeper.sandbox.core import Sandbox
from tests.world import HOUR, MINUTE, ROLLOUT, World, declaration, variant


def metric(world, name):
    return [line[name][0] for line in map(json.loads, world.box.logs) if name in line]


def test_without_the_grants_nothing_is_written_and_the_parameter_is_named():
    with Sandbox(
        {
            "AllowRollouts": "false",
            "AllowCleanup": "false",
            "CleanupPrefixes": "tmp-",
            "CleanupGraceHours": "1",
        }
    ) as box:
        world = World(box)
        world.build()
        world.create_model("tmp-model")
        world.deploy()
        status = world.status()
        assert (status["waiting"], "AllowRollouts" in status["waiting_reason"]) == ("grant", True)
        assert "AllowRollouts" in world.post("rollouts", 409)["error"]["message"]
        assert "AllowCleanup" in world.call("POST", "/cleanup", {}, 409)["error"]["message"]
        world.clean_up(dry_run=True)
        world.advance(HOUR)
        assert "AllowCleanup" in world.clean_up(dry_run=True)["items"][0]["reason"]
        assert (world.writes(), world.call("GET", "/health")["allow_rollouts"]) == ([], False)


def test_metrics_count_outcomes_throttles_findings_and_what_the_alarms_watch(deployed):
    deployed.autoscale()
    deployed.fault({"operation": "CreateModel", "effect": "throttle"})
    deployed.release("v2-broken")
    assert [sum(metric(deployed, name)) for name in ("RolloutsSucceeded", "RolloutsFailed", "Throttles")] == [
        1,
        1,
        1,
    ]
    assert metric(deployed, "SweepAgeSeconds")[-1] == pytest.approx(300, abs=5)

    deployed.set_approval(2, "Rejected")
    deployed.fault({"slack_status": 404})
    deployed.fault({"operation": "RegisterScalableTarget", "effect": "deny", "times": 99})
    deployed.deploy(declaration(variants=[variant(kind="ml.c5.large")]))
    deployed.advance(2 * ROLLOUT)
    assert [
        metric(deployed, name)[-1] for name in ("Findings", "ScalingLeftDetached", "OverdueRollouts")
    ] == [1, 1, 0]
    assert metric(deployed, "OldestUndeliveredAlertSeconds")[-1] > 10 * MINUTE
    assert "404" in deployed.call("GET", "/health")["slack_error"]


def test_a_rollouts_log_lines_carry_the_endpoint_the_rollout_and_the_event_that_started_it(deployed):
    deployed.box.logs.clear()
    deployed.box.events.clear()
    deployed.release("v2")
    [started] = [
        line for line in map(json.loads, deployed.box.logs) if line.get("message", "").endswith("started")
    ]
    assert (started["endpoint"], started["rollout"]) == ("churn", "2")
    assert started["correlation_id"] in [event["id"] for event in deployed.box.events]


def test_a_test_message_reaches_slack(world):
    assert world.call("POST", "/health/slack", expect=202)["undelivered_alerts"] == 1
    world.advance(10)
    assert (len(world.alerts("This is a test")), world.call("GET", "/health")["undelivered_alerts"]) == (1, 0)


def test_data_in_a_newer_format_is_refused_and_left_as_it_is(deployed):
    table = {
        "TableName": deployed.box.environ["SAGEKEEPER_TABLE"],
        "Key": {"pk": {"S": "heads"}, "sk": {"S": "churn"}},
    }
    dynamodb = deployed.box.client("dynamodb")
    dynamodb.update_item(
        **table, UpdateExpression="SET data_format = :n", ExpressionAttributeValues={":n": {"N": "99"}}
    )
    before = dynamodb.get_item(**table)["Item"]
    assert "format 99" in deployed.declare(declaration(OnDrift="heal"), 409)["error"]["message"]
    assert dynamodb.get_item(**table)["Item"] == before
