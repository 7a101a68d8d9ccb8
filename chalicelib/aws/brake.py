"""Sets, trips and removes the alarm by which an update is stopped."""

from chalicelib.aws.client import Client
from chalicelib.aws.errors import AwsError, Meaning


def arm(client: Client, name: str) -> None:
    _put(client, name, "notBreaching")


def trip(client: Client, name: str) -> None:
    """A state that is merely set lapses within seconds, so the alarm's own definition has to hold it."""
    _put(client, name, "breaching")
    client.write(
        "SetAlarmState", AlarmName=name, StateValue="ALARM", StateReason="sagekeeper stopped the update."
    )


def remove(client: Client, name: str) -> None:
    try:
        client.write("DeleteAlarms", AlarmNames=[name])
    except AwsError as error:
        if error.meaning is not Meaning.MISSING:
            raise


def _put(client: Client, name: str, missing_data: str) -> None:
    """Nothing publishes its metric, so what it makes of missing data is all that counts."""
    client.write(
        "PutMetricAlarm",
        AlarmName=name,
        AlarmDescription="sagekeeper stops an update with this alarm, and deletes it afterwards.",
        Namespace="Sagekeeper/Brake",
        MetricName="NeverPublished",
        Statistic="Sum",
        Period=60,
        EvaluationPeriods=1,
        Threshold=0,
        ComparisonOperator="GreaterThanThreshold",
        TreatMissingData=missing_data,
    )
