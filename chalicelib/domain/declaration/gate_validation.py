"""What the shapes alone cannot say about `After` and `Window`."""

import re
from collections.abc import Iterator
from functools import cache
from zoneinfo import available_timezones

from chalicelib.core.documents.normal_form import COMPONENTS
from chalicelib.core.documents.unvalidated import block, entries
from chalicelib.core.errors import Fault, suggestion
from chalicelib.core.values import Json
from chalicelib.gates.window import time_of_day

_TIME = r"([01]?[0-9]|2[0-3]):[0-5][0-9]"


def gate_faults(document: Json) -> Iterator[Fault]:
    policy = block(document, "Policy")
    tracks = any(
        "Track" in one for field in ("Models", COMPONENTS) for _, one in entries(document, field, "")
    )
    for field in ("After", "Window"):
        if policy.get(field) and not tracks:
            message = "is about package versions, so it needs a model with Track"
            yield Fault(path=f"Policy.{field}", message=message)
    yield from _after(policy, str(document.get("EndpointName")).lower())
    yield from _window(block(policy, "Window"))


def _after(policy: Json, own_name: str) -> Iterator[Fault]:
    one, named = block(policy, "After"), set()
    for path, after in [("Policy.After", one)] if one else entries(policy, "After", "Policy"):
        key = (str(after.get("Stack", "")).lower(), str(after.get("EndpointName")).lower())
        if key == ("", own_name):
            yield Fault(path=f"{path}.EndpointName", message="is the endpoint itself, which is a cycle")
        elif key in named:
            yield Fault(path=f"{path}.EndpointName", message="is already in the list")
        named.add(key)


def _window(window: Json) -> Iterator[Fault]:
    start, end, zone = window.get("From", "00:00"), window.get("Until", "24:00"), window.get("Timezone")
    times = []
    for field, text, pattern in (("From", start, _TIME), ("Until", end, f"{_TIME}|24:00")):
        if isinstance(text, str) and re.fullmatch(pattern, text):
            times.append(time_of_day(text))
        elif text and isinstance(text, str):
            yield Fault(
                path=f"Policy.Window.{field}", message='must be a time of day, such as "09:00" or "16:30"'
            )
    if len(times) == 2 and times[0] == times[1]:
        yield Fault(path="Policy.Window.Until", message="is the same as From; leave both out for whole days")
    if zone and isinstance(zone, str) and zone not in _zones():
        message = f"must be a time zone such as Europe/Paris{suggestion(zone, _zones())}"
        yield Fault(path="Policy.Window.Timezone", message=message)


@cache
def _zones() -> list[str]:
    """Some machines list their own zone too, which Lambda would not know."""
    return sorted(available_timezones() - {"localtime"})
