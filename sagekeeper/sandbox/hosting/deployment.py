"""Deploys the service into the simulated account: its table and queues, and what calls each function."""

from collections.abc import Container, Mapping, Sequence
from typing import NamedTuple, Protocol

from sagekeeper.sandbox.aws.cloud import Cloud
from sagekeeper.sandbox.aws.iam.policies import Need, allows
from sagekeeper.sandbox.aws.wire import Json
from sagekeeper.sandbox.hosting.gateway import STAGE, Gateway
from sagekeeper.sandbox.hosting.lambdas import Handler, Lambdas
from sagekeeper.sandbox.hosting.poller import Poller
from sagekeeper.sandbox.hosting.rules import Rule
from sagekeeper.sandbox.hosting.stack import QUEUE, STACK_NAME, TABLE, TOPIC, Function, Stack
from sagekeeper.sandbox.slack import WEBHOOK_URL
from sagekeeper.sandbox.slack_app import PARAMETERS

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
    cloud.messaging.topics |= {stack.resolve({"Ref": name}) for name in stack.unresolved(TOPIC)}
    cloud.stacks.add(STACK_NAME, stack.parameters, stack.physical_ids(), STAGE)
    if path := stack.parameters.get("SlackWebhookPath"):
        webhook = {"Name": f"{path.rstrip('/')}/default", "Type": "SecureString", "Value": WEBHOOK_URL}
        cloud.moto.provide("ssm", "PutParameter", webhook)


def install_slack_app(cloud: Cloud, stack: Stack) -> None:
    for name, value in PARAMETERS.items():
        path = f"{stack.parameters['SlackWebhookPath']}/{name}"
        stored = {"Name": path, "Type": "SecureString", "Value": value, "Overwrite": True}
        cloud.moto.provide("ssm", "PutParameter", stored)


class Hosted(NamedTuple):
    function: Function
    handler: Handler
    events: Sequence[Json] = ()
    """What calls it, as SAM writes that."""


class Api(NamedTuple):
    hosted: Hosted
    routes: Mapping[str, Container[str]]
    """The methods of each path."""
    binary_types: Container[str]
    apart: Mapping[str, Hosted]
    """The paths that have a function of their own."""


class Code(Protocol):
    """Where the functions come from: the project's source, or a built package."""

    template: Json

    def host(self, stack: Stack, lambdas: Lambdas) -> tuple[Api, list[Hosted]]: ...

    def close(self) -> None: ...


def deploy(cloud: Cloud, stack: Stack, code: Code, lambdas: Lambdas) -> Gateway:
    api, others = code.host(stack, lambdas)
    for function, handler, events in others:
        for event in events:
            given = event["Properties"]
            if event["Type"] == "SQS":
                _poll(cloud, lambdas, function, handler, given)
            elif event["Type"] == "Schedule":
                Rule(cloud, lambdas, function, handler).on_schedule(given["Schedule"])
            elif event["Type"] == "EventBridgeRule":
                Rule(cloud, lambdas, function, handler).on_events(given["Pattern"])
            else:
                raise ValueError(
                    f"the sandbox cannot host {function.name}, which has a {event['Type']} event"
                )
    return Gateway(
        cloud.account,
        lambdas,
        api.hosted.function,
        api.hosted.handler,
        api.routes,
        api.binary_types,
        {path: (one.function, one.handler) for path, one in api.apart.items()},
    )


def _poll(cloud: Cloud, lambdas: Lambdas, function: Function, handler: Handler, mapping: Json) -> None:
    queue = cloud.sqs.queue(str(mapping["Queue"]))
    # Lambda reads the queue with the function's role, and makes no mapping that could not.
    for action in ("sqs:ReceiveMessage", "sqs:DeleteMessage", "sqs:GetQueueAttributes"):
        if function.policy and not allows(function.policy, Need(action, queue.arn)):
            raise ValueError(f"the role of {function.name} does not allow {action} on {queue.name}")
    reports_failures = "ReportBatchItemFailures" in mapping.get("FunctionResponseTypes", [])
    concurrency = int(mapping.get("ScalingConfig", {}).get("MaximumConcurrency", _ACCOUNT_CONCURRENCY))
    Poller(
        lambdas, function, handler, queue, int(mapping["BatchSize"]), reports_failures, concurrency
    ).start()
