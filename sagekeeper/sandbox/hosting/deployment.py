"""Deploys a Chalice project into the simulated account."""

import importlib
import importlib.util
import sys
from pathlib import Path
from types import ModuleType

from chalice.app import Chalice, CloudWatchEventConfig, ScheduledEventConfig, SQSEventConfig

from sagekeeper.sandbox.aws.cloud import Cloud
from sagekeeper.sandbox.hosting.gateway import STAGE, Gateway
from sagekeeper.sandbox.hosting.lambdas import Lambdas
from sagekeeper.sandbox.hosting.poller import Poller
from sagekeeper.sandbox.hosting.rules import Rule
from sagekeeper.sandbox.hosting.stack import API_FUNCTION, QUEUE, STACK_NAME, TABLE, Stack
from sagekeeper.sandbox.slack import WEBHOOK_URL

_ACCOUNT_CONCURRENCY = 1000
_TABLE_FIELDS = (
    "AttributeDefinitions",
    "KeySchema",
    "BillingMode",
    "ProvisionedThroughput",
    "GlobalSecondaryIndexes",
    "LocalSecondaryIndexes",
)


def provision(cloud: Cloud, stack: Stack) -> None:
    for name, properties in stack.resources(QUEUE).items():
        cloud.sqs.create(name, properties)
    for name, properties in stack.resources(TABLE).items():
        fields = {field: properties[field] for field in _TABLE_FIELDS if field in properties}
        cloud.moto.provide("dynamodb", "CreateTable", {"TableName": name, **fields})
    cloud.stacks.add(STACK_NAME, stack.parameters, stack.physical_ids(), STAGE)
    if path := stack.parameters.get("SlackWebhookPath"):
        webhook = {"Name": f"{path.rstrip('/')}/default", "Type": "SecureString", "Value": WEBHOOK_URL}
        cloud.moto.provide("ssm", "PutParameter", webhook)


def deploy(cloud: Cloud, stack: Stack, project: Path, lambdas: Lambdas) -> Gateway:
    module = _load(project / "app.py")
    app: Chalice = module.app
    wiring = getattr(module, "wiring", None) or importlib.import_module("chalicelib.wiring")
    lambdas.deploy(wiring.use, stack.environment(), app.app_name)
    for source in app.event_sources:
        function = stack.function(source.name)
        home, _, attribute = source.handler_string.rpartition(".")
        handler = getattr(module if home == "app" else importlib.import_module(home), attribute)
        if isinstance(source, CloudWatchEventConfig):
            Rule(cloud, lambdas, function, handler).on_events(source.event_pattern)
        elif isinstance(source, ScheduledEventConfig):
            when = source.schedule_expression
            Rule(cloud, lambdas, function, handler).on_schedule(
                when if isinstance(when, str) else when.to_string()
            )
        elif isinstance(source, SQSEventConfig):
            mapping = stack.queue_mapping(source.name)
            queue = cloud.sqs.queue(str(mapping.get("Queue") or source.queue_arn or source.queue))
            reports_failures = "ReportBatchItemFailures" in mapping.get("FunctionResponseTypes", [])
            batch_size = int(mapping.get("BatchSize", source.batch_size))
            concurrency = int(
                mapping.get("ScalingConfig", {}).get("MaximumConcurrency", _ACCOUNT_CONCURRENCY)
            )
            Poller(lambdas, function, handler, queue, batch_size, reports_failures, concurrency).start()
        else:
            raise ValueError(f"the sandbox cannot host {source.name}, which has a {type(source).__name__}")
    return Gateway(cloud.account, lambdas, stack.function(API_FUNCTION), app)


def _load(path: Path) -> ModuleType:
    spec = importlib.util.spec_from_file_location("sandboxed_app", path)
    assert spec is not None
    assert spec.loader is not None
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
