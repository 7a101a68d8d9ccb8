"""Each minute's requests, errors and latency, from CloudWatch."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime

from chalicelib.aws.client import Client
from chalicelib.aws.errors import AwsError, Meaning
from chalicelib.core.resources.invocations import Tally
from chalicelib.core.values import Json

# Each kind of endpoint publishes only some of these, and the rest come back empty. Async counts what it has
# processed, which AWS has spelt in two ways.
_PROCESSED = ("InvocationsProcessed", "InvocationsProcesssed")
_ERRORS = ("InvocationModelErrors", "Invocation4XXErrors", "Invocation5XXErrors", "InvocationFailures")
_ASKED = {name: (name, "Sum") for name in ("Invocations", *_PROCESSED, *_ERRORS)} | {
    "mean": ("ModelLatency", "Average"),
    "p99": ("ModelLatency", "p99"),
}
_QUERIES_A_CALL = 500

Minutes = dict[datetime, Tally]


def by_minute(
    client: Client, endpoint: str | None, hosts: Sequence[str], start: datetime, end: datetime
) -> dict[str, Minutes]:
    """The minutes with requests, for variants of this endpoint, or with no endpoint for components."""
    queries = [
        _query(f"h{index}_{key}", _dimensions(endpoint, host), *asked)
        for index, host in enumerate(hosts if start < end else ())
        for key, asked in _ASKED.items()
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
                values[hosts[int(index)], at][key] = value
    found: dict[str, Minutes] = {host: {} for host in hosts}
    for (host, at), minute in sorted(values.items()):
        if (tally := _tally(minute)).requests:
            found[host][at] = tally
    return found


def _tally(minute: dict[str, float]) -> Tally:
    model_errors, client_errors, server_errors, failures = (minute[name] for name in _ERRORS)
    requests = minute["Invocations"] or max(minute[name] for name in _PROCESSED) + failures
    # The first includes the next two, and timeouts, but serverless endpoints lack it.
    errors = min(requests, max(model_errors, client_errors + server_errors, failures))
    return Tally(int(requests), int(errors), minute["mean"] / 1000 or None, minute["p99"] / 1000 or None)


def _dimensions(endpoint: str | None, host: str) -> list[Json]:
    names = {"EndpointName": endpoint, "VariantName": host} if endpoint else {"InferenceComponentName": host}
    return [{"Name": name, "Value": value} for name, value in names.items()]


def _query(key: str, dimensions: list[Json], name: str, statistic: str) -> Json:
    metric = {"Namespace": "AWS/SageMaker", "MetricName": name, "Dimensions": dimensions}
    return {"Id": key, "MetricStat": {"Metric": metric, "Period": 60, "Stat": statistic}}
