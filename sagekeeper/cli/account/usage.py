"""How much an endpoint has, and how much it is used, from CloudWatch."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import timedelta
from typing import NamedTuple

from chalicelib.aws.clients import Aws
from chalicelib.aws.errors import AwsError
from chalicelib.core.resources.traffic import Capacity
from chalicelib.core.values import Json
from chalicelib.domain.situation import Situation

_QUERIES_A_CALL = 500

# An asynchronous endpoint has no Invocations. AWS's guide has spelt the first of these in both ways.
_ASYNC_METRICS = ("InvocationsProcesssed", "InvocationsProcessed", "InvocationFailures")


class Usage(NamedTuple):
    requests: int | None
    """None if that is not known, which is not the same as none."""
    why_unknown: str | None = None


class _Query(NamedTuple):
    source: str
    """Metrics of one source add up. Different sources may count the same requests."""
    metric: str
    dimensions: dict[str, str]
    statistic: str = "Sum"


def capacity(situation: Situation) -> dict[str, int]:
    """Its instances by type; or for serverless, its provisioned concurrency."""
    found: Counter[str] = Counter()
    for one in situation.state.last_look.serving:
        if one.count is not None and not one.component:
            found[one.instance_type or "unknown"] += one.count
    for variant in situation.seen.endpoint.variants if situation.seen.endpoint else ():
        if variant.current_count is None:
            found["serverless"] += variant.capacities.get(Capacity.PROVISIONED, 0)
    return dict(found)


def usage(aws: Aws, situations: Sequence[Situation], period: timedelta) -> list[Usage]:
    """One for each situation, over the period that ends now."""
    queries = [list(_queries(situation)) for situation in situations]
    flat = [query for own in queries for query in own]
    results: list[list[float] | str] = []
    for start in range(0, len(flat), _QUERIES_A_CALL):
        results += _read(aws, flat[start : start + _QUERIES_A_CALL], period)
    answers = iter(results)
    return [_usage([(query, next(answers)) for query in own]) for own in queries]


def _queries(situation: Situation) -> Iterator[_Query]:
    endpoint, content = situation.seen.endpoint, situation.served or situation.named
    if endpoint is None:
        return
    # Without its config, there is no telling which kind it is.
    is_async = content is None or "AsyncInferenceConfig" in content.config
    for variant in endpoint.variants:
        names = {"EndpointName": endpoint.name, "VariantName": variant.name}
        if not variant.shadow:
            yield _Query("variants", "Invocations", names)
            yield from (_Query("queue", metric, names) for metric in _ASYNC_METRICS if is_async)
    if is_async:
        yield _Query("backlog", "ApproximateBacklogSize", {"EndpointName": endpoint.name}, "Maximum")
    for name in situation.seen.components:
        yield _Query("components", "Invocations", {"InferenceComponentName": name})


def _read(aws: Aws, queries: Sequence[_Query], period: timedelta) -> list[list[float] | str]:
    """For each query its points, or why they could not be read."""
    now = aws.sagemaker.last_answered()
    asked = [{"Id": f"q{index}", "MetricStat": _stat(query)} for index, query in enumerate(queries)]
    points: dict[str, list[float]] = {f"q{index}": [] for index in range(len(queries))}
    failed = {}
    try:
        for result in aws.cloudwatch.each(
            "GetMetricData", "MetricDataResults", MetricDataQueries=asked, StartTime=now - period, EndTime=now
        ):
            points[result["Id"]] += result.get("Values", ())
            if result.get("StatusCode") in ("Forbidden", "InternalError"):
                failed[result["Id"]] = f"CloudWatch answered {result['StatusCode']}"
    except AwsError as error:
        return [str(error)] * len(queries)
    return [failed.get(name) or values for name, values in points.items()]


def _stat(query: _Query) -> Json:
    dimensions = [{"Name": name, "Value": value} for name, value in query.dimensions.items()]
    metric = {"Namespace": "AWS/SageMaker", "MetricName": query.metric, "Dimensions": dimensions}
    return {"Metric": metric, "Period": 24 * 3600, "Stat": query.statistic}


def _usage(answers: Sequence[tuple[_Query, list[float] | str]]) -> Usage:
    totals: Counter[str] = Counter()
    for query, points in answers:
        if isinstance(points, str):
            return Usage(None, points)
        if points:
            totals[query.source] += round(sum(points) if query.statistic == "Sum" else max(points))
    most = max(totals.values(), default=0)
    # A host's zeros say nothing of its components, nor an empty backlog of what was processed.
    sources = {query.source for query, _ in answers}
    telling = {"components"} if "components" in sources else {"variants", "queue"}
    return Usage(most) if most or telling & totals.keys() else Usage(None, "CloudWatch has no data for it")
