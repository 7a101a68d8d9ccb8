"""Monitoring schedules, and the job definitions that they run."""

from copy import deepcopy
from datetime import datetime
from typing import Any

from chalicelib.core.documents.normal_form import tidy
from chalicelib.core.documents.path import Path
from chalicelib.core.resources.kinds import ManagedEntry
from chalicelib.core.values import Json, Value
from chalicelib.parts.part import PartMemory, PartView

TYPES = ("DataQuality", "ModelQuality", "ModelBias", "ModelExplainability")

_OUTPUT = {"JobDefinitionName", "JobDefinitionArn", "CreationTime", "ResponseMetadata"}


class Monitor(Value):
    name: str
    arn: str
    status: str
    modified: datetime
    failure: str | None = None
    body: Json | None = None
    """In normal form, with a named definition's content in it. None unless it was read whole."""
    definition: str | None = None
    """The resource key of its named job definition."""


class Definitions(PartMemory):
    definitions: tuple[str, ...] = ()
    """The job definitions that the endpoint's schedules run."""


View = PartView[Monitor, Definitions]


def path_of(name: str) -> Path:
    return Path("Monitoring") / name


def entry_of(name: str) -> ManagedEntry:
    return ManagedEntry("monitor", name)


def definition_kind(monitoring_type: str) -> str:
    """Each type's job definitions have their own names and their own calls."""
    words = "".join(f"_{letter.lower()}" if letter.isupper() else letter for letter in monitoring_type)
    return f"{words[1:]}_job_definition"


def normal_monitor(entry: Json) -> Json:
    monitor = {"MonitoringType": TYPES[0], **entry}
    if "JobDefinition" in monitor:
        monitor["JobDefinition"] = normal_definition(monitor["JobDefinition"])
    return for_endpoint(tidy(monitor), None)


def recurs(monitor: Json) -> bool:
    """One that runs once is not expected to stay scheduled."""
    return bool(monitor["ScheduleConfig"]["ScheduleExpression"] != "NOW")


def normal_definition(body: Json) -> Json:
    return dict(tidy({field: value for field, value in body.items() if field not in _OUTPUT}))


def for_endpoint(body: Json, endpoint: str | None) -> Json:
    """A copy whose inputs name this endpoint, or none."""

    def visit(value: Any) -> None:
        if isinstance(value, dict) and isinstance(value.get("EndpointInput"), dict):
            value["EndpointInput"].pop("EndpointName", None)
            value["EndpointInput"] |= {"EndpointName": endpoint} if endpoint else {}
        for item in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
            visit(item)

    body = deepcopy(body)
    visit(body)
    return body
