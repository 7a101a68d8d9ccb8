"""What AWS's deployment strategies hold, and allow."""

import math
from collections.abc import Container, Set

from chalicelib.core.resources.traffic import Capacity, capacities, hardware
from chalicelib.core.values import Json

SMALLEST_SHARE = {"CanarySize": 0, "LinearStepSize": 10, "MaximumBatchSize": 5}


LARGEST_SHARE = 50
"""Percentages of a variant's instances."""


def alarms_of(strategy: Json) -> list[str]:
    alarms = strategy.get("AutoRollbackConfiguration", {}).get("Alarms", ())
    return [alarm.get("AlarmName", "") for alarm in alarms]


def pace_of(strategy: Json) -> Json:
    routing = strategy.get("BlueGreenUpdatePolicy", {}).get("TrafficRoutingConfiguration", {})
    return dict(strategy.get("RollingUpdatePolicy") or routing)


def waiting_seconds(strategy: Json, count: int) -> int:
    """For how long it bakes with both fleets running, if a variant has so many instances."""
    pace = pace_of(strategy)
    size = pace.get("MaximumBatchSize") or (pace.get("Type") == "LINEAR" and pace.get("LinearStepSize"))
    waits = 1
    if size:
        step = math.ceil(count * size["Value"] / 100) if size["Type"] == "CAPACITY_PERCENT" else size["Value"]
        waits = math.ceil(count / max(step, 1)) - ("LinearStepSize" in pace)
    last = strategy.get("BlueGreenUpdatePolicy", {}).get("TerminationWaitInSeconds", 0)
    return int(waits * pace.get("WaitIntervalInSeconds", 0) + last)


def objection_to(strategy: Json, variants: Set[str], new: Json, scaled: Container[object] = ()) -> str | None:
    """Why AWS would refuse it. The counts of the `scaled` variants are not known yet."""
    if hardware(new).keys() != variants:
        return "a strategy needs the same variant names before and after"
    if any(place.capacity is Capacity.MAX_CONCURRENCY for place in capacities(new)):
        return "serverless endpoints take no strategy"
    if "RollingUpdatePolicy" in strategy and len(variants) > 1:
        return "a rolling update needs a single variant"
    pace = pace_of(strategy)
    field = {"CANARY": "CanarySize", "LINEAR": "LinearStepSize", None: "MaximumBatchSize"}.get(
        pace.get("Type"), ""
    )
    for place, count in capacities(new).items() if field in pace else ():
        if place.capacity is Capacity.INSTANCES and place.variant not in scaled:
            size = pace[field]
            share = size["Value"] if size["Type"] == "CAPACITY_PERCENT" else 100 * size["Value"] / count
            if count < 2 or not SMALLEST_SHARE[field] <= share <= LARGEST_SHARE:
                bounds = f"{SMALLEST_SHARE[field]} to {LARGEST_SHARE}%"
                return f"{field} must be {bounds} of a variant's instances, and variant {place.variant} has {count}"
    return None


def in_batches(count: int, halvings: int, unit: str) -> Json | None:
    """A rolling update without waits, whose batches are so many times halved. None if AWS allows none so small."""
    smallest = max(1, math.ceil(count * SMALLEST_SHARE["MaximumBatchSize"] / 100))
    if not halvings or count >> (halvings - 1) <= smallest:
        return None
    size = {"Type": unit, "Value": max(count >> halvings, smallest)}
    return {"RollingUpdatePolicy": {"MaximumBatchSize": size, "WaitIntervalInSeconds": 0}}
