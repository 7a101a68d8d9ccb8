"""Writes down a live endpoint as the shortest declaration that it matches."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from chalicelib.core.documents.normal_form import COMPONENTS, tidy, variants
from chalicelib.core.resources.component import bases_first, component_content
from chalicelib.core.resources.content import Content
from chalicelib.core.resources.naming import passed_on
from chalicelib.core.resources.packages import package_of
from chalicelib.core.resources.traffic import WEIGHT, capacities, takes_weights, with_values
from chalicelib.core.values import Json, Value
from chalicelib.domain.declaration.revision import NOTHING, Revision
from chalicelib.domain.drift.endpoint import stale
from chalicelib.domain.planning.replace import CLOUDFORMATION_TAG
from chalicelib.domain.provenance.owner import owner_warnings
from chalicelib.domain.situation import Situation
from chalicelib.parts import PARTS

# Left out so that they do not follow the variant to another type. Any other size may be the owner's choice.
_AWS_VOLUMES = {("ml.t2.medium", 4), ("ml.m4.xlarge", 16)}


class Adoption(Value):
    document: Json
    groups: dict[str, str] = {}
    """The package group that each model could track."""
    warnings: tuple[str, ...] = ()
    may_deploy: bool = False
    """Whether the document may differ from what serves, so that managing it starts a rollout."""


class Unadoptable(Exception):
    pass


def adopt(situation: Situation, config_led: bool, known_as: Mapping[str, str] | None = None) -> Adoption:
    """The endpoint must have been observed with everything. `known_as` has the key of a slot's model, by its path."""
    endpoint, named = situation.seen.endpoint, situation.named
    if endpoint is None:
        raise Unadoptable("there is no such endpoint")
    document: Json = {"EndpointName": endpoint.name}
    groups: dict[str, str] = {}
    if not config_led:
        if named is None:
            raise Unadoptable(
                f"its config {endpoint.config} has been deleted. Adopt it with --config-led, or put that back"
            )
        revision = _revision(situation, named, known_as or {})
        if missing := sorted(set(revision.model_keys.values()) - revision.models.keys()):
            raise Unadoptable(
                f"its model {missing[0]} has been deleted. Adopt it with --config-led, or put that back"
            )
        document |= _blocks(situation, revision)
        packages = {
            key: situation.seen.packages.get(package_of(model) or "")
            for key, model in revision.models.items()
        }
        single = {key for key, model in revision.models.items() if "PrimaryContainer" in model}
        groups = {
            key: package.group
            for key, package in packages.items()
            if package and package.group and key in single
        }
    document["Policy"] = {"Mode": "observe"}
    return Adoption(
        document=document,
        groups=groups,
        may_deploy=not config_led and (is_stale(situation) or not situation.steady),
        warnings=tuple(_warnings(situation, config_led)),
    )


def _revision(situation: Situation, named: Content, known_as: Mapping[str, str]) -> Revision:
    """With the live weights and counts, which are what must not be seen as drift."""
    seen, endpoint = situation.seen, situation.seen.endpoint
    assert endpoint is not None
    counts = {
        place: n for place, n in endpoint.capacities.items() if n and place not in situation.self_moving
    }
    config = with_values(
        named.config, endpoint.weights, {d: n for d, n in counts.items() if d in capacities(named.config)}
    )
    bodies = {name: live.body for name, live in seen.components.items()}
    bodies = {name: bodies[name] for name in bases_first(dict(sorted(bodies.items())))}
    models = {name: seen.model_body(name) for name in seen.models}
    contents = [
        named.but(config=config),
        *(component_content(name, body, models) for name, body in bodies.items()),
    ]
    live = NOTHING.but(components=bodies).with_contents(contents)
    # A model's key is the variant or component that first uses it, since AWS's names mostly hold a date or a hash.
    keys: dict[str, str] = {}
    for slot in sorted(live.model_keys.keys() & known_as.keys()):
        if known_as[slot] not in keys.values():
            keys.setdefault(live.model_keys[slot], known_as[slot])
    for slot, name in live.model_keys.items():
        owner = re.split(r"[.\[\]]+", slot)[1 if slot.startswith(COMPONENTS) else 2]
        keys.setdefault(name, "main" if len(live.models) == 1 else name if owner in keys.values() else owner)
    return NOTHING.but(components=bodies).with_contents(
        contents, {slot: keys[name] for slot, name in live.model_keys.items()}
    )


def _blocks(situation: Situation, revision: Revision) -> Json:
    config = tidy(revision.config)
    if config.get("MetricsConfig", {}).get("EnableDetailedObservability"):
        del config["MetricsConfig"]["EnableDetailedObservability"]
    for _, variant in variants(config):
        if (variant.get("InstanceType"), variant.get("VolumeSizeInGB")) in _AWS_VOLUMES:
            del variant["VolumeSizeInGB"]
        if _managed_in_vain(variant):
            del variant["ManagedInstanceScaling"]
    if not takes_weights(config) or all(variant[WEIGHT] == 1 for _, variant in variants(config)):
        for _, variant in variants(config):
            del variant[WEIGHT]
    blocks = {
        "Models": revision.models,
        "EndpointConfig": config,
        COMPONENTS: revision.components,
        **{part.block: part.adopt(situation.seen.of(part), situation.seen.at)[0] for part in PARTS},
        "Tags": {
            k: v
            for k, v in passed_on(situation.seen.tags).items()
            if not k.lower().startswith(("aws:", "sagekeeper:"))
        },
    }
    return dict(_whole_numbers(tidy(blocks)))


def _managed_in_vain(variant: Json) -> bool:
    return variant.keys() >= {"ModelName", "ManagedInstanceScaling"}


def _whole_numbers(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _whole_numbers(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_whole_numbers(item) for item in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value


def is_stale(situation: Situation) -> bool:
    known = all(record.content.known for record in situation.state.serving.components.values())
    return bool(stale(situation, None)) or not known


def _warnings(situation: Situation, config_led: bool) -> Iterator[str]:
    if is_stale(situation):
        yield "It is stale: it does not serve what its config and models now say. This file says what they say."
    if not situation.steady and situation.seen.endpoint:
        yield f"It is {situation.seen.endpoint.status}, so this may not be what it ends up serving."
    if not config_led and (stack := situation.seen.tags.get(CLOUDFORMATION_TAG)):
        yield f"The CloudFormation stack {stack} owns it. While that is so, --config-led is the better fit."
    elif not config_led:
        yield from owner_warnings(situation.seen)
    for part in () if config_led else PARTS:
        yield from part.adopt(situation.seen.of(part), situation.seen.at)[1]
    for path, variant in variants(situation.named.config if situation.named and not config_led else {}):
        if _managed_in_vain(variant):
            yield f"{path}.ManagedInstanceScaling is left out: AWS no longer takes it on a variant with a model."
