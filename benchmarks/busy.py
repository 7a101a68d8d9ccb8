"""How soon a rollback reaches SageMaker while the service takes its first look at a large fleet.

python -m benchmarks.busy ENDPOINTS [SEED] [--calls]

Invocations overlap and a call takes 100 ms. `--calls` prints each call that led to the slowest rollback's write.
"""

import json
import sys
from datetime import timedelta

from sagekeeper.sandbox.aws.cloud import Call
from sagekeeper.sandbox.core import Sandbox
from tests.rate_limits import busiest_share
from tests.world import ROLLOUT, World, declaration, variant

# Seconds after the sweep that finds the fleet begins: first among its listings, then among its looks.
MOMENTS = (2, 20, 40, 60, 80, 100)


def prepare(world: World, names: list[str], count: int) -> None:
    """Leaves the named endpoints on their second version, and a sweep about to find the others."""
    world.register("v1")
    for name in names:
        world.declare(declaration(name=name))
    world.advance(ROLLOUT)
    world.release("v2")
    world.fault({"events": "drop"})
    world.advance(330 - world.box.now().timestamp() % 300)
    for name in (f"e{number}" for number in range(count)):
        world.create_model(name)
        world.create_config(name, [variant("a", name)])
        world.sm.create_endpoint(EndpointName=name, EndpointConfigName=name)
    world.clear_faults()
    world.advance(299 - world.box.now().timestamp() % 300)


def first_write(world: World, name: str) -> Call:
    writes = (call for call in world.calls() if call.operation.startswith(("Create", "Update")))
    return next(call for call in writes if name in json.dumps(call.params) and not call.error)


def main(count: int, seed: int = 1, *, show_calls: bool = False) -> None:
    names = [f"churn{number}" for number in range(len(MOMENTS))]
    with Sandbox({"MaxAutomaticRollouts": str(len(names))}) as box:
        world = World(box)
        prepare(world, names, count)
        world.forget_the_past()
        world.fault({"latency_ms": 100, "overlap_seed": seed})
        asked = {name: box.now() + timedelta(seconds=at) for name, at in zip(names, MOMENTS, strict=True)}
        replies = [
            box.api_after(at, "POST", f"/endpoints/{name}/rollback", {})
            for name, at in zip(names, MOMENTS, strict=True)
        ]
        world.advance(MOMENTS[-1] + 10)
        if refused := [reply.result(0).json for reply in replies if reply.result(0).status != 202]:
            sys.exit(f"A rollback was refused: {refused}")
        world.until(lambda: len(world.calls("UpdateEndpoint")) >= len(names), 5, within=120)

        waits = {name: first_write(world, name).at - asked[name] for name in names}
        background = [call.at for call in box.calls if call.function == "background_worker"]
        report = {
            "seconds from each request to its first write": [wait.total_seconds() for wait in waits.values()],
            "the background workers' calls meanwhile": [
                sum(asked[name] <= at <= asked[name] + waits[name] for at in background) for name in names
            ],
            "busiest share of a rate limit": round(busiest_share(world.calls()), 3),
            "calls throttled": sum(call.error == "ThrottlingException" for call in box.calls),
            "errors": len(box.errors),
        }
        print(json.dumps(report))
        slowest = max(names, key=waits.__getitem__)
        for call in box.calls if show_calls else ():
            since = call.at - asked[slowest]
            if timedelta() <= since <= waits[slowest] and call.function != "background_worker":
                key = call.params.get("Key") or call.params.get("Item") or {}
                place = [key[part]["S"][:24] for part in ("pk", "sk") if part in key]
                print(
                    f"{since.total_seconds():5.2f}", call.function, call.operation, *place, call.error or ""
                )


if __name__ == "__main__":
    main(*(int(word) for word in sys.argv[1:] if word != "--calls"), show_calls="--calls" in sys.argv)
