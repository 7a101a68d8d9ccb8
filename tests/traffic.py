"""An endpoint under load, and what its callers saw."""

from datetime import timedelta

from tests.world import MINUTE


def busy(world, document, per_minute=600):
    world.fault({"traffic": {"endpoint": "churn", "per_minute": per_minute}})
    world.deploy(document)
    world.advance(5 * MINUTE)
    world.forget_the_past()


def brakes(world):
    return [
        one["AlarmName"]
        for one in world.cloudwatch.describe_alarms(AlarmNamePrefix="sagekeeper-")["MetricAlarms"]
    ]


def sent_strategy(world):
    return world.calls("UpdateEndpoint")[-1].params["DeploymentConfig"]["BlueGreenUpdatePolicy"]


def errors_by_minute(world, config, name="Invocation5XXErrors"):
    """Newest first."""
    names = {"EndpointName": "churn", "VariantName": "a", "EndpointConfigName": config}
    dimensions = [{"Name": key, "Value": value} for key, value in names.items()]
    metric = {"Namespace": "AWS/SageMaker", "MetricName": name, "Dimensions": dimensions}
    query = {"Id": "errors", "MetricStat": {"Metric": metric, "Period": 60, "Stat": "Sum"}}
    now = world.box.now()
    reply = world.cloudwatch.get_metric_data(
        MetricDataQueries=[query], StartTime=now - timedelta(hours=3), EndTime=now
    )
    return reply["MetricDataResults"][0]["Values"]


def failed_requests(world):
    """On the config of the first update."""
    return int(sum(errors_by_minute(world, world.calls("UpdateEndpoint")[0].params["EndpointConfigName"])))
