import pytest

from sagekeeper.beliefs import suite
from sagekeeper.beliefs.stories.components import components
from sagekeeper.beliefs.stories.definitions import other_shapes, volumes
from sagekeeper.beliefs.stories.updates import updates
from sagekeeper.beliefs.suite import monitors_and_scaling

WRITES = [
    (other_shapes, "CreateModel"),
    (other_shapes, "CreateModelPackageGroup"),
    (other_shapes, "CreateModelPackage"),
    (updates, "PutObject"),
    (updates, "CreateEndpoint"),
    (updates, "UpdateEndpointWeightsAndCapacities"),
    (updates, "DeleteEndpoint"),
    (monitors_and_scaling, "CreateMonitoringSchedule"),
    (monitors_and_scaling, "PutMetricAlarm"),
    (monitors_and_scaling, "UpdateEndpoint"),
    (components, "CreateInferenceComponent"),
    (components, "UpdateInferenceComponent"),
]


def stop_after(account, operation, error):
    """The call takes effect, and its caller never hears of it."""

    def stop(call):
        if call.operation == operation:
            account.on_call.remove(stop)
            raise error

    account.on_call.append(stop)


@pytest.mark.parametrize(("story", "operation"), WRITES)
def test_nothing_is_left_after_ctrl_c_during_a_write(account, trial, only, remaining, story, operation):
    only(story)
    stop_after(account, operation, KeyboardInterrupt)
    with pytest.raises(KeyboardInterrupt):
        suite.run(trial)
    assert (remaining(), trial.account.made) == ([], [])


def test_nothing_is_left_after_a_bug_in_a_story(trial, only, remaining):
    def faulty(trial):
        trial.endpoint("one", trial.config("one", trial.variant(trial.model("one"))))
        raise KeyError("a field that AWS left out")

    only(faulty)
    with pytest.raises(KeyError):
        suite.run(trial)
    assert remaining() == []


@pytest.mark.parametrize("operation", ["CreateModel", "CreateEndpoint", "DeleteEndpoint"])
def test_a_lost_reply_changes_nothing(account, trial, only, remaining, operation):
    only(updates)
    account.fault({"operation": operation, "effect": "lose_reply"})
    suite.run(trial)
    assert (trial.problems, remaining()) == ([], [])


def test_an_endpoint_that_cannot_be_described_is_still_deleted(account, trial, only, remaining):
    only(updates)
    account.fault({"operation": "DescribeEndpoint", "effect": "deny", "times": 1000})
    suite.run(trial)
    assert remaining() == []


def test_a_versioned_bucket_keeps_no_version(account, trial, only, remaining):
    only(updates)
    account.client("s3").put_bucket_versioning(Bucket="models", VersioningConfiguration={"Status": "Enabled"})
    suite.run(trial)
    assert remaining() == []


def test_what_stays_busy_is_listed_and_nothing_more_is_made(account, trial, only, remaining):
    only(updates, volumes)
    account.fault({"update_outcome": "stuck"})
    suite.run(trial)
    assert remaining() == [resource.name for resource in trial.account.made] == ["check-updated"]
    assert not any(call.params.get("ModelName") == "check-sized" for call in account.calls)


def test_what_others_made_is_left_alone(account, trial, only, remaining):
    only(volumes)
    account.client("sagemaker").create_model(ModelName="check-theirs", PrimaryContainer={"Image": "theirs:1"})
    suite.run(trial)
    assert remaining() == ["check-theirs"]
