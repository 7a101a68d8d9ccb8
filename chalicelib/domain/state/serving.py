"""What an endpoint serves, what it should, and what has served well."""

from collections.abc import Iterable
from datetime import datetime
from typing import Self

from pydantic import Field

from chalicelib.core.resources.component import ComponentRecord
from chalicelib.core.resources.endpoint import Endpoint, EndpointStatus
from chalicelib.core.resources.serving_record import ServingRecord
from chalicelib.core.values import Address, Json, Slice, Value
from chalicelib.domain.declaration.revision import Revision

_KEPT_REVISIONS = 20
_KEPT_COMBINATIONS = 10


class GoodRevision(Value):
    """A revision that served."""

    id: str
    combination: str
    document: Revision | Address
    """The whole revision until the state is saved, and from then on its place in the store."""
    since: datetime
    rollout: str | None
    models: dict[str, str]
    uses: tuple[str, ...]
    weights: dict[str, float] | None = None
    """The live weights when a rollout last left it. They differ from its own if somebody set them by hand."""
    counts: dict[str, int] = {}
    """Its variants' instances at that time."""
    weights_undone: bool = False
    """A rollback went back from its weights, so no later one returns to them unless it names this revision."""


class StrategyAside(Value):
    """While the endpoint's last strategy is the one that we `sent`, the user's is `own`."""

    sent: Json | None
    own: Json


class ServingState(Slice):
    endpoint_created: datetime | None = Field(default=None, alias="born")
    """The endpoint's CreationTime, when last seen."""
    creating: bool = False
    """We sent CreateEndpoint, and have not seen the endpoint in service since."""
    record: ServingRecord | None = None
    incoming: ServingRecord | None = None
    components: dict[str, ComponentRecord] = {}
    strategy_aside: StrategyAside | None = None
    brake: str | None = None
    """An alarm of ours that may exist. It is noted before it is made, so that no crash leaves it behind."""
    applied: Revision | None = None
    """The last revision that was rolled out or found in place."""
    good: tuple[GoodRevision, ...] = ()

    @property
    def deleted(self) -> bool:
        """Whether the endpoint, if it is absent, is absent because somebody deleted it."""
        return self.endpoint_created is not None and not self.creating

    @property
    def loaded(self) -> list[ServingRecord | ComponentRecord]:
        return [*filter(None, [self.record]), *self.components.values()]

    @property
    def combinations(self) -> list[GoodRevision]:
        return _newest_of_each_combination(self.good)

    def seen(self, endpoint: Endpoint, record: ServingRecord, incoming: ServingRecord | None) -> Self:
        creating = self.creating and endpoint.status != EndpointStatus.IN_SERVICE
        return self._with(
            endpoint_created=endpoint.created, record=record, incoming=incoming, creating=creating
        )

    def arrived(self, endpoint: Endpoint, record: ServingRecord) -> Self:
        return self._with(endpoint_created=endpoint.created, record=record, incoming=None, creating=False)

    def absent(self) -> Self:
        return self._with(record=None)

    def never_created(self) -> Self:
        return self._with(endpoint_created=None)

    def loading(self, incoming: ServingRecord, *, creating: bool = False) -> Self:
        return self._with(incoming=incoming, creating=creating or self.creating)

    def with_records(self, record: ServingRecord | None, components: dict[str, ComponentRecord]) -> Self:
        return self._with(record=record, components=components)

    def with_strategy_aside(self, aside: StrategyAside | None) -> Self:
        return self._with(strategy_aside=aside)

    def with_brake(self, name: str | None) -> Self:
        return self._with(brake=name)

    def with_applied(self, revision: Revision | None) -> Self:
        return self._with(applied=revision)

    def having_served(self, good: GoodRevision) -> Self:
        newest_first = [good, *(older for older in self.good if older.id != good.id)]
        # However often the weights change, the revisions that a rollback needs stay.
        needed = _newest_of_each_combination(newest_first)[:_KEPT_COMBINATIONS]
        return self.with_good(g for i, g in enumerate(newest_first) if i < _KEPT_REVISIONS or g in needed)

    def with_good(self, good: Iterable[GoodRevision]) -> Self:
        return self._with(good=tuple(good))


def _newest_of_each_combination(good: Iterable[GoodRevision]) -> list[GoodRevision]:
    newest: dict[str, GoodRevision] = {}
    for revision in good:
        newest.setdefault(revision.combination, revision)
    return list(newest.values())
