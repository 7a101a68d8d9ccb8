"""The alarm by which sagekeeper stops an update."""

from sagekeeper.beliefs.account import CONSISTENT_SECONDS
from sagekeeper.beliefs.belief import Belief
from sagekeeper.beliefs.resources import ALARM, Resource
from sagekeeper.beliefs.trial import Trial, refusal_of

_EVALUATED_SECONDS = 180
_ROUTING = {"Type": "ALL_AT_ONCE", "WaitIntervalInSeconds": 600}


def stop_an_update(trial: Trial, endpoint: Resource, model: Resource) -> None:
    account, name = trial.account, trial.name("brake")
    config = trial.config("braked", trial.variant(model))
    request = {
        "AlarmName": name,
        "Namespace": "Sagekeeper/Check",
        "MetricName": "Nothing",
        "Statistic": "Sum",
        "Period": 60,
        "EvaluationPeriods": 1,
        "Threshold": 0,
        "ComparisonOperator": "GreaterThanThreshold",
        "TreatMissingData": "notBreaching",
        "Tags": trial.tags,
    }
    account.sleep(CONSISTENT_SECONDS)
    alarm, _ = account.create(ALARM, request, {"AlarmNames": [name]})

    def state_after_setting() -> str:
        account.call(
            "cloudwatch",
            "set_alarm_state",
            {"AlarmName": name, "StateValue": "ALARM", "StateReason": "A check"},
        )
        account.sleep(_EVALUATED_SECONDS)
        return str(account.describe(alarm)["MetricAlarms"][0]["StateValue"])

    old = account.describe(endpoint)["EndpointConfigName"]
    strategy = {
        "BlueGreenUpdatePolicy": {"TrafficRoutingConfiguration": _ROUTING},
        "AutoRollbackConfiguration": {"Alarms": [{"AlarmName": name}]},
    }
    update = endpoint.key | {"EndpointConfigName": config.name, "DeploymentConfig": strategy}
    refusal = refusal_of(lambda: account.call("sagemaker", "update_endpoint", update))
    trial.record_accepted(Belief.NEW_ALARM_ACCEPTED, refusal)
    account.call("cloudwatch", "put_metric_alarm", request | {"TreatMissingData": "breaching"})
    state = state_after_setting()
    trial.record(Belief.MISSING_DATA_HOLDS, state == "ALARM", f"{state} after {_EVALUATED_SECONDS} s")
    if not refusal:
        last = account.watch(endpoint)[-1]
        status, on = last["EndpointStatus"], last["EndpointConfigName"]
        seen = f"{status} on {on}: {last.get('FailureReason') or 'no reason'}"
        trial.record(Belief.ALARM_STOPS_UPDATE, (status, on) == ("InService", old), seen)
    account.call("cloudwatch", "put_metric_alarm", request)
    state = state_after_setting()
    trial.record(Belief.SET_STATE_LAPSES, state == "OK", f"{state} after {_EVALUATED_SECONDS} s")
