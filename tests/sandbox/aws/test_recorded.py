"""Sends the request behind each recorded reply, and compares the sandbox's answer with it field by field."""

import re

import pytest
from botocore import xform_name
from botocore.exceptions import ClientError

from tests.recorded import needs_recordings, recording, recordings
from tests.sandbox.aws.test_monitoring import CAPTURE, NAME, create
from tests.sandbox.aws.test_scheduled_actions import TARGET
from tests.world import ROLE

pytestmark = needs_recordings

FILLED_IN = {
    "Mode",
    "RepositoryAuthConfig",
    "InitialVariantWeight",
    "DataCacheConfig",
    "S3InputMode",
    "S3DataDistributionType",
}


def fields(value, path=""):
    """Every value by its path. Times, digests and regions cannot be the same."""
    if value and isinstance(value, dict | list):
        items = value.items() if isinstance(value, dict) else enumerate(value)
        return {k: v for key, item in items for k, v in fields(item, f"{path}.{key}").items()}
    if path.endswith(("Time", "ResolvedImage")):
        return {path[1:]: "any"}
    return {path[1:]: value.replace("us-west-2", "us-east-1") if isinstance(value, str) else value}


def differences(answer, recorded):
    answer.pop("ResponseMetadata")
    ours, theirs = fields(answer), fields(recorded)
    return {path for path in ours | theirs if ours.get(path) != theirs.get(path)}


def without(value, names):
    if isinstance(value, dict):
        return {key: without(item, names) for key, item in value.items() if key not in names}
    return [without(item, names) for item in value] if isinstance(value, list) else value


def request_behind(estate, operation, recorded, *unsent):
    shape = estate.sm.meta.service_model.operation_model(operation).input_shape
    return without({key: recorded[key] for key in shape.members if key in recorded}, {*FILLED_IN, *unsent})


def serve(estate, name, *variants, **config):
    estate.config("old", *variants, **config)
    estate.sm.create_endpoint(EndpointName=name, EndpointConfigName="old")
    estate.settle()


@pytest.mark.parametrize("name", recordings("DescribeModel.*"))
def test_a_model(estate, name):
    recorded = recording(name)
    estate.sm.create_model(**request_behind(estate, "CreateModel", recorded, "ModelDataSource"))
    found = differences(estate.sm.describe_model(ModelName=recorded["ModelName"]), recorded)
    newer = "DeploymentRecommendation" + ("|ModelDataSource" if recorded["CreationTime"] < "2023" else "")
    assert [path for path in found if not re.search(newer, path)] == []


@pytest.mark.parametrize("name", recordings("DescribeEndpointConfig.*"))
def test_a_config(estate, name):
    recorded = recording(name)
    estate.model(recorded["ProductionVariants"][0]["ModelName"])
    estate.sm.create_endpoint_config(
        **request_behind(estate, "CreateEndpointConfig", recorded, "VolumeSizeInGB")
    )
    answer = estate.sm.describe_endpoint_config(EndpointConfigName=recorded["EndpointConfigName"])
    newer = {"MetricsConfig.EnableDetailedObservability"}
    newer |= {"EnableNetworkIsolation", "EndpointConfigArn", "CreationTime"} - recorded.keys()
    if recorded.get("CreationTime", "now") < "2021":
        newer.add("ProductionVariants.0.VolumeSizeInGB")
    assert differences(answer, recorded) == newer


@pytest.mark.parametrize("name", recordings("DescribeInferenceComponent.*"))
def test_a_component(estate, name):
    recorded = recording(name)
    request = request_behind(estate, "CreateInferenceComponent", recorded)
    spec, request["RuntimeConfig"] = request["Specification"], {"CopyCount": 1}
    if "ModelName" in spec:
        estate.model(spec["ModelName"])
    else:
        spec["Container"] = {"Image": spec["Container"]["DeployedImage"]["SpecifiedImage"]}
    host = {"VariantName": recorded["VariantName"], "ModelName": None}
    serve(estate, recorded["EndpointName"], host, ExecutionRoleArn=ROLE)
    estate.sm.create_inference_component(**request)
    estate.settle()
    assert differences(estate.described(recorded["InferenceComponentName"]), recorded) == set()


@pytest.mark.parametrize("name", recordings("Describe*JobDefinition"))
def test_a_job_definition(estate, name):
    recorded, operation = recording(name), name.replace("Describe", "Create")
    serve(estate, recorded[name[8:].replace("Definition", "Input")]["EndpointInput"]["EndpointName"])
    usual = ["StoppingCondition"] * (recorded["StoppingCondition"]["MaxRuntimeInSeconds"] == 3600)
    request = request_behind(estate, operation, recorded, "S3UploadMode", *usual)
    getattr(estate.sm, xform_name(operation))(**request)
    answer = getattr(estate.sm, xform_name(name))(JobDefinitionName=recorded["JobDefinitionName"])
    assert differences(answer, recorded) == set()


@pytest.mark.parametrize(
    ("name", "seconds", "different"),
    [
        ("inline", 600, set()),
        # The older form of the ARN is in lower case.
        ("pending", 0, {"MonitoringScheduleArn"}),
        ("after-run", 7200, {"LastMonitoringExecutionSummary.FailureReason"}),
    ],
)
def test_a_schedule(estate, name, seconds, different):
    recorded = recording(f"DescribeMonitoringSchedule.{name}")
    serve(estate, recorded["EndpointName"], DataCaptureConfig=CAPTURE)
    if job := recorded["MonitoringScheduleConfig"].get("MonitoringJobDefinitionName"):
        operation = "CreateModelQualityJobDefinition"
        definition = request_behind(estate, operation, recording("DescribeModelQualityJobDefinition"))
        definition["ModelQualityJobInput"]["EndpointInput"]["EndpointName"] = recorded["EndpointName"]
        estate.sm.create_model_quality_job_definition(**definition | {"JobDefinitionName": job})
    estate.sm.create_monitoring_schedule(**request_behind(estate, "CreateMonitoringSchedule", recorded))
    estate.sandbox.advance(seconds)
    schedule = recorded["MonitoringScheduleName"]
    if run := recorded.get("LastMonitoringExecutionSummary"):
        estate.sandbox.fault({"monitoring_run": {schedule: run["MonitoringExecutionStatus"]}})
    answer = estate.sm.describe_monitoring_schedule(MonitoringScheduleName=schedule)
    assert differences(answer, recorded) == different


@pytest.mark.parametrize("name", ["creating", "failed", "mixed-case-arn", "serverless"])
def test_an_endpoint(estate, name):
    recorded = recording(f"DescribeEndpoint.{name}")
    config, variant = recorded["EndpointConfigName"], {}
    for live in recorded.get("ProductionVariants", []):
        estate.model(config, {"Image": live["DeployedImages"][0]["SpecifiedImage"]})
        serverless = live.get("CurrentServerlessConfig")
        variant = {"VariantName": live["VariantName"]} | (
            estate.serverless(**serverless) if serverless else {}
        )
    estate.config(config, variant)
    if name == "failed":
        estate.sandbox.fault({"update_outcome": "failed"})
    estate.sm.create_endpoint(EndpointName=recorded["EndpointName"], EndpointConfigName=config)
    if name != "creating":
        estate.settle()
    found = differences(estate.sm.describe_endpoint(EndpointName=recorded["EndpointName"]), recorded)
    assert found - {"MetricsConfig.EnableDetailedObservability"} == recorded.keys() & {"FailureReason"}


def test_a_groups_versions(estate, as_service):
    recorded = recording("ListModelPackages.group")
    [version] = recorded["ModelPackageSummaryList"]
    group = version["ModelPackageGroupName"]
    estate.version(group, **{key: version[key] for key in ("ModelPackageDescription", "ModelApprovalStatus")})
    assert (
        differences(as_service("sagemaker").list_model_packages(ModelPackageGroupName=group), recorded)
        == set()
    )


def test_the_errors(estate, scaling):
    def general(text):
        """Without the resource's name, the quota's numbers, and the advice that follows them."""
        return re.sub(r'(?<=/)[\w-]+"|us-\w+-\d|ml\.\S+| If AWS Service Quotas.*', "", text)

    sm, heard = estate.sm, []
    estate.live(DataCaptureConfig=CAPTURE)
    create(estate)
    estate.settle()
    sm.create_endpoint(EndpointName="busy", EndpointConfigName="old")
    estate.config("scarce", {"InstanceType": "ml.inf2.xlarge"})
    estate.sandbox.fault({"monitoring_run": {"watch": "InProgress"}, "quota": {"ml.inf2.xlarge": 0}})
    busy = TARGET | {"ResourceId": "endpoint/busy/variant/a", "MinCapacity": 1, "MaxCapacity": 2}
    for call in (
        lambda: estate.config("c", {"ModelName": "nothing"}),
        lambda: estate.model("old"),
        lambda: sm.describe_endpoint_config(EndpointConfigName="nothing"),
        lambda: sm.delete_endpoint(EndpointName="busy"),
        lambda: sm.delete_endpoint(EndpointName="nothing"),
        lambda: sm.create_endpoint(EndpointName="churn", EndpointConfigName="old"),
        lambda: sm.create_endpoint(EndpointName="more", EndpointConfigName="scarce"),
        lambda: sm.delete_monitoring_schedule(**NAME),
        lambda: scaling.register_scalable_target(**busy),
    ):
        with pytest.raises(ClientError) as caught:
            call()
        error = caught.value.response["Error"]
        heard.append((caught.value.operation_name, error["Code"], general(error["Message"])))
    unheard = [
        error["message"].partition(" at s3")[0]
        for error in recording("errors")
        if not any(
            (operation, code) == (error["operation"], error["code"]) and general(error["message"]) in text
            for operation, code, text in heard
        )
    ]
    # In the sandbox, an artifact need not exist.
    assert unheard == ["Could not find model data"]
