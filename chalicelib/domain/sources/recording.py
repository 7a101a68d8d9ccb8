"""Notes which version of each source was loaded."""

from collections.abc import Mapping
from datetime import datetime
from typing import TypeVar

from chalicelib.core.resources.component import ComponentRecord, base_of
from chalicelib.core.resources.fingerprint import list_fingerprint, time_fingerprint
from chalicelib.core.resources.serving_record import ServingRecord
from chalicelib.core.resources.slots import sources_in
from chalicelib.core.resources.sources import UNKNOWN_VERSION, Loads
from chalicelib.domain import door
from chalicelib.domain.desired.resolve import wanted_slots
from chalicelib.domain.observation import Observation
from chalicelib.domain.situation import Situation
from chalicelib.domain.sources.uses import serving_sources, sources_of_content
from chalicelib.domain.state.state import State

Record = TypeVar("Record", ServingRecord, ComponentRecord)

_MOST_UNWATCHED_TOLD = 10


def with_sources_noted(situation: Situation) -> State:
    state, seen, endpoint = situation.state, situation.seen, situation.seen.endpoint
    record, components = state.serving.record, dict(state.serving.components)
    first_sight = state.last_look.checked_at is None
    if record and endpoint and situation.steady:
        loaded_by, config = endpoint.resolved_at or endpoint.modified, seen.configs.get(endpoint.config)
        earliest = max(endpoint.created, config.created) if first_sight and config else loaded_by
        record = _noted(record, seen, (earliest, loaded_by), endpoint.digests, _proof(endpoint.digests))
    for name, live in seen.components.items():
        if name in components and not live.busy:
            # An adapter has no copies to scale, so it is modified only by being loaded.
            proof = time_fingerprint(live.modified) if base_of(live.body) else _proof(live.digests)
            loaded_by = live.resolved_at or live.modified
            made = [model.created for one in components[name].models if (model := seen.models.get(one))]
            earliest = max([live.created, *made]) if first_sight and not base_of(live.body) else loaded_by
            components[name] = _noted(components[name], seen, (earliest, loaded_by), live.digests, proof)
    serving = state.serving.with_records(record, components)
    state = state.having(serving)
    read = {one: seen.sources[one.key] for one in serving_sources(state) if one.key in seen.sources}
    unwatched = {stored.unwatched: one.address for one, stored in read.items() if stored.unwatched}
    look = state.last_look.with_sources(
        {one.key: stored.fingerprint for one, stored in read.items()},
        tuple(f"{address}: {why}" for why, address in unwatched.items())[:_MOST_UNWATCHED_TOLD],
    )
    return state.having(look, state.standing.approving(_approved(state, seen)))


def _approved(state: State, seen: Observation) -> dict[str, dict[str, str]]:
    """What serves is approved. Of what is only wanted, the first reading counts."""
    approved, found = state.standing.approved, dict[str, dict[str, str]]()
    for slot in wanted_slots(state, seen):
        read = ((source, seen.stored(source)) for source in sources_in(slot.build, seen.packages))
        first = {
            source.key: stored and door.version_when_approved(seen, slot, stored) for source, stored in read
        }
        found[slot.origin] = {key: one for key, one in first.items() if one} | approved.get(slot.origin, {})
    for slot, record in state.loaded_slots:
        keys = {source.key for source in sources_in(slot.build, record.packages)}
        loaded = {key: version for key, version in record.loads.versions.items() if key in keys}
        found[slot.origin] = found.get(slot.origin, approved.get(slot.origin, {})) | loaded
    return found


def _proof(digests: Mapping[str, str]) -> str:
    return list_fingerprint(digests.values())


def _noted(
    record: Record,
    seen: Observation,
    between: tuple[datetime, datetime],
    digests: Mapping[str, str],
    proof: str,
) -> Record:
    """It was loaded `between` two times. Scaling moves the later one, so of what was written there nobody can tell."""
    earliest, loaded_by = between
    if proof and record.loads.proof not in ("", proof):
        # Somebody loaded it again under the same names.
        packages = {arn: (seen.packages.get(arn) or one).to_keep() for arn, one in record.packages.items()}
        record = record.but(loads=Loads(), packages=packages)
    versions, unsure = {}, list(record.loads.unsure)
    for source in sources_of_content(record.content, record.packages):
        stored, running = seen.stored(source), digests.get(source.address)
        if source.key in record.loads.versions:
            versions[source.key] = record.loads.versions[source.key]
        elif stored is None or stored.unwatched or stored.place_is_gone:
            continue
        else:
            newer = stored.written and stored.written > loaded_by
            inferred = None if newer else stored.version
            if inferred and not running and stored.written and stored.written > earliest:
                unsure.append(source.address)
            versions[source.key] = (
                (inferred if stored.index else None) or running or inferred or UNKNOWN_VERSION
            )
    loads = Loads(proof=proof or record.loads.proof, versions=versions, unsure=tuple(unsure))
    return record.but(loads=loads) if versions else record
