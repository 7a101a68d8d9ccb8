"""The actions by which the user's alarms fire step policies."""

from collections.abc import Callable, Iterator

from chalicelib.aws.client import Client
from chalicelib.aws.shapes import request_fields
from chalicelib.core.values import Json
from chalicelib.parts.autoscaling.spec import AlarmLink

_ACTION_LISTS = ("AlarmActions", "OKActions", "InsufficientDataActions")


def links_to(client: Client, policy: str, arn: str) -> Iterator[AlarmLink]:
    for alarm in client.each("DescribeAlarms", "MetricAlarms", ActionPrefix=arn):
        for actions in _ACTION_LISTS:
            if arn in alarm.get(actions, ()):
                yield AlarmLink(alarm=alarm["AlarmName"], policy=policy, actions=actions)


def add_link(client: Client, what: AlarmLink, arn: str) -> bool:
    """Points the alarm at the policy's ARN, in place of any that it had before. False if there is no such alarm."""
    return _edit(client, what, lambda actions: [*(a for a in actions if not _same_policy(a, arn)), arn])


def remove_link(client: Client, what: AlarmLink, arn: str) -> None:
    _edit(client, what, lambda actions: [action for action in actions if action != arn])


def _same_policy(action: str, arn: str) -> bool:
    """A policy that is created again keeps its resource and its name, and gets a new id."""
    return action.partition(":resource/")[2] == arn.partition(":resource/")[2]


def _edit(client: Client, what: AlarmLink, change: Callable[[list[str]], list[str]]) -> bool:
    alarm: Json | None = next(client.each("DescribeAlarms", "MetricAlarms", AlarmNames=[what.alarm]), None)
    if alarm is None:
        return False
    actions = change(alarm.get(what.actions, []))
    if set(actions) != set(alarm.get(what.actions, ())):
        # PutMetricAlarm replaces the whole alarm, so every setting goes back with it.
        fields = request_fields("cloudwatch", "PutMetricAlarm")
        settings = {field: value for field, value in alarm.items() if field in fields and value != []}
        client.write("PutMetricAlarm", **settings | {what.actions: actions})
    return True
