"""Records installations of a release at the moment of an upgrade, for later releases to go on from.

    git worktree add ../release a562d2c
    PYTHONPATH=../release python tests/store/record.py [STORY ...]

The service, the sandbox and `tests.world` are then the release's own, so this file uses only what that
release had. Each story is written to `recordings/STORY.json.xz`, unless that is there already: the table, the
queued messages, what the API said, and every write that made the AWS account what it was, with its time.
`upgrading.py` plays them back.
"""

import contextlib
import io
import json
import lzma
import sys
from pathlib import Path
from types import SimpleNamespace

from chalicelib.platform import Platform
from sagekeeper.cli.main import run
from sagekeeper.cli.shell import Shell
from sagekeeper.sandbox.core import Sandbox
from tests.scenarios.test_monitors import inline, monitored, named
from tests.world import (
    MINUTE,
    ROLE,
    ROLLOUT,
    World,
    adapter,
    artifact,
    component,
    config_led,
    declaration,
    hosting,
    model,
    step_policy,
    tracked,
    tracking_policy,
    two_variants,
    variant,
)

FOLDER = Path(__file__).parent / "recordings"
VERIFY = {"Invoke": [{"Body": "1", "ExpectMatch": r"v\d\.tar"}], "Alarms": ["errors"], "BakeSeconds": 240}
STORIES = {}


def story(tell):
    STORIES[tell.__name__] = tell
    return tell


def release(world, *labels):
    for label in labels:
        world.register(label)
        world.settle()


def into_update(world, operation="UpdateEndpoint", number=1):
    before = world.writes().count(operation)
    world.until(lambda: world.writes().count(operation) == before + number, 5)
    world.advance(20)


def on_components():
    models = {"main": tracked(), "fixed": model("fixed")}
    parts = {"chat": component(), "embed": component("fixed"), "tuned": adapter("embed", "lora")}
    document = hosting(parts, models)
    del document["EndpointConfig"]["ProductionVariants"][0]["InitialVariantWeight"]
    return document


def adopt(world):
    """Applies what the command `adopt` writes."""
    clock = SimpleNamespace(now=world.box.now, sleep=world.advance)
    with contextlib.redirect_stdout(io.StringIO()) as out:
        run(["adopt", "churn", "--json"], Shell(platform=Platform(session=world.box.session, clock=clock)))
    [document] = json.loads(out.getvalue())["items"]
    world.declare(document)
    world.advance(MINUTE)
    return document


def manage(world, document):
    document["Policy"]["Mode"] = "manage"
    world.declare(document)
    world.advance(MINUTE)


def adopt_and_replace_old(world):
    document = adopt(world)
    manage(world, document)
    world.declare(json.loads(json.dumps(document).replace(artifact("old"), artifact("new"))))
    world.settle()


def build_components(world, **labels):
    host = {"VariantName": "gpu", "InstanceType": "ml.g5.12xlarge", "InitialInstanceCount": 1}
    world.create_config("churn-config", [host], ExecutionRoleArn=ROLE)
    world.sm.create_endpoint(EndpointName="churn", EndpointConfigName="churn-config")
    world.advance(ROLLOUT)
    for name, label in labels.items():
        world.create_model(f"churn-{label}", label)
        world.sm.create_inference_component(
            InferenceComponentName=name, EndpointName="churn", **component(f"churn-{label}")
        )
    world.advance(ROLLOUT)


# Rollouts under way, or waiting at a gate.


@story
def updating(world):
    world.deploy()
    world.register("v2")
    into_update(world)


@story
def baking(world):
    world.create_alarm("errors")
    world.deploy(declaration(Verify=VERIFY))
    world.register("v2")
    into_update(world, "InvokeEndpoint")


@story
def reverting(world):
    world.create_alarm("errors")
    world.deploy(declaration(Verify=VERIFY))
    release(world, "v2")
    world.register("nonsense")
    into_update(world, number=2)


@story
def detached(world):
    """The autoscaling is somebody else's, so the table has the only copy of it."""
    world.deploy(declaration(model("v1")))
    target = world.autoscale(1, 4)
    world.scaling.put_scaling_policy(**target, **tracking_policy())
    world.create_alarm("backlog", [world.scaling.put_scaling_policy(**target, **step_policy())["PolicyARN"]])
    world.advance(2 * MINUTE)
    world.declare(declaration(model("v2"), [variant(kind="ml.c5.large")]))
    into_update(world)


@story
def rollback_queued(world):
    world.deploy()
    release(world, "v2")
    world.register("v3")
    into_update(world)
    world.post("rollback")
    world.advance(10)


@story
def component_updating(world):
    world.deploy(on_components())
    world.register("v2")
    into_update(world, "UpdateInferenceComponent")


@story
def in_line(world):
    world.deploy(declaration(name="first"))
    world.deploy()
    world.register("v2")
    into_update(world)


@story
def healing_on_a_copy(world):
    world.build()
    world.declare(config_led(OnDrift="heal"))
    world.advance(MINUTE)
    world.replace_config("new")
    into_update(world)


@story
def held(world):
    world.deploy()
    world.declare(declaration(OnApproval="hold"))
    world.release("v2")


@story
def soaking(world):
    """Ten minutes of the twenty have passed."""
    world.deploy(declaration(name="staging"))
    world.deploy()
    world.declare(declaration(After={"EndpointName": "staging", "SoakSeconds": 20 * MINUTE}))
    world.register("v2")
    world.advance(10)
    world.until(lambda: world.status("staging")["rollout"]["status"] == "succeeded", 10)
    world.advance(10 * MINUTE)


@story
def frozen(world):
    world.deploy()
    world.call("PUT", "/endpoints/churn/freeze", {"reason": "its own"})
    world.call("PUT", "/freeze", {"reason": "everyone's"})
    world.release("v2")


@story
def pinned_and_blocked(world):
    world.deploy()
    release(world, "v2", "v3-broken")
    world.post("rollouts", models={"main": 1})
    world.settle()


# Recorded from b37fdf7, which added ramps.


def ramping_up(world, error_rate=0.001, scaled=False):
    world.deploy(two_variants(a=1, b=0))
    if scaled:
        world.autoscale(variant="b")
        world.advance(2 * MINUTE)
    world.fault({"traffic": {"endpoint": "churn", "per_minute": 600}})
    world.fault({"behaviour": {"match": "other", "error_rate": error_rate}})
    world.post("rollouts", ramp={"variant": "b", "steps": [20, 100], "seconds": 300})


@story
def mid_ramp(world):
    ramping_up(world)
    world.advance(3 * MINUTE)


@story
def ramp_paused(world):
    mid_ramp(world)
    world.call("PUT", "/endpoints/churn/freeze", {"reason": "a launch"})
    world.advance(10 * MINUTE)


@story
def ramp_turning_back(world):
    ramping_up(world, error_rate=0.5)
    into_update(world, "UpdateEndpointWeightsAndCapacities", 2)


@story
def ramp_with_raised_minimum(world):
    ramping_up(world, scaled=True)
    into_update(world, "RegisterScalableTarget")


@story
def judging_a_bake(world):
    world.deploy()
    world.fault({"traffic": {"endpoint": "churn", "per_minute": 600}})
    world.declare(declaration(Verify={"Metrics": {}}))
    world.advance(10 * MINUTE)
    world.release("v2")


@story
def failed_verification(world):
    """Version 2 is blocked here and suspect on the endpoint `other`, which waits for it."""
    world.deploy(declaration(name="other"))
    world.deploy(declaration(Verify={"Invoke": VERIFY["Invoke"]}))
    world.call("PUT", "/endpoints/other/freeze", {"reason": "a launch"})
    release(world, "nonsense")
    world.call("DELETE", "/endpoints/other/freeze")
    world.advance(MINUTE)


@story
def adapter_rolled_back(world):
    def with_adapters(legal):
        return hosting(
            {"chat": component(), "legal": adapter("chat", legal), "support": adapter("chat", "s1")}
        )

    world.deploy(with_adapters("l1"))
    world.deploy(with_adapters("l2"))
    world.post("rollback")
    world.settle()


@story
def everything_pinned(world):
    """A rollback has pinned a model and a config, and a request the weights. The bad model's artifact is v2."""
    world.deploy(two_variants() | {"Models": {"main": model("v1"), "other": model("other")}})
    changed = two_variants() | {"Models": {"main": model("v2"), "other": model("other")}}
    changed["EndpointConfig"]["ProductionVariants"][0]["InstanceType"] = "ml.c5.large"
    world.deploy(changed)
    for route, body in (("rollback", {}), ("rollouts", {"weights": {"b": 3}})):
        world.post(route, **body)
        world.settle()


# Endpoints at rest.


@story
def three_versions(world):
    world.deploy()
    release(world, "v2", "v3")


@story
def small_instance(world):
    world.deploy(declaration(variants=[variant(kind="ml.t2.medium")]))
    release(world, "v2")


@story
def components(world):
    world.deploy(on_components())
    release(world, "v2")
    world.advance(MINUTE)


@story
def monitors(world):
    world.deploy(monitored({"data": named(), "older": inline()}))
    release(world, "v2")


@story
def autoscaled(world):
    world.create_alarm("backlog")
    policies = [tracking_policy(), step_policy(AlarmNames=["backlog"])]
    scaling = {"VariantName": "a", "MinCapacity": 1, "MaxCapacity": 4, "Policies": policies}
    world.deploy(declaration(blocks={"AutoScaling": [scaling]}))
    release(world, "v2")
    world.set_count(3)
    world.advance(ROLLOUT)


@story
def adopted(world):
    """It has the volume size that AWS reports for this type, which the release's sandbox did not fill in."""
    world.build(variants=[variant("a", "churn-old", kind="ml.t2.medium", VolumeSizeInGB=4)])
    manage(world, adopt(world))


@story
def undeclared(world):
    world.build()
    world.advance(ROLLOUT)


# Adopted and rolled forward, which left a good revision without its document.


@story
def damaged_variant(world):
    world.build()
    adopt_and_replace_old(world)


@story
def damaged_variants(world):
    world.create_model("churn-other", "other")
    variants = [variant("a", "churn-old", 2, 9), variant("b", "churn-other")]
    world.build(variants=variants, tags=[{"Key": "Team", "Value": "growth"}])
    world.scaling.put_scaling_policy(**world.autoscale(), **tracking_policy())
    world.advance(2 * MINUTE)
    adopt_and_replace_old(world)


@story
def damaged_component(world):
    build_components(world, chat="old")
    adopt_and_replace_old(world)


@story
def damaged_components(world):
    build_components(world, chat="old", embed="other")
    adopt_and_replace_old(world)


def account_writes(box):
    theirs = ("sagemaker", "application-autoscaling", "cloudwatch")
    return [
        {"at": call.at.isoformat(), "service": call.service, "name": call.operation, "params": call.params}
        for call in box.calls
        if call.service in theirs
        and not call.error
        and not call.operation.startswith(("Describe", "List", "Get"))
    ]


def queued_messages(box):
    """SQS shows no delayed message to a caller, so they are taken from inside the sandbox."""
    return [
        {"url": queue.url, "body": message.body, "due": message.visible_at}
        for queue in box._cloud.sqs._queues.values()
        for message in queue.messages.values()
    ]


def record(name):
    parameters = {"MaxAutomaticRollouts": "1"} if name == "in_line" else {}
    with Sandbox(parameters) as box:
        world = World(box)
        STORIES[name](world)
        now = box.now()
        endpoints = {
            one["EndpointName"]: [one["EndpointStatus"], one["CreationTime"].timestamp()]
            for one in world.sm.list_endpoints()["Endpoints"]
        }
        parts = ("", "/declaration", "/rollouts", "/revisions", "/history")
        paths = [
            "/endpoints",
            "/cleanup",
            "/freeze",
            *(f"/endpoints/{n}{p}" for n in endpoints for p in parts),
        ]
        replies = {path: box.api("GET", path) for path in paths}
        print(name, {path: reply.status for path, reply in replies.items() if reply.status != 200})
        pages = (
            box.client("dynamodb").get_paginator("scan").paginate(TableName=box.environ["SAGEKEEPER_TABLE"])
        )
        return {
            "parameters": parameters,
            "now": now.isoformat(),
            "writes": account_writes(box),
            "endpoints": endpoints,
            "messages": queued_messages(box),
            "items": [item for page in pages for item in page["Items"]],
            "replies": {path: reply.json for path, reply in replies.items() if reply.status == 200},
        }


def main():
    for name in sys.argv[1:] or STORIES:
        file = FOLDER / f"{name}.json.xz"
        if not file.exists():
            file.write_bytes(lzma.compress(json.dumps(record(name)).encode()))


if __name__ == "__main__":
    main()
