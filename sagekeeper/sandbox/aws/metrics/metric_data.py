"""GetMetricData for SageMaker's own namespace. A wrong name, dimension or unit finds nothing, as in AWS."""

import re
from collections import defaultdict
from dataclasses import dataclass

from sagekeeper.sandbox.aws.account import Account
from sagekeeper.sandbox.aws.metrics.answers import Answers
from sagekeeper.sandbox.aws.metrics.traffic import Flow, Kind, Traffic
from sagekeeper.sandbox.aws.wire import AwsError, Json, not_simulated

NAMESPACE = "AWS/SageMaker"
DELAY_SECONDS = 90
"""From the end of a minute until it shows."""

_MAX_QUERIES = 500
_MAX_POINTS = 100_800
_DAYS_KEPT = ((60, 455), (5, 63), (1, 15))
"""For periods that are a multiple of so many minutes."""
_OVERHEAD_MICROSECONDS = 3000
_EVERYWHERE = {"Invocation4XXErrors", "Invocation5XXErrors", "ModelLatency"}
_REAL_TIME = _EVERYWHERE | {"Invocations", "OverheadLatency"}
_PUBLISHED: dict[Kind, set[str]] = {
    "instances": _REAL_TIME | {"InvocationModelErrors", "InvocationsPerInstance"},
    "component": _REAL_TIME | {"InvocationModelErrors", "InvocationsPerCopy"},
    "serverless": _REAL_TIME,
    # The three s's are AWS's.
    "async": _EVERYWHERE | {"InvocationFailures", "InvocationsProcesssed"},
}
_FAILURES = {"Invocation5XXErrors", "InvocationModelErrors", "InvocationFailures"}
_STATISTIC = re.compile(r"Sum|Average|SampleCount|Minimum|Maximum|p(100|\d{1,2}(\.\d+)?)")


@dataclass(frozen=True)
class _Stretch:
    flow: Flow
    first: int
    end: int

    def minutes(self) -> list[Answers]:
        busy = range(self.first, self.end) if self.flow.per_minute else ()
        return [answers for answers in map(self.flow.answers, busy) if answers.requests]


def asks_for_sagemaker(request: Json) -> bool:
    return NAMESPACE in str(request.get("MetricDataQueries"))


class MetricData:
    def __init__(self, account: Account, traffic: Traffic) -> None:
        self._account = account
        self._traffic = traffic

    def get(self, request: Json) -> Json:
        queries = request["MetricDataQueries"]
        _check(request)
        skip = int(request.get("NextToken", 0))
        end = skip + min(request.get("MaxDatapoints", _MAX_POINTS), _MAX_POINTS)
        results, passed = [], 0
        for query in (query for query in queries if query.get("ReturnData", True)):
            points = self._points(query["MetricStat"], request["StartTime"], request["EndTime"])
            points.sort(reverse=request.get("ScanBy") != "TimestampAscending")
            page = points[max(0, skip - passed) : max(0, end - passed)]
            passed += len(points)
            results.append(
                {
                    "Id": query["Id"],
                    "Label": query.get("Label", query["MetricStat"]["Metric"].get("MetricName")),
                    "Timestamps": [at for at, _ in page],
                    "Values": [value for _, value in page],
                    "StatusCode": "PartialData" if points and passed > end else "Complete",
                }
            )
        more = {"NextToken": str(end)} if passed > end else {}
        return {"MetricDataResults": results, "Messages": []} | more

    def _points(self, asked: Json, start: float, end: float) -> list[tuple[int, float]]:
        metric, period, now = asked["Metric"], asked["Period"] // 60, self._account.clock.epoch()
        name = metric.get("MetricName", "")
        unit = "Microseconds" if name.endswith("Latency") else "None"
        if metric.get("Namespace") != NAMESPACE or asked.get("Unit", unit) != unit:
            return []
        origin = int(start // 60)
        kept = next(days for step, days in _DAYS_KEPT if period % step == 0)
        oldest = max(origin, int(now // 60) - kept * 1440)
        shown = min(-int(-end // 60), int((now - DELAY_SECONDS) // 60))
        periods: dict[int, list[_Stretch]] = defaultdict(list)
        dimensions = frozenset((each["Name"], each["Value"]) for each in metric.get("Dimensions", []))
        for spell in self._traffic.spells(dimensions):
            first, last = max(oldest, spell.first), int(min(shown, spell.end))
            every = spell.flow.host.every
            if every > 1:
                # The minutes between two points are published together, under the time of the first.
                ready = int((now - DELAY_SECONDS) // 60) // every * every
                for at in range(spell.first // every * every, int(min(ready, spell.end)), every):
                    if oldest <= at < -(-end // 60) and name in _published(spell.flow):
                        stretch = _Stretch(spell.flow, max(at, spell.first), int(min(at + every, spell.end)))
                        periods[at - (at - origin) % period].append(stretch)
            elif name in _published(spell.flow) and first < last:
                for at in range(first - (first - origin) % period, last, period):
                    periods[at].append(_Stretch(spell.flow, max(at, first), min(at + period, last)))
        values = {at: _value(name, asked["Stat"], stretches) for at, stretches in periods.items()}
        return [(at * 60, float(value)) for at, value in values.items() if value is not None]


def _published(flow: Flow) -> set[str]:
    """A stream has no ModelLatency, and one that breaks off or a request that expires shows in one metric alone."""
    names = _PUBLISHED[flow.host.kind]
    if flow.behaviour.fails_by == "breaking_off":
        return names - _FAILURES - {"ModelLatency"} | {"MidStreamErrors", "FirstChunkLatency"}
    if flow.behaviour.fails_by == "expiring" and flow.host.kind == "async":
        return names - _FAILURES | {"ExpiredRequests"}
    return names


def _value(name: str, statistic: str, stretches: list[_Stretch]) -> float | None:
    counts = [each.flow.requests(each.first, each.end) for each in stretches]
    requests = sum(counts)
    if not requests:
        publishes_zeros = stretches[0].flow.host.kind in ("instances", "async")
        return 0 if publishes_zeros and not name.endswith("Latency") else None
    if statistic == "SampleCount":
        return requests
    if name.endswith("Latency"):
        return _latency(name, statistic, [minute for each in stretches for minute in each.minutes()])
    if name.startswith("InvocationsPer"):
        total = sum(count / each.flow.host.units for count, each in zip(counts, stretches, strict=True))
    elif name == "Invocations":
        total = requests
    elif name == "Invocation4XXErrors":
        total = 0
    else:
        errors = sum(minute.errors for each in stretches for minute in each.minutes())
        total = requests - errors if name == "InvocationsProcesssed" else errors
    # Each request is a sample of 0 or 1.
    values = {"Sum": total, "Average": total / requests, "Minimum": total == requests, "Maximum": total > 0}
    return values.get(statistic)


def _latency(name: str, statistic: str, minutes: list[Answers]) -> float | None:
    requests = sum(minute.requests for minute in minutes)
    if name == "OverheadLatency":
        total = _OVERHEAD_MICROSECONDS * (requests if statistic == "Sum" else 1)
        return None if statistic.startswith("p") else total
    if statistic == "Minimum":
        return 1000 * min(minute.percentile_ms(0) for minute in minutes)
    if statistic == "Maximum":
        return 1000 * max(minute.percentile_ms(100) for minute in minutes)
    percent = float(statistic[1:]) if statistic.startswith("p") else None
    weighed = sum(m.requests * (m.mean_ms if percent is None else m.percentile_ms(percent)) for m in minutes)
    return 1000 * weighed / (1 if statistic == "Sum" else requests)


def _check(request: Json) -> None:
    queries = request["MetricDataQueries"]
    ids = [query["Id"] for query in queries]
    if len(queries) > _MAX_QUERIES:
        raise _invalid(f"The collection MetricDataQueries must not have a size greater than {_MAX_QUERIES}.")
    if len(set(ids)) < len(ids) or not all(re.fullmatch(r"[a-z][a-zA-Z0-9_]*", each) for each in ids):
        raise _invalid("Each Id must be unique, and match ^[a-z][a-zA-Z0-9_]*$.")
    if request["StartTime"] >= request["EndTime"]:
        raise _invalid("The parameter StartTime must be less than parameter EndTime.")
    if not request.get("NextToken", "0").isdecimal():
        raise AwsError("InvalidNextToken", "The next token is not valid.")
    for query in queries:
        if "MetricStat" not in query:
            raise not_simulated("metric math on SageMaker's metrics")
        if query["MetricStat"]["Period"] % 60:
            raise _invalid("The parameter Period must be a multiple of 60.")
        if not _STATISTIC.fullmatch(query["MetricStat"]["Stat"]):
            raise not_simulated(f"the statistic {query['MetricStat']['Stat']}")


def _invalid(message: str) -> AwsError:
    return AwsError("ValidationError", message)
