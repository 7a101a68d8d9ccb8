"""No accepted request is lost, and no endpoint has two writers."""

import json
import sys
from types import SimpleNamespace

import pytest

from chalicelib import wiring
from chalicelib.service import worker
from sagekeeper.sandbox.core import Sandbox
from tests.reliability.interrupting import before_each_call, is_write
from tests.world import HOUR, MINUTE, ROLLOUT, declaration, model, variant


def second_worker():
    """Runs a look at once, as another Lambda would."""
    record = {
        "messageId": "1",
        "body": json.dumps({"kind": "look", "endpoint": "churn"}),
        "eventSourceARN": "arn:UrgentQueue",
    }
    worker.work(
        wiring.service(), {"Records": [record]}, SimpleNamespace(get_remaining_time_in_millis=lambda: 90_000)
    )


def once_each(operations, act):
    left = set(operations)

    def interrupt(operation, _):
        if operation in left:
            left.remove(operation)
            act()

    return interrupt, left


STEPS = ["CreateModel", "CreateEndpointConfig", "UpdateEndpoint"]


def test_a_second_worker_does_nothing_while_the_first_is_at_work(deployed):
    def intrude():
        before = len(deployed.calls())
        second_worker()
        intrusions.append(len(deployed.calls()) - before)

    intrusions = []
    with before_each_call(deployed.box, once_each(STEPS, intrude)[0]):
        deployed.release("v2")
    assert (intrusions, [c.operation for c in deployed.calls() if is_write(c.operation)]) == (
        [0, 0, 0],
        STEPS,
    )
    assert deployed.serves() == "v2"


@pytest.mark.slow
@pytest.mark.parametrize("stalled_at", STEPS)
def test_a_worker_that_stalls_past_its_lease_loses_to_the_next_and_the_fleet_is_swapped_once(
    deployed, stalled_at
):
    def overtake():
        lease = {"pk": {"S": "lease#churn"}, "sk": {"S": "lease"}}
        table = deployed.box.environ["SAGEKEEPER_TABLE"]
        deployed.box.client("dynamodb").update_item(
            TableName=table, Key=lease, UpdateExpression="REMOVE held_until"
        )
        second_worker()

    interrupt, left = once_each([stalled_at], overtake)
    with before_each_call(deployed.box, interrupt):
        deployed.release("v2")
    assert (left, deployed.writes(), deployed.serves()) == (set(), STEPS, "v2")
    assert ([r["status"] for r in deployed.listed("rollouts")], len(deployed.alerts())) == (
        ["succeeded"] * 2,
        1,
    )


@pytest.mark.slow
def test_of_fifty_requests_that_overlap_each_that_is_accepted_counts(world):
    names = "abcdefghij"
    world.deploy(declaration(model(), [variant(name) for name in names]))
    wishes, accepted = [{names[number % 10]: number + 2} for number in range(50)], []

    def ask():
        wish = wishes.pop()
        reply = world.box.api("POST", "/endpoints/churn/rollouts", {"weights": wish})
        assert reply.status in (202, 502, 503)
        accepted.extend([(int(reply.json["id"]), wish)] if reply.status == 202 else [])

    def overlap(operation, params):
        # Each request has read the state and is about to commit when the next arrives.
        if operation == "PutItem" and params["Item"]["pk"]["S"] == "heads" and len(wishes) % 10:
            ask()

    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(5000)
    with before_each_call(world.box, overlap):
        while wishes:
            ask()
    sys.setrecursionlimit(limit)
    world.advance(ROLLOUT)

    assert sorted(number for number, _ in accepted) == list(range(2, 52))
    assert world.live("CurrentWeight") == {
        name: weight for _, wish in sorted(accepted) for name, weight in wish.items()
    }


@pytest.mark.slow
@pytest.mark.parametrize("operation", STEPS)
def test_a_request_that_lands_in_the_middle_of_a_pass_is_not_lost(deployed, operation):
    with before_each_call(
        deployed.box, once_each([operation], lambda: deployed.post("rollouts", models={"main": 1}))[0]
    ):
        deployed.release("v2")
    deployed.settle()
    assert (deployed.serves(), [r["status"] for r in deployed.listed("rollouts")]) == (
        "v1",
        ["succeeded"] * 3,
    )


@pytest.mark.slow
class TestCleanUpAgainstARolloutThatReusesAModel:
    @pytest.fixture
    def sandbox(self):
        with Sandbox({"CleanupGraceHours": "1"}) as box:
            yield box

    @pytest.mark.parametrize("operation", ["ListTags", "DeleteEndpointConfig", "DeleteModel"])
    def test_the_rollout_gets_its_model(self, deployed, operation):
        deployed.release("v2", "v3", "v4")
        deployed.advance(HOUR + MINUTE)

        def roll_out():
            deployed.post("rollouts", models={"main": 1})
            second_worker()

        interrupt, left = once_each([operation], roll_out)
        with before_each_call(deployed.box, interrupt):
            deployed.clean_up()
        deployed.advance(ROLLOUT)
        assert (left, deployed.serves(), deployed.post("check", 200)["sync"]) == (set(), "v1", "in_sync")
