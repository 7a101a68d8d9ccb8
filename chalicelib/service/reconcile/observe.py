"""Reads an endpoint and everything that it or its declaration refers to."""

import functools
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from chalicelib.aws import alarms, components, in_bulk, registry, sagemaker
from chalicelib.aws.clients import Aws
from chalicelib.aws.copies import FEW, Copies
from chalicelib.aws.errors import AwsError, OutOfTime
from chalicelib.aws.sagemaker import CONFIGS, MODELS
from chalicelib.core.documents.normal_form import COMPONENTS
from chalicelib.core.documents.secrets import scrubbed
from chalicelib.core.resources.content import named_models
from chalicelib.core.resources.endpoint import Endpoint, Resource
from chalicelib.core.resources.fingerprint import ABSENT, APPROVED, time_fingerprint
from chalicelib.core.resources.kinds import ResourceType, resource_key
from chalicelib.core.resources.packages import Package, Version, group_arn, group_name, package_of
from chalicelib.core.values import Json, digest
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
    copies: Copies | None = None,
) -> Observation:
    """Raises AwsError if anything cannot be read; with `partial`, only if a rollback cannot do without it.

    Also reads the packages and revisions that a request is about to judge, and with `everything`, the
    whole of each part, declared or not. Of a large endpoint it describes only what differs from the `copies`.
    """
    at, declaration = aws.clock.now(), state.declaration
    others = (state.heading_for, state.rollouts.rollback_to, state.spec.pins.config, state.applied)
    judged = list(revisions)
    revisions = [*judged, *filter(None, others)]
    endpoint = sagemaker.endpoint(aws.sagemaker, state.name)
    errors: list[AwsError] = []
    copies, marks = copies or Copies(aws.clock), dict[str, str]()
    recorded = {name: body for one in state.serving.loaded for name, body in one.models.items()}

    def excuse(error: AwsError) -> None:
        """A look that is merely short of time goes on later, unless a rollback is waiting for it."""
        if not partial or (isinstance(error, OutOfTime) and not copies.quick):
            raise error
        errors.append(error)

    def read(of: ResourceType, name: str) -> Resource | None:
        """For a rollback, the record of what was loaded stands in for a config or model that cannot be read."""
        try:
            describe = functools.partial(sagemaker.resource, aws.sagemaker, of, name)
            if of is CONFIGS or name not in marks:
                return describe()
            return copies.described(
                resource_key(of.kind, name), Resource | None, describe, marks[name], _mark
            )
        except AwsError as error:
            body = _recorded_config(state, name) if of is CONFIGS else recorded.get(name)
            if not (endpoint and body):
                raise
            excuse(error)
            return Resource(name=name, arn="", created=endpoint.created, body=body)

    seen, listed = Observation(at=at, endpoint=endpoint), {}
    if endpoint:
        configs = {name: read(CONFIGS, name) for name in _config_names(state, endpoint)}
        seen, listed = seen.but(configs=configs), _components(aws, endpoint, configs.get(endpoint.config))
    if max(len(listed), len(declaration.outline.components)) > FEW:
        copies.open()
        copies.stamps, aws = _stamps(state), replace(aws, copies=copies)
    seen = seen.but(components=components.described(aws.sagemaker, copies, listed))
    names = _model_names(state, seen, revisions)

    @contextmanager
    def dispensable() -> Iterator[None]:
        try:
            yield
        except AwsError as error:
            excuse(error)

    if copies.in_use and len(names) > FEW:
        with dispensable():
            marks = in_bulk.model_marks(aws.sagemaker, copies, _model_names(state, seen, []), names)
    # Without the listing, there is no time to describe them all before a rollback.
    unlisted = copies.in_use and errors and endpoint and not marks
    seen = seen.but(
        models={
            name: Resource(name=name, arn="", created=endpoint.created, body=body)
            if unlisted and endpoint and (body := recorded.get(name))
            else read(MODELS, name)
            for name in names
        }
    )
    if endpoint:
        entries = {entry for revision in (declaration.outline, *revisions) for entry in revision.entries}
        entries |= state.parts.managed
        for driver in DRIVERS:
            with dispensable():
                reading = driver.read(
                    aws, endpoint.name, seen.hosts, lambda one: everything or one in entries
                )
                seen = seen.but(parts=seen.parts | {driver.part.stored_as: reading})
    models = [*map(seen.model_body, names), *recorded.values()]
    served = dict.fromkeys(filter(None, map(package_of, models)))
    groups = dict.fromkeys(track.group for track in declaration.tracks.values())
    account = endpoint.arn.split(":")[4] if endpoint else aws.account
    listings: dict[str, tuple[Version, ...]] = {}
    with dispensable():
        ours = {group.lower() for group in groups if not group.startswith("arn:")}
        ours |= {group for arn in served if (group := _own_group(arn, account))}
        if copies.in_use and len(ours) > FEW:
            listings = in_bulk.approved_versions(aws.sagemaker, copies, ours)
        # A few groups are always listed afresh.
        lists = copies if len(groups) > FEW else Copies(aws.clock)
        approved = {
            group: listings[group.lower()]
            if group.lower() in listings
            else lists.listed(
                resource_key("group", group),
                tuple[Version, ...],
                functools.partial(registry.approved_versions, aws.sagemaker, group),
            )
            for group in groups
        }
        seen = seen.but(approved=approved)
    tracked = {group.lower() for group in seen.approved}
    found: dict[str, Package | None] = {}
    with dispensable():
        approved_now = {
            v.arn: v.created for each in (*seen.approved.values(), *listings.values()) for v in each
        }
        known = {arn: package for record in state.serving.loaded for arn, package in record.packages.items()}
        earlier = [arn for one in judged for arn in one.new_packages(None)]
        # For so many, the listing of a tracked group says all that a rollback needs.
        earlier = [arn for arn in earlier if not (copies.in_use and _own_group(arn, account) in tracked)]
        arns = dict.fromkeys([*served, *packages, *earlier])
        for arn in arns:
            describe = functools.partial(registry.package, aws.sagemaker, arn, account)
            if arn in known and arn in approved_now and approved_now[arn] == known[arn].created:
                found[arn] = known[arn].but(approved=True, approval="Approved")
            elif arn not in served or len(arns) <= FEW:
                found[arn] = describe()
            elif arn in approved_now or _own_group(arn, account) in listings:
                mark = f"{APPROVED} {approved_now[arn]}" if arn in approved_now else ABSENT
                found[arn] = copies.described(resource_key("package", arn), Package | None, describe, mark)
            else:
                found[arn] = copies.listed(resource_key("package", arn), Package | None, describe)
    seen = seen.but(packages=found)
    if endpoint and (tags or declaration.tags or (declaration.manages and not declaration.config_led)):
        with dispensable():
            seen = seen.but(tags=sagemaker.tags(aws.sagemaker, endpoint.arn))
    if declaration.manages:
        with dispensable():
            absent = [
                name for name in declaration.document.get(COMPONENTS, ()) if name not in seen.components
            ]
            # A running rollout was planned with this known, and may have a great many still to create.
            if absent and not (state.running and state.running.plan):
                seen = seen.but(component_owners=components.owners(aws.sagemaker, absent, state.name))
        with dispensable():
            seen = seen.but(alarms=alarms.states(aws.cloudwatch, declaration.verify.get("Alarms", ())))
    return _scrubbed(seen.but(unread=str(errors[0]) if errors else None), state)


def _recorded_config(state: State, name: str) -> Json | None:
    record = state.serving.record
    return record.content.config if record and record.content and record.config_name == name else None


def _mark(model: Resource | None) -> str:
    return time_fingerprint(model.created) if model else ABSENT


def _stamps(state: State) -> dict[str, str]:
    """Only a rollout that changes a host's entry, or mends a finding about it, changes its parts."""
    paths, last = " ".join(finding.path for finding in state.drift.findings), state.rollouts.finished
    return {
        host: digest([item, last and host.partition("/")[2] in paths and last.id])
        for items in (state.applied.parts.values() if state.applied else ())
        for host, item in items.items()
    }


def _own_group(package: str, account: str) -> str | None:
    group = group_arn(package)
    return group_name(group) if group and group.split(":")[4] == account else None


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
