"""A service that cannot see, or cannot speak as usual, says so."""

import json

import pytest

from chalicelib.service import worker
from tests.world import HOUR, MINUTE, ROLLOUT, World, declaration

BLIND, SEEING = "cannot see everything", "can see again"


def deny(world, *operations):
    for operation in operations:
        world.fault({"operation": operation, "effect": "deny", "times": 100_000})


def unknown_metric(world):
    return [line["UnknownEndpoints"][0] for line in map(json.loads, world.box.logs) if "Sweeps" in line]


def test_denied_listings_give_one_alert_and_one_when_they_end(deployed):
    deny(deployed, "ListEndpoints", "ListEndpointConfigs", "ListModels")
    deployed.advance(30 * MINUTE)
    [alert] = deployed.alerts()
    assert all(word in alert for word in (BLIND, "ListEndpoints", "ListEndpointConfigs", "ListModels"))
    assert (unknown_metric(deployed)[-3:], deployed.call("GET", "/health")["blind"]) == ([1, 1, 1], True)
    deployed.clear_faults()
    deployed.advance(15 * MINUTE)
    assert (len(deployed.alerts()), len(deployed.alerts(SEEING))) == (2, 1)
    assert (unknown_metric(deployed)[-1], deployed.call("GET", "/health")["blind"]) == (0, False)


@pytest.mark.slow
def test_endpoints_that_cannot_be_read_while_a_version_waits_share_one_alert(deployed):
    deployed.deploy(declaration(name="fraud"))
    deployed.forget_the_past()
    deny(deployed, "DescribeEndpoint")
    deployed.register("v2")
    deployed.advance(20 * MINUTE)
    [alert] = deployed.alerts()
    assert all(word in alert for word in (BLIND, "DescribeEndpoint", "churn, fraud"))
    deployed.clear_faults()
    deployed.advance(5 * MINUTE + ROLLOUT)
    assert (len(deployed.alerts(SEEING)), deployed.serves()) == (1, "v2")


@pytest.mark.slow
def test_looks_that_always_die_are_told_once_and_their_messages_do_not_pile_up(aws, monkeypatch):
    world = World(aws)
    world.build()

    def killed(service, look):
        """Like a timeout, it leaves the lease held."""
        world.fault({"operation": "DescribeEndpoint", "effect": "crash_before"})
        return reconcile(service, look)

    reconcile = worker.reconcile
    aws.start_service()
    queue = {"QueueUrl": aws.environ["SAGEKEEPER_BACKGROUND_QUEUE"], "AttributeNames": ["All"]}
    with monkeypatch.context() as patched:
        patched.setattr(worker, "reconcile", killed)
        world.advance(2 * HOUR)
    counts = aws.client("sqs").get_queue_attributes(**queue)["Attributes"]
    assert sum(int(n) for name, n in counts.items() if name.startswith("ApproximateNumber")) <= 8
    assert any("churn" in letter.body for letter in aws.dead_letters)
    assert (world.status()["sync"], len(world.alerts()), len(world.alerts("timing out"))) == ("unknown", 1, 1)
    world.advance(15 * MINUTE)
    assert (world.status()["sync"], len(world.alerts(SEEING))) == ("in_sync", 1)


def test_a_message_that_slack_refuses_is_sent_as_plain_text_and_blocks_nothing(deployed):
    deployed.fault({"slack_refuses_blocks": True})
    deployed.release("v2")
    assert [("blocks" in payload, "churn" in payload["text"]) for payload in deployed.box.slack] == [
        (False, True)
    ]
    assert deployed.call("GET", "/health")["undelivered_alerts"] == 0


@pytest.mark.slow
def test_a_refused_digest_loses_no_alert(world):
    world.fault({"slack_refuses_blocks": True})
    for _ in range(25):
        world.call("POST", "/health/slack", expect=202)
    world.advance(5 * MINUTE)
    assert "".join(world.alerts()).count("This is a test") == 25
