"""Nothing is loaded that nobody approved, and nothing that serves is removed unasked."""

import pytest

from chalicelib.core.changes.outcome import Blame
from tests import large
from tests.artifacts import answer, upload
from tests.world import (
    HOUR,
    IMAGE,
    MINUTE,
    ROLE,
    ROLLOUT,
    World,
    adapter,
    artifact,
    component,
    declaration,
    hosting,
    model,
    tracked,
    variant,
)

SOURCE_TAG = "sagemaker.amazonaws.com/model-source"


def side_by_side(world, **policy):
    """Variant a has a fixed artifact, and b tracks the group. Gives the ETag of the first."""
    first = upload(world, "fixed")
    for label in ("v1", "v2"):
        upload(world, label)
    variants = [variant("a", "fixed", 2), variant("b", "main")]
    world.deploy(declaration(None, variants, models={"fixed": model("fixed"), "main": tracked()}, **policy))
    return first


def test_an_approval_waits_while_a_siblings_artifact_is_overwritten(world):
    first = side_by_side(world)
    upload(world, "fixed", "second")
    world.release("v2")
    assert (answer(world, TargetVariant="a")["etag"], world.serves("b")) == (first, "v1")
    assert "s3://models/fixed.tar.gz was rewritten" in world.status()["waiting_reason"]
    assert len(world.alerts("A change waits")) == 1
    upload(world, "fixed")
    world.advance(2 * ROLLOUT)
    assert (answer(world, TargetVariant="a")["etag"], world.serves("b")) == (first, "v2")


def test_a_rejected_version_loses_its_traffic_where_a_sibling_stops_its_way_back(world):
    first = side_by_side(world, OnRejection="rollback")
    world.release("v2")
    upload(world, "fixed", "second")
    world.set_approval(2, "Rejected")
    world.advance(ROLLOUT)
    assert (answer(world, TargetVariant="a")["etag"], world.live("CurrentWeight")["b"]) == (first, 0)
    assert "<!channel>" in str(world.box.slack)
    upload(world, "fixed")
    world.advance(HOUR + 2 * ROLLOUT)
    assert world.serves("b") == "v1"


def test_a_heal_adds_no_instances_that_would_load_other_bytes(world):
    side_by_side(world, OnDrift="heal")
    upload(world, "fixed", "second")
    world.set_count(1)
    world.advance(ROLLOUT)
    assert world.live("CurrentInstanceCount")["a"] == 1
    assert len(world.alerts("Healing waits")) == 1


@pytest.mark.parametrize("events", ["normal", "drop"])
def test_a_version_that_was_overwritten_while_it_waited_needs_a_person_to_name_it(world, events):
    side_by_side(world)
    world.fault({"events": events})
    world.call("PUT", "/freeze", {"reason": "a launch"})
    world.register("v2")
    world.advance(10)
    second = upload(world, "v2", "second")
    world.call("DELETE", "/freeze")
    world.advance(2 * ROLLOUT)
    assert (world.serves("b"), world.status()["waiting"]) == ("v1", "blocked")
    world.post("rollouts", retry=True)
    world.settle()
    assert (answer(world, TargetVariant="b")["etag"], world.status()["sync"]) == (second, "in_sync")


def test_bytes_that_change_between_the_plan_and_the_update_are_not_loaded(world):
    first = side_by_side(world)
    world.forget_the_past()
    world.register("v2")
    world.until_called("CreateModel")
    upload(world, "fixed", "second")
    world.advance(ROLLOUT)
    assert (world.calls("UpdateEndpoint"), answer(world, TargetVariant="a")["etag"]) == ([], first)


def test_one_of_many_components_is_not_edited_onto_bytes_that_its_copy_does_not_show(world):
    for label in ("v1", *(f"m-{n}" for n in range(10))):
        first = upload(world, label)
    document = large.build(world, 10)
    world.declare(document)
    large.until_in_sync(world)
    upload(world, "m-9", "second")
    for key in ("k8", "k9"):
        document["Models"][key]["PrimaryContainer"]["Environment"] = {"LEVEL": "2"}
    world.declare(document)
    world.advance(3 * ROLLOUT)
    assert answer(world, InferenceComponentName="c9")["etag"] == first
    assert [call.params["InferenceComponentName"] for call in world.calls("UpdateInferenceComponent")] == [
        "c8"
    ]


def test_what_cannot_be_checked_shows_in_the_plan_of_a_rollback(world):
    side_by_side(world)
    world.release("v2")
    world.fault({"operation": "ListObjectsV2", "effect": "deny", "times": 100})
    assert "v1.tar.gz could not be checked" in " ".join(world.post("rollback", 200, dry_run=True)["notes"])


def test_the_specification_that_a_model_names_is_shown_and_watched(world):
    for label in ("v1", "gpu"):
        upload(world, label)
    other = {"Name": "gpu", "Containers": [{"Image": IMAGE, "ModelDataUrl": artifact("gpu")}]}
    world.register("v1", AdditionalInferenceSpecifications=[other])
    world.deploy(declaration(tracked() | {"PrimaryContainer": {"InferenceSpecificationName": "gpu"}}))
    assert world.status()["serving"][0]["model_data"] == artifact("gpu")
    upload(world, "gpu", "second")
    assert [one["kind"] for one in world.post("check", 200)["findings"]] == ["stale_artifact"]


def test_each_pool_shows_the_model_that_it_runs(world):
    pools = [
        {"InstanceType": kind, "Priority": priority, "ModelNameOverride": key}
        for priority, (kind, key) in enumerate((("ml.g5.xlarge", "small"), ("ml.g6.xlarge", "large")), 1)
    ]
    pooled = {"VariantName": "a", "ModelName": "main", "InitialInstanceCount": 2, "InstancePools": pools}
    world.deploy(declaration(None, [pooled], models={key: model(key) for key in ("main", "small", "large")}))
    shown = {one["instance_type"]: one["model_data"] for one in world.status()["serving"]}
    assert shown == {"ml.g5.xlarge": artifact("small"), "ml.g6.xlarge": artifact("large")}


def test_a_first_look_cannot_tell_when_scaling_hides_an_overwrite(aws):
    world = World(aws)
    upload(world, "old")
    world.build(variants=[variant("a", "churn-old", 2)])
    upload(world, "old", "second")
    for count in (1, 2):
        world.set_count(count)
        world.advance(5 * MINUTE)
    aws.start_service()
    status = world.post("check", 200)
    assert (status["sync"], status["unknown_reason"][:11]) == ("unknown", "Cannot tell")


def test_a_version_deploys_once_it_has_been_given_its_specification(deployed):
    deployed.fault({"events": "drop"})
    second = deployed.sm.create_model_package(ModelPackageGroupName="churn", ModelApprovalStatus="Approved")
    deployed.advance(ROLLOUT)
    assert "no inference specification" in deployed.status()["waiting_reason"]
    specification = {"Containers": [{"Image": IMAGE, "ModelDataUrl": artifact("v2")}]}
    deployed.sm.update_model_package(
        ModelPackageArn=second["ModelPackageArn"], InferenceSpecification=specification
    )
    deployed.advance(2 * ROLLOUT)
    assert deployed.serves() == "v2"


@pytest.mark.parametrize("policy", [{}, {"OnDrift": "heal"}])
def test_an_approval_waits_for_the_end_of_a_shadow_test(world, policy):
    world.deploy(declaration(**policy))
    world.create_model("challenger")
    size = {"InstanceType": "ml.m5.large", "InstanceCount": 1}
    machines = {"InfrastructureType": "RealTimeInference", "RealTimeInferenceConfig": size}
    world.sm.create_inference_experiment(
        Name="trial",
        Type="ShadowMode",
        RoleArn=ROLE,
        EndpointName="churn",
        ModelVariants=[
            {"VariantName": name, "ModelName": its_model, "InfrastructureConfig": machines}
            for name, its_model in (("a", world.model_name()), ("shadow", "challenger"))
        ],
        ShadowModeConfig={
            "SourceModelVariantName": "a",
            "ShadowModelVariants": [{"ShadowModelVariantName": "shadow", "SamplingPercentage": 50}],
        },
    )
    world.advance(ROLLOUT)
    world.release("v2")
    assert (world.serves(), len(world.endpoint()["ShadowProductionVariants"])) == ("v1", 1)
    assert "Somebody has added" in world.status()["waiting_reason"]
    world.sm.stop_inference_experiment(Name="trial", ModelVariantActions={"a": "Retain", "shadow": "Remove"})
    world.advance(2 * ROLLOUT)
    assert (world.serves(), world.kinds()) == ("v2", [])


def test_a_tag_that_names_an_artifact_is_not_given_to_another_model(world):
    tags = {SOURCE_TAG: artifact("old"), "team": "growth"}
    world.deploy(declaration(model("new"), blocks={"Tags": tags}))
    assert world.tags("model", world.model_name()).keys() & tags.keys() == {"team"}


def test_an_artifact_that_cannot_be_fetched_casts_no_doubt_on_other_endpoints():
    assert Blame.of("Failed to download model data for container main.") is Blame.UNKNOWN


def test_bad_bytes_stay_out_under_another_version(world):
    for label in ("v1", "v2"):
        upload(world, label)
    world.deploy()
    world.release("v2")
    world.post("rollback")
    world.settle()
    world.post("resume", 200)
    world.settle()
    world.release("v2")
    assert (world.serves(), "same bytes as churn/2" in world.status()["waiting_reason"]) == ("v1", True)
    world.post("rollouts", retry=True)
    world.settle()
    assert world.serves() == "v2"


def test_a_held_version_that_is_overwritten_says_so_and_how_to_load_it(world):
    for label in ("v1", "v2"):
        upload(world, label)
    world.deploy()
    world.deploy(declaration(OnApproval="hold"))
    world.release("v2")
    upload(world, "v2", "second")
    world.post(f"rollouts/{world.status()['rollout']['id']}/promote", 409)
    status = world.post("check", 200)
    assert ("was rewritten" in status["waiting_reason"], status["rollout"]["status"]) == (True, "cancelled")
    assert status["waiting_reason"].endswith("sagekeeper rollout churn --model main=2")
    world.post("rollouts", models={"main": 2})
    world.settle()
    assert world.serves() == "v2"


def test_the_advice_for_an_overwritten_adapter_loads_it(world):
    upload(world, "v1")
    upload(world, "lora")
    world.deploy(hosting({"chat": component(), "lora": adapter("chat", "lora")}))
    etag = upload(world, "lora", "second")
    world.post("check", 200)
    world.advance(MINUTE)
    assert world.alerts("stale_artifact")[0].endswith("Next: sagekeeper rollout churn --restart")
    world.post("rollouts", restart=True)
    world.settle()
    assert (answer(world, InferenceComponentName="lora")["etag"], world.kinds()) == (etag, [])
