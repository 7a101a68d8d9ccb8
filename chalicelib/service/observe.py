"""Reads an endpoint and everything that it or its declaration refers to."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from chalicelib.aws import alarms, autoscaling, components, monitors, registry, sagemaker
from chalicelib.aws.errors import AwsError, OutOfTime
from chalicelib.domain.content import slots
from chalicelib.domain.marks import scalable_keys
from chalicelib.domain.normal import COMPONENTS
from chalicelib.domain.observation import Endpoint, Observation, Resource
from chalicelib.domain.packages import Package, package_of
from chalicelib.domain.parts.components import Component
from chalicelib.domain.revision import Revision
from chalicelib.domain.secrets import scrubbed
from chalicelib.domain.state import State
from chalicelib.service.context import Aws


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
    revisions = [
        *revisions,
        *filter(None, [state.target, state.rollback_to, state.pins.config, state.applied]),
    ]
    endpoint = sagemaker.endpoint(aws.sagemaker, state.name)
    seen = Observation(at=at, endpoint=endpoint)
    if endpoint:
        configs = {
            name: sagemaker.resource(aws.sagemaker, "config", name) for name in _config_names(state, endpoint)
        }
        seen = seen.but(configs=configs, components=_components(aws, endpoint, configs.get(endpoint.config)))
    names = _model_names(state, seen, revisions)
    seen = seen.but(models={name: sagemaker.resource(aws.sagemaker, "model", name) for name in names})
    errors: list[AwsError] = []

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
        with dispensable():
            seen = _with_parts(aws, seen, endpoint, None if everything else entries | set(state.managed))
    with dispensable():
        groups = dict.fromkeys(track.group for track in declaration.tracks.values())
        seen = seen.but(
            approved={group: registry.approved_versions(aws.sagemaker, group) for group in groups}
        )
    models = [
        *map(seen.model_body, names),
        *(model for record in state.loaded for model in record.models.values()),
    ]
    with dispensable():
        for arn in dict.fromkeys([*filter(None, map(package_of, models)), *packages]):
            seen = seen.but(packages=seen.packages | {arn: _package(aws, state, seen, arn)})
    if endpoint and (tags or (declaration.manages and not declaration.config_led)):
        with dispensable():
            seen = seen.but(tags=sagemaker.tags(aws.sagemaker, endpoint.arn))
    if declaration.manages:
        with dispensable():
            seen = seen.but(alarms=alarms.states(aws.cloudwatch, declaration.verify.get("Alarms", ())))
    return _scrubbed(seen.but(unread=str(errors[0]) if errors else None), state)


def _components(aws: Aws, endpoint: Endpoint, config: Resource | None) -> dict[str, Component]:
    hosts = config is None or not slots(config.body) or not all(one.images for one in endpoint.variants)
    return components.on_endpoint(aws.sagemaker, endpoint.name) if hosts else {}


def _config_names(state: State, endpoint: Endpoint) -> list[str]:
    records = [record for record in (state.record, state.incoming) if record]
    owners = [record.stands_in_for for record in records if record.config_name == endpoint.config]
    return [name for name in dict.fromkeys([endpoint.config, endpoint.pending_config, *owners]) if name]


def _with_parts(aws: Aws, seen: Observation, endpoint: Endpoint, entries: set[str] | None) -> Observation:
    def wanted(kind: str) -> Callable[[str], bool]:
        return lambda name: entries is None or f"{kind} {name}" in entries

    scaling = autoscaling.targets(
        aws.autoscaling, endpoint.name, scalable_keys(endpoint, seen.components), seen.at, wanted("scaling")
    )
    seen = seen.but(scaling=scaling)
    try:
        return seen.but(monitors=monitors.on_endpoint(aws.sagemaker, endpoint.name, wanted("monitor")))
    except OutOfTime:
        raise
    except AwsError as error:
        return seen.but(incomplete=str(error)) if error.passing else seen.but(monitors_closed=str(error))


def _model_names(state: State, seen: Observation, revisions: list[Revision]) -> list[str]:
    layouts = [config.body for config in seen.configs.values() if config]
    layouts.append({COMPONENTS: {name: live.body for name, live in seen.components.items()}})
    names = [name for layout in layouts for name in slots(layout).values()]
    if seen.endpoint and state.record and state.record.config_name == seen.endpoint.config:
        names += state.record.models
    names += [
        model
        for name, record in state.components.items()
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
    known = next((record.packages[arn] for record in state.loaded if arn in record.packages), None)
    if known and any(version.arn == arn for versions in seen.approved.values() for version in versions):
        return known.but(approved=True, approval="Approved")
    return registry.package(
        aws.sagemaker, arn, seen.endpoint.arn.split(":")[4] if seen.endpoint else aws.account
    )


def _scrubbed(seen: Observation, state: State) -> Observation:
    """A container that fails to start may have printed its environment into AWS's reason."""
    parts: list[Any] = [*filter(None, [seen.endpoint]), *seen.components.values(), *seen.monitors.values()]
    if not any(part.failure for part in parts):
        return seen
    known = (
        state.model_dump(include={"declared", "record", "incoming", "components", "plan"}),
        seen.model_dump(),
    )

    def clean(part: Any) -> Any:
        return part.but(failure=scrubbed(part.failure, *known)) if part and part.failure else part

    return seen.but(
        endpoint=clean(seen.endpoint),
        components={name: clean(live) for name, live in seen.components.items()},
        monitors={name: clean(live) for name, live in seen.monitors.items()},
    )
