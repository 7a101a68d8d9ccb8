"""Each minute's requests, errors and latency, from CloudWatch. It charges by the metric, so few are asked for."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime

from chalicelib.aws.client import Client
from chalicelib.aws.errors import AwsError, Meaning
from chalicelib.core.resources.invocations import Meter, Tally
from chalicelib.core.values import Json

# Async counts what it has processed, which AWS has spelt in two ways.
_PROCESSED = ("InvocationsProcessed", "InvocationsProcesssed")
_UNPROCESSED = ("InvocationFailures", "ExpiredRequests")
_BY_STATUS = ("Invocation4XXErrors", "Invocation5XXErrors")
_COUNTS = {
    "instances": ("Invocations",),
    "serverless": ("Invocations",),
    "async": (*_PROCESSED, *_UNPROCESSED),
}
# The first includes those by status, and timeouts. A stream that breaks off has had status 200.
_ERRORS = {
    "instances": ("InvocationModelErrors", "MidStreamErrors"),
    "serverless": _BY_STATUS,
    "async": _BY_STATUS,
}
_LATENCIES = {
    "instances": ("ModelLatency", "FirstChunkLatency"),
    "serverless": ("ModelLatency",),
    "async": ("ModelLatency",),
}
_QUERIES_A_CALL = 500

Minutes = dict[datetime, Tally]


def by_minute(
    client: Client, meter: Meter, hosts: Sequence[str], start: datetime, end: datetime
) -> dict[str, Minutes]:
    """The minutes with requests."""
    asked = [(name, "Sum") for name in (*_COUNTS[meter.kind], *_ERRORS[meter.kind])]
    asked += [(name, statistic) for name in _LATENCIES[meter.kind] for statistic in ("Average", "p99")]
    return _read(client, meter, hosts, asked, start, end)


def requests(
    client: Client, meter: Meter, hosts: Sequence[str], start: datetime, end: datetime
) -> dict[str, list[int]]:
    """In each of the meter's periods that had any."""
    found = _read(client, meter, hosts, [(name, "Sum") for name in _COUNTS[meter.kind]], start, end)
    return {host: [one.requests for one in minutes.values()] for host, minutes in found.items()}


def _read(
    client: Client,
    meter: Meter,
    hosts: Sequence[str],
    asked: list[tuple[str, str]],
    start: datetime,
    end: datetime,
) -> dict[str, Minutes]:
    queries = [
        _query(f"h{index}_{name}_{statistic}", meter, host, name, statistic)
        for index, host in enumerate(hosts if start < end else ())
        for name, statistic in asked
    ]
    values: dict[tuple[str, datetime], dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for first in range(0, len(queries), _QUERIES_A_CALL):
        request = {"MetricDataQueries": queries[first : first + _QUERIES_A_CALL]}
        for result in client.each(
            "GetMetricData", "MetricDataResults", **request, StartTime=start, EndTime=end
        ):
            if result["StatusCode"] not in ("Complete", "PartialData"):
                raise AwsError(Meaning.REFUSED, "GetMetricData", f"A metric was {result['StatusCode']}.")
            index, _, key = result["Id"][1:].partition("_")
            for at, value in zip(result["Timestamps"], result["Values"], strict=True):
                values[hosts[int(index)], at][key.removesuffix("_Sum")] = value
    found: dict[str, Minutes] = {host: {} for host in hosts}
    for (host, at), minute in sorted(values.items()):
        if (tally := _tally(minute)).requests:
            found[host][at] = tally
    return found


def _tally(minute: dict[str, float]) -> Tally:
    # AWS does not say whether the failures include the requests that expired.
    unprocessed = max(minute[name] for name in _UNPROCESSED)
    count = minute["Invocations"] or max(minute[name] for name in _PROCESSED) + unprocessed
    errors = max(unprocessed, *(sum(minute[name] for name in names) for names in _ERRORS.values()))
    mean, p99 = (
        (minute[f"ModelLatency_{one}"] or minute[f"FirstChunkLatency_{one}"]) / 1000 or None
        for one in ("Average", "p99")
    )
    return Tally(int(count), int(min(count, errors)), mean, p99)


def _query(key: str, meter: Meter, host: str, name: str, statistic: str) -> Json:
    names = (
        {"EndpointName": meter.endpoint, "VariantName": host, "EndpointConfigName": meter.config}
        if meter.endpoint
        else {"InferenceComponentName": host}
    )
    dimensions = [{"Name": dimension, "Value": value} for dimension, value in names.items() if value]
    metric = {"Namespace": "AWS/SageMaker", "MetricName": name, "Dimensions": dimensions}
    return {"Id": key, "MetricStat": {"Metric": metric, "Period": meter.period, "Stat": statistic}}
