"""Moves a config-led endpoint to another of its owner's configs, in one swap."""

from chalicelib.core.changes.plan import Plan, Refused
from chalicelib.core.changes.rollout import Scope
from chalicelib.core.changes.steps import DeleteCopy, SetInPlace, UpdateEndpoint
from chalicelib.core.resources.endpoint import Endpoint
from chalicelib.core.resources.serving_record import ServingRecord
from chalicelib.core.resources.traffic import capacities, unequal_shares, weights
from chalicelib.domain.declaration.revision import Revision
from chalicelib.domain.planning import limits, recreate, strategy
from chalicelib.domain.planning.live_traffic import carried, traffic_fingerprint
from chalicelib.domain.planning.replace import changes, instances
from chalicelib.domain.situation import Situation


def heading_to(situation: Situation, target: Revision, config: str | None) -> Revision:
    """The revision, with this config in place of the one that the endpoint names."""
    content = situation.seen.content(config) if config and config != situation.config_name else None
    return target.with_contents([content]) if content and content.known else target


def plan(situation: Situation, endpoint: Endpoint, target: Revision, scope: Scope) -> Plan:
    seen, name = situation.seen, str(scope.config)
    named, found = seen.content(name), seen.configs.get(name)
    if not (found and named and named.known):
        raise Refused("incomplete", f"Config {name}, or a model that it names, does not exist.")
    if target.with_contents([named]).fleet_id != target.fleet_id:
        raise Refused("replaced", f"Config {name} no longer holds what this rollout was to load.")
    config = carried(situation, endpoint, named.config, scope, new_fleet=True)
    if situation.served:
        limits.check_update(situation.served.config, config)

    # The config is not ours to write live values into. AWS keeps each kind for all variants or for none.
    keeps = {
        "DesiredInstanceCount": capacities(config) != capacities(named.config),
        "DesiredWeight": bool(unequal_shares(weights(named.config), weights(config))),
    }
    can_keep = weights(config).keys() >= endpoint.weights.keys() and not limits.serverless(config)
    retain, notes = can_keep and any(keeps.values()), []
    if any(keeps.values()) and not can_keep:
        notes.append(
            f"AWS cannot keep the live counts and weights here, so the fleet starts with those of {name}."
        )
        config = named.config
    afterwards = [
        SetInPlace(variant=place.variant, capacities={place.capacity: count})
        for place, count in capacities(config).items()
        if retain and keeps["DesiredInstanceCount"] and count != max(endpoint.capacities.get(place, count), 1)
    ]
    content = named.but(config=config)
    choice = strategy.choose(situation, endpoint, content, scope)
    move = UpdateEndpoint(
        loads=ServingRecord(config_name=name, content=named),
        from_config=endpoint.config,
        carried_from=traffic_fingerprint(endpoint),
        retain=retain,
        not_retained=tuple(kind for kind, kept in keeps.items() if not kept) if retain else (),
        strategy=choice.strategy,
        displaces=choice.displaces,
        owners={name: found.created},
        owners_models={one: model.created for one in named.models if (model := seen.models[one])},
    )
    copy = [DeleteCopy(name=endpoint.config)] if situation.config_name != endpoint.config else []
    return (
        Plan(
            changes=changes(content, situation.served),
            new_fleet=instances(config),
            notes=(*choice.notes, *notes),
        )
        + recreate.before_leaving(situation, endpoint, target, config)
        + Plan(steps=(move, *afterwards, *copy))
    )
