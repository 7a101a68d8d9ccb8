"""Reads a config that a request names, and that the endpoint does not name yet."""

from dataclasses import replace

from chalicelib.aws import sagemaker
from chalicelib.aws.sagemaker import CONFIGS, MODELS
from chalicelib.core.resources.content import named_models
from chalicelib.domain.situation import Situation
from chalicelib.service.context import Service


def with_config(service: Service, situation: Situation, name: str | None) -> Situation:
    seen, client = situation.seen, service.aws.sagemaker
    if name is None or name in seen.configs:
        return situation
    config = sagemaker.resource(client, CONFIGS, name)
    names = set(named_models(config.body).values()) if config else set()
    models = {one: sagemaker.resource(client, MODELS, one) for one in sorted(names - seen.models.keys())}
    return replace(
        situation, seen=seen.but(configs=seen.configs | {name: config}, models=seen.models | models)
    )
