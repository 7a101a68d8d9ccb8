"""AWS fills in fields that nobody sent. That is not drift; another value in such a field is."""

import pytest

from tests.scenarios.test_monitors import inline, monitored, named
from tests.world import (
    IMAGE,
    MINUTE,
    ROLLOUT,
    adapter,
    artifact,
    component,
    declaration,
    hosting,
    model,
    step_policy,
    tracking_policy,
    variant,
)

SMALL = "ml.t2.medium"


def fill(world, operation, path, value):
    world.fault({"server_default": {"operation": operation, "path": path, "value": value}})


def settled(world):
    return world.stays_quiet(6 * MINUTE) and world.status()["sync"] == "in_sync"


class TestAVolumeSize:
    @pytest.fixture
    def small(self, world):
        world.deploy(declaration(model(), [variant(kind=SMALL)]))
        return world

    def test_it_is_no_drift_nor_under_another_name(self, small):
        assert settled(small)
        small.create_config("copy", [variant("a", small.model_name(), kind=SMALL)])
        small.sm.update_endpoint(EndpointName="churn", EndpointConfigName="copy")
        small.advance(ROLLOUT)
        assert settled(small)

    def test_a_config_replaced_with_another_is_stale(self, small):
        name, served = small.config_name(), small.model_name()
        small.sm.delete_endpoint_config(EndpointConfigName=name)
        small.create_config(name, [variant("a", served, kind=SMALL, VolumeSizeInGB=50)])
        small.advance(MINUTE)
        assert small.kinds() == ["stale_config"]

    def test_a_move_to_another_is_drift(self, small):
        small.move_by_hand("v1", kind=SMALL, VolumeSizeInGB=50)
        small.advance(ROLLOUT)
        [finding] = small.status()["findings"]
        assert (finding["expected"], finding["actual"]) == (4, 50)

    def test_declaring_what_aws_chose_deploys_nothing_and_taking_ones_own_away_does(self, small):
        small.declare(declaration(model(), [variant(kind=SMALL, VolumeSizeInGB=4)]))
        assert settled(small)
        small.deploy(declaration(model(), [variant(kind=SMALL, VolumeSizeInGB=50)]))
        small.deploy(declaration(model(), [variant(kind=SMALL)]))
        assert small.config()["ProductionVariants"][0]["VolumeSizeInGB"] == 4

    def test_a_first_declaration_need_not_know_of_it(self, world):
        world.build(variants=[variant("a", "churn-old", kind=SMALL)])
        world.declare(declaration(model("old"), [variant(kind=SMALL)]))
        assert settled(world)
        assert len(world.listed("revisions")) == 1

    def test_it_does_not_follow_a_variant_to_a_type_with_its_own_disk(self, small):
        reply = small.declare(declaration(model(), [variant(kind="ml.g5.xlarge", VolumeSizeInGB=4)]))
        assert "has its own disk" in reply["warnings"][0]["message"]
        small.advance(ROLLOUT)
        assert small.config()["ProductionVariants"][0]["InstanceType"] == "ml.g5.xlarge"
        assert settled(small)


def test_a_first_declaration_that_leaves_out_the_owners_key_differs(world):
    world.build(KmsKeyId="alias/owners")
    world.declare(declaration(model("old"), Mode="observe"))
    assert [finding["path"] for finding in world.status()["findings"]] == ["EndpointConfig.KmsKeyId"]


def test_a_filled_in_model_is_used_again(world):
    fill(world, "CreateModel", "PrimaryContainer.ContainerHostname", "container-1")
    world.deploy(declaration(model()))
    world.deploy(declaration(model(), [variant(kind="ml.c5.large")]))
    assert len(world.models()) == 1
    assert settled(world)


@pytest.mark.parametrize("monitor", [named(), inline()], ids=["named", "inline"])
def test_a_monitor_is_made_once_and_another_stopping_condition_is_drift(world, monitor):
    world.deploy(monitored() | {"Monitoring": {"quality": monitor}})
    assert world.writes().count("CreateDataQualityJobDefinition") == ("JobDefinition" in monitor)
    assert settled(world)
    if "JobDefinition" not in monitor:
        config = world.sm.describe_monitoring_schedule(MonitoringScheduleName="quality")[
            "MonitoringScheduleConfig"
        ]
        config["MonitoringJobDefinition"]["StoppingCondition"] = {"MaxRuntimeInSeconds": 60}
        world.sm.update_monitoring_schedule(MonitoringScheduleName="quality", MonitoringScheduleConfig=config)
        world.advance(6 * MINUTE)
        assert world.kinds() == ["changed"]


def with_image(**container):
    spec = {
        "Container": {"Image": IMAGE, "ArtifactUrl": artifact("base"), **container},
        "ComputeResourceRequirements": {"MinMemoryRequiredInMb": 1024},
    }
    return component() | {"Specification": spec}


def test_components_are_sent_no_weight_and_an_adapter_only_its_url(world):
    def document(label):
        declared = hosting({"chat": with_image(), "tuned": adapter("chat", label)})
        declared["EndpointConfig"]["ProductionVariants"][0]["InitialVariantWeight"] = 5
        return declared

    world.deploy(document("one"))
    world.deploy(document("two"))
    [update] = world.calls("UpdateInferenceComponent")
    assert update.params["Specification"] == {"Container": {"ArtifactUrl": artifact("two")}}
    assert world.component_serves("tuned") == "two"
    assert settled(world)


@pytest.mark.parametrize("fails", [True, False])
def test_an_update_that_only_takes_a_field_away_has_arrived_when_that_is_gone(world, fails):
    world.deploy(hosting({"chat": with_image(Environment={"DEBUG": "on"})}))
    if fails:
        world.fault({"component_outcome": "failed"})
    world.deploy(hosting({"chat": with_image()}))
    assert world.status()["rollout"]["status"] == ("failed" if fails else "succeeded")


def test_scaling_is_tried_again_and_what_is_filled_into_it_is_no_drift(world):
    fill(world, "PutScalingPolicy", "TargetTrackingScalingPolicyConfiguration.ScaleInCooldown", 300)
    fill(world, "PutScalingPolicy", "StepScalingPolicyConfiguration.Cooldown", 300)
    message = "The status should be in 'InService' to register it as a scalable target"
    refusal = {"effect": "refuse", "code": "ValidationException", "message": message}
    world.fault({"operation": "RegisterScalableTarget", **refusal})
    policy = tracking_policy()
    scaling = {"VariantName": "a", "MinCapacity": 1, "MaxCapacity": 4, "Policies": [policy, step_policy()]}
    world.deploy(declaration(blocks={"AutoScaling": [scaling]}))
    assert world.limits() == (1, 4)
    assert settled(world)

    policy["TargetTrackingScalingPolicyConfiguration"]["ScaleInCooldown"] = 5
    world.scaling.put_scaling_policy(**world.autoscale(1, 4), **policy)
    world.advance(6 * MINUTE)
    assert world.kinds() == ["changed"]


@pytest.mark.slow
def test_the_last_strategy_outlives_a_rollback_whose_own_was_filled_in(world):
    fill(
        world, "UpdateEndpoint", "DeploymentConfig.RollingUpdatePolicy.MaximumExecutionTimeoutInSeconds", 7200
    )
    rolling = {"MaximumBatchSize": {"Type": "INSTANCE_COUNT", "Value": 1}, "WaitIntervalInSeconds": 30}
    document = declaration(variants=[variant(count=2)])
    world.deploy(document | {"DeploymentConfig": {"RollingUpdatePolicy": rolling}})
    world.register("v2")
    world.settle()
    world.declare(document)
    world.post("rollback")
    world.settle()
    world.post("rollouts", restart=True)
    world.settle()
    sent = world.calls("UpdateEndpoint")[-1].params["DeploymentConfig"]
    assert sent["RollingUpdatePolicy"]["WaitIntervalInSeconds"] == 30


@pytest.mark.slow
def test_what_a_first_declaration_leaves_out_is_carried_until_it_is_declared_and_taken_away(world):
    def timeout():
        return world.config()["ProductionVariants"][0].get("ModelDataDownloadTimeoutInSeconds")

    world.build(variants=[variant("a", "churn-old", ModelDataDownloadTimeoutInSeconds=3600)])
    world.declare(declaration(model("old")))
    for label in ("v1", "v2"):
        world.deploy(declaration(model(label)))
    assert (timeout(), settled(world)) == (3600, True)
    world.declare(declaration(model("v2"), [variant(ModelDataDownloadTimeoutInSeconds=3600)]))
    world.deploy(declaration(model("v2")))
    assert timeout() is None
