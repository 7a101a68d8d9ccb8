"""The alarms on the service itself. They go to SNS, so that they work while it is down."""

from collections.abc import Iterable

from chalicelib.service.metrics import NAMESPACE, Metric
from sagekeeper.packaging.statements import Json

_SWEEP_SECONDS = 300
_PATIENCE_SECONDS = 900

_WATCHED_FUNCTIONS = ("UrgentWorker", "BackgroundWorker", "APIHandler", "SlackClick")
"""The others are called by rules, so what they fail on raises the alarm of the events' dead-letter queue."""


def alarms(dead_letter_queues: Iterable[str]) -> dict[str, Json]:
    found = {
        "NoSweep": _alarm(
            "No sweep has finished for 15 minutes",
            Metric.SWEEPS,
            ComparisonOperator="LessThanThreshold",
            Threshold=1,
            # CloudWatch looks some periods further back when data is missing, so they are kept short.
            Period=60,
            EvaluationPeriods=_PATIENCE_SECONDS // 60,
            TreatMissingData="breaching",
        ),
        "Blind": _alarm(
            "Endpoints or listings have been unreadable for three sweeps",
            Metric.UNKNOWN,
            EvaluationPeriods=_PATIENCE_SECONDS // _SWEEP_SECONDS,
        ),
        "OverdueRollout": _alarm("A rollout is overdue", Metric.OVERDUE),
        "ScalingDetached": _alarm("Autoscaling is detached and cannot be restored", Metric.DETACHED),
        "AlertsUndelivered": _alarm(
            "An alert has waited 15 minutes for Slack, EventBridge or SNS",
            Metric.UNDELIVERED_AGE,
            Threshold=_PATIENCE_SECONDS,
        ),
    }
    for function in _WATCHED_FUNCTIONS:
        found[f"{function}Errors"] = _alarm(
            f"{function} failed or timed out",
            "Errors",
            Namespace="AWS/Lambda",
            Dimensions=[{"Name": "FunctionName", "Value": {"Ref": function}}],
            Statistic="Sum",
            TreatMissingData="notBreaching",
        )
    for queue in dead_letter_queues:
        found[queue] = _alarm(
            f"{queue} holds work that was given up on",
            "ApproximateNumberOfMessagesVisible",
            Namespace="AWS/SQS",
            Dimensions=[{"Name": "QueueName", "Value": {"Fn::GetAtt": [queue, "QueueName"]}}],
        )
    return {f"{name}Alarm": alarm for name, alarm in found.items()}


def _alarm(meaning: str, metric: str, **own: object) -> Json:
    topic = [{"Ref": "AlarmTopic"}]
    usual = {
        "AlarmDescription": {"Fn::Sub": f"{meaning}. Run: sagekeeper doctor --stack ${{AWS::StackName}}"},
        "Namespace": NAMESPACE,
        "MetricName": str(metric),
        "Dimensions": [{"Name": "service", "Value": {"Ref": "AWS::StackName"}}],
        "Statistic": "Maximum",
        "Period": _SWEEP_SECONDS,
        "EvaluationPeriods": 1,
        "ComparisonOperator": "GreaterThanThreshold",
        "Threshold": 0,
        # Silence says nothing new: an idle queue reports no metrics, and a missing sweep has its own alarm.
        "TreatMissingData": "ignore",
        "AlarmActions": topic,
    }
    return {"Type": "AWS::CloudWatch::Alarm", "Properties": usual | own}
