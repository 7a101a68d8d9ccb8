"""What a scalable target forbids, and what goes with it."""

from sagekeeper.beliefs.account import CONSISTENT_SECONDS
from sagekeeper.beliefs.belief import Belief, CannotCheck
from sagekeeper.beliefs.cleanup import delete
from sagekeeper.beliefs.resources import ALARM, SCALING, TARGET, Resource
from sagekeeper.beliefs.trial import TAG, VARIANT, Trial

_MUST_DEREGISTER = "must be deregistered as scalable targets"


def scaling(trial: Trial, endpoint: Resource) -> None:
    _alarm_actions(trial, endpoint)
    _register(trial, endpoint)
    model = trial.model("changed", trial.container(SAGEKEEPER_CHECK="changed"))

    def refusal(label: str, **changes: object) -> str | None:
        return trial.update(endpoint, trial.config(label, trial.variant(model, **changes)).name)[0]

    _change(trial, Belief.SCALED_MODEL_CHANGES, endpoint, trial.config("other-model", trial.variant(model)))
    larger = trial.config("other-count", trial.variant(model, InitialInstanceCount=2))
    _change(trial, Belief.SCALED_COUNT_CHANGES, endpoint, larger)
    other_type = refusal("other-type", InstanceType=trial.settings.other_instance_type)
    trial.record_refused(Belief.SCALED_TYPE_REFUSED, other_type, _MUST_DEREGISTER)
    other_name = refusal("other-name", VariantName="renamed")
    trial.record_refused(Belief.SCALED_RENAME_REFUSED, other_name, _MUST_DEREGISTER)


def _change(trial: Trial, belief: Belief, endpoint: Resource, config: Resource) -> None:
    refusal, seen = trial.update(endpoint, config.name)
    if seen and seen[-1]["EndpointConfigName"] != config.name:
        trial.record(
            belief, False, f"accepted, and then failed: {seen[-1].get('FailureReason', 'no reason')}"
        )
    else:
        trial.record_accepted(belief, refusal)


def _alarm_actions(trial: Trial, endpoint: Resource) -> None:
    target = _register(trial, endpoint)
    alarm = _put_alarm(trial, "policy-deleted", _put_policy(trial, target))
    trial.account.call(SCALING, "delete_scaling_policy", target.key | {"PolicyName": trial.name("step")})
    _record_no_action(trial, Belief.POLICY_TAKES_ACTION, alarm)

    alarm = _put_alarm(trial, "target-deleted", _put_policy(trial, target))
    delete(trial.account, target)
    _record_no_action(trial, Belief.TARGET_TAKES_ACTION, alarm)

    target = _register(trial, endpoint)
    policy = _put_policy(trial, target)
    trial.account.sleep(CONSISTENT_SECONDS)
    back = policy in (_actions(trial, alarm) or [])
    trial.record(Belief.ACTION_STAYS_LOST, not back, f"the alarm {'has' if back else 'lacks'} the new policy")
    delete(trial.account, target)


def _register(trial: Trial, endpoint: Resource) -> Resource:
    trial.account.in_service(endpoint)
    request = {
        "ServiceNamespace": "sagemaker",
        "ResourceId": f"endpoint/{endpoint.name}/variant/{VARIANT}",
        "ScalableDimension": "sagemaker:variant:DesiredInstanceCount",
        "MinCapacity": 1,
        "MaxCapacity": 2,
        "Tags": {TAG: trial.settings.prefix},
    }
    target, _ = trial.account.create(TARGET, request)
    trial.account.watch(endpoint)
    asked = {"ServiceNamespace": "sagemaker", "ResourceIds": [request["ResourceId"]]}
    for described in trial.account.call(SCALING, TARGET.describe, asked)["ScalableTargets"]:
        trial.compare(TARGET.label, request, described)
    return target


def _put_policy(trial: Trial, target: Resource) -> str:
    request = target.key | {
        "PolicyName": trial.name("step"),
        "PolicyType": "StepScaling",
        "StepScalingPolicyConfiguration": {
            "AdjustmentType": "ChangeInCapacity",
            "StepAdjustments": [{"MetricIntervalLowerBound": 0.0, "ScalingAdjustment": 1}],
        },
    }
    arn: str = trial.account.insist(SCALING, "put_scaling_policy", request)["PolicyARN"]
    trial.account.sleep(CONSISTENT_SECONDS)
    for described in trial.account.call(SCALING, "describe_scaling_policies", target.key)["ScalingPolicies"]:
        trial.compare("step policy", request, described)
    return arn


def _put_alarm(trial: Trial, label: str, policy: str) -> Resource:
    """Nothing publishes its metric, so it never fires."""
    request = {
        "AlarmName": trial.name(label),
        "Namespace": TAG,
        "MetricName": "Nothing",
        "Statistic": "Sum",
        "Period": 60,
        "EvaluationPeriods": 1,
        "Threshold": 1,
        "ComparisonOperator": "GreaterThanThreshold",
        "AlarmActions": [policy],
        "Tags": trial.tags,
    }
    alarm, _ = trial.account.create(ALARM, request, {"AlarmNames": [trial.name(label)]})
    trial.account.sleep(CONSISTENT_SECONDS)
    if _actions(trial, alarm) != [policy]:
        raise CannotCheck(f"{alarm} did not take its action")
    return alarm


def _record_no_action(trial: Trial, belief: Belief, alarm: Resource) -> None:
    trial.account.sleep(2 * CONSISTENT_SECONDS)
    actions = _actions(trial, alarm)
    seen = "the alarm is gone" if actions is None else f"the alarm has {', '.join(actions) or 'no action'}"
    trial.record(belief, actions == [], seen)


def _actions(trial: Trial, alarm: Resource) -> list[str] | None:
    found = trial.account.describe(alarm)["MetricAlarms"]
    return list(found[0].get("AlarmActions", [])) if found else None
