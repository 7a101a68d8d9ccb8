"""Notes which version of each source was loaded."""

from collections.abc import Mapping
from datetime import datetime
from typing import TypeVar

from chalicelib.core.resources.component import ComponentRecord, base_of
from chalicelib.core.resources.fingerprint import list_fingerprint, time_fingerprint
from chalicelib.core.resources.serving_record import ServingRecord
from chalicelib.core.resources.sources import UNKNOWN_VERSION, Loads
from chalicelib.domain.observation import Observation
from chalicelib.domain.situation import Situation
from chalicelib.domain.sources.uses import serving_sources, sources_in
from chalicelib.domain.state.state import State

Record = TypeVar("Record", ServingRecord, ComponentRecord)

_MOST_UNWATCHED_TOLD = 10


def with_sources_noted(situation: Situation) -> State:
    state, seen, endpoint = situation.state, situation.seen, situation.seen.endpoint
    record, components = state.serving.record, dict(state.serving.components)
    if record and endpoint and situation.steady:
        loaded_by = endpoint.resolved_at or endpoint.modified
        record = _noted(record, seen, loaded_by, endpoint.digests, _proof(endpoint.digests))
    for name, live in seen.components.items():
        if name in components and not live.busy:
            # An adapter has no copies to scale, so it is modified only by being loaded.
            proof = time_fingerprint(live.modified) if base_of(live.body) else _proof(live.digests)
            components[name] = _noted(
                components[name], seen, live.resolved_at or live.modified, live.digests, proof
            )
    serving = state.serving.with_records(record, components)
    if state.applied and not (state.running or serving.cut_short):
        applied, versions = state.applied.id, serving.versions
        if any(good.id == applied and good.versions != versions for good in serving.good) and (
            not situation.strayed(state.applied)
        ):
            serving = serving.with_good(
                g.but(versions=versions) if g.id == applied else g for g in serving.good
            )
    read = {one: seen.sources[one.key] for one in serving_sources(serving) if one.key in seen.sources}
    unwatched = {stored.unwatched: one.address for one, stored in read.items() if stored.unwatched}
    look = state.last_look.with_sources(
        {one.key: stored.fingerprint for one, stored in read.items()},
        tuple(f"{address}: {why}" for why, address in unwatched.items())[:_MOST_UNWATCHED_TOLD],
    )
    return state.having(serving, look)


def _proof(digests: Mapping[str, str]) -> str:
    return list_fingerprint(digests.values())


def _noted(
    record: Record, seen: Observation, loaded_by: datetime, digests: Mapping[str, str], proof: str
) -> Record:
    """What was written after `loaded_by` is not what was loaded. Scaling moves that time, so it proves no new load."""
    if proof and record.loads.proof not in ("", proof):
        # Somebody loaded it again under the same names.
        packages = {arn: seen.packages.get(arn) or one for arn, one in record.packages.items()}
        record = record.but(loads=Loads(), packages=packages)
    versions = {}
    for source in sources_in(record.content, record.packages):
        stored, running = seen.stored(source), digests.get(source.address)
        if source.key in record.loads.versions:
            versions[source.key] = record.loads.versions[source.key]
        elif stored is None or stored.unwatched or stored.place_is_gone:
            continue
        else:
            newer = stored.written and stored.written > loaded_by
            inferred = None if newer else stored.version
            versions[source.key] = (
                (inferred if stored.index else None) or running or inferred or UNKNOWN_VERSION
            )
    loads = Loads(proof=proof or record.loads.proof, versions=versions)
    return record.but(loads=loads) if versions else record
