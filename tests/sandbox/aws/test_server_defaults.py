import pytest
from botocore import xform_name

from sagekeeper.sandbox.controls import BadControl
from tests.sandbox.aws.test_monitoring import CAPTURE, INLINE, NAME, create, define
from tests.sandbox.aws.test_scheduled_actions import TARGET
from tests.world import step_policy, tracking_policy


@pytest.fixture
def default(aws):
    return lambda operation, path, value: aws.fault(
        {"server_default": {"operation": operation, "path": path, "value": value}}
    )


@pytest.mark.parametrize(
    ("operation", "path", "value", "cause"),
    [
        ("MakeModel", "A", 1, "operation: 'MakeModel' is not one of"),
        ("DeleteModel", "ModelName", "m", "operation: 'DeleteModel' is not one of"),
        ("CreateModel", "PrimaryContainer.Mod", "x", "CreateModel.PrimaryContainer has no 'Mod'"),
        ("CreateModel", "", "x", "CreateModel has no ''"),
        ("CreateModel", "PrimaryContainer[].Mode", "x", r"has no '\[\]'"),
        ("CreateModel", "PrimaryContainer.Mode.More", "x", "no fields"),
        ("CreateModel", "Containers.Mode", "SingleModel", r"write Containers\[\]"),
        ("CreateModel", "Containers[]", {}, "must end in a field"),
        ("CreateModel", "EnableNetworkIsolation", "yes", "not a boolean"),
        ("CreateModel", "EnableNetworkIsolation", None, "not a boolean"),
        ("CreateModel", "PrimaryContainer.Mode", "Double", "enum"),
        ("CreateModel", "InferenceExecutionConfig", {"Mode": "Serial", "Pace": 1}, "does not have"),
    ],
)
def test_a_wrong_default_names_its_cause(default, operation, path, value, cause):
    with pytest.raises(BadControl, match=cause):
        default(operation, path, value)


def test_only_what_later_calls_leave_out_is_filled_in(estate, default):
    def volumes(name):
        variants = estate.sm.describe_endpoint_config(EndpointConfigName=name)["ProductionVariants"]
        return [variant.get("VolumeSizeInGB") for variant in variants]

    estate.config("before")
    default("CreateEndpointConfig", "ProductionVariants[].VolumeSizeInGB", 20)
    default("CreateEndpointConfig", "ProductionVariants[].VolumeSizeInGB", 30)
    estate.config("during", {}, {"VariantName": "b", "VolumeSizeInGB": 7})
    estate.config("serverless", estate.serverless())
    estate.sandbox.clear_faults()
    estate.config("after")
    assert list(map(volumes, ["before", "during", "serverless", "after"])) == [[None], [30, 7], [30], [None]]


def test_a_missing_parent_is_made_only_if_it_is_whole_and_not_a_choice(estate, default):
    default("CreateModel", "InferenceExecutionConfig.Mode", "Serial")
    default("CreateModel", "VpcConfig.Subnets", ["subnet-1"])
    default("CreateModel", "PrimaryContainer.Environment.A", "1")
    default("CreateModel", "Containers[].Environment.B", "2")
    default("CreateModel", "Containers[].Environment", {"C": "3"})
    estate.sm.create_model(ModelName="m", ExecutionRoleArn=estate.role, Containers=[{"Image": "i"}])
    model = estate.sm.describe_model(ModelName="m")
    assert model["InferenceExecutionConfig"] == {"Mode": "Serial"}
    assert model["Containers"][0]["Environment"] == {"B": "2", "C": "3"}
    assert not model.keys() & {"VpcConfig", "PrimaryContainer"}


def test_a_components_default_holds_through_its_updates(estate, default):
    estate.host()
    startup = {"ModelDataDownloadTimeoutInSeconds": 600}
    default("CreateInferenceComponent", "Specification.StartupParameters", startup)
    estate.component()
    estate.settle()
    assert estate.described()["Specification"]["StartupParameters"] == startup
    estate.sandbox.clear_faults()
    estate.sm.update_inference_component(InferenceComponentName="ic", Specification=estate.spec("repo/ic:2"))
    estate.settle()
    assert estate.described()["Specification"]["StartupParameters"] == startup


@pytest.mark.parametrize("kind", ["DataQuality", "ModelQuality", "ModelBias", "ModelExplainability"])
def test_a_job_definition_is_filled_in(estate, default, kind):
    estate.live(DataCaptureConfig=CAPTURE)
    default(f"Create{kind}JobDefinition", "NetworkConfig.EnableNetworkIsolation", False)
    define(estate, kind)
    described = getattr(estate.sm, f"describe_{xform_name(kind)}_job_definition")(JobDefinitionName="job")
    assert described["NetworkConfig"] == {"EnableNetworkIsolation": False}


def test_a_schedule_is_filled_in_when_created_and_when_updated(estate, default):
    def inline():
        estate.settle()
        config = estate.sm.describe_monitoring_schedule(**NAME)["MonitoringScheduleConfig"]
        return config["MonitoringJobDefinition"]

    estate.live(DataCaptureConfig=CAPTURE)
    path = "MonitoringScheduleConfig.MonitoringJobDefinition.Environment"
    default("CreateMonitoringSchedule", f"{path}.A", "1")
    default("UpdateMonitoringSchedule", f"{path}.B", "2")
    create(estate)
    assert inline()["Environment"] == {"A": "1"}
    estate.sm.update_monitoring_schedule(**NAME, MonitoringScheduleConfig=INLINE)
    assert inline()["Environment"] == {"A": "1", "B": "2"}


def test_scaling_is_filled_in(estate, scaling, default):
    estate.live()
    default("RegisterScalableTarget", "RoleARN", estate.role)
    default("PutScalingPolicy", "StepScalingPolicyConfiguration.Cooldown", 300)
    default("PutScheduledAction", "Timezone", "UTC")
    scaling.register_scalable_target(**TARGET, MinCapacity=1, MaxCapacity=4)
    scaling.put_scaling_policy(**TARGET, **tracking_policy())
    scaling.put_scaling_policy(**TARGET, **step_policy())
    action = {"Schedule": "rate(1 day)", "ScalableTargetAction": {"MinCapacity": 1}}
    scaling.put_scheduled_action(**TARGET, ScheduledActionName="daily", **action)
    [target] = scaling.describe_scalable_targets(ServiceNamespace="sagemaker")["ScalableTargets"]
    tracking, steps = scaling.describe_scaling_policies(**TARGET)["ScalingPolicies"]
    [action] = scaling.describe_scheduled_actions(**TARGET)["ScheduledActions"]
    assert (target["RoleARN"], action["Timezone"]) == (estate.role, "UTC")
    assert steps["StepScalingPolicyConfiguration"]["Cooldown"] == 300
    assert "StepScalingPolicyConfiguration" not in tracking


def test_a_filled_in_strategy_is_shown_and_neither_refused_nor_played(estate, default):
    estate.live()
    estate.config("new")
    default("UpdateEndpoint", "DeploymentConfig.BlueGreenUpdatePolicy.MaximumExecutionTimeoutInSeconds", 600)
    policy = {"TrafficRoutingConfiguration": {"Type": "ALL_AT_ONCE", "WaitIntervalInSeconds": 900}}
    estate.update("new", DeploymentConfig={"BlueGreenUpdatePolicy": policy})
    estate.sandbox.advance(1800)
    assert estate.state() == ("InService", "new")
    estate.update("old", RetainDeploymentConfig=True)
    shown = estate.describe()["LastDeploymentConfig"]["BlueGreenUpdatePolicy"]
    assert shown == policy | {"MaximumExecutionTimeoutInSeconds": 600}
