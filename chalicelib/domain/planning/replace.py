"""Creates an endpoint, or moves it to a new config: create the new, switch, and leave the old to clean-up."""

from collections import Counter

from chalicelib.core.changes.plan import Plan, Refused
from chalicelib.core.changes.rollout import Scope
from chalicelib.core.changes.steps import (
    BaseStep,
    CreateConfig,
    CreateEndpoint,
    CreateModel,
    DeleteFailedEndpoint,
    UpdateEndpoint,
)
from chalicelib.core.documents.difference import Difference, differences, shown
from chalicelib.core.documents.filled import Filled, completed
from chalicelib.core.documents.normal_form import VARIANT_LISTS, variants
from chalicelib.core.documents.path import Path, within
from chalicelib.core.resources.content import Content, renamed
from chalicelib.core.resources.endpoint import Endpoint
from chalicelib.core.resources.kinds import resource_key
from chalicelib.core.resources.naming import passed_on
from chalicelib.core.resources.packages import describe_model
from chalicelib.core.resources.serving_record import ServingRecord
from chalicelib.core.resources.traffic import (
    WEIGHT,
    hardware,
    shadows_of,
    split_in_words,
    takes_weights,
    weights,
    with_values,
)
from chalicelib.core.values import Json
from chalicelib.domain import door
from chalicelib.domain.declaration.revision import Revision
from chalicelib.domain.drift.endpoint import traffic_differences
from chalicelib.domain.planning import limits, recreate, strategy
from chalicelib.domain.planning.live_traffic import carried, traffic_fingerprint
from chalicelib.domain.situation import Situation, source_of

_OF_THE_INSTANCE_TYPE = ("VolumeSizeInGB", "InferenceAmiVersion")

CLOUDFORMATION_TAG = "aws:cloudformation:stack-name"


def create(situation: Situation, target: Revision) -> Plan:
    content = target.endpoint_content()
    steps, loads = _build(situation, target, content)
    if situation.seen.endpoint:
        steps.append(DeleteFailedEndpoint(created=situation.seen.endpoint.created))
    steps.append(CreateEndpoint(loads=loads, tags=situation.namer(target).tags))
    changes = [
        Difference(path=f"Models.{key}", expected=model)
        for key, model in target.summary.items()
        if key in content.models
    ]
    changes += [
        Difference(path=path, expected=_in_words(variant)) for path, variant in variants(target.config)
    ]
    settings = {field: value for field, value in target.config.items() if field not in VARIANT_LISTS}
    changes += differences(settings, {}, Path("EndpointConfig"))
    return Plan(steps=tuple(steps), changes=tuple(changes), new_fleet=instances(target.config))


def replace(situation: Situation, endpoint: Endpoint, target: Revision, scope: Scope) -> Plan:
    if (stack := situation.seen.tags.get(CLOUDFORMATION_TAG)) and not situation.state.declaration.takes_over:
        raise Refused(
            "owned_by_cloudformation",
            f"{endpoint.name} belongs to the CloudFormation stack {stack}, which expects it to keep its config. "
            "Leave EndpointConfig out of the declaration, or set Policy.TakeOver to true.",
        )
    expected, old = situation.expected(target), situation.served or situation.named
    if theirs := _added_by_others(situation, expected, scope):
        if not scope.going_back:
            message = (
                f"Somebody has added {' and '.join(theirs)}, which this would remove. Wait until it has gone, "
                f"declare or ignore it, or remove it with a sync: sagekeeper rollout {endpoint.name}"
            )
            raise Refused(door.STOPPED, message, passing=True)
        expected = expected.keeping_ignored(situation.served, theirs)
    # Whether ignored weights are kept is for `carried` to say, since a person may ask for them.
    config = carried(
        situation, endpoint, with_values(expected.config, weights(target.config), {}), scope, new_fleet=True
    )
    if old:
        limits.check_update(old.config, situation.as_served(expected.but(config=config)).config)
        config = _with_observability_of(config, old.config)
    kept, dropped = _kept(situation, config)
    content = expected.but(config=config).completed(situation.served, kept)
    steps, loads = _build(situation, target, content)
    loads = loads.but(kept=kept)
    choice = strategy.choose(situation, endpoint, content, scope)
    switch = UpdateEndpoint(
        loads=loads,
        from_config=endpoint.config,
        carried_from=traffic_fingerprint(endpoint),
        strategy=choice.strategy,
        displaces=choice.displaces,
    )
    new_config = loads.content.config if loads.content else config
    return (
        Plan(
            steps=tuple(steps),
            changes=changes(situation.as_served(content), situation.served),
            new_fleet=instances(config),
            notes=(*choice.notes, *dropped, *_new_split(endpoint, config)),
        )
        + recreate.before_leaving(situation, endpoint, target, new_config)
        + Plan(steps=(switch,))
    )


def _added_by_others(situation: Situation, expected: Content, scope: Scope) -> list[str]:
    """The variants that serve and were never ours. A sync removes them, and so does a heal, but for a shadow test."""
    applied, served = situation.state.applied, situation.served
    if applied is None or served is None or scope.recreate:
        return []
    ours = weights(applied.config).keys() | weights(expected.config).keys()
    # An endpoint that was moved to other variants altogether has had nothing added.
    replaced = not ours & weights(served.config).keys()
    return [
        path
        for path, variant in variants(served.config)
        if (name := variant["VariantName"]) not in ours
        and (name in shadows_of(served.config) or not (scope.everything or replaced))
    ]


def _new_split(endpoint: Endpoint, config: Json) -> list[str]:
    """A variant that comes or goes changes the others' shares, though their weights stay."""
    if not takes_weights(config) or weights(config).keys() == endpoint.weights.keys():
        return []
    return [f"Afterwards the traffic goes to {split_in_words(weights(config), shadows_of(config))}."]


def _kept(situation: Situation, config: Json) -> tuple[Filled, list[str]]:
    """What the endpoint had beyond its first declaration and can keep, and a note on each field that it cannot."""
    record, kept, notes = situation.state.serving.record, {}, []
    old, new = hardware(situation.served.config if situation.served else {}), hardware(config)
    moved = [path for path, v in variants(config) if old.get(v["VariantName"]) != new[v["VariantName"]]]
    for path, value in record.kept.items() if record else ():
        field = path.rpartition(".")[2]
        of_hardware = field in _OF_THE_INSTANCE_TYPE and any(within(path, variant) for variant in moved)
        # AWS no longer takes managed scaling on a variant with a model.
        if of_hardware or (field == "ManagedInstanceScaling" and takes_weights(config)):
            notes.append(f"{path} is {shown(value)} and is not declared, so the new config goes without it.")
        else:
            kept[path] = value
    return kept, notes


def changes(new: Content, old: Content | None) -> tuple[Difference, ...]:
    if old is None or not old.known:
        unknown = describe_model(None)
        return tuple(
            Difference(path=f"Models.{key}", expected=describe_model(model), actual=unknown)
            for key, model in new.models.items()
        )
    return (*new.differences(old), *traffic_differences(new.config, old.config))


def instances(config: Json) -> dict[str, int]:
    counts: Counter[str] = Counter()
    for _, variant in variants(config):
        if "InitialInstanceCount" in variant:
            types = [pool["InstanceType"] for pool in variant.get("InstancePools", [variant])]
            counts[" or ".join(types)] += variant["InitialInstanceCount"]
    return dict(counts)


def taken_names(situation: Situation) -> set[str]:
    """AWS refuses an update to the config that an endpoint already names, even if that was deleted."""
    return {*situation.taken, *situation.seen.configs, *situation.seen.models}


def _model_for(
    situation: Situation, target: Revision, key: str, body: Json | None, reuse: bool
) -> tuple[str, list[BaseStep]]:
    """The name under which this model can be used, and the step that creates it unless it exists."""
    if key not in target.models or body is None:
        if situation.seen.model_body(key) is None:
            raise Refused(
                "missing_model", f"The model {key} is not a key of Models, and does not exist in AWS."
            )
        return key, []
    for name, existing in situation.models_by_source.get(source_of(body), ()) if reuse else ():
        if not any(differences(_as_loaded(situation, name, body), existing.body)):
            return name, []
    namer = situation.namer(target)
    name = namer.name(key, body, situation.model_names_taken)
    return name, [CreateModel(name=name, body=body, tags=passed_on(namer.tags))]


def _as_loaded(situation: Situation, name: str, body: Json) -> Json:
    """The request, with what AWS filled in on the loaded model of this name."""
    if found := situation.loaded_as.get(name):
        record, slot = found
        return dict(completed(body, record.models.get(name), record.filled or {}, Path(slot)))
    return body


def with_models(
    situation: Situation, target: Revision, content: Content, reuse: bool = True
) -> tuple[list[BaseStep], Content]:
    """The steps that create this content's models, and the content as AWS will know it, by their names."""
    steps: list[BaseStep] = []
    names, models = {}, {}
    for key, body in content.models.items():
        names[key], creation = _model_for(situation, target, key, body, reuse)
        models[names[key]] = body if body and key in target.models else situation.seen.model_body(names[key])
        steps += creation
    return steps, Content(config=renamed(content.config, lambda _, key: names[key]), models=models)


def _build(situation: Situation, target: Revision, content: Content) -> tuple[list[BaseStep], ServingRecord]:
    steps, named = with_models(situation, target, content)
    config, models = named.config, named.models
    namer = situation.namer(target)
    name = namer.name("", config, taken_names(situation))
    steps.append(CreateConfig(name=name, body=config, tags=namer.tags))
    already = set(situation.state.serving.record.ours if situation.state.serving.record else ()) & {
        resource_key("model", n) for n in models
    }
    ours = tuple(sorted({*already, *(key for step in steps for key in step.uses)}))
    return steps, ServingRecord(config_name=name, content=named, ours=ours)


def _with_observability_of(config: Json, old: Json) -> Json:
    """AWS turns detailed observability on in a new config unless told otherwise."""
    field, metrics = "EnableDetailedObservability", config.get("MetricsConfig")
    was = old.get("MetricsConfig", {}).get(field)
    if was is None or (metrics is None and was) or field in (metrics or {}):
        return config
    return config | {"MetricsConfig": (metrics or {}) | {field: was}}


def _in_words(variant: Json) -> str:
    fleet = ", ".join(f"{n} x {kind}" for kind, n in instances({"ProductionVariants": [variant]}).items())
    return f"{variant.get('ModelName', 'components')} on {fleet or 'serverless'}, weight {variant[WEIGHT]:g}"
