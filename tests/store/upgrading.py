"""Puts the present service in the place of an earlier release, whose installation `record.py` wrote down."""

import json
import lzma
import math
import re
import zlib
from datetime import datetime
from pathlib import Path

from botocore import xform_name

RECORDINGS = Path(__file__).parent / "recordings"

_TICK = 0.001
"""The sandbox's clock moves on by this much before it answers a call."""


def recorded(story):
    return json.loads(lzma.decompress((RECORDINGS / f"{story}.json.xz").read_bytes()))


def rebuild_account(box, recording):
    """Repeats each write at its millisecond, since the table knows resources by their creation times."""
    policies = {}
    for write in recording["writes"]:
        _advance_to(box, write["at"], early=_TICK)
        params = write["params"]
        for variant in params.get("ProductionVariants", ()):
            if "ModelName" not in variant:
                # The release's sandbox took a weight here, and AWS does not.
                variant.pop("InitialVariantWeight", None)
        if "AlarmActions" in params:
            params["AlarmActions"] = [policies.get(_without_id(arn), arn) for arn in params["AlarmActions"]]
        reply = getattr(box.client(write["service"]), xform_name(write["name"]))(**params)
        if arn := reply.get("PolicyARN"):
            policies[_without_id(arn)] = arn
    _advance_to(box, recording["now"])
    endpoints = {
        one["EndpointName"]: [one["EndpointStatus"], one["CreationTime"].timestamp()]
        for one in box.client("sagemaker").list_endpoints()["Endpoints"]
    }
    assert endpoints == recording["endpoints"], "the account is not as it was recorded"


def upgrade(world, recording):
    """Starts the service on the table and the queues that the release left."""
    box = world.box
    put_items(world, recording["items"])
    for message in recording["messages"]:
        delay = max(0, math.ceil(message["due"] - box.now().timestamp()))
        box.client("sqs").send_message(
            QueueUrl=message["url"], MessageBody=message["body"], DelaySeconds=delay
        )
    box.start_service()


def put_items(world, items):
    for item in items:
        world.box.client("dynamodb").put_item(TableName=world.box.environ["SAGEKEEPER_TABLE"], Item=item)


def table_items(world):
    scan = world.box.client("dynamodb").get_paginator("scan")
    pages = scan.paginate(TableName=world.box.environ["SAGEKEEPER_TABLE"])
    return [item for page in pages for item in page["Items"]]


def documents(items):
    """The first item of each document, by its partition and address."""
    return {
        (item["pk"]["S"], found[1]): item
        for item in items
        if (found := re.fullmatch(r"document#(\w+)#0", item["sk"]["S"]))
    }


def body_of(item):
    body = item["body"]
    return body["S"] if "S" in body else zlib.decompress(body["B"]).decode()


def missing_documents(items):
    """The addresses that a head names, itself or through its documents, and that lead nowhere."""
    stored = documents(items)

    def missing(pk, text):
        for address in re.findall(r'"document": ?"(\w+)"', text):
            yield from follow(pk, address)

    def follow(pk, address):
        if (pk, address) in stored:
            yield from missing(pk, body_of(stored[pk, address]))
        else:
            yield address

    found = set()
    for head in (item for item in items if item["pk"]["S"] == "heads"):
        pk = f"endpoint#{head['sk']['S']}"
        found.update(missing(pk, head["head"]["S"]))
        for address in head["documents"]["M"].values():
            found.update(follow(pk, address["S"]))
    return found


def start_cold(world):
    """Kills the service in a request, so that the next one finds nothing in memory."""
    world.fault({"operation": "GetItem", "effect": "crash_before"})
    assert world.box.api("GET", "/freeze").status == 502


def save_and_start_cold(world, names):
    """Has each endpoint's state stored again, changed by no more than entries in its history."""
    for name in names:
        world.call("PUT", f"/endpoints/{name}/mute", {"seconds": 60})
        start_cold(world)
        world.call("DELETE", f"/endpoints/{name}/mute")
    start_cold(world)


def unsaid(world, replies):
    """The paths of all that the API said in `replies` and says no longer. A history may have grown."""
    now = {path: world.call("GET", path) for path in replies}
    for path, reply in now.items():
        if path.endswith("/history"):
            last = max((entry["number"] for entry in replies[path]["items"]), default=0)
            reply["items"] = [entry for entry in reply["items"] if entry["number"] <= last]
    return lost(replies, now)


def lost(old, new, path=""):
    """The paths of all that was in `old` and is not in `new`, which may have more."""
    if isinstance(old, dict) and isinstance(new, dict):
        return [
            found
            for key in old
            for found in (lost(old[key], new[key], f"{path}.{key}") if key in new else [f"{path}.{key}"])
        ]
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return [
            found
            for index, pair in enumerate(zip(old, new, strict=True))
            for found in lost(*pair, f"{path}[{index}]")
        ]
    return [] if old == new else [path]


def serving(world):
    """What answers on the first variant of the endpoint churn, or on its component chat."""
    return world.component_serves("chat") if world.components() else world.serves()


def roll_back(world, **body):
    """Gives what serves afterwards."""
    world.post("rollback", **body)
    world.settle()
    status = world.status()
    assert (status["rollout"]["status"], status["findings"]) == ("succeeded", [])
    return serving(world)


def _advance_to(box, time, early=0.0):
    box.advance(max(0, round((datetime.fromisoformat(time) - box.now()).total_seconds() - early, 3)))


def _without_id(arn):
    """A scaling policy gets another id each time that it is made."""
    return re.sub(r":scalingPolicy:[^:]+", "", arn)
