"""Monitoring schedules follow the endpoint, and their troubles stay their own."""

import pytest

from tests.world import IMAGE, MINUTE, ROLE, ROLLOUT, declaration, variant

CAPTURE = {
    "InitialSamplingPercentage": 100,
    "DestinationS3Uri": "s3://capture",
    "CaptureOptions": [{"CaptureMode": "Input"}],
}
HOURLY = {"ScheduleExpression": "cron(0 * ? * * *)"}
INPUT = {"EndpointInput": {"LocalPath": "/opt/ml/processing/input"}}
OUTPUT = {
    "MonitoringOutputs": [{"S3Output": {"S3Uri": "s3://reports", "LocalPath": "/opt/ml/processing/output"}}]
}


def resources(size):
    return {"ClusterConfig": {"InstanceCount": 1, "InstanceType": "ml.m5.large", "VolumeSizeInGB": size}}


def named(kind="DataQuality", size=20):
    truth = {"GroundTruthS3Input": {"S3Uri": "s3://truth"}} if kind in ("ModelQuality", "ModelBias") else {}
    clarify = {"ConfigUri": "s3://analysis.json"} if kind in ("ModelBias", "ModelExplainability") else {}
    definition = {
        f"{kind}AppSpecification": {"ImageUri": IMAGE, **clarify},
        f"{kind}JobInput": INPUT | truth,
        f"{kind}JobOutputConfig": OUTPUT,
        "JobResources": resources(size),
        "RoleArn": ROLE,
    }
    return {"MonitoringType": kind, "ScheduleConfig": HOURLY, "JobDefinition": definition}


def inline(size=20):
    definition = {
        "MonitoringInputs": [INPUT],
        "MonitoringOutputConfig": OUTPUT,
        "MonitoringResources": resources(size),
        "MonitoringAppSpecification": {"ImageUri": IMAGE},
        "RoleArn": ROLE,
    }
    return {"ScheduleConfig": HOURLY, "MonitoringJobDefinition": definition}


def monitored(monitors=None, blocks=None, **policy):
    blocks = {"Monitoring": {"data": named()} if monitors is None else monitors, **(blocks or {})}
    return declaration(config={"DataCaptureConfig": CAPTURE}, blocks=blocks, **policy)


def definition_name(world):
    schedule = world.sm.describe_monitoring_schedule(MonitoringScheduleName="data")
    return schedule["MonitoringScheduleConfig"]["MonitoringJobDefinitionName"]


def volume(world):
    definition = world.sm.describe_data_quality_job_definition(JobDefinitionName=definition_name(world))
    return definition["JobResources"]["ClusterConfig"]["VolumeSizeInGB"]


def test_every_type_named_or_inline_is_created_kept_through_a_rollout_and_removed_when_taken_out(world):
    kinds = ("DataQuality", "ModelQuality", "ModelBias", "ModelExplainability")
    world.deploy(monitored({kind.lower(): named(kind) for kind in kinds} | {"inline": inline()}))
    assert (list(world.schedules().values()), world.kinds()) == (["Scheduled"] * 5, [])
    world.forget_the_past()
    world.release("v2")
    assert world.writes() == ["CreateModel", "CreateEndpointConfig", "UpdateEndpoint"]

    world.deploy(monitored({"inline": inline(30)}))
    assert (world.schedules(), world.kinds()) == ({"inline": "Scheduled"}, [])
    assert world.writes().count("UpdateMonitoringSchedule") == 1


@pytest.mark.parametrize(
    "hold", [{"schedule_status": {"data": "Pending"}}, {"monitoring_run": {"data": "InProgress"}}]
)
def test_a_changed_definition_is_created_anew_and_the_schedule_is_repointed_once_it_is_free(world, hold):
    world.deploy(monitored())
    old = definition_name(world)
    world.fault(hold)
    world.declare(monitored({"data": named(size=50)}))
    world.advance(ROLLOUT)
    assert (volume(world), world.status()["rollout"]["status"]) == (20, "running")

    world.clear_faults()
    world.advance(3 * MINUTE)
    assert (volume(world), world.kinds()) == (50, [])
    assert [(item["name"], item["owned"]) for item in world.clean_up(dry_run=True)["items"]] == [(old, True)]


@pytest.mark.parametrize(
    "fault",
    [
        {"operation": "DescribeMonitoringSchedule", "effect": "error", "times": 9},
        {"operation": "CreateMonitoringSchedule", "effect": "lose_reply"},
        {"operation": "CreateDataQualityJobDefinition", "effect": "crash_after"},
    ],
    ids=lambda fault: fault["effect"],
)
def test_a_schedule_that_cannot_be_read_back_holds_up_nothing_and_exists_once(world, fault):
    world.fault(fault)
    scaling = {"AutoScaling": [{"VariantName": "a", "MinCapacity": 1, "MaxCapacity": 2}]}
    world.deploy(monitored({"data": named(), "later": inline()}, scaling))
    world.advance(ROLLOUT)
    assert (world.schedules(), world.limits()) == ({"data": "Scheduled", "later": "Scheduled"}, (1, 2))
    assert (world.status()["sync"], world.alerts("Drift"), len(world.listed("rollouts"))) == (
        "in_sync",
        [],
        1,
    )


@pytest.mark.slow
def test_an_account_without_model_monitor_loses_nothing_else(world):
    world.fault({"model_monitor": False})
    world.deploy(monitored(OnDrift="heal"))
    world.deploy(declaration(name="plain"))
    world.release("v2")
    [finding] = world.status()["findings"]
    assert (finding["path"], world.serves(), world.status("plain")["sync"]) == (
        "Monitoring.data",
        "v2",
        "in_sync",
    )
    assert world.stays_quiet()
    assert world.clean_up()["error"] is None


@pytest.mark.parametrize("events", ["normal", "drop"])
def test_a_stopped_or_deleted_schedule_is_a_finding_and_is_healed(world, events):
    world.deploy(monitored(OnDrift="heal"))
    world.fault({"events": events})
    for words, tamper in (
        ("is stopped", world.sm.stop_monitoring_schedule),
        ("does not exist", world.sm.delete_monitoring_schedule),
    ):
        tamper(MonitoringScheduleName="data")
        world.advance(2 * ROLLOUT)
        assert (len(world.alerts(words)), world.schedules(), world.kinds()) == (1, {"data": "Scheduled"}, [])


@pytest.mark.parametrize(
    ("fault", "path"),
    [
        ({"schedule_status": {"data": "Failed"}}, "Monitoring.data.Status"),
        ({"capture_stopped": "churn"}, "Monitoring.data.DataCapture"),
    ],
)
def test_a_failed_schedule_and_lost_capture_are_findings(world, fault, path):
    world.deploy(monitored())
    world.fault(fault)
    assert [(f["kind"], f["path"]) for f in world.post("check", 200)["findings"]] == [("unhealthy", path)]


def test_a_schedule_needs_capture_and_a_definition_of_its_own_type(world):
    wrong = declaration(
        variants=[variant()], blocks={"Monitoring": {"data": named() | {"MonitoringType": "ModelBias"}}}
    )
    paths = {fault["path"] for fault in world.declare(wrong, 400)["error"]["details"]}
    assert paths >= {
        "Monitoring.data",
        "Monitoring.data.JobDefinition.DataQualityJobInput",
        "Monitoring.data.JobDefinition.ModelBiasJobInput",
    }
