"""Where requests went in each minute. Only changes are kept, so idle weeks cost next to nothing."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from random import Random
from typing import Literal

from sagekeeper.sandbox.aws.account import Account
from sagekeeper.sandbox.aws.metrics.answers import Answers, Behaviour, answer
from sagekeeper.sandbox.aws.sagemaker.component import Component
from sagekeeper.sandbox.aws.sagemaker.fleet import Endpoint, Fleet, Variant
from sagekeeper.sandbox.aws.sagemaker.models import Loaded
from sagekeeper.sandbox.aws.sagemaker.runtime import NOT_SERVING
from sagekeeper.sandbox.aws.sagemaker.service import SageMaker

Kind = Literal["instances", "serverless", "async", "component"]
Dimensions = frozenset[tuple[str, str]]
_ANSWERING = ("InService", "Updating")


@dataclass(frozen=True)
class Host:
    """A variant of one config, or a component."""

    dimensions: Dimensions
    kind: Kind
    units: int
    """Instances or copies."""
    every: int = 1
    """The minutes between two of its data points."""

    def listings(self) -> set[Dimensions]:
        """A variant is found with or without its config's name, and by no other set of dimensions."""
        return {self.dimensions, frozenset(d for d in self.dimensions if d[0] != "EndpointConfigName")}


@dataclass(frozen=True)
class Flow:
    host: Host
    per_minute: float
    behaviour: Behaviour

    def requests(self, first: int, end: int) -> int:
        """Exact, so that a day's sum is the sum of its minutes."""
        rate = round(self.per_minute * 1_000_000)
        return end * rate // 1_000_000 - first * rate // 1_000_000

    def answers(self, minute: int) -> Answers:
        chance = Random(f"{sorted(self.host.dimensions)}{minute}")
        return answer(chance, self.behaviour, self.requests(minute, minute + 1))


@dataclass
class Spell:
    """A flow from the minute `first` until before the minute `end`, both counted from 1970."""

    flow: Flow
    first: int
    end: float = math.inf


class Traffic:
    def __init__(self, account: Account, sagemaker: SageMaker) -> None:
        self._account = account
        self._sagemaker = sagemaker
        self._spells: dict[Dimensions, list[Spell]] = {}
        self._open: dict[Flow, Spell] = {}
        self._seen: object = None
        self._watching = False
        sagemaker.runtime.on_answer.append(self._count)

    def watch(self) -> None:
        """What holds in the middle of a minute counts for all of it."""
        if not self._watching:
            self._watching = True
            self._account.clock.change_after((30 - self._account.clock.epoch()) % 60, self._look)

    def spells(self, dimensions: Dimensions) -> list[Spell]:
        """Includes the zeros of a variant on instances. Serverless variants and components publish none."""
        name = dict(dimensions).get("EndpointName", "")
        endpoint = self._sagemaker.endpoints.records.current(name)
        idle = []
        if endpoint and endpoint.fleet and not endpoint.fleet.serverless:
            hosts = [_host(endpoint, endpoint.fleet, each) for each in endpoint.fleet.variants.values()]
            since = math.ceil(endpoint.created_at / 60)
            idle = [Spell(Flow(h, 0, Behaviour()), since) for h in hosts if dimensions in h.listings()]
        return idle + self._spells.get(dimensions, [])

    def _look(self) -> None:
        faults, minute = self._account.faults, int(self._account.clock.epoch() // 60)
        # Whatever changes an endpoint announces itself with an event. A component may not.
        components = [each.moves for each in self._sagemaker.components.records.all_current()]
        seen = (len(self._account.events), components, dict(faults.traffic), list(faults.behaviours))
        if seen != self._seen:
            self._seen = seen
            flows = [flow for name, rate in faults.traffic.items() for flow in self._flows(name, rate)]
            for ended in self._open.keys() - set(flows):
                self._open.pop(ended).end = minute
            for flow in flows:
                if flow.per_minute and flow not in self._open:
                    self._open[flow] = self._keep(Spell(flow, minute))
        self._watching = bool(faults.traffic)
        if self._watching:
            self._account.clock.change_after((minute + 1.5) * 60 - self._account.clock.epoch(), self._look)

    def _keep(self, spell: Spell) -> Spell:
        for dimensions in spell.flow.host.listings():
            self._spells.setdefault(dimensions, []).append(spell)
        return spell

    def _count(self, endpoint: Endpoint, served: Variant | Component) -> None:
        """A real InvokeEndpoint, which was answered without an error."""
        assert endpoint.fleet is not None
        host = _host(endpoint, endpoint.fleet, served) if isinstance(served, Variant) else _copies(served)
        minute = int(self._account.clock.epoch() // 60)
        self._keep(Spell(Flow(host, 1, Behaviour(error_rate=0)), minute, minute + 1))

    def _flows(self, name: str, rate: float) -> Iterator[Flow]:
        endpoint = self._sagemaker.endpoints.records.current(name)
        if endpoint is None or endpoint.fleet is None or endpoint.status in NOT_SERVING:
            return
        if endpoint.fleet.hosts_components:
            serving = [c for c in self._sagemaker.components.on(endpoint) if c.status in _ANSWERING]
            for each in serving:
                yield Flow(_copies(each), rate / len(serving), self._behaviour([each.build.loaded]))
            return
        moved = float(endpoint.stage.traffic) if endpoint.pending and endpoint.stage else 0
        for fleet, share in ((endpoint.fleet, 1 - moved), (endpoint.pending, moved)):
            if fleet:
                # A shadow's weight is the part of production's requests that is copied to it.
                total = sum(variant.current.weight for variant in fleet.production) or 1
                for variant in fleet.variants.values():
                    part = rate * share * min(1, variant.current.weight / total)
                    yield Flow(_host(endpoint, fleet, variant), part, self._behaviour(variant.containers))

    def _behaviour(self, containers: list[Loaded]) -> Behaviour:
        places = [str(place) for loaded in containers for place in (loaded.image, loaded.model_data) if place]
        latest_first = reversed(self._account.faults.behaviours)
        return next((how for text, how in latest_first if any(text in p for p in places)), Behaviour())


def _host(endpoint: Endpoint, fleet: Fleet, variant: Variant) -> Host:
    names = {"EndpointName": endpoint.name, "VariantName": variant.name}
    kind: Kind = "async" if fleet.asynchronous else "serverless" if fleet.serverless else "instances"
    dimensions = frozenset((names | {"EndpointConfigName": fleet.config_name}).items())
    metrics = fleet.config.get("MetricsConfig", {})
    seconds = (
        metrics.get("MetricPublishFrequencyInSeconds", 60) if metrics.get("EnableEnhancedMetrics") else 60
    )
    return Host(dimensions, kind, variant.current.count or 1, math.ceil(seconds / 60))


def _copies(component: Component) -> Host:
    return Host(frozenset({("InferenceComponentName", component.name)}), "component", component.copies or 1)
