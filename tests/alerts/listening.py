"""What a person, a pager and an event rule get from the sandbox."""

import json


def events(world, kind=None):
    ours = [one for one in world.box.events if one["source"] == "sagekeeper"]
    return [
        one["detail"] | {"type": one["detail-type"]} for one in ours if kind in (None, one["detail-type"])
    ]


def pages(world):
    published = [call for call in world.box.calls if call.operation == "Publish" and not call.error]
    messages = [json.loads(call.params["Message"]) for call in published]
    return [(one["AlarmName"].removeprefix("sagekeeper/"), one["NewStateValue"]) for one in messages]


def top_level(world):
    return [one for one in world.box.slack if not (one.get("thread_ts") or one.get("user"))]


def thread(world, message):
    return [one for one in world.box.slack if one.get("thread_ts") == message["ts"]]


def in_private(world):
    return [(one["user"], one["text"]) for one in world.box.slack if one.get("user")]


def buttons(message):
    rows = [block["elements"] for block in message["blocks"] if block["type"] == "actions"]
    return {one["text"]["text"]: one["confirm"]["text"]["text"] for row in rows for one in row}
