"""What a quiet sweep costs when each endpoint tracks its own group of five approved versions, at 100 ms a call.

python -m benchmarks.sweep ENDPOINTS QUIET_SWEEPS
"""

import json
import sys
from datetime import datetime

from sagekeeper.sandbox.core import Sandbox
from tests.world import DAY, HOUR, MINUTE, ROLE, ROLLOUT, World, declaration, tracked, variant

SWEEP, VERSIONS = 5 * MINUTE, 5


def build(world: World, names: list[str]) -> None:
    """Each endpoint already serves its newest version, so declaring it starts no rollout."""
    for name in names:
        arns = [world.register(f"v{number + 1}", group=name) for number in range(VERSIONS)]
        world.sm.create_model(
            ModelName=name, ExecutionRoleArn=ROLE, Containers=[{"ModelPackageName": arns[-1]}]
        )
        world.create_config(name, [variant("a", name)])
        world.sm.create_endpoint(EndpointName=name, EndpointConfigName=name)
    world.advance(ROLLOUT)
    world.box.start_service()
    for name in names:
        world.declare(declaration(tracked(name), name=name))
    world.until(lambda: all(one["sync"] == "in_sync" for one in statuses(world)), SWEEP, 3 * HOUR)
    # Each declaration asks for a look, and the fleet is quiet only once those are done.
    world.until(lambda: not any(waiting(world, lane) for lane in ("URGENT", "BACKGROUND")), MINUTE, 3 * HOUR)
    world.advance(SWEEP)
    assert world.writes() == []


def waiting(world: World, lane: str) -> int:
    queue, count = world.box.environ[f"SAGEKEEPER_{lane}_QUEUE"], "ApproximateNumberOfMessages"
    reply = world.box.client("sqs").get_queue_attributes(QueueUrl=queue, AttributeNames=[count])
    return int(reply["Attributes"][count])


def statuses(world: World) -> list[dict[str, str]]:
    return [
        json.loads(item["summary"]["S"])["status"]
        for page in world.box.client("dynamodb")
        .get_paginator("query")
        .paginate(
            TableName=world.box.environ["SAGEKEEPER_TABLE"],
            KeyConditionExpression="pk = :pk",
            ExpressionAttributeValues={":pk": {"S": "heads"}},
        )
        for item in page["Items"]
    ]


def sagemaker_calls(world: World) -> int:
    return sum(call.service == "sagemaker" for call in world.calls())


def sweep_seconds(world: World) -> list[float]:
    """From the schedule's message to the record of the finished sweep."""
    began: datetime | None = None
    seconds = []
    for call in world.box.calls:
        if call.function == "sweep":
            began = call.at
        elif began and call.operation == "PutItem" and call.params["Item"]["pk"]["S"] == "sweep":
            seconds.append((call.at - began).total_seconds())
    return seconds


def clean_up_calls(world: World, a_sweep: float) -> float:
    """What one clean-up adds to the sweeps that run meanwhile."""
    world.forget_the_past()
    world.call("POST", "/cleanup", {}, 202)
    seconds = world.until(lambda: world.call("GET", "/cleanup")["surveyed_at"], SWEEP, DAY)
    return sagemaker_calls(world) - a_sweep * round(seconds / SWEEP)


def main(count: int, sweeps: int) -> None:
    with Sandbox(service=False) as box:
        world, names = World(box), [f"e{number}" for number in range(count)]
        build(world, names)
        world.fault({"latency_ms": 100})
        world.forget_the_past()
        world.advance(sweeps * SWEEP)
        looks, seconds = len(world.calls("DescribeEndpoint")), sweep_seconds(world)
        a_sweep = sagemaker_calls(world) / sweeps
        assert (world.writes(), box.errors) == ([], [])
        clean_up = clean_up_calls(world, a_sweep) * SWEEP / DAY
        report = {
            "SageMaker calls an endpoint a sweep, all counted": (a_sweep + clean_up) / count,
            "of which the daily clean-up": clean_up / count,
            "full checks a sweep": looks / sweeps,
            "full checks a sweep, were they exactly even": count * SWEEP / DAY,
            "longest sweep, simulated seconds": max(seconds),
        }
        print(json.dumps({name: round(value, 3) for name, value in report.items()}, indent=2), flush=True)

        world.fault({"events": "drop"})
        world.forget_the_past()
        world.register("v6", group=names[0])
        world.set_approval(VERSIONS, "Rejected", names[-1])
        waited = world.until(lambda: all(world.alerts(f" {name}:") for name in (names[0], names[-1])), 10)
        print(
            f"Seconds until Slack has a lost rejection, and the end of a lost approval's rollout: {waited:.0f}"
        )


if __name__ == "__main__":
    main(int(sys.argv[1]), int(sys.argv[2]))
