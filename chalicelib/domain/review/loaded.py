"""Keeps the records of what an endpoint and its components have loaded in step with what is seen."""

from collections.abc import Container
from datetime import datetime

from chalicelib.core.documents.filled import could_be
from chalicelib.core.documents.normal_form import COMPONENTS, containers, variants
from chalicelib.core.resources.component import Component, ComponentRecord, component_content
from chalicelib.core.resources.content import Content, named_models
from chalicelib.core.resources.endpoint import Endpoint, Resource
from chalicelib.core.resources.packages import Package, package_of
from chalicelib.core.resources.serving_record import ServingRecord
from chalicelib.core.resources.traffic import (
    traffic_drift,
    weights,
)
from chalicelib.core.values import Json
from chalicelib.domain.observation import Observation


def follow(
    record: ServingRecord | None,
    incoming: ServingRecord | None,
    endpoint: Endpoint,
    seen: Observation,
    scaled: Container[object],
) -> tuple[ServingRecord, ServingRecord | None]:
    """The records of what the endpoint serves and of what it is moving to, brought up to date."""
    learnt = {"filled": record.filled, "kept": record.kept} if record else {}
    if incoming and incoming.config_name == endpoint.config and endpoint.pending_config is None:
        record, incoming = incoming, None
    if record is None or record.config_name != endpoint.config or _disproved(record, endpoint, seen):
        record = _take(endpoint.config, endpoint.modified, seen, endpoint)
    if record.filled is None and not record.ours:
        # What AWS filled in on the last config still tells a default from somebody's change.
        record = record.but(**learnt)
    elif record.filled is None and record.content:
        config = seen.configs.get(record.config_name)
        record = record.read_back(
            _unless_replaced(config, record.content.config, endpoint.modified),
            _models_unless_replaced(record.content, seen, endpoint.modified),
        )
    if endpoint.pending_config in (None, endpoint.config):
        incoming = None
    elif incoming is None or incoming.config_name != endpoint.pending_config:
        incoming = _take(str(endpoint.pending_config), endpoint.pending_since or endpoint.modified, seen)
    record = _renewed(record, endpoint, seen, scaled)
    return record.but(packages=_packages(record.models, record.packages, seen)), incoming


def follow_components(records: dict[str, ComponentRecord], seen: Observation) -> dict[str, ComponentRecord]:
    """The record of each component that has loaded something, brought up to date."""
    found = {name: _follow_component(records.get(name), live, seen) for name, live in seen.components.items()}
    return {name: record for name, record in found.items() if record}


def _follow_component(
    record: ComponentRecord | None, live: Component, seen: Observation
) -> ComponentRecord | None:
    if live.failed or (record and record.created != live.created):
        record = None
    if not (live.failed or live.status == "Creating"):
        loaded = {
            name: model.body
            for name in named_models({COMPONENTS: {live.name: live.body}}).values()
            if (model := seen.models.get(name)) and model.created <= live.modified
        }
        content = component_content(live.name, live.body, loaded)
        # While it updates, Describe may show a specification that has not been loaded and never will be.
        if record and record.filled is None and record.ours and not live.busy:
            config = content.config if could_be(content.config, record.content.config) else None
            reply = record.content.as_described(
                config, _models_unless_replaced(record.content, seen, live.modified)
            )
            record = record.but(content=reply, filled=record.content.added_in(reply) | record.kept)
        if record is None or (record.content.config != content.config and not live.busy):
            record = ComponentRecord(
                created=live.created,
                content=content,
                filled=record.filled if record else None,
                kept=record.kept if record else {},
            )
    return record and record.but(packages=_packages(record.content.models, record.packages, seen))


def _unless_replaced(found: Resource | None, sent: Json | None, loaded_by: datetime) -> Json | None:
    """For a resource of ours that was not read back when it was loaded, and may have been replaced since."""
    return found.body if found and found.created <= loaded_by and could_be(found.body, sent) else None


def _models_unless_replaced(sent: Content, seen: Observation, loaded_by: datetime) -> dict[str, Json | None]:
    return {
        name: _unless_replaced(seen.models.get(name), body, loaded_by) for name, body in sent.models.items()
    }


def _take(
    name: str, loaded_by: datetime, seen: Observation, running: Endpoint | None = None
) -> ServingRecord:
    """Notes what is there now, except for anything that cannot be what was loaded."""
    config, content = seen.configs.get(name), seen.content(name)
    if config is None or content is None or config.created > loaded_by:
        return ServingRecord(config_name=name, content=None)
    too_new = {n for n in content.models if (model := seen.models.get(n)) and model.created > loaded_by}
    if running and (wrong := _other_images(content, running)):
        created = [model.created for n in wrong if (model := seen.models.get(n))]
        if all(when < config.created for when in created):
            return ServingRecord(config_name=name, content=None)
        too_new |= wrong
    if running and running.variants and weights(content.config).keys() != running.weights.keys():
        return ServingRecord(config_name=name, content=None)
    models = {n: None if n in too_new else body for n, body in content.models.items()}
    return ServingRecord(config_name=name, content=content.but(models=models))


def _other_images(content: Content, endpoint: Endpoint) -> set[str]:
    """The models that name other images than their variants run, which is AWS's only hint of a model."""
    running = {variant.name: set(variant.images) for variant in endpoint.variants}
    wrong = set()
    for _, variant in variants(content.config):
        images = {c.get("Image") for c in containers(content.models.get(variant.get("ModelName", "")) or {})}
        deployed = running.get(variant["VariantName"])
        if (
            deployed
            and images
            and None not in images
            and "InstancePools" not in variant
            and images != deployed
        ):
            wrong.add(variant["ModelName"])
    return wrong


def _disproved(record: ServingRecord, endpoint: Endpoint, seen: Observation) -> bool:
    """Whether the endpoint went to another config and came back while we were not looking."""
    if record.content is None or not _other_images(record.content, endpoint):
        return False
    named = seen.content(record.config_name)
    return named is not None and named.known and not _other_images(named, endpoint)


def _renewed(
    record: ServingRecord, endpoint: Endpoint, seen: Observation, scaled: Container[object]
) -> ServingRecord:
    """Takes on the names in a config that was created again with the same content."""
    named, loaded = seen.content(record.config_name), record.content
    if not (named and loaded and named.known and loaded.known) or named.differences(loaded):
        return record
    caught_up = (
        traffic_drift(loaded.config, named.config, endpoint.weights, endpoint.capacities, scaled)
        == loaded.config
    )
    return (
        record.but(content=named)
        if caught_up and named_models(named.config).keys() == named_models(loaded.config).keys()
        else record
    )


def _packages(
    models: dict[str, Json | None], known: dict[str, Package], seen: Observation
) -> dict[str, Package]:
    arns = filter(None, map(package_of, models.values()))
    # One that could not be read before may be readable now.
    whole = {arn: package for arn, package in known.items() if package.created}
    return {
        arn: one.to_keep()
        for arn in arns
        if (one := whole.get(arn) or seen.packages.get(arn) or known.get(arn))
    }
