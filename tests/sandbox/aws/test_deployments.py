import pytest


def test_a_new_endpoint_shows_no_fleet_and_does_not_serve(estate, refused):
    estate.config("old")
    estate.sm.create_endpoint(EndpointName="churn", EndpointConfigName="old")
    estate.sandbox.advance(299)
    assert estate.state() == ("Creating", "old")
    assert not estate.describe().keys() & {"ProductionVariants", "PendingDeploymentSummary"}
    with refused("not found", "ValidationError"):
        estate.invoke()


def test_the_old_config_is_named_and_serves_until_an_update_ends(estate):
    estate.live()
    estate.config("new")
    estate.update("new")
    assert estate.state() == ("Updating", "old")
    assert estate.describe()["PendingDeploymentSummary"]["EndpointConfigName"] == "new"
    assert estate.invoke()["image"] == "repo/old:1"
    estate.settle()
    assert estate.state() == ("InService", "new")
    assert "PendingDeploymentSummary" not in estate.describe()
    assert estate.invoke()["image"] == "repo/new:1"


def test_a_failed_update_ends_in_service_on_the_old_config_until_a_success_clears_the_reason(estate):
    estate.live()
    estate.config("broken")
    estate.config("new")
    estate.update("broken")
    estate.settle()
    assert estate.state() == ("InService", "old")
    estate.update("new")
    assert "health check" in estate.describe()["FailureReason"]
    estate.settle()
    assert "FailureReason" not in estate.describe()


def test_a_failed_creation_accepts_only_deletion(estate, refused):
    estate.model("old", {"Image": "i", "ModelDataUrl": "s3://models/broken.tar.gz"})
    estate.live()
    estate.config("new")
    assert estate.state() == ("Failed", "old")
    with refused("Cannot update failed endpoint"):
        estate.update("new")
    estate.sm.delete_endpoint(EndpointName="churn")
    assert estate.state() == ("Deleting", "old")


@pytest.mark.parametrize(
    ("outcome", "statuses", "reason"),
    [
        ("rolling_back", ["ROLLING_BACK", "IN_SERVICE"], "The new fleet"),
        ("failed", ["FAILED"], "The instances"),
        ("silent_rollback", ["IN_SERVICE"], None),
        ("internal_error", ["IN_SERVICE"], "Request to service failed"),
        ("invalid_role", ["IN_SERVICE"], "The execution role"),
        ("no_capacity", ["IN_SERVICE"], "Unable to provision requested ML compute capacity due to Insuff"),
        ("update_rollback_failed", ["UPDATE_ROLLBACK_FAILED"], "The update failed"),
    ],
)
def test_an_update_can_end_badly_in_several_ways(estate, outcome, statuses, reason):
    estate.live()
    estate.config("new")
    estate.sandbox.fault({"update_outcome": outcome})
    estate.update("new")
    estate.settle()
    assert [event["EndpointStatus"] for event in estate.events("Endpoint")][3:] == statuses
    assert estate.state()[1] == "old"
    given = estate.describe().get("FailureReason")
    assert given.startswith(reason) if reason else given is None


def test_a_failed_rollback_serves_both_configs_until_another_update_repairs_it(estate):
    estate.live()
    estate.config("new")
    estate.sandbox.fault({"update_outcome": "update_rollback_failed"})
    estate.update("new")
    estate.settle()
    assert {estate.invoke()["image"] for _ in range(4)} == {"repo/old:1", "repo/new:1"}
    estate.update("new")
    estate.settle()
    assert {estate.invoke()["image"] for _ in range(4)} == {"repo/new:1"}


def test_a_stuck_creation_cannot_be_cancelled_and_ends_once_faults_are_cleared(estate, refused):
    estate.sandbox.fault({"update_outcome": "stuck"})
    estate.live()
    estate.sandbox.advance(86400)
    with refused("Cannot update in-progress endpoint"):
        estate.sm.delete_endpoint(EndpointName="churn")
    estate.sandbox.clear_faults()
    estate.sandbox.advance(1)
    assert estate.state() == ("InService", "old")


def test_an_update_to_the_current_config_is_refused(estate, refused):
    estate.live()
    with refused("already uses"):
        estate.update("old")


def test_with_the_current_config_deleted_it_serves_on_but_cannot_be_updated_until_that_is_back(
    estate, refused
):
    estate.live()
    estate.config("new")
    estate.sm.delete_endpoint_config(EndpointConfigName="old")
    assert estate.invoke()["image"] == "repo/old:1"
    with refused('endpoint configuration "arn:aws:sagemaker:us-east-1:123456789012:endpoint-config/old"'):
        estate.update("new")
    estate.config("old")
    estate.update("new")
    assert estate.state() == ("Updating", "old")


def test_a_rollback_returns_to_a_config_that_was_deleted_meanwhile(estate):
    estate.live()
    estate.config("broken")
    estate.update("broken")
    estate.sm.delete_endpoint_config(EndpointConfigName="old")
    estate.settle()
    assert estate.state() == ("InService", "old")


def test_a_config_whose_model_is_gone_cannot_be_deployed(estate, refused):
    estate.config("old")
    estate.sm.delete_model(ModelName="old")
    with refused("Could not find model"):
        estate.sm.create_endpoint(EndpointName="churn", EndpointConfigName="old")


def test_the_quota_must_cover_both_fleets(estate, refused):
    estate.sandbox.fault({"quota": {"ml.m5.large": 4}})
    estate.live({"InitialInstanceCount": 3})
    estate.config("new", {"InitialInstanceCount": 2})
    message = "is 4 Instances, with current utilization of 3 Instances and a request delta of 2 Instances."
    with refused(message, "ResourceLimitExceeded"):
        estate.update("new")
    assert estate.state() == ("InService", "old")
