def versions(client, **fields):
    summaries = client.list_model_packages(ModelPackageGroupName="Churn", **fields)["ModelPackageSummaryList"]
    return [summary["ModelPackageVersion"] for summary in summaries]


def test_versions_count_up_under_the_groups_name_and_are_never_reused(estate):
    first = estate.version()
    estate.sm.delete_model_package(ModelPackageName=first)
    package = estate.sm.describe_model_package(ModelPackageName=estate.version())
    assert package["ModelPackageArn"] == "arn:aws:sagemaker:us-east-1:123456789012:model-package/Churn/2"
    assert (
        estate.sm.describe_model_package(ModelPackageName=first[:-1].lower() + "2")["ModelPackageVersion"]
        == 2
    )
    assert (package["ModelPackageGroupName"], package["ModelPackageStatus"]) == ("Churn", "Completed")
    assert not {"ModelApprovalStatus", "ModelPackageName"} & package.keys()


def test_a_repeated_client_token_makes_no_second_version(estate):
    assert estate.version(ClientToken="once") == estate.version(ClientToken="once")


def test_a_listing_is_oldest_first_and_sorts_names_as_text(estate):
    for number in range(1, 12):
        estate.version(ModelApprovalStatus="Approved" if number in (2, 10) else "Rejected")
    assert versions(estate.sm) == list(range(1, 11))
    assert versions(estate.sm, ModelApprovalStatus="Approved", SortBy="Name") == [10, 2]


def test_a_groups_versions_are_listed_unless_another_type_is_asked_for(estate, as_service):
    estate.version()
    assert versions(as_service("sagemaker")) == [1]
    assert versions(as_service("sagemaker"), ModelPackageType="Unversioned") == []


def test_a_life_cycle_edit_leaves_approval_alone_and_its_event_names_the_field(estate):
    package, stage = (
        estate.version(ModelApprovalStatus="Rejected"),
        {"Stage": "QA", "StageStatus": "Approved"},
    )
    estate.sm.update_model_package(ModelPackageArn=package, ModelLifeCycle=stage)
    [summary] = estate.sm.list_model_packages(ModelPackageType="Versioned")["ModelPackageSummaryList"]
    assert (summary["ModelApprovalStatus"], summary["ModelLifeCycle"]) == ("Rejected", stage)
    event = estate.events("Model Package")[-1]
    assert (event["ModelPackageVersion"], event["UpdatedModelPackageFields"]) == (1, ["ModelLifeCycle"])


def test_the_contents_and_metadata_of_a_version_can_be_edited(estate):
    package = estate.version(CustomerMetadataProperties={"kept": "1", "dropped": "2"})
    specification = {"Containers": [{"Image": "other"}]}
    estate.sm.update_model_package(
        ModelPackageArn=package,
        InferenceSpecification=specification,
        CustomerMetadataPropertiesToRemove=["dropped"],
    )
    described = estate.sm.describe_model_package(ModelPackageName=package)
    assert described["InferenceSpecification"] == specification
    assert described["CustomerMetadataProperties"] == {"kept": "1"}


def test_a_version_cannot_have_tags_of_its_own(estate, refused):
    with refused("tags of its group"):
        estate.version(Tags=[{"Key": "k", "Value": "v"}])


def test_a_missing_group_or_package_does_not_exist(estate, refused):
    with refused("does not exist."):
        versions(estate.sm)
    with refused("does not exist."):
        estate.sm.describe_model_package(ModelPackageName="churn/1")


def test_a_group_is_found_by_its_arn_and_deleted_only_when_empty(estate, refused):
    package = estate.version()
    arn = estate.sm.describe_model_package_group(ModelPackageGroupName="Churn")["ModelPackageGroupArn"]
    with refused("while it has model packages"):
        estate.sm.delete_model_package_group(ModelPackageGroupName=arn)
    estate.sm.delete_model_package(ModelPackageName=package)
    estate.sm.delete_model_package_group(ModelPackageGroupName=arn)
    assert estate.sm.list_model_package_groups()["ModelPackageGroupSummaryList"] == []
