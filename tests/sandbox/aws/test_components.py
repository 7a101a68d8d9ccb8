from collections import Counter

import pytest

MANAGED = {"ManagedInstanceScaling": {"Status": "ENABLED", "MinInstanceCount": 1, "MaxInstanceCount": 3}}


def rolling(value=1, **fields):
    batch = {"Type": "COPY_COUNT", "Value": value}
    return {"RollingUpdatePolicy": {"MaximumBatchSize": batch, "WaitIntervalInSeconds": 100}} | fields


def update(estate, image, **fields):
    estate.sm.update_inference_component(
        InferenceComponentName="ic", Specification=estate.spec(image), **fields
    )


def resize(estate, copies, name="ic"):
    estate.sm.update_inference_component_runtime_config(
        InferenceComponentName=name, DesiredRuntimeConfig={"CopyCount": copies}
    )


def adapt(estate, base="ic", **fields):
    spec = {"BaseInferenceComponentName": base, "Container": {"ArtifactUrl": "s3://b/lora-1"}}
    estate.component("lora", **{"VariantName": None, "RuntimeConfig": None, "Specification": spec} | fields)


def state(estate):
    described = estate.described()
    image = described["Specification"]["Container"]["DeployedImage"]["SpecifiedImage"]
    return described["InferenceComponentStatus"], image


def served(estate, times=4):
    return Counter(estate.invoke(InferenceComponentName="ic")["image"] for _ in range(times))


@pytest.fixture
def hosted(estate):
    estate.host()
    estate.component(copies=4, Tags=[{"Key": "team", "Value": "ml"}])
    estate.settle()
    return estate


def test_a_component_is_described_in_other_fields_than_it_was_given(hosted):
    described = hosted.described()
    assert described["Specification"]["Container"].keys() == {"DeployedImage"}
    assert described["RuntimeConfig"] == {"DesiredCopyCount": 4, "CurrentCopyCount": 4}
    assert hosted.sm.list_tags(ResourceArn=described["InferenceComponentArn"])["Tags"][0]["Value"] == "ml"


def test_a_component_serves_the_model_that_it_loaded_even_if_that_is_replaced(estate):
    estate.host()
    estate.model("m")
    estate.component(Specification=estate.spec(ModelName="m", Container={}))
    estate.settle()
    estate.sm.delete_model(ModelName="m")
    estate.model("m", {"Image": "repo/other:1"})
    assert served(estate) == {"repo/m:1": 4}


def test_only_a_component_given_an_image_shows_it_and_gets_a_cache(estate):
    estate.host()
    estate.model("m")
    needs = {"MinMemoryRequiredInMb": 128, "NumberOfAcceleratorDevicesRequired": 1}
    named = {"ModelName": "m", "ComputeResourceRequirements": needs}
    estate.component("named", Specification=named)
    estate.component("image")
    estate.component("uncached", Specification=estate.spec(DataCacheConfig={"EnableCaching": False}))
    specs = {name: estate.described(name)["Specification"] for name in ("named", "image", "uncached")}
    assert specs["named"] == named
    assert repr(specs["named"]["ComputeResourceRequirements"]["NumberOfAcceleratorDevicesRequired"]) == "1.0"
    assert [specs[name]["DataCacheConfig"]["EnableCaching"] for name in ("image", "uncached")] == [
        True,
        False,
    ]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"name": "IC"}, "already existing inference component"),
        ({"copies": 0}, "larger than 0"),
        ({"VariantName": "b"}, "must name a variant"),
        ({"Specification": None}, "exactly one of Specification"),
        ({"Specification": {"Container": {"Image": "i"}}}, "needs ComputeResourceRequirements"),
        (
            {"Specification": None, "Specifications": [{"InstanceType": "ml.g5.xlarge"}]},
            "no instances of type",
        ),
    ],
)
def test_some_components_are_refused(hosted, refused, fields, message):
    with refused(message):
        hosted.component(**{"name": "other"} | fields)


def test_a_variant_with_a_model_takes_no_component(estate, refused):
    estate.live()
    with refused("not supported in this Endpoint"):
        estate.component()


def test_specifications_give_each_instance_type_its_own_container(estate):
    kinds = ["ml.g5.xlarge", "ml.g6.xlarge"]
    estate.host(
        {
            "InstanceType": None,
            "InstancePools": [{"InstanceType": kind, "Priority": n} for n, kind in enumerate(kinds, 1)],
        }
    )
    estate.component(
        Specification=None, Specifications=[estate.spec(kind, InstanceType=kind) for kind in kinds[::-1]]
    )
    estate.settle()
    assert "Specification" not in estate.described()
    assert estate.described()["RuntimeConfig"]["PlacementStatus"] == [
        {"InstanceType": kinds[0], "CurrentCopyCount": 1}
    ]
    assert served(estate) == {kinds[0]: 4}


def test_an_update_is_described_before_it_serves_and_keeps_the_copies(hosted):
    update(hosted, "repo/ic:2")
    assert (state(hosted), served(hosted)) == (("Updating", "repo/ic:2"), {"repo/ic:1": 4})
    hosted.settle()
    assert served(hosted) == {"repo/ic:2": 4}
    assert hosted.described()["RuntimeConfig"]["CurrentCopyCount"] == 4


def test_a_failed_update_ends_in_service_with_a_reason_that_outlasts_a_success(hosted):
    update(hosted, "repo/broken:2")
    hosted.settle()
    assert state(hosted) == ("InService", "repo/ic:1")
    update(hosted, "repo/ic:3")
    hosted.settle()
    assert state(hosted) == ("InService", "repo/ic:3")
    assert "health check" in hosted.described()["FailureReason"]


def test_an_update_that_finds_no_capacity_ends_on_the_old_specification(hosted):
    hosted.sandbox.fault({"component_outcome": "no_capacity"})
    update(hosted, "repo/ic:2")
    hosted.settle()
    assert state(hosted) == ("InService", "repo/ic:1")
    assert "InsufficientInstanceCapacity" in hosted.described()["FailureReason"]


def test_a_failed_create_can_only_be_deleted(estate, refused):
    estate.host()
    estate.sandbox.fault({"component_outcome": "failed"})
    estate.component()
    estate.settle()
    with refused("state FAILED"):
        update(estate, "repo/ic:2")
    estate.sm.delete_inference_component(InferenceComponentName="ic")
    estate.settle()
    with refused("Could not find inference component"):
        estate.described()


def test_a_stuck_component_cannot_be_deleted_and_ends_when_faults_are_cleared(estate, refused):
    estate.host()
    estate.sandbox.fault({"component_outcome": "stuck"})
    estate.component()
    estate.sandbox.advance(2 * 86400)
    with refused("state CREATE_IN_PROGRESS"):
        estate.sm.delete_inference_component(InferenceComponentName="ic")
    estate.sandbox.clear_faults()
    estate.sandbox.advance(1)
    assert state(estate) == ("InService", "repo/ic:1")


def test_a_change_of_copies_blocks_updates_of_the_component_and_of_its_endpoint(hosted, refused):
    hosted.config("new", {"ModelName": None}, ExecutionRoleArn=hosted.role)
    resize(hosted, 2)
    with refused("state UPDATE_RC_IN_PROGRESS"):
        update(hosted, "repo/ic:2")
    with refused("Cannot update in-progress endpoint"):
        hosted.update("new")
    hosted.settle()
    hosted.update("new")
    with refused("Cannot update in-progress endpoint"):
        resize(hosted, 1)


def test_a_variant_that_hosts_components_cannot_be_removed(hosted, refused):
    hosted.config("new", {"ModelName": None, "VariantName": "b"}, ExecutionRoleArn=hosted.role)
    with refused("cannot be removed while it hosts"):
        hosted.update("new")


def test_a_rolling_update_moves_traffic_a_batch_at_a_time(hosted):
    update(hosted, "repo/ic:2", DeploymentConfig=rolling())
    hosted.sandbox.advance(350)
    assert served(hosted) == {"repo/ic:1": 3, "repo/ic:2": 1}
    hosted.sandbox.advance(1000)
    assert (state(hosted)[0], served(hosted)) == ("InService", {"repo/ic:2": 4})
    assert hosted.described()["LastDeploymentConfig"] == rolling()


def test_an_alarm_rolls_a_rolling_update_back(hosted):
    hosted.alarm("errors")
    update(
        hosted,
        "repo/ic:2",
        DeploymentConfig=rolling(AutoRollbackConfiguration={"Alarms": [{"AlarmName": "errors"}]}),
    )
    hosted.sandbox.advance(350)
    hosted.trip("errors")
    hosted.sandbox.advance(10)
    assert (state(hosted), served(hosted)) == (("InService", "repo/ic:1"), {"repo/ic:1": 4})
    assert "errors" in hosted.described()["FailureReason"]


@pytest.mark.parametrize(("copies", "batch", "message"), [(1, 1, "copy count of 1"), (4, 3, "5% to 50%")])
def test_a_batch_may_be_at_most_half_the_copies(hosted, refused, copies, batch, message):
    with refused(message):
        update(hosted, "repo/ic:2", RuntimeConfig={"CopyCount": copies}, DeploymentConfig=rolling(batch))


def test_an_adapter_runs_its_artifact_on_its_base_and_goes_with_it(hosted):
    adapt(hosted)
    hosted.settle()
    hosted.sm.update_inference_component(
        InferenceComponentName="lora", Specification={"Container": {"ArtifactUrl": "s3://b/lora-2"}}
    )
    hosted.settle()
    answer = hosted.invoke(InferenceComponentName="lora")
    assert (answer["image"], answer["model_data"]) == ("repo/ic:1", "s3://b/lora-2")
    assert hosted.described("lora")["Specification"]["BaseInferenceComponentName"] == "ic"
    hosted.sm.delete_inference_component(InferenceComponentName="ic")
    hosted.settle()
    assert hosted.sm.list_inference_components()["InferenceComponents"] == []


def test_an_adapter_needs_a_base_and_has_no_copies(hosted, refused):
    with refused("Could not find inference component"):
        adapt(hosted, "absent")
    with refused("no copies of its own"):
        adapt(hosted, RuntimeConfig={"CopyCount": 1})
    adapt(hosted)
    hosted.settle()
    with refused("no copies of its own"):
        resize(hosted, 2, "lora")


def test_components_block_the_deletion_of_their_endpoint_or_are_orphaned(hosted, refused):
    with refused("has inference components"):
        hosted.sm.delete_endpoint(EndpointName="churn")
    hosted.sandbox.fault({"orphan_components": True})
    hosted.sm.delete_endpoint(EndpointName="churn")
    hosted.settle()
    hosted.sm.create_endpoint(EndpointName="churn", EndpointConfigName="old")
    hosted.settle()
    assert state(hosted)[0] == "InService"
    with refused("not in service", "ValidationError"):
        served(hosted)
    with refused("already existing"):
        hosted.component()


def test_components_are_listed_by_endpoint_ten_to_a_page(hosted):
    for number in range(10):
        hosted.component(f"ic{number}")
    pages = hosted.sm.get_paginator("list_inference_components").paginate(EndpointNameEquals="churn")
    assert [len(page["InferenceComponents"]) for page in pages] == [10, 1]
    assert hosted.sm.list_inference_components(EndpointNameEquals="other")["InferenceComponents"] == []


def test_only_the_trail_tells_of_a_component(hosted):
    hosted.sandbox.events.clear()
    update(hosted, "repo/ic:2")
    hosted.settle()
    assert [event["detail"]["eventName"] for event in hosted.sandbox.events] == ["UpdateInferenceComponent"]


def test_managed_scaling_follows_the_copies_within_its_limits(estate):
    estate.host(MANAGED)
    estate.component(copies=5)
    assert estate.state()[0] == "Updating"
    estate.settle()
    assert estate.sizes() == {"a": (1, 3)}
    resize(estate, 0)
    estate.settle()
    assert estate.sizes() == {"a": (1, 1)}


@pytest.mark.parametrize(
    ("variant", "message"),
    [
        (MANAGED | {"InitialInstanceCount": 4}, "must lie between"),
        ({"RoutingConfig": {"RoutingStrategy": "PREFIX_AWARE"}}, "needs both fields"),
        (
            {"RoutingConfig": {"RoutingStrategy": "RANDOM", "PrefixAwareRoutingConfig": {}}},
            "Only the routing",
        ),
    ],
)
def test_some_hosting_variants_are_refused(estate, refused, variant, message):
    with refused(message):
        estate.host(variant)
