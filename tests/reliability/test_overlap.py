"""Races between invocations that overlap as on Lambda, at 100 ms a call. SEEDS=20 tries more orders."""

import os
import random
from collections import Counter

import pytest

from sagekeeper.sandbox.core import Sandbox
from tests.rate_limits import busiest_share
from tests.reliability.interrupting import is_write
from tests.world import MINUTE, ROLLOUT, World, declaration, model, variant

SEEDS = range(int(os.environ.get("SEEDS", "1")))
seeded = pytest.mark.parametrize("seed", SEEDS)
NAMES = [f"e{number}" for number in range(4)]


@pytest.fixture
def sandbox():
    with Sandbox({"MaxAutomaticRollouts": "2"}) as box:
        yield box


def overlap(world, seed):
    world.fault({"overlap_seed": seed, "latency_ms": 100})
    world.forget_the_past()
    return random.Random(seed)


def fleet(world):
    world.register("v1")
    for name in NAMES:
        world.declare(declaration(name=name))
    world.advance(2 * ROLLOUT)


def post_after(world, seconds, name, route, **body):
    return world.box.api_after(seconds, "POST", f"/endpoints/{name}/{route}", body)


def updates(world):
    return [call for call in world.calls("UpdateEndpoint") if not call.error]


def test_workers_and_requests_together_keep_to_half_of_each_rate_limit(world):
    names = [f"e{number}" for number in range(6)]
    world.fault({"events": "drop"})
    models = [f"m{number}" for number in range(10)]
    for name in models:
        world.create_model(name)
    world.create_config("wide", [variant(name, name) for name in models])
    for name in names:
        world.sm.create_endpoint(EndpointName=name, EndpointConfigName="wide")
    world.advance(4)
    overlap(world, 0)
    for second in range(0, 60, 4):
        post_after(world, second, names[second // 4 % 6], "check")
    world.advance(70)
    assert {call.function for call in world.calls("DescribeModel")} >= {"api_handler", "urgent_worker"}
    assert 0.4 < busiest_share(world.calls()) <= 0.5
    assert [call for call in world.calls() if call.error == "ThrottlingException"] == []


@pytest.mark.slow
def test_a_seed_gives_one_order_of_calls_and_another_seed_another():
    def calls(seed):
        with Sandbox() as box:
            world = World(box)
            overlap(world, seed)
            world.fault({"operation": "DescribeEndpoint", "effect": "throttle", "times": 2})
            for name in NAMES[:2]:
                box.api_after(0, "PUT", f"/endpoints/{name}/declaration", declaration(model(), name=name))
            world.advance(30)
            return [(call.at, call.function, call.operation) for call in box.calls]

    assert calls(1) == calls(1) != calls(2)


@pytest.mark.slow
@seeded
def test_one_approval_reaches_each_endpoint_once_and_no_more_at_a_time_than_the_limit(world, seed):
    fleet(world)
    overlap(world, seed)
    world.fault({"events": "duplicate"})
    world.register("v2")
    world.advance(2 * ROLLOUT)
    sent = updates(world)
    assert sorted(call.params["EndpointName"] for call in sent) == NAMES
    assert (sent[1].at - sent[0].at).total_seconds() < MINUTE
    assert (sent[2].at - sent[0].at).total_seconds() >= 6 * MINUTE
    assert (sent[3].at - sent[1].at).total_seconds() >= 6 * MINUTE
    assert [world.serves(name=name) for name in NAMES] == ["v2"] * 4
    assert len(world.alerts()) == len(set(world.alerts()))
    assert [call for call in world.calls() if call.error == "ThrottlingException"] == []


@pytest.mark.slow
@seeded
def test_a_cancel_that_races_an_approval_is_kept_and_frees_its_place(world, seed):
    fleet(world)
    chance = overlap(world, seed)
    world.register("v2")
    replies = {
        name: post_after(world, chance.uniform(2, 12), name, "rollouts/2/cancel") for name in NAMES[:3]
    }
    world.advance(3 * ROLLOUT)
    assert {reply.result(0).status for reply in replies.values()} & {200, 202}
    for name in NAMES:
        cancelled = name in replies and replies[name].result(0).status < 300
        ending = next(one["status"] for one in world.listed("rollouts", name) if one["id"] == "2")
        assert (ending, world.serves(name=name)) == (
            ("cancelled", "v1") if cancelled else ("succeeded", "v2")
        )


@pytest.mark.slow
@seeded
def test_a_rollback_that_races_an_approval_is_not_undone_by_it(deployed, seed):
    deployed.release("v2")
    chance = overlap(deployed, seed)
    deployed.register("v3")
    reply = post_after(deployed, chance.uniform(0, 10), "churn", "rollback")
    deployed.advance(3 * ROLLOUT)
    assert reply.result(0).status == 202
    [target] = [one for one in deployed.listed("rollouts") if one["id"] == reply.result().json["id"]]
    assert (target["status"], deployed.serves() in ("v1", "v2")) == ("succeeded", True)
    assert deployed.stays_quiet(10 * MINUTE)


@pytest.mark.slow
@seeded
def test_requests_at_one_moment_are_all_accepted_and_each_counts(world, seed):
    names = "abcdef"
    world.deploy(declaration(model(), [variant(name) for name in names]))
    chance = overlap(world, seed)
    wishes = {name: number + 2 for number, name in enumerate(names)}
    replies = [
        post_after(world, chance.random(), "churn", "rollouts", weights={name: weight})
        for name, weight in wishes.items()
    ]
    world.advance(ROLLOUT)
    assert Counter(reply.result(0).status for reply in replies) == {202: 6}
    assert sorted(int(reply.result().json["id"]) for reply in replies) == list(range(2, 8))
    assert world.live("CurrentWeight") == wishes


@pytest.mark.slow
@seeded
def test_a_rejection_in_the_middle_of_a_fleets_rollouts_leaves_none_on_that_version(world, seed):
    fleet(world)
    chance = overlap(world, seed)
    world.register("v2")
    world.advance(chance.uniform(1, 15))
    world.set_approval(2, "Rejected")
    world.advance(3 * ROLLOUT)
    assert [world.serves(name=name) for name in NAMES] == ["v1"] * 4
    assert world.stays_quiet(10 * MINUTE)


def test_a_rollback_updates_at_once_to_the_model_and_config_that_are_left(deployed):
    deployed.release("v2")
    overlap(deployed, 0)
    deployed.post("rollback")
    deployed.advance(8)
    assert [call.operation for call in deployed.calls() if is_write(call.operation)] == ["UpdateEndpoint"]
