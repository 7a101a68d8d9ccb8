"""How a model answers a minute's requests. Pure and seeded, so the judge's benchmark draws from it too."""

import math
from dataclasses import dataclass
from random import Random
from statistics import NormalDist
from typing import Literal

_REQUEST_SPREAD = 0.35
"""Of the logarithm of one request's latency, which puts the 99th percentile at about twice the mean."""
_MINUTE_SPREAD = 0.05
"""Of what slows or speeds a whole minute of one model, which no number of requests averages away."""
_NORMAL = NormalDist()


Failing = Literal["status", "breaking_off", "expiring"]


@dataclass(frozen=True)
class Behaviour:
    error_rate: float = 0.001
    latency_ms: float = 50
    """The mean."""
    fails_by: Failing = "status"


@dataclass(frozen=True)
class Answers:
    requests: int
    errors: int
    mean_ms: float
    tail_luck: float
    """How far the sample's percentiles fall from the true ones, in standard errors."""

    def percentile_ms(self, percent: float) -> float:
        edge = 1 / (self.requests + 1)
        share = min(max(percent / 100, edge), 1 - edge)
        z = _NORMAL.inv_cdf(share)
        error = math.sqrt(share * (1 - share) / self.requests) / _NORMAL.pdf(z)
        return self.mean_ms * math.exp(_REQUEST_SPREAD * (z + self.tail_luck * error - _REQUEST_SPREAD / 2))


def answer(chance: Random, behaviour: Behaviour, requests: int) -> Answers:
    spread = math.hypot(_MINUTE_SPREAD, _REQUEST_SPREAD / math.sqrt(max(requests, 1)))
    mean = behaviour.latency_ms * chance.lognormvariate(0, spread)
    return Answers(requests, _binomial(chance, requests, behaviour.error_rate), mean, chance.gauss())


def _binomial(chance: Random, trials: int, rate: float) -> int:
    if rate > 0.5:
        return trials - _binomial(chance, trials, 1 - rate)
    if rate == 0:
        return 0
    if trials * rate > 50:
        return round(chance.gauss(trials * rate, math.sqrt(trials * rate * (1 - rate))))
    hits, position = 0, 0.0
    # Skips from one hit to the next.
    while (position := position + 1 + math.log(1 - chance.random()) // math.log1p(-rate)) <= trials:
        hits += 1
    return hits
