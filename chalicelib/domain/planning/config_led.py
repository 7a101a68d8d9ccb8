"""Makes an endpoint serve the config that it names, and leaves it naming that config.

AWS will not update an endpoint to the config it is on, so the way there is by a temporary copy.
"""

from copy import deepcopy
from datetime import timedelta

from chalicelib.core.changes.plan import Plan, Refused
from chalicelib.core.changes.rollout import Scope
from chalicelib.core.changes.steps import CreateConfig, DeleteCopy, UpdateEndpoint
from chalicelib.core.documents.normal_form import variants
from chalicelib.core.resources.content import Content
from chalicelib.core.resources.endpoint import Endpoint, EndpointStatus
from chalicelib.core.resources.kinds import resource_key
from chalicelib.core.resources.serving_record import ServingRecord
from chalicelib.core.resources.traffic import capacities, weights, with_values
from chalicelib.core.values import Json
from chalicelib.domain.declaration.revision import Revision
from chalicelib.domain.drift.endpoint import stale
from chalicelib.domain.planning import in_place, limits, owners_move, recreate, strategy
from chalicelib.domain.planning.live_traffic import carried, traffic_fingerprint
from chalicelib.domain.planning.replace import changes, instances, taken_names
from chalicelib.domain.situation import Situation

SETTLING_TIME = timedelta(minutes=2)
"""The owner's tool may be half way through its own change."""


def plan(situation: Situation, endpoint: Endpoint, target: Revision, scope: Scope) -> Plan:
    if scope.config and scope.config != situation.config_name:
        return owners_move.plan(situation, endpoint, target, scope)
    if scope.config and (stale(situation, target) or scope.config != endpoint.config):
        # The endpoint names that config already, but does not serve it.
        scope = scope.but(everything=True)
    restart = scope.restart and not target.components
    if not (restart or scope.weights or scope.everything):
        return Plan()
    named, on_copy = situation.named, situation.config_name != endpoint.config
    complete = named is not None and named.known
    # The owner may be between its delete and its create, which would fail if the name were taken.
    if not complete and (on_copy or not scope.recreate):
        raise Refused(
            "incomplete", f"Config {situation.config_name}, or a model that it names, does not exist."
        )
    mixed = endpoint.status == EndpointStatus.ROLLBACK_FAILED
    if not (restart or (scope.everything and (on_copy or mixed or _outdated(situation, target)))):
        return in_place.set_in_place(situation, endpoint, target, scope)
    if named is None or not complete:
        raise Refused(
            "incomplete", f"Config {situation.config_name}, or a model that it names, does not exist."
        )
    return _by_way_of_a_copy(situation, endpoint, target, scope, named)


def _copyable(config: Json) -> Json:
    """AWS once took managed scaling on a variant with a model, and now refuses it."""
    config = deepcopy(config)
    for _, variant in variants(config):
        if "ModelName" in variant:
            variant.pop("ManagedInstanceScaling", None)
    return config


def _outdated(situation: Situation, target: Revision) -> bool:
    """Whether it is stale in more than weights and counts."""
    served = situation.served
    if not stale(situation, target):
        return False
    return served is None or not served.known or bool(situation.expected(target).differences(served))


def _by_way_of_a_copy(
    situation: Situation, endpoint: Endpoint, target: Revision, scope: Scope, named: Content
) -> Plan:
    owners = str(situation.config_name)
    config = carried(
        situation, endpoint, with_values(named.config, weights(target.config), {}), scope, new_fleet=True
    )
    content = named.but(config=config)
    if situation.served:
        limits.check_update(situation.served.config, config)
    configs = {
        name: found.created for name, found in situation.seen.configs.items() if found and name == owners
    }
    models = {name: found.created for name in named.models if (found := situation.seen.models[name])}
    choice = strategy.choose(situation, endpoint, content, scope)
    back = UpdateEndpoint(
        loads=ServingRecord(config_name=owners, content=named),
        from_config=endpoint.config,
        carried_from=None,
        # The owner's config has only the initial weights and counts, so AWS is asked to keep the live ones.
        retain=not limits.serverless(config),
        strategy=choice.strategy,
        displaces=choice.displaces,
        owners=configs,
        owners_models=models,
        restores=True,
    )
    start = Plan(
        changes=changes(content, situation.served),
        new_fleet=instances(config),
        notes=choice.notes,
        not_before=max([*configs.values(), *models.values()]) + SETTLING_TIME,
    )
    repair = recreate.before_leaving(situation, endpoint, target, config)
    values_are_live = weights(config) == endpoint.weights and capacities(config) == endpoint.capacities
    if owners != endpoint.config and values_are_live:
        # An earlier heal stood down on its copy, so only the way back is left.
        return start + repair + Plan(steps=(back, DeleteCopy(name=endpoint.config)))

    namer = situation.namer(target)
    copy = namer.name("copy", config, taken_names(situation))
    loads = ServingRecord(
        config_name=copy, content=content, ours=(resource_key("config", copy),), stands_in_for=owners
    )
    there = back.but(loads=loads, carried_from=traffic_fingerprint(endpoint), retain=False, restores=False)
    note = f"The fleet is swapped twice, so that the endpoint ends on {owners} as its owner's tool expects."
    return (
        start
        + Plan(steps=(CreateConfig(name=copy, body=_copyable(config), tags=namer.tags),), notes=(note,))
        + repair
        + Plan(steps=(there, back.but(from_config=copy), DeleteCopy(name=copy)))
    )
