"""The user's CloudWatch alarms, and the step policies that they fire."""

from collections.abc import Sequence

from chalicelib.aws.client import Client


def states(client: Client, names: Sequence[str]) -> dict[str, str]:
    """Of those that exist, whether metric alarms or composite ones."""
    if not names:
        return {}
    reply = client.read(
        "DescribeAlarms", AlarmNames=list(names), AlarmTypes=["MetricAlarm", "CompositeAlarm"], MaxRecords=100
    )
    return {
        a["AlarmName"]: a["StateValue"]
        for a in (*reply.get("MetricAlarms", ()), *reply.get("CompositeAlarms", ()))
    }
