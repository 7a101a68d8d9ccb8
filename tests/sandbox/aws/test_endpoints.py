import pytest


@pytest.mark.parametrize(
    "status", ["Creating", "Updating", "SystemUpdating", "RollingBack", "Deleting", "OutOfService"]
)
def test_a_busy_endpoint_refuses_every_write(estate, refused, status):
    estate.live()
    estate.config("new")
    estate.sandbox.fault({"endpoint_status": {"churn": status}})
    for write in (
        lambda: estate.update("new"),
        lambda: estate.resize({"DesiredWeight": 2}),
        lambda: estate.sm.delete_endpoint(EndpointName="churn"),
    ):
        with refused("Cannot update in-progress endpoint"):
            write()
    estate.sandbox.clear_faults()
    assert estate.state() == ("InService", "old")


def test_a_config_and_model_made_again_under_their_names_change_nothing_that_serves(estate):
    estate.live()
    before = estate.describe()
    estate.sm.delete_endpoint_config(EndpointConfigName="old")
    estate.sm.delete_model(ModelName="old")
    estate.model("old", {"Image": "repo/other:2"})
    estate.config("old", {"InitialInstanceCount": 5})
    estate.settle()
    assert estate.describe() == before
    assert estate.invoke()["image"] == "repo/old:1"
    assert estate.sm.describe_model(ModelName="old")["CreationTime"] > before["LastModifiedTime"]


def test_the_image_is_the_only_trace_of_the_model_in_a_description(estate):
    estate.live()
    [variant] = estate.describe()["ProductionVariants"]
    assert not {"ModelName", "InstanceType"} & variant.keys()
    assert variant["DeployedImages"][0]["SpecifiedImage"] == "repo/old:1"
    assert variant["DeployedImages"][0]["ResolvedImage"].startswith("repo/old@sha256:")


def test_data_capture_is_described_as_a_summary(estate):
    capture = {"InitialSamplingPercentage": 20, "DestinationS3Uri": "s3://b/c"}
    estate.live(DataCaptureConfig=capture | {"CaptureOptions": [{"CaptureMode": "Input"}]})
    assert estate.describe()["DataCaptureConfig"] == {
        "EnableCapture": True,
        "CaptureStatus": "Started",
        "CurrentSamplingPercentage": 20,
        "DestinationS3Uri": "s3://b/c",
    }


def test_a_name_and_its_arn_keep_their_case_and_are_compared_without_it(estate, refused):
    estate.config("old")
    created = estate.sm.create_endpoint(EndpointName="Churn", EndpointConfigName="old")
    estate.settle()
    assert created["EndpointArn"].endswith(":endpoint/Churn")
    assert estate.sm.list_tags(ResourceArn=created["EndpointArn"].lower())["Tags"] == []
    assert estate.describe()["EndpointName"] == "Churn"
    with refused("Cannot create already existing endpoint"):
        estate.sm.create_endpoint(EndpointName="CHURN", EndpointConfigName="old")
    assert estate.invoke("Churn")["variant"] == "a"
    with refused("not found", "ValidationError"):
        estate.invoke("churn")


def test_deletion_leaves_config_and_model_and_is_announced_with_a_status_of_its_own(estate, refused):
    estate.live()
    estate.sm.delete_endpoint(EndpointName="churn")
    estate.settle()
    with refused('Could not find endpoint "'):
        estate.describe()
    assert (
        len(estate.sm.list_models()["Models"])
        == len(estate.sm.list_endpoint_configs()["EndpointConfigs"])
        == 1
    )
    statuses = [event["EndpointStatus"] for event in estate.events("Endpoint")]
    assert statuses == ["CREATING", "IN_SERVICE", "DELETING", "DELETED"]


def test_events_have_tags_as_a_map_times_in_milliseconds_and_nulls(estate):
    estate.config("old")
    estate.sm.create_endpoint(
        EndpointName="churn", EndpointConfigName="old", Tags=[{"Key": "k", "Value": "v"}]
    )
    [event], [deployment] = estate.events("Endpoint"), estate.events("Endpoint Deployment")
    assert (event["Tags"], event["FailureReason"]) == ({"k": "v"}, None)
    assert event["CreationTime"] == round(estate.describe()["CreationTime"].timestamp() * 1000)
    assert deployment["EndpointStatus"] == "CREATING"


@pytest.mark.parametrize(
    ("operation", "field", "message"),
    [
        ("delete_endpoint", "EndpointName", 'Could not find endpoint "'),
        ("delete_endpoint_config", "EndpointConfigName", 'Could not find endpoint configuration "'),
        ("delete_model", "ModelName", 'Could not find model "'),
    ],
)
def test_deleting_what_is_not_there_is_an_error(estate, refused, operation, field, message):
    with refused(message):
        getattr(estate.sm, operation)(**{field: "nothing"})


def test_invocations_are_shared_by_weight_unless_a_variant_is_named(estate, refused):
    estate.live(
        {"InitialVariantWeight": 9}, {"VariantName": "b"}, {"VariantName": "c", "InitialVariantWeight": 0}
    )
    assert sorted(estate.invoke()["variant"] for _ in range(10)) == [*"a" * 9, "b"]
    assert estate.invoke(TargetVariant="c")["variant"] == "c"
    with refused("Variant d not found", "ValidationError"):
        estate.invoke(TargetVariant="d")
    with refused("Inference component llm", "ValidationError"):
        estate.invoke(InferenceComponentName="llm")


def test_the_preferred_instance_pool_chooses_the_model(estate):
    estate.model("tuned")
    pools = [
        {"InstanceType": "ml.m5.large", "Priority": 2},
        {"InstanceType": "ml.c5.large", "Priority": 1, "ModelNameOverride": "tuned"},
    ]
    estate.live({"InstanceType": None, "InstancePools": pools})
    assert estate.invoke()["image"] == "repo/tuned:1"
    assert estate.describe()["ProductionVariants"][0]["InstancePools"][0]["InstanceType"] == "ml.c5.large"
