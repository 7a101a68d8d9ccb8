import pytest

from sagekeeper.beliefs import suite
from sagekeeper.beliefs.account import Account
from sagekeeper.beliefs.simulated import SETTINGS, upload_artifact
from sagekeeper.beliefs.trial import Trial


@pytest.fixture
def account(aws):
    upload_artifact(aws.client("s3"))
    return aws


@pytest.fixture
def trial(account):
    """Calls as the service does, and so meets its faults and stale reads."""
    return Trial(Account(account.service_session, account.advance, lambda _: None), SETTINGS)


@pytest.fixture
def only(monkeypatch):
    return lambda *stories: monkeypatch.setattr(suite, "STORIES", stories)


@pytest.fixture
def remaining(account):
    """Asks the account, and not the checks' own list, what is in it."""

    def names():
        sagemaker, scaling = account.client("sagemaker"), account.client("application-autoscaling")
        listings = [
            sagemaker.list_endpoints()["Endpoints"],
            sagemaker.list_endpoint_configs()["EndpointConfigs"],
            sagemaker.list_models()["Models"],
            sagemaker.list_inference_components()["InferenceComponents"],
            sagemaker.list_model_package_groups()["ModelPackageGroupSummaryList"],
            sagemaker.list_monitoring_schedules()["MonitoringScheduleSummaries"],
            sagemaker.list_data_quality_job_definitions()["JobDefinitionSummaries"],
            scaling.describe_scalable_targets(ServiceNamespace="sagemaker")["ScalableTargets"],
            account.client("cloudwatch").describe_alarms()["MetricAlarms"],
            account.client("s3").list_object_versions(Bucket=SETTINGS.bucket).get("Versions", []),
        ]
        found = [
            next(value for field, value in item.items() if field.endswith(("Name", "Key", "ResourceId")))
            for listing in listings
            for item in listing
        ]
        # The user's own artifact must still be there.
        found.remove("model.tar.gz")
        return found

    return names
