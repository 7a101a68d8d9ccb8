"""One very large endpoint, in the sandbox, at 100 ms a call.

python -m benchmarks.large COMPONENTS [TRACKED_GROUPS]
python -m benchmarks.large containers
"""

import json
import sys
import time
import tracemalloc
from collections.abc import Callable

from benchmarks.scale import Meter
from chalicelib.core.resources.content import Content
from sagekeeper.sandbox.core import Sandbox
from tests.large import build, until_in_sync
from tests.world import MINUTE, World, variant


def peak_kb(work: Callable[[], object]) -> float:
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1024


def components(count: int, groups: int) -> None:
    with Sandbox(service=False) as box:
        world, meter = World(box), Meter(box)
        document = build(world, count, groups)

        def measure(what: str, work: Callable[[], object]) -> None:
            began, meter.seconds = box.now(), 0
            work()
            seconds = (box.now() - began).total_seconds()
            print(f"{what}: {seconds:.1f} simulated s, {meter.seconds:.2f} s of processor", flush=True)

        def update_after(action: Callable[[], object]) -> float:
            world.forget_the_past()
            began = box.now()
            action()
            world.until_called("UpdateInferenceComponent")
            return (world.calls("UpdateInferenceComponent")[0].at - began).total_seconds()

        box.start_service()
        world.fault({"latency_ms": 100})
        with meter.attached():
            measure("first look", lambda: until_in_sync(world))
            measure("declare", lambda: world.declare(document))
            world.advance(3 * MINUTE)
            measure("status", world.status)
            measure("plan", lambda: world.plan(document))
            print(f"approval to update: {update_after(lambda: world.register('v2', group='g0')):.1f} s")
            world.settle()
            waited = update_after(lambda: measure("rollback", lambda: world.post("rollback")))
            print(f"rollback to update: {waited:.1f} s")
            world.settle()
            assert (world.component_serves("c0"), world.status()["sync"]) == ("v1", "in_sync")
            for entry in document["Models"].values():
                entry.setdefault("PrimaryContainer", {})["Environment"] = {"LEVEL": "2"}
            measure("plan that changes all", lambda: world.plan(document))
            measure("declare that changes all", lambda: world.declare(document))
            world.advance(20)
            print(f"longest invocation: {meter.longest_invocation:.1f} s; errors: {len(box.errors)}")
            print(f"largest write, on the wire: {meter.largest_item / 1024:.0f} KB", flush=True)
        print(f"peak of a plan that changes all: {peak_kb(lambda: world.plan(document)):.0f} KB")


def containers(variants: int) -> dict[str, float]:
    """Each variant has 15 containers, in each of which 40 environment values change."""

    def content(value: str) -> Content:
        container = {"Image": "image", "Environment": {f"KEY_{n}": value for n in range(40)}}
        config = {"ProductionVariants": [variant(f"v{n}", f"m{n}") for n in range(variants)]}
        return Content(
            config=config, models={f"m{n}": {"Containers": [container] * 15} for n in range(variants)}
        )

    old, new, began = content("old"), content("new"), time.process_time()
    assert len(new.differences(old)) == variants * 15 * 40
    return {
        "ms": round(1000 * (time.process_time() - began)),
        "KB": round(peak_kb(lambda: new.differences(old))),
    }


if __name__ == "__main__":
    if sys.argv[1] == "containers":
        containers(1)
        print(json.dumps({f"{15 * n} containers": containers(n) for n in (1, 10)}))
    else:
        components(int(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 1)
