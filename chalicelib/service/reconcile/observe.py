"""Reads an endpoint and everything that it or its declaration refers to."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from chalicelib.aws import alarms, components, registry, sagemaker
from chalicelib.aws.clients import Aws
from chalicelib.aws.errors import AwsError
from chalicelib.aws.sagemaker import CONFIGS, MODELS
from chalicelib.core.documents.normal_form import COMPONENTS
from chalicelib.core.documents.secrets import scrubbed
from chalicelib.core.resources.component import Component
from chalicelib.core.resources.content import slots
from chalicelib.core.resources.endpoint import Endpoint, Resource
from chalicelib.core.resources.kinds import ResourceType
from chalicelib.core.resources.packages import Package, package_of
from chalicelib.core.values import Json
from chalicelib.domain.declaration.revision import Revision
from chalicelib.domain.observation import Observation
from chalicelib.domain.state.state import State
from chalicelib.parts.drivers import DRIVERS


def observe(
    aws: Aws,
    state: State,
    packages: Iterable[str] = (),
    revisions: Iterable[Revision] = (),
    *,
    tags: bool = False,
    everything: bool = False,
    partial: bool = False,
) -> Observation:
    """Raises AwsError if anything cannot be read; with `partial`, only if a rollback cannot do without it.

    Also reads the packages and revisions that a request is about to judge, and with `everything`, the
    whole of each part, declared or not.
    """
    at, declaration = aws.clock.now(), state.declaration
    others = (state.heading_for, state.rollouts.rollback_to, state.spec.pins.config, state.applied)
    revisions = [*revisions, *filter(None, others)]
    endpoint = sagemaker.endpoint(aws.sagemaker, state.name)
    errors: list[AwsError] = []

    def read(of: ResourceType, name: str) -> Resource | None:
        """For a rollback, the record of what was loaded stands in for a config or model that cannot be read."""
        try:
            return sagemaker.resource(aws.sagemaker, of, name)
        except AwsError as error:
            if not (partial and endpoint and (body := _as_recorded(state, of, name))):
                raise
            errors.append(error)
            return Resource(name=name, arn="", created=endpoint.created, body=body)

    seen = Observation(at=at, endpoint=endpoint)
    if endpoint:
        configs = {name: read(CONFIGS, name) for name in _config_names(state, endpoint)}
        seen = seen.but(configs=configs, components=_components(aws, endpoint, configs.get(endpoint.config)))
    names = _model_names(state, seen, revisions)
    seen = seen.but(models={name: read(MODELS, name) for name in names})

    @contextmanager
    def dispensable() -> Iterator[None]:
        try:
            yield
        except AwsError as error:
            if not partial:
                raise
            errors.append(error)

    if endpoint:
        entries = {entry for revision in (declaration.outline, *revisions) for entry in revision.entries}
        entries |= state.parts.managed
        for driver in DRIVERS:
            with dispensable():
                reading = driver.read(
                    aws, endpoint.name, seen.hosts, lambda one: everything or one in entries
                )
                seen = seen.but(parts=seen.parts | {driver.part.stored_as: reading})
    with dispensable():
        groups = dict.fromkeys(track.group for track in declaration.tracks.values())
        seen = seen.but(
            approved={group: registry.approved_versions(aws.sagemaker, group) for group in groups}
        )
    models = [
        *map(seen.model_body, names),
        *(model for record in state.serving.loaded for model in record.models.values()),
    ]
    with dispensable():
        for arn in dict.fromkeys([*filter(None, map(package_of, models)), *packages]):
            seen = seen.but(packages=seen.packages | {arn: _package(aws, state, seen, arn)})
    if endpoint and (tags or declaration.tags or (declaration.manages and not declaration.config_led)):
        with dispensable():
            seen = seen.but(tags=sagemaker.tags(aws.sagemaker, endpoint.arn))
    if declaration.manages:
        with dispensable():
            seen = seen.but(alarms=alarms.states(aws.cloudwatch, declaration.verify.get("Alarms", ())))
    return _scrubbed(seen.but(unread=str(errors[0]) if errors else None), state)


def _as_recorded(state: State, of: ResourceType, name: str) -> Json | None:
    record = state.serving.record
    if of is CONFIGS:
        return record.content.config if record and record.content and record.config_name == name else None
    return next((one.models[name] for one in state.serving.loaded if name in one.models), None)


def _components(aws: Aws, endpoint: Endpoint, config: Resource | None) -> dict[str, Component]:
    hosts = config is None or not slots(config.body) or not all(one.images for one in endpoint.variants)
    return components.on_endpoint(aws.sagemaker, endpoint.name) if hosts else {}


def _config_names(state: State, endpoint: Endpoint) -> list[str]:
    records = [record for record in (state.serving.record, state.serving.incoming) if record]
    owners = [record.stands_in_for for record in records if record.config_name == endpoint.config]
    return [name for name in dict.fromkeys([endpoint.config, endpoint.pending_config, *owners]) if name]


def _model_names(state: State, seen: Observation, revisions: list[Revision]) -> list[str]:
    layouts = [config.body for config in seen.configs.values() if config]
    layouts.append({COMPONENTS: {name: live.body for name, live in seen.components.items()}})
    names = [name for layout in layouts for name in slots(layout).values()]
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
        name for revision in revisions for name in revision.slots.values() if name not in revision.models
    ]
    return list(dict.fromkeys(names))


def _package(aws: Aws, state: State, seen: Observation, arn: str) -> Package | None:
    """A package that was read before, and that a listing shows to be approved, is not read again."""
    known = next((record.packages[arn] for record in state.serving.loaded if arn in record.packages), None)
    listed = (version for versions in seen.approved.values() for version in versions)
    if known and any((version.arn, version.created) == (arn, known.created) for version in listed):
        return known.but(approved=True, approval="Approved")
    return registry.package(
        aws.sagemaker, arn, seen.endpoint.arn.split(":")[4] if seen.endpoint else aws.account
    )


def environments_of(state: State) -> list[Json]:
    """Everything in the state that may hold a container's environment."""
    plan = state.running.plan if state.running else None
    holders = (state.spec.declared, *state.serving.loaded, state.serving.incoming, plan)
    return [holder.model_dump() for holder in holders if holder]


def _scrubbed(seen: Observation, state: State) -> Observation:
    """A container that fails to start may have printed its environment into AWS's reason."""

    def clean(one: Any) -> Any:
        if not getattr(one, "failure", None):
            return one
        live: list[Any] = [
            *seen.models.values(),
            *seen.components.values(),
        ]
        live += [each for reading in seen.parts.values() for each in reading.items.values()]
        known = [each.model_dump() for each in live if each]
        return one.but(failure=scrubbed(one.failure, environments_of(state), known))

    return seen.but(
        endpoint=clean(seen.endpoint),
        components={name: clean(live) for name, live in seen.components.items()},
        parts={
            part: replace(reading, items={key: clean(live) for key, live in reading.items.items()})
            for part, reading in seen.parts.items()
        },
    )
