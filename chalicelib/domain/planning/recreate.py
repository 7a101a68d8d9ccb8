"""AWS refuses to change an endpoint whose current config is gone, so it is put back first."""

from chalicelib.core.changes.plan import Plan, Refused
from chalicelib.core.changes.steps import BaseStep, CreateConfig, CreateModel
from chalicelib.core.resources.content import Content
from chalicelib.core.resources.endpoint import Endpoint
from chalicelib.core.resources.kinds import resource_key
from chalicelib.core.values import Json
from chalicelib.domain.declaration.revision import Revision
from chalicelib.domain.situation import Situation


def whole(situation: Situation, endpoint: Endpoint, target: Revision) -> Plan:
    """Puts back the config and the models, as they were loaded."""
    record, named = situation.state.serving.record, situation.seen.content(endpoint.config)
    content = named or (record.content if record else None)
    if content is None or record is None:
        raise _unknown("config", endpoint.config)
    config = () if named else (_config(situation, endpoint, target, content.config),)
    return models(situation, target, content, record.models) + Plan(steps=config)


def models(situation: Situation, target: Revision, content: Content, loaded: dict[str, Json | None]) -> Plan:
    steps: list[BaseStep] = []
    for name in content.models:
        if situation.seen.model_body(name) is None:
            if not (body := loaded.get(name)):
                raise _unknown("model", name)
            steps.append(
                CreateModel(name=name, body=body, tags=_tags(situation, target, "model", name), put_back=True)
            )
    return Plan(steps=tuple(steps))


def before_leaving(situation: Situation, endpoint: Endpoint, target: Revision, new_config: Json) -> Plan:
    """Puts back only the config. If it cannot be rebuilt, the new one holds its name for the update."""
    if situation.seen.configs.get(endpoint.config):
        return Plan()
    loaded = situation.state.serving.record.content if situation.state.serving.record else None
    if loaded and all(situation.seen.model_body(name) for name in loaded.models):
        return Plan(steps=(_config(situation, endpoint, target, loaded.config),))
    note = (
        f"Config {endpoint.config} was deleted and cannot be rebuilt, so it is put back with the new content."
    )
    return Plan(steps=(_config(situation, endpoint, target, new_config),), notes=(note,))


def _config(situation: Situation, endpoint: Endpoint, target: Revision, body: Json) -> CreateConfig:
    name = endpoint.config
    return CreateConfig(name=name, body=body, tags=_tags(situation, target, "config", name), put_back=True)


def _tags(situation: Situation, target: Revision, kind: str, name: str) -> dict[str, str]:
    ours = any(resource_key(kind, name) in record.ours for record in situation.state.serving.loaded)
    return situation.namer(target).tags if ours else dict(target.tags)


def _unknown(kind: str, name: str) -> Refused:
    message = (
        f"The {kind} {name} was deleted before sagekeeper saw it, so it cannot be put back. Create it again."
    )
    return Refused(f"missing_{kind}", message)
