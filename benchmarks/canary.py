"""A bad approval through the whole service, beside AWS's canary with a hand-made one-minute alarm on 5XX errors.

python -m benchmarks.canary
"""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from benchmarks.cost import AN_ALARM, PRICES, Meter
from sagekeeper.sandbox.core import Sandbox
from tests.traffic import busy, errors_by_minute, failed_requests
from tests.world import MINUTE, World, declaration, variant

A_METRIC_READ, HOURS_A_MONTH = 0.01 / 1000, 720
ONE = {"Type": "INSTANCE_COUNT", "Value": 1}
LINEAR = {"Type": "LINEAR", "LinearStepSize": ONE, "WaitIntervalInSeconds": 600}
CANARY = {"Type": "CANARY", "CanarySize": ONE, "WaitIntervalInSeconds": 720}
ALL_AT_ONCE = {"Type": "ALL_AT_ONCE", "WaitIntervalInSeconds": 600}
ALARMING_SHARE = 0.01
"""Of a minute's requests on the new fleet. The alarm is read as soon as the minute shows."""

ROWS: tuple[tuple[str, dict[str, Any]], ...] = (
    ("Fails every request", {"new": {"error_rate": 1}}),
    ("The same, under a linear strategy", {"new": {"error_rate": 1}, "routing": LINEAR}),
    ("The same, on one instance", {"new": {"error_rate": 1}, "count": 1}),
    ("Errors up from 0.1% to 3%", {"new": {"error_rate": 0.03}}),
    ("Takes 30 seconds from its fifth minute", {"later": {"match": "v2", "latency_ms": 30_000}}),
    ("As good", {}),
    ("As good, and 30% fail on both for five minutes", {"later": {"match": "tar.gz", "error_rate": 0.3}}),
    ("Is rolled back in its fifth minute", {"roll_back": True}),
)


@contextmanager
def approved(count: int, strategy: Any, new: Any, *, judged: bool) -> Iterator[World]:
    with Sandbox() as box:
        world = World(box)
        world.create_alarm("errors")
        blocks, policy = (
            {"DeploymentConfig": strategy} if strategy else None,
            {} if judged else {"Verify": {"Metrics": False}},
        )
        busy(world, declaration(variants=[variant(count=count)], blocks=blocks, **policy))
        world.fault({"behaviour": {"match": "v2", **new}})
        world.register("v2")
        world.until_called("UpdateEndpoint")
        yield world


def play(
    *,
    ours: bool,
    new: Any = None,
    later: Any = None,
    routing: Any = None,
    count: int = 4,
    roll_back: bool = False,
) -> str:
    routing = routing if ours else routing or (CANARY if count > 1 else ALL_AT_ONCE)
    alarms = {} if ours else {"AutoRollbackConfiguration": {"Alarms": [{"AlarmName": "errors"}]}}
    strategy = routing and {"BlueGreenUpdatePolicy": {"TrafficRoutingConfiguration": routing}, **alarms}
    if roll_back and not ours:
        return "No call stops it"
    with approved(count, strategy, new or {}, judged=ours) as world:
        config, seconds, trouble = (
            world.calls("UpdateEndpoint")[0].params["EndpointConfigName"],
            0,
            10 * MINUTE,
        )
        while (status := world.endpoint()["EndpointStatus"]) == "Updating":
            if seconds == trouble and roll_back:
                world.post("rollback")
            if later and seconds in (trouble, trouble + 5 * MINUTE * (later["match"] != "v2")):
                world.fault({"behaviour": later if seconds == trouble else {"match": later["match"]}})
            if not ours:
                errors, requests = (
                    errors_by_minute(world, config, n)[:1] for n in ("Invocation5XXErrors", "Invocations")
                )
                if sum(errors) > ALARMING_SHARE * sum(requests):
                    world.set_alarm("errors")
            world.advance(10)
            seconds += 10
        world.advance(10 * MINUTE)
        if status == "InService":
            outcome = "Serves alone" if world.serves() == "v2" else "Arrived, and went back"
            return f"{outcome} after {seconds / 60:.0f} minutes"
        if later or roll_back:
            return f"Turned back {seconds - trouble} seconds later"
        return f"Turned back, {failed_requests(world):,} failed"


def cost(*, judged: bool) -> float:
    """In dollars, of the 35 minutes from the approval of a good model."""
    with Sandbox() as box:
        world, meter = World(box), Meter(box)
        busy(
            world,
            declaration(variants=[variant(count=4)], **({} if judged else {"Verify": {"Metrics": False}})),
        )
        metrics: Counter[str] = Counter()

        def count(call: Any) -> None:
            if call.operation == "GetMetricData":
                # Up to five statistics of one metric count as one.
                metrics["read"] += len(
                    {str(one["MetricStat"]["Metric"]) for one in call.params["MetricDataQueries"]}
                )

        box._cloud.listeners.append(count)
        with meter.attached():
            world.register("v2")
            world.advance(35 * MINUTE)
        assert world.serves() == "v2"
        used = sum(PRICES[what] * amount for what, amount in meter.take().items())
        return used + metrics["read"] * A_METRIC_READ + judged * AN_ALARM / HOURS_A_MONTH


def main() -> None:
    print("| The new model | sagekeeper, nothing declared | AWS's canary and an alarm |\n|---|---|---|")
    for name, row in ROWS:
        print(f"| {name} | {play(ours=True, **row)} | {play(ours=False, **row)} |", flush=True)
    print(f"\nJudging adds {100 * (cost(judged=True) - cost(judged=False)):.2f} cents to a rollout.")


if __name__ == "__main__":
    main()
