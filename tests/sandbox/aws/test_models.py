import pytest


def test_a_described_container_has_defaults_and_cannot_be_sent_back_as_it_is(estate, refused):
    estate.model("m", {"Image": "i", "ModelDataUrl": "s3://b/m.tar.gz"})
    model = estate.sm.describe_model(ModelName="m")
    container = model["PrimaryContainer"]
    assert (container["Mode"], model["EnableNetworkIsolation"]) == ("SingleModel", False)
    assert container["ModelDataSource"]["S3DataSource"]["S3Uri"] == container["ModelDataUrl"]
    with refused("not both"):
        estate.model("copy", container)


def test_a_name_cannot_be_taken_twice(estate, refused):
    estate.model("m")
    with refused("Cannot create already existing model"):
        estate.model("m")


@pytest.mark.parametrize(
    "fields",
    [
        {},
        {"PrimaryContainer": {"Image": "i"}, "Containers": [{"Image": "i"}]},
        {"Containers": [{"Mode": "SingleModel"}]},
    ],
)
def test_a_model_needs_one_kind_of_container_with_something_to_run(estate, refused, fields):
    with refused("exactly one of"):
        estate.sm.create_model(ModelName="m", **fields)


def test_an_endpoint_serves_the_contents_of_an_approved_package(estate):
    package = estate.version(ModelApprovalStatus="Approved")
    estate.sm.create_model(ModelName="old", Containers=[{"ModelPackageName": package}])
    estate.live()
    expected = {"image": "repo/churn:1", "model_data": "s3://models/churn.tar.gz", "model_package": package}
    assert estate.invoke() == {"variant": "a"} | expected


@pytest.mark.parametrize("fields", [{}, {"ModelApprovalStatus": "PendingManualApproval"}])
def test_a_version_that_is_not_approved_cannot_become_a_model(estate, refused, fields):
    with refused("not approved"):
        estate.model("m", {"ModelPackageName": estate.version(**fields)})


def test_a_rejected_version_keeps_serving_but_cannot_be_rolled_out_again(estate, refused):
    package = estate.version(ModelApprovalStatus="Approved")
    estate.model("old", {"ModelPackageName": package})
    estate.live()
    estate.sm.update_model_package(ModelPackageArn=package, ModelApprovalStatus="Rejected")
    estate.config("new", {"ModelName": "old"})
    with refused("not approved"):
        estate.update("new")
    assert estate.invoke()["model_package"] == package


def test_a_package_with_several_containers_is_no_primary_container(estate, refused):
    pipeline = {"Containers": [{"Image": "first"}, {"Image": "second"}]}
    package = estate.version(ModelApprovalStatus="Approved", InferenceSpecification=pipeline)
    with refused("must be given in Containers"):
        estate.model("m", {"ModelPackageName": package})


def test_another_accounts_package_can_be_deployed_but_not_read(estate, refused):
    package = "arn:aws:sagemaker:us-east-1:111122223333:model-package/vendor-llm"
    estate.model("old", {"ModelPackageName": package})
    estate.live()
    assert (estate.invoke()["model_package"], estate.invoke()["image"]) == (package, None)
    with refused(package, "AccessDeniedException"):
        estate.sm.describe_model_package(ModelPackageName=package)


def test_creation_and_deletion_are_both_announced(estate):
    estate.model("m", Tags=[{"Key": "k", "Value": "v"}])
    estate.sm.delete_model(ModelName="m")
    assert [(event["ModelName"], event["Tags"]) for event in estate.events("Model")] == [
        ("m", {"k": "v"}),
        ("m", {}),
    ]


def test_an_image_config_comes_back_with_an_empty_block_that_could_not_be_sent(estate):
    estate.model("m", {"Image": "i", "ImageConfig": {"RepositoryAccessMode": "Platform"}})
    described = estate.sm.describe_model(ModelName="m")["PrimaryContainer"]["ImageConfig"]
    assert described == {"RepositoryAccessMode": "Platform", "RepositoryAuthConfig": {}}
