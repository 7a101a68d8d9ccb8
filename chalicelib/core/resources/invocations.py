"""How a variant or a component has answered its requests."""

import math
from collections.abc import Iterable
from typing import Literal, NamedTuple

from chalicelib.core.resources.content import named_models
from chalicelib.core.values import Json


class Tally(NamedTuple):
    requests: int = 0
    errors: int = 0
    mean_ms: float | None = None
    p99_ms: float | None = None

    @property
    def error_rate(self) -> float:
        return self.errors / self.requests if self.requests else 0


def pooled(tallies: Iterable[Tally]) -> Tally:
    """Percentiles cannot be added up, so that of the whole is their mean, weighted by requests."""
    busy = [one for one in tallies if one.requests]
    return Tally(
        sum(one.requests for one in busy),
        sum(one.errors for one in busy),
        _mean([(one.mean_ms, one.requests) for one in busy if one.mean_ms]),
        _mean([(one.p99_ms, one.requests) for one in busy if one.p99_ms]),
    )


def _mean(weighted: list[tuple[float, int]]) -> float | None:
    return sum(value * n for value, n in weighted) / sum(n for _, n in weighted) if weighted else None


class Meter(NamedTuple):
    """Which metrics an endpoint publishes, under which dimensions, and how often."""

    endpoint: str | None
    """None for components, which are known by their own names."""
    kind: Literal["instances", "serverless", "async"] = "instances"
    period: int = 60
    config: str | None = None
    """Tells the fleets of an update apart."""

    @classmethod
    def of(cls, endpoint: str, config: Json) -> "Meter":
        serverless = any("ServerlessConfig" in one for one in config.get("ProductionVariants", ()))
        metrics = config.get("MetricsConfig", {})
        period = (
            metrics.get("MetricPublishFrequencyInSeconds", 60) if metrics.get("EnableEnhancedMetrics") else 60
        )
        return cls(
            endpoint if named_models(config) else None,
            "async" if "AsyncInferenceConfig" in config else "serverless" if serverless else "instances",
            60 * math.ceil(period / 60),
        )
