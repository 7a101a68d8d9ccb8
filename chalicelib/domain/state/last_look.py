"""What the last look at an endpoint found, and what it concluded."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Self

from pydantic import Field

from chalicelib.core.resources.component import Component
from chalicelib.core.resources.endpoint import Endpoint, Stage
from chalicelib.core.values import Slice, Value
from chalicelib.gates.gate import Wait, Waiting


class Serving(Value):
    name: str
    model_package: str | None = None
    image: str | None = None
    model_data: str | None = None
    instance_type: str | None = None
    weight: float | None = None
    count: int | None = None
    shadow: bool = False
    component: bool = False

    @property
    def takes_traffic(self) -> bool:
        return self.weight != 0 and self.count != 0


class LastLook(Slice):
    checked_at: datetime | None = None
    unknown: str | None = None
    unknown_since: datetime | None = None
    failed_looks: int = 0
    endpoint_status: str | None = None
    busy_since: datetime | None = None
    parts_busy_since: datetime | None = None
    serving: tuple[Serving, ...] = ()
    stages: tuple[Stage, ...] = ()
    fingerprints: dict[str, str] = Field(default={}, alias="marks")
    """For each resource that was read, what a list call will show while it has not changed."""
    groups: tuple[str, ...] = ()
    sources: dict[str, str] = {}
    """By each source's key, a fingerprint of what S3 or ECR held, for the hourly check."""
    unwatched: tuple[str, ...] = ()

    desired: str | None = None
    waiting: Waiting | None = None
    waiting_reason: str | None = None
    blocked: tuple[str, ...] = ()
    at_the_door: bool = False
    """Whether something waits for bytes or a package to change, which no listing would show."""
    due: tuple[str, ...] = ()
    """What would be changed, were it not for a freeze or a missing grant."""
    wake_at: datetime | None = None
    """When a soak, a freeze, a mute or a block ends."""

    def unreadable(self, why: str, at: datetime) -> Self:
        return self._with(
            unknown=why, unknown_since=self.unknown_since or at, failed_looks=self.failed_looks + 1
        )

    def unfinished(self, why: str, at: datetime) -> Self:
        """A look that has made progress has not failed."""
        return self._with(unknown=why, unknown_since=at)

    def readable(self) -> Self:
        return self._with(unknown=None, unknown_since=None, failed_looks=0)

    def seeing(
        self,
        endpoint: Endpoint | None,
        components: Iterable[Component],
        serving: tuple[Serving, ...],
        at: datetime,
    ) -> Self:
        busy = [one for one in components if one.busy]
        return self._with(
            endpoint_status=endpoint.status if endpoint else None,
            busy_since=(self.busy_since or min(endpoint.modified, at))
            if endpoint and endpoint.busy
            else None,
            parts_busy_since=min((one.modified for one in busy), default=None),
            serving=serving,
            stages=(
                *(endpoint.stages if endpoint and endpoint.busy else ()),
                *(Stage(name=one.name, stage=one.status, component=True) for one in busy),
            ),
        )

    def watching(self, fingerprints: dict[str, str], groups: tuple[str, ...], at: datetime) -> Self:
        return self._with(fingerprints=fingerprints, groups=groups, checked_at=at)

    def with_sources(self, fingerprints: dict[str, str], unwatched: tuple[str, ...]) -> Self:
        return self._with(sources=fingerprints, unwatched=unwatched)

    def concluding(
        self,
        desired: str | None = None,
        wait: Wait | None = None,
        due: tuple[str, ...] = (),
        wake_at: datetime | None = None,
        gates: Mapping[str, str] | None = None,
        blocked: tuple[str, ...] = (),
        at_the_door: bool = False,
    ) -> Self:
        return self._with(
            desired=desired,
            waiting=wait.reason if wait else None,
            waiting_reason=(wait.message or None) if wait else None,
            blocked=blocked,
            at_the_door=at_the_door,
            due=due,
            wake_at=wake_at,
            fingerprints={**self.fingerprints, **(gates or {})},
        )
