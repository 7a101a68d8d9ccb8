from datetime import UTC

import pytest
from botocore import xform_name

CAPTURE = {
    "InitialSamplingPercentage": 10,
    "DestinationS3Uri": "s3://b/c",
    "CaptureOptions": [{"CaptureMode": "Input"}],
}
INPUT = {"EndpointInput": {"EndpointName": "churn", "LocalPath": "/opt/ml/in"}}
OUTPUT = {"MonitoringOutputs": [{"S3Output": {"S3Uri": "s3://b/out", "LocalPath": "/opt/ml/out"}}]}
RESOURCES = {"ClusterConfig": {"InstanceCount": 1, "InstanceType": "ml.m5.large", "VolumeSizeInGB": 20}}
ROLE = "arn:aws:iam::123456789012:role/monitor"
INLINE = {
    "MonitoringJobDefinition": {
        "MonitoringInputs": [INPUT],
        "MonitoringOutputConfig": OUTPUT,
        "MonitoringResources": RESOURCES,
        "MonitoringAppSpecification": {"ImageUri": "analyzer"},
        "RoleArn": ROLE,
    }
}
NAME = {"MonitoringScheduleName": "watch"}


def define(estate, kind):
    app = {"ImageUri": "analyzer"} | ({} if "Quality" in kind else {"ConfigUri": "s3://b/config"})
    truth = {"GroundTruthS3Input": {"S3Uri": "s3://b/truth"}} if kind in ("ModelQuality", "ModelBias") else {}
    fields = {
        "JobDefinitionName": "job",
        f"{kind}AppSpecification": app,
        f"{kind}JobInput": INPUT | truth,
        f"{kind}JobOutputConfig": OUTPUT,
        "JobResources": RESOURCES,
        "RoleArn": ROLE,
    }
    getattr(estate.sm, f"create_{xform_name(kind)}_job_definition")(
        **fields, Tags=[{"Key": "a", "Value": "b"}]
    )
    return fields


def create(estate, config=INLINE, expression="cron(0 * ? * * *)", **timing):
    timed = config | {"ScheduleConfig": {"ScheduleExpression": expression, **timing}}
    estate.sm.create_monitoring_schedule(**NAME, MonitoringScheduleConfig=timed)


def status(estate):
    return estate.sm.describe_monitoring_schedule(**NAME)["MonitoringScheduleStatus"]


@pytest.fixture
def capturing(estate):
    estate.live(DataCaptureConfig=CAPTURE)
    return estate


@pytest.fixture
def monitored(capturing):
    create(capturing)
    capturing.settle()
    return capturing


@pytest.mark.parametrize("kind", ["DataQuality", "ModelQuality", "ModelBias", "ModelExplainability"])
def test_a_definition_reads_back_filled_in_is_held_by_its_schedule_and_outlives_it(capturing, refused, kind):
    sm, fields = capturing.sm, define(capturing, kind)
    describe, delete = (
        getattr(sm, f"{verb}_{xform_name(kind)}_job_definition") for verb in ("describe", "delete")
    )
    described = describe(JobDefinitionName="job")
    source = INPUT["EndpointInput"] | {"S3InputMode": "File", "S3DataDistributionType": "FullyReplicated"}
    output = OUTPUT["MonitoringOutputs"][0]["S3Output"] | {"S3UploadMode": "EndOfJob"}
    expected = fields | {
        f"{kind}JobInput": fields[f"{kind}JobInput"] | {"EndpointInput": source},
        f"{kind}JobOutputConfig": {"MonitoringOutputs": [{"S3Output": output}]},
        "StoppingCondition": {"MaxRuntimeInSeconds": 3600},
    }
    assert {field: described[field] for field in expected} == expected
    assert sm.list_tags(ResourceArn=described["JobDefinitionArn"])["Tags"] == [{"Key": "a", "Value": "b"}]
    listed = getattr(sm, f"list_{xform_name(kind)}_job_definitions")(EndpointName="churn")
    assert [each["MonitoringJobDefinitionName"] for each in listed["JobDefinitionSummaries"]] == ["job"]
    with refused("already exists", "ResourceInUse"):
        define(capturing, kind)
    create(capturing, {"MonitoringJobDefinitionName": "job", "MonitoringType": kind})
    capturing.settle()
    with refused("in use"):
        delete(JobDefinitionName="job")
    sm.delete_monitoring_schedule(**NAME)
    capturing.settle()
    delete(JobDefinitionName="job")
    with refused("not found", "ResourceNotFound"):
        describe(JobDefinitionName="job")


def test_a_schedule_is_described_inline_or_by_its_definitions_name(monitored):
    assert (
        "MonitoringJobDefinition"
        in monitored.sm.describe_monitoring_schedule(**NAME)["MonitoringScheduleConfig"]
    )
    define(monitored, "ModelBias")
    named = {"MonitoringJobDefinitionName": "job", "MonitoringType": "ModelBias"}
    monitored.sm.update_monitoring_schedule(**NAME, MonitoringScheduleConfig=named)
    assert monitored.sm.describe_monitoring_schedule(**NAME)["MonitoringScheduleConfig"] == named
    [summary] = monitored.sm.list_monitoring_schedules(EndpointName="churn")["MonitoringScheduleSummaries"]
    assert (summary["MonitoringType"], summary["MonitoringScheduleStatus"]) == ("ModelBias", "Pending")


def test_every_change_passes_through_pending_and_is_announced(monitored, refused):
    for change in (monitored.sm.stop_monitoring_schedule, monitored.sm.start_monitoring_schedule):
        change(**NAME)
        with refused("Monitoring schedule in status Pending"):
            monitored.sm.delete_monitoring_schedule(**NAME)
        monitored.sandbox.advance(60)
    seen = [event["MonitoringScheduleStatus"] for event in monitored.events("Monitoring Schedule")]
    assert seen == ["Pending", "Scheduled", "Pending", "Stopped", "Pending", "Scheduled"]
    assert "StopMonitoringSchedule" in [
        event["detail"].get("eventName") for event in monitored.sandbox.events
    ]


def test_a_schedules_name_can_be_taken_only_once(monitored, refused):
    with refused("already exists", "ResourceInUse"):
        create(monitored)


def test_even_a_stopped_schedule_blocks_the_deletion_of_its_endpoint(monitored, refused):
    monitored.sm.stop_monitoring_schedule(**NAME)
    monitored.settle()
    with refused("one or more MonitoringSchedules"):
        monitored.sm.delete_endpoint(EndpointName="churn")


def test_a_run_in_progress_blocks_update_and_delete(monitored, refused):
    monitored.sandbox.fault({"monitoring_run": {"watch": "InProgress"}})
    run = monitored.sm.describe_monitoring_schedule(**NAME)["LastMonitoringExecutionSummary"]
    assert (run["MonitoringExecutionStatus"], status(monitored)) == ("InProgress", "Scheduled")
    with refused("in-progress executions"):
        monitored.sm.update_monitoring_schedule(**NAME, MonitoringScheduleConfig=INLINE)
    with refused("in-progress executions"):
        monitored.sm.delete_monitoring_schedule(**NAME)


@pytest.mark.parametrize("held", ["Failed", "Pending"])
def test_a_status_can_be_held_until_faults_are_cleared(monitored, held):
    monitored.sandbox.fault({"schedule_status": {"watch": held}})
    monitored.settle()
    assert (
        status(monitored) == monitored.events("Monitoring Schedule")[-1]["MonitoringScheduleStatus"] == held
    )
    monitored.sandbox.clear_faults()
    assert status(monitored) == "Scheduled"


def test_capture_can_stop_by_itself(capturing):
    capturing.sandbox.fault({"capture_stopped": "churn"})
    capture = capturing.describe()["DataCaptureConfig"]
    assert (capture["EnableCapture"], capture["CaptureStatus"]) == (True, "Stopped")
    capturing.sandbox.clear_faults()
    assert capturing.describe()["DataCaptureConfig"]["CaptureStatus"] == "Started"


@pytest.mark.parametrize("operation", ["list_monitoring_schedules", "list_model_bias_job_definitions"])
def test_an_account_may_lack_model_monitor(estate, refused, operation):
    estate.sandbox.fault({"model_monitor": False})
    with refused("not available", "AccessDeniedException"):
        getattr(estate.sm, operation)()


@pytest.mark.parametrize("fault", [{"capture_stopped": "absent"}, {"schedule_status": {"absent": "Failed"}}])
def test_a_fault_must_name_something_that_exists(aws, fault):
    with pytest.raises(ValueError, match="absent"):
        aws.fault(fault)


def test_a_schedule_that_runs_once_ends_stopped(capturing):
    create(capturing, expression="NOW", DataAnalysisStartTime="-P1D", DataAnalysisEndTime="-PT0H")
    capturing.settle()
    assert status(capturing) == "Stopped"


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"expression": "cron(30 * ? * * *)"}, "is not hourly"),
        ({"expression": "cron(0 0/25 ? * * *)"}, "is not hourly"),
        ({"expression": "NOW"}, "needs both"),
        ({"DataAnalysisStartTime": "-PT26H", "DataAnalysisEndTime": "-PT1H"}, "at most 24 hours"),
        ({"config": {}}, "exactly one"),
        ({"config": {"MonitoringJobDefinitionName": "job"}}, "needs a MonitoringType"),
        ({"config": {"MonitoringJobDefinitionName": "job", "MonitoringType": "ModelBias"}}, "not found"),
    ],
)
def test_some_schedules_are_refused(capturing, refused, fields, message):
    with refused(message):
        create(capturing, **fields)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda estate: None, "Could not find endpoint"),
        (lambda estate: estate.live(), "without data capture"),
        (lambda estate: estate.live(estate.serverless()), "serverless"),
        (lambda estate: estate.live(AsyncInferenceConfig={"OutputConfig": {}}), "async"),
        (
            lambda estate: (estate.model("old", {"Image": "i", "Mode": "MultiModel"}), estate.live()),
            "multi-model",
        ),
        (lambda estate: estate.host(), "inference component"),
    ],
)
def test_some_endpoints_cannot_be_monitored(estate, refused, build, message):
    build(estate)
    with refused(message):
        create(estate)


def test_an_inline_definition_gets_a_stopping_condition(monitored):
    config = monitored.sm.describe_monitoring_schedule(**NAME)["MonitoringScheduleConfig"]
    assert config["MonitoringJobDefinition"]["StoppingCondition"] == {"MaxRuntimeInSeconds": 3600}


def test_each_run_moves_the_time_of_the_last_change_until_the_schedule_is_stopped(monitored):
    def times_after(seconds):
        monitored.sandbox.advance(seconds)
        described = monitored.sm.describe_monitoring_schedule(**NAME)
        due = described["LastMonitoringExecutionSummary"]["ScheduledTime"]
        return [time.astimezone(UTC).strftime("%H:%M") for time in (due, described["LastModifiedTime"])]

    assert "LastMonitoringExecutionSummary" not in monitored.sm.describe_monitoring_schedule(**NAME)
    assert times_after(3600) == ["11:00", "11:05"]
    assert times_after(3600) == ["12:00", "12:05"]
    monitored.sm.stop_monitoring_schedule(**NAME)
    assert times_after(7200) == ["12:00", "12:21"]
