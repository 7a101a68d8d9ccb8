"""scan and adopt on replies that did not come from the sandbox: AWS's recorded ones, and our own in their manner."""

import json

import pytest

from chalicelib.core.documents.secrets import masked, replacing
from tests.cli.replay import Replay, job, named
from tests.recorded import needs_recordings, recording, recordings
from tests.world import IMAGE, ROLE, artifact, model, variant

NEEDS = {"MinMemoryRequiredInMb": 512, "NumberOfAcceleratorDevicesRequired": 2.0}
DEPLOYED = {"SpecifiedImage": IMAGE, "ResolvedImage": f"{IMAGE[:-2]}@sha256:{'0' * 64}"}
SOURCE = {"S3DataSource": {"S3Uri": artifact("v1"), "S3DataType": "S3Object", "CompressionType": "Gzip"}}
SERVERLESS = {"MemorySizeInMB": 3072, "MaxConcurrency": 7}
LIVE = {"VariantName": "a", "CurrentWeight": 1.0, "CurrentInstanceCount": 2}


def a_model(**container):
    return named("Model", "Ranker", "model") | model(Mode="SingleModel", **container)


def a_config(one):
    return named("EndpointConfig", "ranker-1", "endpoint-config") | {"ProductionVariants": [one]}


def an_endpoint(status, *variants, **more):
    reply = named("Endpoint", "Ranker", "endpoint") | {
        "EndpointStatus": status,
        "EndpointConfigName": "ranker-1",
    }
    return reply | ({"ProductionVariants": variants} if variants else {}) | more


def a_component(**spec):
    return named("InferenceComponent", "ranker", "inference-component") | {
        "EndpointName": "shared",
        "VariantName": "gpu",
        "InferenceComponentStatus": "InService",
        "RuntimeConfig": {"DesiredCopyCount": 1, "CurrentCopyCount": 1},
        "Specification": {"ComputeResourceRequirements": NEEDS, **spec},
    }


def a_schedule(status, **more):
    definition = job("DataQuality", "inline", "churn")
    inline = {
        "MonitoringInputs": [definition["DataQualityJobInput"]],
        "MonitoringOutputConfig": definition["DataQualityJobOutputConfig"],
        "MonitoringResources": definition["JobResources"],
        "MonitoringAppSpecification": definition["DataQualityAppSpecification"],
        "StoppingCondition": definition["StoppingCondition"],
        "RoleArn": ROLE,
    }
    config = {
        "ScheduleConfig": {"ScheduleExpression": "cron(0 * ? * * *)"},
        "MonitoringJobDefinition": inline,
    }
    reply = named("MonitoringSchedule", "Watch", "monitoring-schedule") | {"EndpointName": "churn"}
    return reply | {"MonitoringScheduleStatus": status, "MonitoringScheduleConfig": config, **more}


OURS = {
    "Model.both-sources": a_model(ModelDataSource=SOURCE),
    "Model.empty-block": a_model(
        ImageConfig={"RepositoryAccessMode": "Platform", "RepositoryAuthConfig": {}}
    ),
    "EndpointConfig.volume": a_config(variant(kind="ml.m4.xlarge", VolumeSizeInGB=16)),
    "EndpointConfig.serverless": a_config(
        {"VariantName": "a", "ModelName": "m", "ServerlessConfig": SERVERLESS, "VolumeSizeInGB": 5}
    ),
    "Endpoint.cased-arn": an_endpoint("InService", LIVE),
    "Endpoint.lower-arn": an_endpoint(
        "InService", LIVE, EndpointArn="arn:aws:sagemaker:us-east-1:123456789012:endpoint/ranker"
    ),
    "Endpoint.serverless": an_endpoint(
        "InService", LIVE | {"CurrentInstanceCount": 0, "CurrentServerlessConfig": SERVERLESS}
    ),
    "Endpoint.creating": an_endpoint("Creating"),
    "Endpoint.failed": an_endpoint("Failed", FailureReason=" The artifact could not be fetched."),
    "Endpoint.updating": an_endpoint("Updating", LIVE),
    "Endpoint.updating-renamed": an_endpoint(
        "Updating", LIVE, PendingDeploymentSummary={"EndpointConfigName": "ranker-1"}
    ),
    "InferenceComponent.model": a_component(ModelName="m"),
    "InferenceComponent.image": a_component(
        Container={"DeployedImage": DEPLOYED}, DataCacheConfig={"EnableCaching": True}
    ),
    "ModelQualityJobDefinition": job("ModelQuality", "accuracy", "churn"),
    "MonitoringSchedule.pending": a_schedule("Pending"),
    "MonitoringSchedule.failed-run": a_schedule(
        "Scheduled", LastMonitoringExecutionSummary={"MonitoringExecutionStatus": "Failed"}
    ),
}


def replies(wanted=bool):
    recorded = [
        pytest.param(name, marks=needs_recordings) for name in filter(wanted, recordings("Describe*"))
    ]
    return [*filter(wanted, OURS), *recorded]


@pytest.fixture(params=replies())
def account(request):
    name = request.param
    return Replay(name.removeprefix("Describe").partition(".")[0], OURS.get(name) or recording(name))


@pytest.fixture
def adopted(account, offline, write):
    """The adopted file, as `validate` reads it."""
    result = offline(f"adopt {account.endpoint}", platform=account.platform)
    assert result.code == 0, result.err
    assert "stale" not in result.err
    checked = offline(f"validate {write(result.out)} --json")
    assert checked.code == 0, checked.out + checked.err
    return checked.json["items"][0]


def values(reply, *names):
    """Whatever stands under these names, at any depth."""
    if isinstance(reply, dict):
        return [reply[name] for name in names if name in reply] + values(list(reply.values()), *names)
    return [found for item in reply for found in values(item, *names)] if isinstance(reply, list) else []


def test_scan_reads_it_and_finds_nothing_wrong_unless_it_has_failed(account, offline):
    result = offline("scan --json", platform=account.platform)
    [status] = result.json["items"]
    failed = account.replies["Endpoint"]["EndpointStatus"] == "Failed"
    assert (status["endpoint"], status["readable"], result.json["dangling"]) == (account.endpoint, True, [])
    assert [finding["kind"] for finding in status["findings"]] == ["unhealthy"] * failed
    assert account.endpoint[:10] in offline("scan", platform=account.platform).out


def test_adopt_writes_a_valid_file_that_keeps_what_matters(account, adopted):
    kept = ("Image", "SpecifiedImage", "ImageUri", "ModelDataUrl", "S3Uri", "KmsKeyId", "ScheduleExpression")
    lasting = [reply for noun, reply in account.replies.items() if noun != "Endpoint"]
    assert [value for value in values(lasting, *kept) if json.dumps(value) not in json.dumps(adopted)] == []
    sizes = ("ServerlessConfig", "ComputeResourceRequirements", "StartupParameters", "Environment")
    assert values(masked(adopted), *sizes) == values(masked(lasting), *sizes)


def test_adopt_leaves_out_what_aws_filled_in_and_would_refuse(adopted):
    [one] = adopted["EndpointConfig"]["ProductionVariants"]
    assert "VolumeSizeInGB" not in one
    assert "ModelName" in one or "InitialVariantWeight" not in one
    assert values(adopted, "RepositoryAuthConfig", "ModelDataSource", "DeployedImage") == []


@pytest.mark.slow
@pytest.mark.parametrize("account", replies(lambda name: "Endpoint." not in name), indirect=True)
def test_what_was_adopted_can_be_built_again_and_stays_quiet(world, adopted):
    given = replacing(adopted, lambda *_: "given again")
    name = world.declare(given | {"Policy": {"Mode": "manage"}})["endpoint"]
    world.settle(name)
    assert (world.endpoint(name)["EndpointStatus"], world.status(name)["sync"]) == ("InService", "in_sync")
    assert len(world.schedules()) == len(adopted.get("Monitoring", {}))
    assert list(world.components().values()) == ["InService"] * len(adopted.get("InferenceComponents", {}))
    assert world.stays_quiet()
