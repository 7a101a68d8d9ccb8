"""Reads an endpoint and everything that it or its declaration refers to."""

import functools
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from chalicelib.aws import alarms, components, sagemaker
from chalicelib.aws.clients import Aws
from chalicelib.aws.copies import FEW, Copies
from chalicelib.aws.sagemaker import CONFIGS
from chalicelib.core.documents.normal_form import COMPONENTS
from chalicelib.core.documents.secrets import scrubbed
from chalicelib.core.resources.component import component_content
from chalicelib.core.resources.content import named_models
from chalicelib.core.resources.endpoint import Endpoint, Resource
from chalicelib.core.resources.packages import Package, package_of
from chalicelib.core.resources.sources import Source
from chalicelib.core.values import Json, digest
from chalicelib.domain.declaration.revision import Revision
from chalicelib.domain.desired.tracking import off_stage
from chalicelib.domain.observation import Observation
from chalicelib.domain.sources.uses import readable, serving_sources, sources_of_content
from chalicelib.domain.state.state import State
from chalicelib.parts.drivers import DRIVERS
from chalicelib.service.reconcile.reader import CachedReader, Listings, Reader, own_group


def observe(
    aws: Aws,
    state: State,
    revisions: Iterable[Revision] = (),
    *,
    tags: bool = False,
    everything: bool = False,
    partial: bool = False,
    copies: Copies | None = None,
) -> tuple[Observation, Reader]:
    """Raises AwsError if anything cannot be read; with `partial`, only if a rollback cannot do without it.

    Also reads what these revisions name, and with `everything`, the whole of each part, declared or not. Gives
    the reader too, for whatever else the look turns out to need.
    """
    others = (state.heading_for, state.rollouts.rollback_to, state.spec.pins.config, state.applied)
    revisions, at = [*revisions, *filter(None, others)], aws.clock.now()
    endpoint = sagemaker.endpoint(aws.sagemaker, state.name)
    aws = replace(aws, account=endpoint.arn.split(":")[4]) if endpoint else aws
    reader, copies = (
        Reader(aws, partial=partial, hurried=bool(copies and copies.quick)),
        copies or Copies(aws.clock),
    )
    seen, listed = Observation(at=at, endpoint=endpoint), {}
    if endpoint:
        seen = seen.but(configs=_configs(reader, state, endpoint))
        listed = _components(aws, endpoint, seen.configs.get(endpoint.config))
    if max(len(listed), len(state.declaration.outline.components)) > FEW:
        reader, copies.stamps = CachedReader(reader, copies), _stamps(state)
    seen = _with_models(reader, state, seen.but(components=reader.components(listed)), revisions)
    seen = _with_parts(reader, state, seen, revisions, everything=everything)
    seen = _with_sources(reader, state, _with_registry(reader, state, seen))
    seen = _with_what_a_rollout_needs(reader, state, seen, tags=tags)
    return _scrubbed(seen.but(unread=str(reader.errors[0]) if reader.errors else None), state), reader


def _as_recorded(endpoint: Endpoint, name: str, body: Json) -> Resource:
    return Resource(name=name, arn="", created=endpoint.created, body=body)


def _configs(reader: Reader, state: State, endpoint: Endpoint) -> dict[str, Resource | None]:
    record = state.serving.record
    known = (
        {record.config_name: _as_recorded(endpoint, record.config_name, record.content.config)}
        if record and record.content
        else {}
    )
    return {name: reader.resource(CONFIGS, name, known.get(name)) for name in _config_names(state, endpoint)}


def _with_models(reader: Reader, state: State, seen: Observation, revisions: list[Revision]) -> Observation:
    recorded = {
        name: _as_recorded(seen.endpoint, name, body)
        for record in state.serving.loaded
        for name, body in record.models.items()
        if body and seen.endpoint
    }
    names, in_use = _model_names(state, seen, revisions), _model_names(state, seen, [])
    return seen.but(models=reader.models(names, in_use, recorded))


def _with_parts(
    reader: Reader, state: State, seen: Observation, revisions: list[Revision], *, everything: bool
) -> Observation:
    if seen.endpoint is None:
        return seen
    entries = state.parts.managed.union(*(one.entries for one in (state.declaration.outline, *revisions)))
    parts = {}
    for driver in DRIVERS:
        with reader.dispensable():
            parts[driver.part.stored_as] = driver.read(
                reader.aws, seen.endpoint.name, seen.hosts, lambda one: everything or one in entries
            )
    return seen.but(parts=parts)


def _with_registry(reader: Reader, state: State, seen: Observation) -> Observation:
    builds = [*map(seen.model_body, seen.models), *(slot.build for slot, _ in state.loaded_slots)]
    served = dict.fromkeys(filter(None, map(package_of, builds)))
    groups = dict.fromkeys(track.group for track in state.declaration.tracks.values())
    listings: Listings = {}
    with reader.dispensable():
        listings = reader.approved(
            groups, {group for arn in served if (group := own_group(arn, reader.aws.account))}
        )
        seen = seen.but(approved={group: listings[group] for group in groups})
    # A package that is still listed with its time of creation is as it was when it was loaded.
    created = {version.arn: version.created for versions in listings.values() for version in versions}
    found: dict[str, Package | None] = {
        arn: package.but(approved=True, approval="Approved")
        for record in state.serving.loaded
        for arn, package in record.packages.items()
        if arn in served and arn in created and created[arn] == package.created
    }
    # So is an adapter's, of which nothing but the approval matters any more.
    adapters = {slot.package for slot, _ in state.loaded_slots if slot.has_own_container} & created.keys()
    with reader.dispensable():
        found |= reader.packages(
            [arn for arn in served if arn not in found and arn not in adapters], listings
        )
    return seen.but(packages=found, off_stage=off_stage(state, seen))


def _with_sources(reader: Reader, state: State, seen: Observation) -> Observation:
    """Those of what was loaded, and of what would be if the endpoint read its config and models again."""
    if seen.endpoint is None:
        return seen
    named = sources_of_content(seen.content(seen.endpoint.config), seen.packages)
    users: dict[Source, list[str]] = {source: [] for source in readable([*serving_sources(state), *named])}
    models = {name: seen.model_body(name) for name in seen.models}
    for name, live in seen.components.items():
        for source in readable(sources_of_content(component_content(name, live.body, models), seen.packages)):
            users.setdefault(source, []).append(f"{name} {live.modified.timestamp()}")
    return seen.but(sources=reader.sources(users))


def _with_what_a_rollout_needs(reader: Reader, state: State, seen: Observation, *, tags: bool) -> Observation:
    aws, declaration = reader.aws, state.declaration
    if seen.endpoint and (tags or declaration.tags or (declaration.manages and not declaration.config_led)):
        with reader.dispensable():
            seen = seen.but(tags=sagemaker.tags(aws.sagemaker, seen.endpoint.arn))
    if not declaration.manages:
        return seen
    absent = [name for name in declaration.outline.components if name not in seen.components]
    # A running rollout was planned with this known, and may have a great many still to create.
    if absent and not (state.running and state.running.plan):
        with reader.dispensable():
            seen = seen.but(component_owners=components.owners(aws.sagemaker, absent, state.name))
    with reader.dispensable():
        seen = seen.but(alarms=alarms.states(aws.cloudwatch, declaration.verify.get("Alarms", ())))
    return seen


def _stamps(state: State) -> dict[str, str]:
    """Only a rollout that changes a host's entry, or mends a finding about it, changes its parts."""
    paths, last = " ".join(finding.path for finding in state.drift.findings), state.rollouts.finished
    return {
        host: digest([item, last and host.partition("/")[2] in paths and last.id])
        for items in (state.applied.parts.values() if state.applied else ())
        for host, item in items.items()
    }


def _components(aws: Aws, endpoint: Endpoint, config: Resource | None) -> dict[str, str]:
    hosts = (
        config is None or not named_models(config.body) or not all(one.images for one in endpoint.variants)
    )
    return components.marks(aws.sagemaker, endpoint.name) if hosts else {}


def _config_names(state: State, endpoint: Endpoint) -> list[str]:
    records = [record for record in (state.serving.record, state.serving.incoming) if record]
    owners = [record.stands_in_for for record in records if record.config_name == endpoint.config]
    owners += [name for one in state.rollouts.open for name in (one.scope.config, one.from_config)]
    return [name for name in dict.fromkeys([endpoint.config, endpoint.pending_config, *owners]) if name]


def _model_names(state: State, seen: Observation, revisions: list[Revision]) -> list[str]:
    layouts = [config.body for config in seen.configs.values() if config]
    layouts.append({COMPONENTS: {name: live.body for name, live in seen.components.items()}})
    names = [name for layout in layouts for name in named_models(layout).values()]
    if seen.endpoint and state.serving.record and state.serving.record.config_name == seen.endpoint.config:
        names += state.serving.record.models
    names += [
        model
        for name, record in state.serving.components.items()
        if name in seen.components
        for model in record.models
    ]
    names += state.declaration.others_models
    names += [
        name for revision in revisions for name in revision.model_keys.values() if name not in revision.models
    ]
    return list(dict.fromkeys(names))


def environments_of(state: State) -> list[Json]:
    """Everything in the state that may hold a container's environment."""
    plan = state.running.plan if state.running else None
    holders = (state.spec.declared, *state.serving.loaded, state.serving.incoming, plan)
    return [holder.model_dump() for holder in holders if holder]


def _scrubbed(seen: Observation, state: State) -> Observation:
    """A container that fails to start may have printed its environment into AWS's reason."""

    @functools.cache
    def holders() -> list[Any]:
        live: list[Any] = [
            *seen.models.values(),
            *seen.components.values(),
        ]
        live += [each for reading in seen.parts.values() for each in reading.items.values()]
        return [environments_of(state), [each.model_dump() for each in live if each]]

    @functools.cache
    def safe(failure: str) -> str:
        return scrubbed(failure, *holders())

    def clean(one: Any) -> Any:
        return one.but(failure=safe(one.failure)) if getattr(one, "failure", None) else one

    return seen.but(
        endpoint=clean(seen.endpoint),
        components={name: clean(live) for name, live in seen.components.items()},
        parts={
            part: replace(reading, items={key: clean(live) for key, live in reading.items.items()})
            for part, reading in seen.parts.items()
        },
    )
