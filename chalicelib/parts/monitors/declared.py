"""The `Monitoring` block of a declaration."""

import re
from collections.abc import Iterator
from dataclasses import replace

from chalicelib.core.documents.shape import NAME, RequestShapes, Shape
from chalicelib.core.documents.unvalidated import block, entries
from chalicelib.core.errors import Fault
from chalicelib.core.values import Json
from chalicelib.parts.monitors.spec import TYPES


def shape(request: RequestShapes) -> Shape:
    config = request("sagemaker", "CreateMonitoringSchedule").members["MonitoringScheduleConfig"]
    config = _without_endpoint(config).without("MonitoringJobDefinitionName").requiring("ScheduleConfig")
    by_type = {
        kind: config.plus(
            JobDefinition=_without_endpoint(request("sagemaker", f"Create{kind}JobDefinition")).without(
                "JobDefinitionName", "Tags"
            )
        )
        for kind in TYPES
    }
    monitor = replace(by_type[TYPES[0]], chosen_by="MonitoringType", choices=by_type)
    return Shape("map", key=NAME, item=monitor, max=20)


def _without_endpoint(shape: Shape) -> Shape:
    members = {
        name: member.without("EndpointName") if name == "EndpointInput" else _without_endpoint(member)
        for name, member in shape.members.items()
    }
    return replace(shape, members=members, item=shape.item and _without_endpoint(shape.item))


_MONITOR_SCHEDULE = re.compile(r"NOW|cron\(0 (\*|\d{1,2}(/\d{1,2})?) \? \* \* \*\)")


def faults(document: Json) -> Iterator[Fault]:
    config = block(document, "EndpointConfig")
    capturing = block(config, "DataCaptureConfig").get("EnableCapture", "DataCaptureConfig" in config)
    for path, monitor in entries(document, "Monitoring", ""):
        if ("JobDefinition" in monitor) == ("MonitoringJobDefinition" in monitor):
            yield Fault(path=path, message="needs exactly one of JobDefinition and MonitoringJobDefinition")
        expression = block(monitor, "ScheduleConfig").get("ScheduleExpression")
        if isinstance(expression, str) and not _MONITOR_SCHEDULE.fullmatch(expression):
            message = "must be NOW, or like cron(0 * ? * * *), cron(0 17 ? * * *) or cron(0 0/6 ? * * *)"
            yield Fault(path=f"{path}.ScheduleConfig.ScheduleExpression", message=message)
        if config and not capturing:
            yield Fault(
                path=path, message="needs the endpoint to capture data: set EndpointConfig.DataCaptureConfig"
            )
