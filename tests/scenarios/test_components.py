"""Inference components are declared, checked and rolled forward like any model."""

import pytest

from sagekeeper.sandbox.aws.sagemaker.component import Component as SimulatedComponent
from tests.world import HOUR, MINUTE, ROLLOUT, adapter, component, hosting, model, step_policy, tracked

MODELS = {"main": tracked(), "fixed": model("fixed")}


def three(blocks=None, models=MODELS, **changes):
    components = {
        "tuned": adapter("chat", "lora"),
        "chat": component(copies=2),
        "embed": component("fixed"),
    } | changes
    return hosting(
        {name: body for name, body in components.items() if body}, models, blocks=blocks, OnDrift="heal"
    )


@pytest.fixture
def hosted(world):
    world.deploy(hosting({"chat": component(copies=2)}, OnDrift="heal"))
    world.forget_the_past()
    return world


def written(world):
    return [
        (c.operation, c.params["InferenceComponentName"])
        for c in world.calls()
        if "InferenceComponentName" in c.params and not c.error and not c.operation.startswith("Describe")
    ]


def copies(world, name="chat"):
    return world.sm.describe_inference_component(InferenceComponentName=name)["RuntimeConfig"][
        "CurrentCopyCount"
    ]


@pytest.mark.slow
def test_they_are_created_in_order_updated_alone_and_removed_in_order(world):
    world.deploy(three())
    assert [name for _, name in written(world)] == ["chat", "embed", "tuned"]
    assert [world.component_serves(name) for name in ("chat", "embed", "tuned")] == ["v1", "fixed", "lora"]
    assert {one["name"]: one["count"] for one in world.status()["serving"] if one["component"]}["chat"] == 2
    assert (world.status()["sync"], world.stays_quiet()) == ("in_sync", True)

    world.release("v2")
    assert (world.writes(), written(world)[0][1]) == (["CreateModel", "UpdateInferenceComponent"], "chat")
    assert (world.component_serves("chat"), copies(world)) == ("v2", 2)

    world.deploy(three(tuned=adapter("chat", "lora2")))
    assert world.component_serves("tuned") == "lora2"

    only_embed = three(models={"fixed": model("fixed")}, chat=None, tuned=None)
    assert "component chat" in world.declare(only_embed, 409)["error"]["message"]
    world.forget_the_past()
    world.deploy(only_embed, "?allow_removal=true")
    assert written(world) == [("DeleteInferenceComponent", "tuned"), ("DeleteInferenceComponent", "chat")]
    assert (world.components(), world.kinds()) == ({"embed": "InService"}, [])


@pytest.mark.slow
def test_a_failed_update_is_told_by_its_specification_and_so_is_the_success_after_it(hosted):
    hosted.release("v2-broken")
    assert (hosted.component_serves("chat"), hosted.status()["waiting"]) == ("v1", "blocked")
    assert ("health check" in hosted.alerts("failed")[0], hosted.stays_quiet()) == (True, True)

    hosted.release("v3")
    assert "FailureReason" in hosted.sm.describe_inference_component(InferenceComponentName="chat")
    assert (hosted.component_serves("chat"), hosted.status()["rollout"]["status"]) == ("v3", "succeeded")

    hosted.post("rollback")
    hosted.advance(ROLLOUT)
    assert (hosted.component_serves("chat"), hosted.kinds()) == ("v1", [])


def test_a_component_that_fails_to_start_is_reported_once_and_replaced_for_the_next_version(world):
    world.register("v1-broken")
    world.deploy(hosting({"chat": component()}))
    assert (world.components(), len(world.alerts()), world.stays_quiet()) == ({"chat": "Failed"}, 1, True)
    world.register("v2")
    world.settle()
    assert (world.component_serves("chat"), world.kinds()) == ("v2", [])
    assert "UpdateEndpoint" not in world.writes()


@pytest.mark.slow
def test_what_arrived_before_a_sibling_failed_stays_and_is_no_drift(world):
    def document(first, second):
        return hosting(
            {"a": component("a"), "b": component("b")},
            {"a": model(first), "b": model(second)},
            OnDrift="heal",
        )

    world.deploy(document("a1", "b1"))
    world.deploy(document("a2", "broken"))
    assert (world.component_serves("a"), world.component_serves("b"), world.kinds()) == ("a2", "b1", [])
    assert world.stays_quiet()


def test_copies_change_in_place_and_are_healed(hosted):
    hosted.deploy(hosting({"chat": component(copies=3)}, OnDrift="heal"))
    assert (hosted.writes(), copies(hosted)) == (["UpdateInferenceComponentRuntimeConfig"], 3)
    hosted.sm.update_inference_component_runtime_config(
        InferenceComponentName="chat", DesiredRuntimeConfig={"CopyCount": 1}
    )
    hosted.advance(ROLLOUT)
    assert (copies(hosted), len(hosted.alerts("CopyCount is 1, expected 3"))) == (3, 1)


@pytest.mark.slow
def test_with_every_event_lost_a_changed_or_deleted_component_is_healed(hosted):
    hosted.fault({"events": "drop"})
    hosted.create_model("stray")
    hosted.sm.update_inference_component(
        InferenceComponentName="chat", Specification=component("stray")["Specification"]
    )
    hosted.advance(2 * ROLLOUT)
    assert (hosted.component_serves("chat"), len(hosted.alerts("Drift found"))) == ("v1", 1)
    hosted.sm.delete_inference_component(InferenceComponentName="chat")
    hosted.advance(2 * ROLLOUT)
    assert (hosted.component_serves("chat"), hosted.kinds()) == ("v1", [])


def test_a_components_model_created_again_under_its_name_is_stale(hosted):
    [name] = hosted.models()
    hosted.sm.delete_model(ModelName=name)
    hosted.create_model(name, "impostor")
    hosted.advance(ROLLOUT)
    assert (
        len(hosted.alerts("Drift found: stale_model")),
        hosted.component_serves("chat"),
        hosted.kinds(),
    ) == (1, "v1", [])


def test_a_rolling_update_is_passed_on_and_restart_reloads_the_components_only(world):
    rolling = {
        "RollingUpdatePolicy": {
            "MaximumBatchSize": {"Type": "COPY_COUNT", "Value": 1},
            "WaitIntervalInSeconds": 60,
        }
    }
    world.deploy(hosting({"chat": component(copies=2, DeploymentConfig=rolling)}))
    world.forget_the_past()
    world.post("rollouts", restart=True)
    world.settle()
    assert world.writes() == ["CreateModel", "UpdateInferenceComponent"]
    assert world.calls("UpdateInferenceComponent")[0].params["DeploymentConfig"] == rolling
    assert world.status()["rollout"]["status"] == "succeeded"


@pytest.mark.slow
@pytest.mark.parametrize("strict", [False, True])
def test_a_component_scales_to_zero_is_updated_there_and_still_wakes(world, strict):
    entry = {
        "InferenceComponentName": "chat",
        "MinCapacity": 0,
        "MaxCapacity": 4,
        "Policies": [step_policy(AlarmNames=["none"])],
    }
    world.create_alarm("none")
    world.deploy(hosting({"chat": component(copies=0)}, blocks={"AutoScaling": [entry]}, OnDrift="heal"))
    world.sm.update_inference_component_runtime_config(
        InferenceComponentName="chat", DesiredRuntimeConfig={"CopyCount": 0}
    )
    assert world.stays_quiet(10 * MINUTE)

    world.fault({"strict_deregistration": strict})
    world.release("v2")
    assert ("DeregisterScalableTarget" in world.writes()) is strict
    world.set_alarm("none")
    world.advance(ROLLOUT)
    assert (world.component_serves("chat"), world.kinds()) == ("v2", [])


def test_the_hosts_instance_type_changes_under_its_components(hosted):
    hosted.deploy(hosting({"chat": component(copies=2)}, kind="ml.g6.xlarge"))
    assert hosted.writes() == ["CreateEndpointConfig", "UpdateEndpoint"]
    assert (hosted.component_serves("chat"), hosted.live("CurrentInstanceCount"), hosted.kinds()) == (
        "v1",
        {"gpu": 2},
        [],
    )


@pytest.mark.slow
def test_a_component_that_nobody_declared_is_left_alone_keeps_its_model_and_is_overdue_once(hosted):
    hosted.create_model("theirs")
    hosted.fault({"component_outcome": "stuck"})
    hosted.sm.create_inference_component(
        InferenceComponentName="theirs", EndpointName="churn", **component("theirs")
    )
    hosted.advance(3 * HOUR)
    assert (hosted.kinds(), len(hosted.alerts()), hosted.writes()) == (["overdue"], 1, [])
    assert hosted.clean_up(dry_run=True)["items"] == []


def test_removing_a_base_is_refused_while_somebody_elses_adapter_needs_it(hosted):
    hosted.sm.create_inference_component(
        InferenceComponentName="theirs", EndpointName="churn", **adapter("chat", "lora")
    )
    hosted.advance(ROLLOUT)
    renamed = hosting({"talk": component()})
    assert "its adapter theirs" in hosted.declare(renamed, 409, "?allow_removal=true")["error"]["message"]


def test_a_config_led_declaration_rolls_components_forward_and_back_on_its_owners_endpoint(world):
    document = hosting({"chat": component()})
    world.sm.create_endpoint_config(EndpointConfigName="theirs", **document.pop("EndpointConfig"))
    world.sm.create_endpoint(EndpointName="churn", EndpointConfigName="theirs")
    world.deploy(document)
    world.release("v2")
    assert world.component_serves("chat") == "v2"
    world.post("rollback")
    world.advance(ROLLOUT)
    assert (world.component_serves("chat"), world.config_name(), world.kinds()) == ("v1", "theirs", [])


def test_a_rename_that_would_leave_nothing_serving_meanwhile_is_refused(hosted):
    renamed = hosting({"talk": component(host="other")})
    renamed["EndpointConfig"]["ProductionVariants"][0]["VariantName"] = "other"
    assert hosted.declare(renamed, 409, "?allow_removal=true")["error"]["code"] == "outage"


def test_a_component_that_aws_gives_no_status_is_read_and_not_taken_to_be_at_rest(world, monkeypatch):
    world.deploy(hosting({"chat": component()}))
    summary = SimulatedComponent.summary
    monkeypatch.setattr(
        SimulatedComponent,
        "summary",
        lambda one: {field: value for field, value in summary(one).items() if not field.endswith("Status")},
    )
    world.advance(10 * MINUTE)
    status = world.post("check", 200)
    assert status["serving"][0]["name"] == "chat"
    assert [stage["stage"] for stage in status["stages"]] == ["Unknown"]


def test_an_adapters_environment_goes_with_its_update(world):
    def document(label):
        lora = adapter("chat", label)
        lora["Specification"]["Container"]["Environment"] = {"RANK": "8"}
        return hosting({"chat": component(), "lora": lora})

    world.deploy(document("l1"))
    world.deploy(document("l2"))
    assert (world.status()["rollout"]["status"], world.component_serves("lora"), world.kinds()) == (
        "succeeded",
        "l2",
        [],
    )
