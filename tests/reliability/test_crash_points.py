"""A crash before, a crash after and a lost reply at each write. Every run must end as the clean one does."""

import json
import os
import re
import traceback
from collections import Counter

import pytest

from sagekeeper.sandbox.core import Sandbox
from tests.alerts.listening import buttons, events, pages, top_level
from tests.reliability.interrupting import before_each_call, is_write
from tests.scenarios.test_monitors import monitored, named
from tests.scenarios.test_ramp import TRAFFIC, ab
from tests.scenarios.test_sources import push
from tests.traffic import brakes, busy
from tests.world import (
    HOUR,
    MINUTE,
    World,
    component,
    config_led,
    declaration,
    hosting,
    model,
    step_policy,
    tracking_policy,
    two_variants,
    variant,
)

EFFECTS = ("crash_before", "crash_after", "lose_reply")
SWAPS = ("CreateEndpoint", "UpdateEndpoint", "CreateInferenceComponent", "UpdateInferenceComponent")


# Each story prepares the world, and gives what then sets the rollout off.


def first_creation(world):
    world.declare(declaration())
    return lambda: world.register("v1")


def new_model(world):
    world.deploy()
    return lambda: world.register("v2")


def instance_type_under_autoscaling(world):
    world.deploy()
    target = world.autoscale(2, 9, Tags={"team": "growth"})
    world.scaling.put_scaling_policy(**target, **tracking_policy())
    world.create_alarm("backlog", [world.scaling.put_scaling_policy(**target, **step_policy())["PolicyARN"]])
    limits = {"ScalableTargetAction": {"MaxCapacity": 3}}
    world.scaling.put_scheduled_action(
        **target, ScheduledActionName="night", Schedule="cron(0 22 * * ? *)", **limits
    )
    return put(world, declaration(variants=[variant(kind="ml.c5.large")]))


def weights(world):
    world.deploy(two_variants())
    return put(world, two_variants(1, 1))


def ramp(world, error_rate=0.001):
    world.deploy(ab())
    world.autoscale(2, 9, "a")
    world.fault(TRAFFIC | {"behaviour": {"match": "v1", "error_rate": error_rate}})
    body = {"ramp": {"variant": "b", "steps": [50], "seconds": 180}}
    return insist(world, "POST", "/endpoints/churn/rollouts", body, {"Idempotency-Key": "once"})


def ramp_that_turns_back(world):
    return ramp(world, 0.5)


def canary(world, error_rate=0.001):
    busy(world, declaration(variants=[variant(count=4)]))
    world.fault({"behaviour": {"match": "v2", "error_rate": error_rate}})
    return lambda: world.register("v2")


def canary_that_turns_back(world):
    return canary(world, 1)


def component_update(world):
    world.deploy(hosting({"chat": component()}))
    return lambda: world.register("v2")


def monitor(world):
    world.deploy(monitored())
    return put(world, monitored({"data": named(size=50), "more": named("ModelQuality")}))


def config_led_heal(world):
    world.build()
    world.declare(config_led(OnDrift="heal"))
    return lambda: world.replace_config("new")


def owners_config(world):
    world.build()
    world.autoscale(2, 9)
    world.declare(config_led())
    world.create_config("next", [variant("a", "churn-old", kind="ml.c5.large")])
    return insist(world, "POST", "/endpoints/churn/rollouts", {"config": "next"}, {"Idempotency-Key": "k"})


def moved_by_hand(world):
    world.deploy()
    return lambda: world.move_by_hand("other")


def verified_rollback(world):
    world.deploy(declaration(Verify={"Invoke": [{"Body": "1", "ExpectMatch": "v1"}]}))
    return lambda: world.register("v2")


def rollback_to_a_digest(world):
    verify = {"Invoke": [{"Body": "1", "ExpectMatch": "v1.tar"}]}
    push(world, "first")
    world.deploy(declaration(model("v1"), Verify=verify))
    push(world, "second")
    return put(world, declaration(model("v2"), Verify=verify))


def clean_up(world):
    world.deploy()
    world.release("v2-broken", "v3")
    world.advance(HOUR)
    return insist(world, "POST", "/cleanup", {})


def put(world, document):
    return insist(world, "PUT", "/endpoints/churn/declaration", document)


def promoted_in_slack(world):
    world.fault({"slack_app": True})
    world.deploy()
    world.declare(declaration(OnApproval="hold"))

    def promote():
        world.register("v2")
        world.until(lambda: [message for message in top_level(world) if buttons(message)], 30)
        ts = top_level(world)[-1]["ts"]
        assert any(world.box.click(ts, "Promote", "UOPERATOR").status == 200 for _ in range(2))

    return promote


def outage(world):
    world.deploy()

    def fail_and_recover():
        for status in ("OutOfService", "InService"):
            world.fault({"endpoint_status": {"churn": status}})
            world.advance(10 * MINUTE)

    return fail_and_recover


def insist(world, *request):
    """A client that gets no answer asks again."""
    return lambda: any(world.box.api(*request).status < 300 for _ in range(2))


STORIES = [first_creation, new_model, instance_type_under_autoscaling, weights, component_update, monitor]
STORIES += [config_led_heal, verified_rollback, clean_up, rollback_to_a_digest, ramp, ramp_that_turns_back]
STORIES += [owners_config, moved_by_hand, canary, canary_that_turns_back, promoted_in_slack, outage]


def outcome(world):
    status, definitions = (
        world.status(),
        world.sm.list_data_quality_job_definitions()["JobDefinitionSummaries"],
    )
    return {
        "serves": world.component_serves("chat") if world.components() else world.serves(),
        "endpoint": [world.config_name(), world.live("CurrentWeight"), world.live("CurrentInstanceCount")],
        "resources": sorted(
            {*world.configs(), *world.models(), *(d["MonitoringJobDefinitionName"] for d in definitions)}
        ),
        "parts": [str(sorted(world.all_scaling().items(), key=str)), world.components(), world.schedules()],
        "brakes": brakes(world),
        "swaps": Counter(c.operation for c in world.calls() if c.operation in SWAPS and not c.error),
        "status": [status["sync"], status["waiting"], status["revision"]],
        "record": [
            host["model_data"]
            for at in ("0s", "1d")
            for host in world.call("GET", f"/endpoints/churn/served?at={at}")["serving"]
        ],
        "indexed": len(world.call("GET", "/history?since=9d")["items"]) == len(world.listed("history")),
        "rollouts": [rollout["status"] for rollout in world.listed("rollouts")],
        # An alert may come twice, but must come.
        "alerts": sorted(
            {
                re.sub(r"^\S+ ", "", alert.splitlines()[0])
                for alert in world.alerts()
                if "Promote" not in alert
            }
        ),
        "events": sorted({f"{event['type']}: {event['message']}" for event in events(world)}),
        "pages": sorted(set(pages(world))),
        "errors": [*map(repr, world.box.errors), *map(repr, world.box.dead_letters)],
    }


def play(world, set_off):
    set_off()
    world.advance(6 * MINUTE)
    world.settle()
    world.advance(5 * MINUTE)
    return json.loads(json.dumps(outcome(world)))


def divergences(story, chosen, folder):
    """Forks at each chosen write, so that the faulty run shares all that came before with the clean one."""
    with Sandbox({"CleanupGraceHours": "1"}) as box:
        world = World(box)
        set_off = story(world)
        world.advance(3 * MINUTE)
        world.forget_the_past()
        writes, fault = Counter(), None

        def fork(operation, _):
            nonlocal fault
            if fault or not is_write(operation):
                return
            writes[operation] += 1
            for effect in EFFECTS:
                if chosen(writes.total(), operation, effect):
                    if (child := os.fork()) == 0:
                        fault = f"{effect} at {operation} number {writes[operation]}"
                        world.fault({"operation": operation, "effect": effect})
                        return
                    os.waitpid(child, 0)

        result = None
        try:
            with before_each_call(box, fork):
                result = play(world, set_off)
        finally:
            if fault:
                (folder / fault).write_text(json.dumps(result or {"errors": traceback.format_exc()}))
                os._exit(0)
    runs = {file.name: json.loads(file.read_text()) for file in folder.iterdir()}
    sync = "drifted" if story is moved_by_hand else "in_sync"
    assert (result["errors"], result["status"][0], bool(runs)) == ([], sync, True)
    print(f"{story.__name__}: {writes.total()} writes, {len(runs)} faulty runs")
    return {
        name: {k: v for k, v in run.items() if v != result[k]} for name, run in runs.items() if run != result
    }


pytestmark = [
    pytest.mark.skipif(not hasattr(os, "fork"), reason="it needs fork"),
    pytest.mark.parametrize("story", STORIES, ids=lambda story: story.__name__),
]


@pytest.mark.slow
def test_a_fault_at_a_sample_of_the_writes_changes_nothing(story, tmp_path):
    def sample(number, operation, effect):
        if operation == "DeleteEndpointConfig":
            return effect == "lose_reply"
        return effect == EFFECTS[number % 3] and (
            number % 40 == 4 or operation in (*SWAPS, "Publish") or "Alarm" in operation
        )

    assert divergences(story, sample, tmp_path) == {}


@pytest.mark.long
def test_every_fault_at_every_write_changes_nothing(story, tmp_path):
    assert divergences(story, lambda *_: True, tmp_path) == {}
