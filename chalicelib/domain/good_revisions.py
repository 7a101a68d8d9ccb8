"""The revisions that have served, which are what a rollback can go back to."""

from datetime import datetime
from itertools import pairwise
from typing import NamedTuple

from chalicelib.domain.dials import Weights, weights
from chalicelib.domain.naming import resource_key
from chalicelib.domain.revision import Revision
from chalicelib.domain.state import GoodRevision, State

_KEPT_REVISIONS = 20
_KEPT_COMBINATIONS = 10


class Earlier(NamedTuple):
    good: GoodRevision
    revision: Revision | None
    """None if its stored content is lost."""

    @property
    def weights(self) -> dict[str, float]:
        """The weights that it served with."""
        return self.good.weights or (weights(self.revision.config) if self.revision else {})


def settled_on(state: State, revision: Revision, at: datetime, rollout: str | None = None) -> State:
    """Notes that this revision is in place, which makes it one to roll back to."""
    record = state.record
    state = state.but(applied=revision)
    if record is None or not record.known or (state.declaration.config_led and not revision.components):
        return state
    if any(block.cause.judged and block.covers(revision) for block in state.blocks):
        return state
    earlier = next((good for good in state.good[:1] if good.id == revision.id), None)
    good = GoodRevision(
        id=revision.id,
        combination=revision.combination_id,
        document=revision,
        since=earlier.since if earlier else at,
        rollout=earlier.rollout if earlier else rollout,
        models=revision.summary,
        uses=(
            resource_key("config", record.config_name),
            *(resource_key("model", n) for one in state.loaded for n in one.models),
        ),
    )
    newest_first = [good, *(older for older in state.good if older.id != good.id)]
    # However often the weights change, the revisions that a rollback needs stay.
    needed = distinct(newest_first)[:_KEPT_COMBINATIONS]
    return state.but(good=tuple(g for i, g in enumerate(newest_first) if i < _KEPT_REVISIONS or g in needed))


def restated(state: State, revision: Revision, at: datetime) -> State:
    """This revision is the applied one in a declaration's words, so the two are one good revision."""
    newest, applied = next(iter(state.good), None), state.applied
    if not (newest and applied and newest.id == applied.id and newest.rollout is None):
        return settled_on(state, revision, at)
    replaced = settled_on(state.but(good=state.good[1:]), revision, newest.since)
    return replaced if replaced.good != state.good[1:] else state.but(applied=revision)


def leaving(state: State, live: Weights) -> State:
    """Notes the weights that the applied revision had, as a rollout begins."""
    serving = state.applied and state.applied.id
    return state.but(good=tuple(g.but(weights=dict(live)) if g.id == serving else g for g in state.good))


def without_twins(good: tuple[GoodRevision, ...]) -> tuple[GoodRevision, ...]:
    """The first release listed an adopted endpoint twice in one moment, and never stored the older of the two."""
    twins = [
        older
        for newer, older in pairwise(good)
        if older.rollout is None and (older.since, older.uses) == (newer.since, newer.uses)
    ]
    return tuple(one for one in good if one not in twins)


def distinct(good: list[GoodRevision]) -> list[GoodRevision]:
    """The newest of each set of revisions that differ only in weights and counts."""
    newest: dict[str, GoodRevision] = {}
    for revision in good:
        newest.setdefault(revision.combination, revision)
    return list(newest.values())
