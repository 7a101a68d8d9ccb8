"""Writes a table in the present format, with its shape and what the API said of it, for later releases to open.

    python -m tests.store.dump

Run it once for each new format. A format that has been released is never dumped again.
"""

import base64
import json
from pathlib import Path

from chalicelib.store.table import FORMAT
from sagekeeper.sandbox.core import Sandbox
from tests.scenarios.test_monitors import monitored
from tests.store.shape import stored_shape
from tests.world import (
    HOUR,
    MINUTE,
    World,
    adapter,
    component,
    config_led,
    declaration,
    hosting,
    step_policy,
    tracked,
    two_variants,
    variant,
)

FOLDER = Path(__file__).parent / "formats"
NAMES = ("churn", "held", "resized", "hosting", "owned")


def replies(world):
    parts = ("", "/declaration", "/rollouts", "/revisions", "/history")
    paths = [
        "/endpoints",
        "/cleanup",
        "/freeze",
        *(f"/endpoints/{name}{part}" for name in NAMES for part in parts),
    ]
    return {path: world.call("GET", path) for path in paths}


def live_a_little(world):
    """Leaves something of every kind in the table, with several rollouts half way."""
    world.create_alarm("errors")
    world.deploy(two_variants(Verify={"Invoke": [{"Body": "1"}], "Alarms": ["errors"]}))
    large = tracked() | {"PrimaryContainer": {"Environment": {f"K{n}": "é" * 1000 for n in range(20)}}}
    world.deploy(declaration(large, name="held", OnApproval="hold", After={"EndpointName": "churn"}))
    world.release("v2-broken", "v3")
    world.post("rollback", reason="理由", headers={"Idempotency-Key": "once"})
    world.post("rollouts", weights={"b": 2})
    world.advance(HOUR + 10 * MINUTE)
    world.clean_up()

    scaling = {
        "VariantName": "a",
        "MinCapacity": 1,
        "MaxCapacity": 4,
        "Policies": [step_policy(AlarmNames=["errors"])],
    }
    resized = monitored(blocks={"AutoScaling": [scaling]}) | {"EndpointName": "resized"}
    world.deploy(resized)
    world.deploy(hosting({"chat": component()}) | {"EndpointName": "hosting"})
    world.build("owned")
    world.declare(config_led("owned", OnDrift="heal"))
    world.fault({"slack_status": 500})
    world.replace_config("new", "owned")
    resized["EndpointConfig"]["ProductionVariants"] = [variant(kind="ml.c5.large")]
    world.declare(resized)
    world.declare(
        hosting({"chat": component(copies=2), "tuned": adapter("chat", "lora")}) | {"EndpointName": "hosting"}
    )
    world.advance(3 * MINUTE)
    world.call("PUT", "/endpoints/churn/mute", {"seconds": 366 * 24 * HOUR})
    world.call("PUT", "/endpoints/churn/freeze", {"reason": "its own"})
    world.call("PUT", "/freeze", {"reason": "everyone's"})


def _in_base64(data):
    return base64.b64encode(data).decode()


def main():
    with Sandbox({"CleanupGraceHours": "1"}) as box:
        world = World(box)
        live_a_little(world)
        pages = (
            box.client("dynamodb").get_paginator("scan").paginate(TableName=box.environ["SAGEKEEPER_TABLE"])
        )
        lines = [{"replies": replies(world)}, *(item for page in pages for item in page["Items"])]
    with (FOLDER / f"{FORMAT}.jsonl").open("x") as file:
        file.writelines(json.dumps(line, default=_in_base64) + "\n" for line in lines)
    (FOLDER / f"{FORMAT}.shape.txt").write_text("\n".join(stored_shape()) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
