"""The user's CloudWatch alarms, and the step policies that they fire."""

from collections.abc import Sequence

from chalicelib.aws.client import Client

_KINDS = ("MetricAlarm", "CompositeAlarm", "LogAlarm")


def states(client: Client, names: Sequence[str]) -> dict[str, str]:
    """Of those that exist, of whatever kind."""
    if not names:
        return {}
    reply = client.read("DescribeAlarms", AlarmNames=list(names), AlarmTypes=list(_KINDS), MaxRecords=100)
    found = (alarm for kind in _KINDS for alarm in reply.get(f"{kind}s", ()))
    return {alarm["AlarmName"]: alarm.get("StateValue", "INSUFFICIENT_DATA") for alarm in found}
