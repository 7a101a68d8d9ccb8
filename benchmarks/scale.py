"""What watching a fleet of plain endpoints costs, in the sandbox.

python -m benchmarks.scale ENDPOINTS QUIET_HOURS [--overlap]

With `--overlap`, invocations overlap and each of the service's calls takes 100 ms.
"""

import json
import sys
import time
import tracemalloc
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from unittest.mock import patch

from sagekeeper.sandbox.aws.cloud import Call, Cloud
from sagekeeper.sandbox.core import Sandbox
from sagekeeper.sandbox.hosting.lambdas import Lambdas
from tests.rate_limits import busiest_share
from tests.world import HOUR, MINUTE, ROLLOUT, World, variant

SWEEP = 5 * MINUTE


class Meter:
    """The service's processor time is its invocations' less what the simulated AWS took inside them."""

    def __init__(self, box: Sandbox) -> None:
        self._box = box
        self.seconds = self.longest_invocation = 0.0
        self.largest_item = 0

    @contextmanager
    def attached(self) -> Iterator[None]:
        invoke, handle = Lambdas.invoke, Cloud.handle

        def invoking(*arguments: Any) -> Any:
            began, simulated = time.thread_time(), self._box.now()
            try:
                return invoke(*arguments)
            finally:
                self.seconds += time.thread_time() - began
                self.longest_invocation = max(
                    self.longest_invocation, (self._box.now() - simulated).total_seconds()
                )

        def handling(cloud: Cloud, request: Any, caller: Any) -> Any:
            began = time.thread_time()
            try:
                return handle(cloud, request, caller)
            finally:
                if caller.kind == "service":
                    self.seconds -= time.thread_time() - began
                if request.headers.get("x-amz-target", "").endswith("PutItem"):
                    self.largest_item = max(self.largest_item, len(request.body))

        with patch.object(Lambdas, "invoke", invoking), patch.object(Cloud, "handle", handling):
            yield


def sagemaker(world: World) -> list[Call]:
    return [call for call in world.calls() if call.service == "sagemaker"]


def first_look(world: World, meter: Meter, count: int) -> dict[str, float]:
    began, waits = world.box.now(), []
    world.box.start_service()
    world.deploy()
    while (
        len({call.params["EndpointName"] for call in world.calls("DescribeEndpoint")}) <= count or not waits
    ):
        approved, updates = world.box.now(), len(world.calls("UpdateEndpoint"))
        world.register(f"v{len(waits) + 2}")
        world.advance(ROLLOUT + 17)
        waits.append((world.calls("UpdateEndpoint")[updates].at - approved).total_seconds())
    calls = sagemaker(world)
    return {
        "minutes, at most": (world.box.now() - began).total_seconds() / 60,
        "SageMaker calls an endpoint": len(calls) / count,
        "percent throttled": 100 * sum(call.error == "ThrottlingException" for call in calls) / len(calls),
        "busiest share of a rate limit": busiest_share(calls),
        "longest seconds from an approval to UpdateEndpoint": max(waits),
        "processor ms an endpoint": 1000 * meter.seconds / count,
    }


def quiet(world: World, meter: Meter, count: int, hours: int) -> dict[str, float]:
    world.advance(2 * SWEEP)
    meter.seconds, sweeps, calls, needless = 0, hours * HOUR // SWEEP, 0, 0
    for _ in range(hours):
        world.forget_the_past()
        world.advance(HOUR)
        # The daily clean-up is counted too. The one list for each tracked group is not.
        calls += sum(not call.operation.endswith("Packages") for call in sagemaker(world))
        touched: dict[bool, set[str]] = defaultdict(set)
        for call in world.box.calls:
            if call.operation == "DescribeEndpoint":
                touched[False].add(call.params["EndpointName"])
            elif call.operation == "PutItem" and call.params["Item"]["pk"]["S"] == "heads":
                touched[True].add(call.params["Item"]["sk"]["S"])
        needless += len(touched[True] - touched[False])
    seconds = meter.seconds
    tracemalloc.start()
    world.advance(SWEEP)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return {
        "SageMaker calls an endpoint a sweep": calls / count / sweeps,
        "endpoints written without a full check": needless,
        "processor ms an endpoint a sweep": 1000 * seconds / count / sweeps,
        "peak KB an endpoint in a sweep": peak / 1024 / count,
    }


def with_events_lost(world: World) -> dict[str, float]:
    world.fault({"events": "drop"})
    world.forget_the_past()
    world.replace_config("new", "e1", gap=0)
    world.sm.delete_model(ModelName="e2")
    world.create_model("e2", "new")
    world.set_count(2, name="e3")
    return {
        "seconds until all is in Slack": world.until(
            lambda: all(world.alerts(f" e{n}:") for n in (1, 2, 3)), 10
        )
    }


def main(count: int, hours: int, *, overlap: bool = False) -> None:
    with Sandbox(service=False) as box:
        world, meter = World(box), Meter(box)
        for name in (f"e{number}" for number in range(count)):
            world.create_model(name)
            world.create_config(name, [variant("a", name)])
            world.sm.create_endpoint(EndpointName=name, EndpointConfigName=name)
        world.advance(ROLLOUT)
        if overlap:
            world.fault({"latency_ms": 100, "overlap_seed": 1})
        with meter.attached():
            report = {"first look": first_look(world, meter, count)}
            report[f"{hours} quiet hours"] = quiet(world, meter, count, hours)
            report["events lost"] = with_events_lost(world)
        report["throughout"] = {
            "longest invocation, simulated seconds": meter.longest_invocation,
            "largest item, KB": meter.largest_item / 1024,
            "errors": len(box.errors),
        }
    print(
        json.dumps(
            {part: {k: round(v, 3) for k, v in rows.items()} for part, rows in report.items()}, indent=2
        )
    )


if __name__ == "__main__":
    main(int(sys.argv[1]), int(sys.argv[2]), overlap="--overlap" in sys.argv)
