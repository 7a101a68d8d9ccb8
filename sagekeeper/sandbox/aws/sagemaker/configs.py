"""Endpoint configs: immutable, and deletable even while an endpoint names them."""

from sagekeeper.sandbox.aws.account import Account
from sagekeeper.sandbox.aws.records import Records
from sagekeeper.sandbox.aws.sagemaker.config_rules import check_config, model_names, variants_of
from sagekeeper.sandbox.aws.sagemaker.conventions import (
    announce,
    float32,
    listing,
    missing,
    pick,
    resource_arn,
    taken,
)
from sagekeeper.sandbox.aws.sagemaker.models import Models
from sagekeeper.sandbox.aws.sagemaker.tags import Tags, requested_tags, take_tags
from sagekeeper.sandbox.aws.wire import Json, Operations

_SERVERLESS_VOLUME_GB = 5
_VOLUME_GB = {"ml.t2.medium": 4, "ml.m4.xlarge": 16}
"""The types for which AWS has been seen to fill in a volume size. It does not for every type."""


class Configs:
    def __init__(self, account: Account, models: Models, tags: Tags) -> None:
        self._account = account
        self._models = models
        self._tags = tags
        self._records: Records[Json] = Records(account)
        self.operations: Operations = {
            "CreateEndpointConfig": self._create,
            "DescribeEndpointConfig": self._describe,
            "ListEndpointConfigs": self._list,
            "DeleteEndpointConfig": self._delete,
        }

    def find(self, name: str) -> Json:
        config = self._records.usable(name)
        if config is None:
            raise missing("endpoint-config", name)
        return config

    def models_of(self, config: Json) -> list[Json]:
        return [self._models.find(name) for variant in variants_of(config) for name in model_names(variant)]

    def _create(self, request: Json) -> Json:
        name = request["EndpointConfigName"]
        requested_tags(request)
        if self._records.current(name):
            raise taken("endpoint-config", name)
        check_config(request, self.models_of(request))
        request = self._account.filled(request, "CreateEndpointConfig")
        tags = take_tags(request)
        _fill_defaults(request)
        config_arn = resource_arn("endpoint-config", name)
        config = request | {"EndpointConfigArn": config_arn, "CreationTime": self._account.clock.epoch()}
        self._records.put(name, config)
        self._tags.put(config_arn, tags)
        self._announce(config)
        return {"EndpointConfigArn": config_arn}

    def _describe(self, request: Json) -> Json:
        config = self._records.visible(request["EndpointConfigName"])
        if config is None:
            raise missing("endpoint-config", request["EndpointConfigName"])
        return config

    def _list(self, request: Json) -> Json:
        fields = ("EndpointConfigName", "EndpointConfigArn", "CreationTime")
        summaries = [pick(config, *fields) for config in self._records.all_visible()]
        return listing(self._account, request, "EndpointConfigs", summaries, "EndpointConfigName")

    def _delete(self, request: Json) -> Json:
        config = self.find(request["EndpointConfigName"])
        self._records.remove(config["EndpointConfigName"])
        self._tags.forget(config["EndpointConfigArn"])
        self._announce(config)
        return {}

    def _announce(self, config: Json) -> None:
        unset: Json = dict.fromkeys(("DataCaptureConfig", "KmsKeyId", "ShadowProductionVariants"))
        detail = unset | config | {"Tags": self._tags.of(config["EndpointConfigArn"])}
        announce(self._account, "Endpoint Config", config["EndpointConfigArn"], detail)


def _fill_defaults(config: Json) -> None:
    config.setdefault("EnableNetworkIsolation", False)
    config.setdefault("MetricsConfig", {}).setdefault("EnableDetailedObservability", True)
    if "DataCaptureConfig" in config:
        config["DataCaptureConfig"].setdefault("EnableCapture", True)
    for variant in variants_of(config):
        if variant.keys() & {"ModelName", "InitialVariantWeight"}:
            variant["InitialVariantWeight"] = float32(variant.get("InitialVariantWeight", 1))
        if "ServerlessConfig" in variant:
            variant.setdefault("VolumeSizeInGB", _SERVERLESS_VOLUME_GB)
        elif volume := _VOLUME_GB.get(variant.get("InstanceType", "")):
            variant.setdefault("VolumeSizeInGB", volume)
