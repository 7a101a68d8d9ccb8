"""Reads monitoring schedules."""

from collections.abc import Callable

from chalicelib.aws import sagemaker
from chalicelib.aws.client import Client
from chalicelib.core.resources.kinds import ResourceType, resource_key
from chalicelib.core.values import Json
from chalicelib.parts.monitors.spec import TYPES, Monitor, definition_kind, normal_definition, normal_monitor

SCHEDULES = ResourceType(
    "schedule", "MonitoringSchedule", "monitoring-schedule", "MonitoringScheduleSummaries"
)
DEFINITIONS = {
    kind: ResourceType(
        definition_kind(kind),
        f"{kind}JobDefinition",
        definition_kind(kind).replace("_", "-"),
        "JobDefinitionSummaries",
        normal_definition,
        disposable=True,
        stem="JobDefinition",
        listed_as="MonitoringJobDefinition",
    )
    for kind in TYPES
}


def on_endpoint(client: Client, endpoint: str, whole: Callable[[str], bool]) -> dict[str, Monitor]:
    """The listing says enough of a schedule, unless it is wanted whole or has failed."""
    found = {}
    for summary in sagemaker.summaries(client, SCHEDULES, EndpointName=endpoint):
        name = summary["MonitoringScheduleName"]
        closer = whole(name) or summary["MonitoringScheduleStatus"] == "Failed"
        reply = client.find("DescribeMonitoringSchedule", MonitoringScheduleName=name) if closer else summary
        if reply:
            found[name] = _monitor(
                reply, _body(client, reply["MonitoringScheduleConfig"]) if whole(name) else None
            )
    return found


def definition_of(schedule: Json) -> str | None:
    """From a summary or a description, which have the name in different places or not at all."""
    holder = schedule.get("MonitoringScheduleConfig", schedule)
    name, kind = (
        holder.get("MonitoringJobDefinitionName"),
        holder.get("MonitoringType") or schedule.get("MonitoringType"),
    )
    return resource_key(definition_kind(kind), name) if name and kind else None


def _monitor(reply: Json, body: Json | None) -> Monitor:
    return Monitor(
        name=reply["MonitoringScheduleName"],
        arn=reply["MonitoringScheduleArn"],
        status=reply["MonitoringScheduleStatus"],
        modified=reply["LastModifiedTime"],
        failure=reply.get("FailureReason"),
        body=body,
        definition=definition_of(reply),
    )


def _body(client: Client, config: Json) -> Json:
    body = dict(config)
    name = body.pop("MonitoringJobDefinitionName", None)
    if name and (definition := sagemaker.resource(client, DEFINITIONS[body["MonitoringType"]], name)):
        body["JobDefinition"] = definition.body
    return normal_monitor(body)
