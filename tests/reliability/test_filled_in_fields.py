"""Whatever optional fields AWS fills in, every example deploys, settles, rolls forward and rolls back."""

import copy
import json
import os
from random import Random

import pytest

from tests.journeys import (
    EXAMPLES,
    answers,
    assert_at_rest,
    job_definitions,
    obstacles,
    prepare,
    tracked_groups,
)
from tests.reliability.optional_fields import CALLS, MONITOR_TYPES, draw
from tests.scenarios.test_monitors import inline, named
from tests.world import MINUTE, ROLLOUT, artifact

SEED, RUNS = os.environ.get("SEED", "1"), int(os.environ.get("RUNS", "1"))
SHARES = (0.5, 0.1, 0.9)


def with_every_part():
    """The monitored example, with the calls that no example makes."""
    [document] = copy.deepcopy(EXAMPLES["monitored.yaml"])
    document["Monitoring"] = {kind.lower(): named(kind) for kind in MONITOR_TYPES} | {"inline": inline()}
    night = {"Schedule": "cron(0 22 * * ? *)", "ScalableTargetAction": {"MinCapacity": 2}}
    document["AutoScaling"][0]["ScheduledActions"] = [{"ScheduledActionName": "night", **night}]
    return [document]


STORIES = EXAMPLES | {"every-part": with_every_part()}


def fill_in(world, defaults):
    for default in defaults:
        print(json.dumps(default))
        world.fault({"server_default": default})


def artifacts(world, name):
    return {one["model_data"] for one in answers(world, name).values()}


def arrive(world, documents):
    """Waits for each endpoint's rollout, and sees one that waits for a soak and a person through both."""
    for document in documents:
        name = document["EndpointName"]
        if soak := document.get("Policy", {}).get("After", {}).get("SoakSeconds"):
            world.advance(soak + MINUTE)
            assert world.status(name)["waiting"] == "held", [
                obstacles(world, one["EndpointName"]) for one in documents
            ]
            world.post(f"rollouts/{world.status(name)['rollout']['id']}/promote", name=name)
        world.settle(name)


def replace_as_terraform_does(world, name, label):
    world.replace_config(label, name)
    world.advance(2 * ROLLOUT)
    world.settle(name)


def roll_forward(world, documents):
    name = documents[0]["EndpointName"]
    if groups := tracked_groups(documents):
        world.register("next", group=groups[0])
    elif models := documents[0].get("Models"):
        world.post("rollouts", name=name, models={next(iter(models)): {"ModelDataUrl": artifact("next")}})
    else:
        replace_as_terraform_does(world, name, "next")
    arrive(world, documents)


def roll_back(world, document):
    name = document["EndpointName"]
    if "Models" in document:
        world.post("rollback", name=name)
        world.settle(name)
    else:
        # Its owner decides what a config-led endpoint serves, on the way back too.
        world.sm.delete_model(ModelName=f"{name}-old")
        replace_as_terraform_does(world, name, "old")


def parts(world):
    return world.components(), world.schedules(), sorted(job_definitions(world)), world.all_scaling()


@pytest.mark.slow
@pytest.mark.parametrize("run", range(RUNS))
@pytest.mark.parametrize("story", STORIES)
def test_an_example_deploys_settles_rolls_forward_and_rolls_back(world, story, run):
    fill_in(world, draw(Random(f"{SEED} {story} {run}"), SHARES[run % len(SHARES)]))
    documents = STORIES[story]
    names = [document["EndpointName"] for document in documents]
    prepare(world, documents)
    for document in documents:
        world.declare(document)
    arrive(world, documents)
    assert_at_rest(world, *names)
    first, made = {name: answers(world, name) for name in names}, parts(world)
    monitors = {name: one for document in documents for name, one in document.get("Monitoring", {}).items()}
    assert world.schedules() == dict.fromkeys(monitors, "Scheduled")
    assert len(job_definitions(world)) == sum("JobDefinition" in one for one in monitors.values())

    roll_forward(world, documents)
    for name in names:
        assert artifact("next") in artifacts(world, name), obstacles(world, name)
    assert_at_rest(world, *names, seconds=MINUTE)

    for document in reversed(documents):
        roll_back(world, document)
    assert ({name: answers(world, name) for name in names}, parts(world)) == (first, made)
    assert_at_rest(world, *names)
    outcomes = {one["status"] for name in names for one in world.listed("rollouts", name)}
    assert outcomes == {"succeeded"}


def test_fields_are_drawn_for_every_call_and_the_sandbox_describes_them(aws):
    defaults = draw(Random(0), 1)
    assert {default["operation"] for default in defaults} == set(CALLS)
    for default in defaults:
        aws.fault({"server_default": default})
    sm = aws.client("sagemaker")
    sm.create_model(ModelName="bare", PrimaryContainer={"Image": "bare"})
    described = sm.describe_model(ModelName="bare")
    assert (described["PrimaryContainer"]["ContainerHostname"], "VpcConfig" in described) == ("filled", True)
