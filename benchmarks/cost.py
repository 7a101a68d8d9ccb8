"""What a fleet costs in a month, from the calls that the service makes in the sandbox.

python -m benchmarks.cost [ENDPOINTS MEASURED_ROLLOUTS]

It deploys the fleet, then measures a quiet day and a batch of rollouts. Calls, item sizes, invocations, sleeps and
log lines are measured. What the sandbox cannot know is in the constants below.
"""

import json
import math
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import product
from typing import Any
from unittest.mock import patch

from chalicelib.service.metrics import Metric
from sagekeeper.packaging.alarms import alarms
from sagekeeper.sandbox.aws.cloud import Cloud
from sagekeeper.sandbox.core import Sandbox
from sagekeeper.sandbox.hosting.lambdas import Lambdas
from tests.world import DAY, HOUR, World, declaration, tracked, tracking_policy

ROLLOUTS_A_MONTH, DAYS = 800, 30
ARTIFACTS_AN_ENDPOINT = 5
"""Each endpoint has its own, and all are in one bucket."""

SECONDS_A_CALL, SECONDS_AN_INVOCATION = 0.1, 0.2
LAMBDAS_OWN_LOG_BYTES = 400
# Lambda keeps five long polls of 20 seconds open on each of the two queues.
IDLE_POLLS_A_DAY = 2 * 5 * DAY / 20

# Dollars, in us-east-1, without the free tier.
PRICES = {
    "Lambda invocations": 0.20 / 1e6,
    "Lambda GB-seconds": 0.0000166667,
    "DynamoDB read units": 0.125 / 1e6,
    "DynamoDB write units": 0.625 / 1e6,
    "SQS requests": 0.40 / 1e6,
    "Log MB": 0.50 / 1e3,
    "S3 listings": 0.005 / 1e3,
    "Calls that are free": 0,
}
PRICED_BY_CALL = {"sqs": "SQS requests", "s3": "S3 listings"}
A_METRIC, AN_ALARM = 0.30, 0.10


class Meter:
    def __init__(self, box: Sandbox) -> None:
        self._box = box
        self._used: Counter[str] = Counter()
        self._sizes: dict[tuple[str, str], int] = {}
        self._seconds = 0.0

    @contextmanager
    def attached(self) -> Iterator[None]:
        invoke, handle = Lambdas.invoke, Cloud.handle

        def invoking(lambdas: Lambdas, function: Any, handler: Any, event: Any, lineage: Any) -> Any:
            began, self._seconds = self._box.now(), SECONDS_AN_INVOCATION
            result = invoke(lambdas, function, handler, event, lineage)
            seconds = self._seconds + (self._box.now() - began).total_seconds()
            self._add("Lambda invocations", 1)
            self._add("Lambda GB-seconds", seconds * function.memory / 1024)
            self._add("SQS requests", 2 * ("Records" in event))
            self._add("Log MB", (LAMBDAS_OWN_LOG_BYTES + sum(map(len, self._box.logs))) / 1e6)
            self._box.logs.clear()
            return result

        def handling(cloud: Cloud, request: Any, caller: Any) -> Any:
            response = handle(cloud, request, caller)
            call = cloud.calls.pop()
            if call.function:
                self._seconds += SECONDS_A_CALL
                if call.service == "dynamodb":
                    self._count_units(call, json.loads(response.body))
                elif call.service != "ssm":
                    self._add(PRICED_BY_CALL.get(call.service, "Calls that are free"), 1)
            return response

        with patch.object(Lambdas, "invoke", invoking), patch.object(Cloud, "handle", handling):
            yield

    def take(self) -> Counter[str]:
        used, self._used = self._used, Counter()
        return used

    def _add(self, what: str, amount: Any) -> None:
        self._used[what] += amount

    def _count_units(self, call: Any, reply: Any) -> None:
        """DynamoDB charges for whole items, whichever fields are asked for. JSON's size errs on the high side."""
        if call.operation == "TransactWriteItems":
            # Only claims are written so. Each is under 1 KB, and a transaction costs twice as much.
            self._add("DynamoDB write units", 2 * len(call.params["TransactItems"]))
            return
        if call.operation == "BatchGetItem":
            items = (item for found in reply["Responses"].values() for item in found)
            self._add("DynamoDB read units", sum(math.ceil(len(json.dumps(item)) / 4096) for item in items))
            return
        if call.operation == "Query":
            pk = call.params["ExpressionAttributeValues"][":pk"]["S"]
            size = sum(
                self._sizes.get((pk, item["sk"]["S"]), len(json.dumps(item))) for item in reply["Items"]
            )
        else:
            item = call.params.get("Item") or call.params["Key"]
            key = item["pk"]["S"], item["sk"]["S"]
            size = self._sizes.get(key, 0)
            if call.operation in ("PutItem", "UpdateItem") and not call.error:
                self._sizes[key] = len(json.dumps(reply.get("Attributes", item)))
                size = max(size, self._sizes[key])
        kind, unit = ("read", 4096) if call.operation in ("Query", "GetItem") else ("write", 1024)
        share = 0.5 if kind == "read" and not call.params.get("ConsistentRead") else 1
        self._add(f"DynamoDB {kind} units", max(math.ceil(size / unit), 1) * share)


def measure(endpoints: int, rollouts: int) -> tuple[Counter[str], Counter[str]]:
    """What a quiet day uses, and what each rollout adds."""
    scaling = [{"VariantName": "a", "MinCapacity": 1, "MaxCapacity": 4, "Policies": [tracking_policy()]}]
    names = [f"endpoint-{number}" for number in range(endpoints)]
    parameters = {"MaxAutomaticRollouts": str(endpoints), "ArtifactBuckets": "models"}
    with Sandbox(parameters) as box, (meter := Meter(box)).attached():
        world, s3 = World(box), box.client("s3")
        s3.create_bucket(Bucket="models")
        for name, version in product(names, range(1, 1 + ARTIFACTS_AN_ENDPOINT)):
            s3.put_object(Bucket="models", Key=f"{name}/v{version}.tar.gz", Body=f"{name} {version}")
        for name in names:
            world.register(f"{name}/v1", group=name)
            world.declare(declaration(tracked(name), name=name, blocks={"AutoScaling": scaling}))
            world.advance(10)
        world.advance(HOUR)
        assert all(world.serves(name=name) == f"{name}/v1" for name in names)
        meter.take()
        world.advance(DAY)
        day = meter.take()
        for name in names[:rollouts]:
            world.register(f"{name}/v2", group=name)
            world.advance(HOUR / rollouts)
        world.advance(HOUR)
        busy = meter.take()
        assert all(world.serves(name=name) == f"{name}/v2" for name in names[:rollouts])
        assert box.errors == []
    rollout: Any = {what: (busy[what] - day[what] * 2 * HOUR / DAY) / rollouts for what in PRICES}
    return day, Counter(rollout)


def main(endpoints: int = 200, rollouts: int = 20) -> None:
    day, rollout = measure(endpoints, rollouts)
    watched = len(alarms(["Urgent", "Background", "Event"]))
    costs = {
        f"Lambda's idle polls, {IDLE_POLLS_A_DAY:,.0f} a day": IDLE_POLLS_A_DAY
        * DAYS
        * PRICES["SQS requests"],
        f"{len(Metric)} metrics": len(Metric) * A_METRIC,
        f"{watched} alarms": watched * AN_ALARM,
    }
    total = sum(costs.values())
    print("| | A quiet day | A rollout | Dollars a month |\n|---|--:|--:|--:|")
    for what, price in PRICES.items():
        cost = (day[what] * DAYS + rollout[what] * ROLLOUTS_A_MONTH) * price
        digits = 2 if what.endswith("MB") else 0
        print(f"| {what} | {day[what]:,.{digits}f} | {rollout[what]:,.{digits}f} | {cost:.2f} |")
        total += cost
    for what, cost in costs.items():
        print(f"| {what} | | | {cost:.2f} |")
    print(f"| **Total** | | | **{total:.2f}** |")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
