"""Makes an endpoint serve the config that it names, and leaves it naming that config.

AWS will not update an endpoint to the config it is on, so the way there is by a temporary copy.
"""

from copy import deepcopy
from datetime import timedelta

from chalicelib.domain.content import Content
from chalicelib.domain.dials import capacities, turned, weights
from chalicelib.domain.drifts.endpoint import stale
from chalicelib.domain.naming import resource_key
from chalicelib.domain.normal import variants
from chalicelib.domain.observation import Endpoint, EndpointStatus
from chalicelib.domain.plan import Plan, Refused
from chalicelib.domain.planning import fleet, in_place, limits, put_back, strategy
from chalicelib.domain.planning.carry import carried, dials_mark
from chalicelib.domain.revision import Revision
from chalicelib.domain.rollout import Ask
from chalicelib.domain.serving import ServingRecord
from chalicelib.domain.situation import Situation
from chalicelib.domain.steps import CreateConfig, DeleteCopy, UpdateEndpoint
from chalicelib.domain.values import Json

SETTLING_TIME = timedelta(minutes=2)
"""The owner's tool may be half way through its own change."""


def plan(now: Situation, endpoint: Endpoint, target: Revision, ask: Ask) -> Plan:
    restart = ask.restart and not target.components
    if not (restart or ask.weights or ask.everything):
        return Plan()
    named, on_copy = now.named, now.config_name != endpoint.config
    complete = named is not None and named.known
    # The owner may be between its delete and its create, which would fail if the name were taken.
    if not complete and (on_copy or not ask.recreate):
        raise Refused("incomplete", f"Config {now.config_name}, or a model that it names, does not exist.")
    mixed = endpoint.status == EndpointStatus.ROLLBACK_FAILED
    if not (restart or (ask.everything and (on_copy or mixed or _outdated(now, target)))):
        return in_place.turn_dials(now, endpoint, target, ask)
    if named is None or not complete:
        raise Refused("incomplete", f"Config {now.config_name}, or a model that it names, does not exist.")
    return _by_way_of_a_copy(now, endpoint, target, ask, named)


def _copyable(config: Json) -> Json:
    """AWS once took managed scaling on a variant with a model, and now refuses it."""
    config = deepcopy(config)
    for _, variant in variants(config):
        if "ModelName" in variant:
            variant.pop("ManagedInstanceScaling", None)
    return config


def _outdated(now: Situation, target: Revision) -> bool:
    """Whether it is stale in more than weights and counts."""
    served = now.served
    if not stale(now, target):
        return False
    return served is None or not served.known or bool(now.expected(target).differences(served))


def _by_way_of_a_copy(now: Situation, endpoint: Endpoint, target: Revision, ask: Ask, named: Content) -> Plan:
    owners = str(now.config_name)
    config = carried(now, endpoint, turned(named.config, weights(target.config), {}), ask, new_fleet=True)
    content = named.but(config=config)
    if now.served:
        limits.check_update(now.served.config, config)
    configs = {name: found.created for name, found in now.seen.configs.items() if found and name == owners}
    models = {name: found.created for name in named.models if (found := now.seen.models[name])}
    choice = strategy.choose(now, endpoint, content, ask)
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
        changes=fleet.changes(content, now.served),
        new_fleet=fleet.instances(config),
        notes=choice.notes,
        not_before=max([*configs.values(), *models.values()]) + SETTLING_TIME,
    )
    repair = put_back.before_leaving(now, endpoint, target, config)
    dials_are_live = weights(config) == endpoint.weights and capacities(config) == endpoint.capacities
    if owners != endpoint.config and dials_are_live:
        # An earlier heal stood down on its copy, so only the way back is left.
        return start + repair + Plan(steps=(back, DeleteCopy(name=endpoint.config)))

    namer = now.namer(target)
    copy = namer.name("copy", config, fleet.taken_names(now))
    loads = ServingRecord(
        config_name=copy, content=content, ours=(resource_key("config", copy),), stands_in_for=owners
    )
    there = back.but(loads=loads, carried_from=dials_mark(endpoint), retain=False, restores=False)
    note = f"The fleet is swapped twice, so that the endpoint ends on {owners} as its owner's tool expects."
    return (
        start
        + Plan(steps=(CreateConfig(name=copy, body=_copyable(config), tags=namer.tags),), notes=(note,))
        + repair
        + Plan(steps=(there, back.but(from_config=copy), DeleteCopy(name=copy)))
    )
