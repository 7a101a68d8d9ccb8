"""The revisions that have served, which are what a rollback can go back to."""

from datetime import datetime

from chalicelib.core.resources.endpoint import Endpoint
from chalicelib.core.resources.kinds import resource_key
from chalicelib.core.resources.traffic import Capacity
from chalicelib.domain.declaration.revision import Revision
from chalicelib.domain.state.serving import GoodRevision
from chalicelib.domain.state.state import State


def settled_on(state: State, revision: Revision, at: datetime, rollout: str | None = None) -> State:
    """Notes that this revision is in place, which makes it one to roll back to."""
    serving = state.serving.with_applied(revision)
    record, owners = serving.record, state.declaration.config_led and not revision.components
    if (
        record is None
        or not record.known
        or owners
        or state.standing.cut_short
        or state.standing.against(revision)
    ):
        return state.having(serving)
    earlier = next((good for good in serving.good[:1] if good.id == revision.id), None)
    models = (resource_key("model", name) for one in serving.loaded for name in one.models)
    good = GoodRevision(
        id=revision.id,
        combination=revision.combination_id,
        document=revision,
        since=earlier.since if earlier else at,
        rollout=earlier.rollout if earlier else rollout,
        models=revision.summary,
        uses=(resource_key("config", record.config_name), *models),
    )
    return state.having(serving.having_served(good))


def restated(state: State, revision: Revision, at: datetime) -> State:
    """This revision is the applied one in a declaration's words, so the two are one good revision."""
    good, applied = state.serving.good, state.applied
    if not (good and applied and good[0].id == applied.id and good[0].rollout is None):
        return settled_on(state, revision, at)
    replaced = settled_on(state.having(state.serving.with_good(good[1:])), revision, good[0].since)
    return (
        replaced if replaced.serving.good != good[1:] else state.having(state.serving.with_applied(revision))
    )


def leaving(state: State, endpoint: Endpoint) -> State:
    """Notes the weights and counts that the applied revision had, as a rollout begins."""
    applied = state.applied.id if state.applied else None
    counts = {v.name: n for v in endpoint.variants if (n := v.capacities.get(Capacity.INSTANCES))}
    good = (
        g.but(weights=endpoint.weights, counts=counts) if g.id == applied else g for g in state.serving.good
    )
    return state.having(state.serving.with_good(good))
