"""Checks a real package, in the folder BUILT_PACKAGE. Only `scripts/check-package` runs these."""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from chalicelib.service.messages import Job, Look
from sagekeeper.packaging.service_models import SERVICES
from sagekeeper.packaging.template import functions
from sagekeeper.sandbox.server import serve
from tests.world import World

PACKAGE = Path(os.environ["BUILT_PACKAGE"])
FUNCTIONS = functions(json.loads((PACKAGE / "sam.json").read_text()))

BOOTSTRAP = """
import importlib, json, sys, types

def loopback_only(event, arguments):
    if event == "socket.getaddrinfo" and arguments[0] != "127.0.0.1":
        raise RuntimeError(f"tests may reach only loopback, not {arguments[0]}")

sys.addaudithook(loopback_only)
sys.path.insert(0, ".")
"""
INVOKE = """
module, name = sys.argv[1].rsplit(".", 1)
context = types.SimpleNamespace(aws_request_id="1", get_remaining_time_in_millis=lambda: 90_000)
print(json.dumps(getattr(importlib.import_module(module), name)(json.load(sys.stdin), context)))
"""


@pytest.fixture(scope="module")
def task(tmp_path_factory):
    folder = tmp_path_factory.mktemp("task")
    with zipfile.ZipFile(PACKAGE / "deployment.zip") as archive:
        archive.extractall(folder)
    return folder


@pytest.fixture
def in_lambda(aws, task):
    """Runs code with only the standard library and the zip on its path, and gives its last line as JSON."""
    with serve(aws, 0, running=False) as url:
        ours = {
            name: value for name, value in os.environ.items() if name.startswith(("AWS_", "NO_PROXY", "LD_"))
        }
        environ = {**ours, **aws.environ, "AWS_ENDPOINT_URL": url}

        def run(code, *arguments, event=None, handler=""):
            command = [sys.executable, "-I", "-S", "-B", "-c", BOOTSTRAP + code, *arguments]
            done = subprocess.run(
                command,
                cwd=task,
                env=environ | {"_HANDLER": handler},
                input=json.dumps(event),
                capture_output=True,
                text=True,
            )
            assert done.returncode == 0, done.stderr
            return json.loads(done.stdout.splitlines()[-1])

        yield run


def test_the_zip_is_small_and_holds_only_the_service(task):
    assert (PACKAGE / "deployment.zip").stat().st_size < 15_000_000
    parts = {part for path in task.rglob("*") for part in path.relative_to(task).parts}
    assert not parts & {"sagekeeper", "sandbox", "cli", "moto", "tests", "typer", "rich", "werkzeug"}


def test_every_module_is_compiled_for_the_runtime_that_the_template_names(task):
    [runtime] = {function["Runtime"] for function in FUNCTIONS.values()}
    tag = "cpython-" + runtime.removeprefix("python").replace(".", "")
    assert [
        p for p in task.rglob("*.py") if not (p.parent / "__pycache__" / f"{p.stem}.{tag}.pyc").exists()
    ] == []


def test_every_client_can_be_made_and_time_zones_and_patterns_work(in_lambda):
    code = """
import boto3, regex, zoneinfo
regex.search("a", "a", timeout=1)
zoneinfo.reset_tzpath([])
zoneinfo.ZoneInfo("Europe/Paris")
print(json.dumps([boto3.client(name).meta.service_model.service_name for name in sys.argv[1:]]))
"""
    assert in_lambda(code, *SERVICES) == list(SERVICES)


def queued(aws, lane):
    url = aws.environ[f"SAGEKEEPER_{lane}_QUEUE"]
    found = aws.client("sqs").receive_message(QueueUrl=url, MaxNumberOfMessages=10).get("Messages", [])
    return [json.loads(message["Body"]) for message in found]


def bus_event(kind, detail):
    envelope = {"version": "0", "id": "1", "account": "123456789012", "region": "us-east-1", "resources": []}
    return envelope | {
        "source": "aws.sagemaker",
        "time": "2026-01-05T10:00:00Z",
        "detail-type": kind,
        "detail": detail,
    }


def api_call(**parameters):
    return bus_event("AWS API Call via CloudTrail", {"requestParameters": parameters})


def planning(aws, invoke):
    declaration = {"EndpointName": "churn", "Policy": {"Mode": "observe"}}
    reply = invoke(
        {
            "requestContext": {
                "resourcePath": "/endpoints/{name}/plan",
                "httpMethod": "POST",
                "identity": {"userArn": "arn:aws:iam::123456789012:user/me"},
            },
            "pathParameters": {"name": "churn"},
            "headers": {"content-type": "application/json"},
            "body": json.dumps(declaration),
            **dict.fromkeys(["multiValueQueryStringParameters", "stageVariables"]),
        }
    )
    assert reply["statusCode"] == 200, reply
    assert "DescribeEndpointConfig" in [call.operation for call in aws.calls]


def hinting(event):
    """Nobody has declared the endpoint, so its news is not urgent."""

    def check(aws, invoke):
        invoke(event)
        assert [message["endpoint"] for message in queued(aws, "BACKGROUND")] == ["churn"]

    return check


def scheduling(kind):
    def check(aws, invoke):
        invoke(bus_event("Scheduled Event", {}))
        assert [message["kind"] for message in queued(aws, "BACKGROUND")] == [kind]

    return check


def working(message, stored):
    def check(aws, invoke):
        source = "arn:aws:sqs:us-east-1:123456789012:sagekeeper-UrgentQueue"
        record = {
            "messageId": "1",
            "receiptHandle": "1",
            "body": message.model_dump_json(),
            "eventSourceARN": source,
        }
        assert invoke({"Records": [record]}) == {"batchItemFailures": []}
        items = aws.client("dynamodb").scan(TableName=aws.environ["SAGEKEEPER_TABLE"])["Items"]
        assert stored in json.dumps(items)

    return check


SAMPLES = {
    "app.app": planning,
    "app.state_change": hinting(bus_event("SageMaker Endpoint State Change", {"EndpointName": "churn"})),
    "app.sagemaker_call": hinting(api_call(endpointName="churn")),
    "app.scaling_call": hinting(api_call(resourceId="endpoint/churn/variant/a")),
    "app.sweep": scheduling("sweep"),
    "app.cleanup": scheduling("cleanup"),
    "app.urgent_worker": working(Look(endpoint="churn"), "in_sync"),
    "app.background_worker": working(Job(kind="survey"), "spare-model"),
}


@pytest.mark.parametrize("handler", [function["Handler"] for function in FUNCTIONS.values()])
def test_each_handler_does_its_work_from_the_zip_alone(aws, in_lambda, handler):
    world = World(aws)
    world.build()
    world.create_model("spare-model")
    aws.calls.clear()
    SAMPLES[handler](aws, lambda event: in_lambda(INVOKE, handler, event=event, handler=handler))
