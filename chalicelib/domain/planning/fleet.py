"""Creates an endpoint, or moves it to a new config: create the new, switch, and leave the old to clean-up."""

from collections import Counter

from chalicelib.domain.content import Content, renamed, slots
from chalicelib.domain.dials import WEIGHT, turned, weights
from chalicelib.domain.difference import Difference, differences
from chalicelib.domain.drifts.endpoint import dial_differences
from chalicelib.domain.filled import completed
from chalicelib.domain.naming import resource_key
from chalicelib.domain.normal import VARIANT_LISTS, variants
from chalicelib.domain.observation import Endpoint
from chalicelib.domain.packages import describe_model
from chalicelib.domain.plan import Plan, Refused, Step
from chalicelib.domain.planning import limits, put_back, strategy
from chalicelib.domain.planning.carry import carried, dials_mark
from chalicelib.domain.revision import Revision
from chalicelib.domain.rollout import Ask
from chalicelib.domain.serving import ServingRecord
from chalicelib.domain.situation import Situation
from chalicelib.domain.steps import (
    CreateConfig,
    CreateEndpoint,
    CreateModel,
    DeleteFailedEndpoint,
    UpdateEndpoint,
)
from chalicelib.domain.values import Json

CLOUDFORMATION_TAG = "aws:cloudformation:stack-name"


def create(now: Situation, target: Revision) -> Plan:
    content = target.endpoint_content()
    steps, loads = _build(now, target, content)
    if now.seen.endpoint:
        steps.append(DeleteFailedEndpoint(created=now.seen.endpoint.created))
    steps.append(CreateEndpoint(loads=loads, tags=now.namer(target).tags))
    changes = [
        Difference(path=f"Models.{key}", expected=model)
        for key, model in target.summary.items()
        if key in content.models
    ]
    changes += [
        Difference(path=path, expected=_in_words(variant)) for path, variant in variants(target.config)
    ]
    settings = {field: value for field, value in target.config.items() if field not in VARIANT_LISTS}
    changes += differences(settings, {}, "EndpointConfig")
    return Plan(steps=tuple(steps), changes=tuple(changes), new_fleet=instances(target.config))


def replace(now: Situation, endpoint: Endpoint, target: Revision, ask: Ask) -> Plan:
    if (stack := now.seen.tags.get(CLOUDFORMATION_TAG)) and not now.state.declaration.takes_over:
        raise Refused(
            "owned_by_cloudformation",
            f"{endpoint.name} belongs to the CloudFormation stack {stack}, which expects it to keep its config. "
            "Leave EndpointConfig out of the declaration, or set Policy.TakeOver to true.",
        )
    expected, old = now.expected(target), now.served or now.named
    # Whether ignored weights are kept is for `carried` to say, since a person may ask for them.
    config = carried(now, endpoint, turned(expected.config, weights(target.config), {}), ask, new_fleet=True)
    if old:
        limits.check_update(old.config, now.as_served(expected.but(config=config)).config)
        config = _with_observability_of(config, old.config)
    content = expected.but(config=config)
    steps, loads = _build(now, target, content)
    choice = strategy.choose(now, endpoint, content, ask)
    switch = UpdateEndpoint(
        loads=loads,
        from_config=endpoint.config,
        carried_from=dials_mark(endpoint),
        strategy=choice.strategy,
        displaces=choice.displaces,
    )
    new_config = loads.content.config if loads.content else config
    return (
        Plan(
            steps=tuple(steps),
            changes=changes(now.as_served(content), now.served),
            new_fleet=instances(config),
            notes=choice.notes,
        )
        + put_back.before_leaving(now, endpoint, target, new_config)
        + Plan(steps=(switch,))
    )


def changes(new: Content, old: Content | None) -> tuple[Difference, ...]:
    if old is None or not old.known:
        unknown = describe_model(None)
        return tuple(
            Difference(path=f"Models.{key}", expected=describe_model(model), actual=unknown)
            for key, model in new.models.items()
        )
    return (*new.differences(old), *dial_differences(new.config, old.config))


def instances(config: Json) -> dict[str, int]:
    counts: Counter[str] = Counter()
    for _, variant in variants(config):
        if "InitialInstanceCount" in variant:
            types = [pool["InstanceType"] for pool in variant.get("InstancePools", [variant])]
            counts[" or ".join(types)] += variant["InitialInstanceCount"]
    return dict(counts)


def taken_names(now: Situation) -> set[str]:
    """AWS refuses an update to the config that an endpoint already names, even if that was deleted."""
    return {*now.state.run.taken, *now.seen.configs, *now.seen.models}


def _model_for(
    now: Situation, target: Revision, key: str, body: Json | None, reuse: bool
) -> tuple[str, list[Step]]:
    """The name under which this model can be used, and the step that creates it unless it exists."""
    if key not in target.models or body is None:
        if now.seen.model_body(key) is None:
            raise Refused(
                "missing_model", f"The model {key} is not a key of Models, and does not exist in AWS."
            )
        return key, []
    for name, existing in now.seen.models.items():
        if reuse and existing and not any(differences(_as_loaded(now, name, body), existing.body, "")):
            return name, []
    namer = now.namer(target)
    taken = {*now.state.run.taken, *(name for name, model in now.seen.models.items() if model)}
    name = namer.name(key, body, taken)
    return name, [CreateModel(name=name, body=body, tags=namer.tags)]


def _as_loaded(now: Situation, name: str, body: Json) -> Json:
    """The request, with what AWS filled in on the loaded model of this name."""
    for record in now.state.loaded:
        for slot, loaded in slots(record.content.config).items() if record.content else ():
            if loaded == name:
                return dict(completed(body, record.models.get(name), record.filled or {}, slot))
    return body


def with_models(
    now: Situation, target: Revision, content: Content, reuse: bool = True
) -> tuple[list[Step], Content]:
    """The steps that create this content's models, and the content as AWS will know it, by their names."""
    steps: list[Step] = []
    names, models = {}, {}
    for key, body in content.models.items():
        names[key], creation = _model_for(now, target, key, body, reuse)
        models[names[key]] = body if body and key in target.models else now.seen.model_body(names[key])
        steps += creation
    return steps, Content(config=renamed(content.config, lambda _, key: names[key]), models=models)


def _build(now: Situation, target: Revision, content: Content) -> tuple[list[Step], ServingRecord]:
    steps, named = with_models(now, target, content)
    config, models = named.config, named.models
    namer = now.namer(target)
    name = namer.name("", config, taken_names(now))
    steps.append(CreateConfig(name=name, body=config, tags=namer.tags))
    already = set(now.state.record.ours if now.state.record else ()) & {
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
