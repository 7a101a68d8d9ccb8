"""The checks, in an account that does not behave as believed."""

import pytest

from sagekeeper.beliefs import report, suite
from sagekeeper.beliefs.belief import Belief, Verdict
from sagekeeper.beliefs.stories.components import components
from sagekeeper.beliefs.stories.definitions import other_shapes, variants_without_a_model, volumes
from sagekeeper.beliefs.stories.updates import updates
from sagekeeper.beliefs.suite import monitors_and_scaling
from sagekeeper.sandbox.aws.alarms import Alarms


def default(operation, path, value):
    return {"server_default": {"operation": operation, "path": path, "value": value}}


def refuse(operation, message, code="ValidationException", **counts):
    return {"operation": operation, "effect": "refuse", "code": code, "message": message, **counts}


def wrong(trial):
    return {belief for belief, result in trial.results.items() if result.verdict is Verdict.WRONG}


@pytest.mark.parametrize(
    ("story", "fault", "beliefs"),
    [
        (
            volumes,
            default("CreateEndpointConfig", "ProductionVariants[].VolumeSizeInGB", 30),
            {Belief.VOLUME_FILLED},
        ),
        (updates, {"update_outcome": "failed", "skip": 1}, {Belief.FAILED_UPDATE_IN_SERVICE}),
        (updates, {"update_outcome": "silent_rollback", "skip": 1}, {Belief.FAILED_UPDATE_IN_SERVICE}),
        (updates, refuse("UpdateEndpoint", "Other words.", skip=2), {Belief.DELETED_CONFIG_BLOCKS}),
        (updates, refuse("UpdateEndpoint", "Still no.", skip=3), {Belief.RESTORED_CONFIG_UNBLOCKS}),
        (updates, refuse("UpdateEndpoint", "No such alarm.", skip=4), {Belief.NEW_ALARM_ACCEPTED}),
        (
            monitors_and_scaling,
            {"strict_deregistration": True},
            {Belief.SCALED_MODEL_CHANGES, Belief.SCALED_COUNT_CHANGES},
        ),
        (monitors_and_scaling, {"update_outcome": "rolling_back", "skip": 1}, {Belief.SCALED_MODEL_CHANGES}),
        (
            monitors_and_scaling,
            default("CreateDataQualityJobDefinition", "StoppingCondition", {"MaxRuntimeInSeconds": 60}),
            {Belief.DEFINITION_GETS_LIMIT},
        ),
        (
            components,
            default("CreateInferenceComponent", "Specification.DataCacheConfig", {"EnableCaching": False}),
            {Belief.MODEL_COMPONENT_IS_BARE, Belief.IMAGE_COMPONENT_CACHES},
        ),
    ],
)
def test_a_belief_does_not_hold_where_aws_does_otherwise(
    account, trial, only, remaining, story, fault, beliefs
):
    only(story)
    account.fault(fault)
    suite.run(trial)
    assert wrong(trial) == beliefs
    assert remaining() == []


def test_an_alarm_that_keeps_its_action_is_noticed(trial, only, monkeypatch):
    only(monitors_and_scaling)
    monkeypatch.setattr(Alarms, "unlink", lambda *_: None)
    suite.run(trial)
    assert wrong(trial) == {Belief.POLICY_TAKES_ACTION, Belief.TARGET_TAKES_ACTION}


def test_a_field_that_comes_back_changed_is_named(trial, only):
    only(variants_without_a_model)
    trial.account.client("sagemaker").meta.events.register(
        "after-call.*.DescribeEndpointConfig",
        lambda parsed, **_: parsed.get("ProductionVariants", [{}])[0].update(InitialInstanceCount=7),
    )
    suite.run(trial)
    assert wrong(trial) == {Belief.SENT_COMES_BACK}
    assert "InitialInstanceCount was sent as 1 and is 7" in trial.results[Belief.SENT_COMES_BACK].seen


@pytest.mark.parametrize(
    "fault",
    [
        {"operation": "UpdateEndpoint", "effect": "deny"},
        refuse("UpdateEndpoint", "Cannot update in-progress endpoint."),
        refuse("UpdateEndpoint", "The limit is 0 instances.", "ResourceLimitExceeded"),
    ],
)
def test_an_error_for_another_cause_is_not_taken_for_the_refusal(account, trial, only, remaining, fault):
    only(updates)
    account.fault(fault)
    suite.run(trial)
    assert report.results_of(trial)[Belief.SAME_CONFIG_REFUSED].verdict is Verdict.UNCHECKED
    assert "UpdateEndpoint" in trial.problems[0]
    assert remaining() == []


def test_an_image_that_does_not_start_disproves_nothing(account, trial, only, remaining):
    only(updates)
    account.fault({"update_outcome": "failed"})
    suite.run(trial)
    assert wrong(trial) == set()
    assert "endpoint check-updated is Failed" in trial.problems[0]
    assert remaining() == []


def test_an_image_that_cannot_be_in_a_pipeline_is_only_noted(account, trial, only):
    only(other_shapes)
    account.fault(refuse("CreateModel", "The image lacks a label.", skip=1))
    suite.run(trial)
    assert trial.notes == ["Could not see what is filled in on a pipeline: The image lacks a label."]
    assert trial.problems == []
