"""The steps on monitoring schedules."""

from typing import Literal

from chalicelib.core.changes.steps import BaseStep
from chalicelib.core.resources.kinds import resource_key
from chalicelib.core.values import Json
from chalicelib.parts.monitors.spec import definition_kind


class PutMonitor(BaseStep):
    action: Literal["put_monitor"] = "put_monitor"
    name: str
    body: Json
    definition: str | None
    """The name for its job definition, unless that is inline. Definitions cannot be changed, only replaced."""
    exists: bool
    tags: dict[str, str]

    @property
    def uses(self) -> list[str]:
        kind = definition_kind(self.body["MonitoringType"])
        return [resource_key(kind, self.definition)] if self.definition else []

    def __str__(self) -> str:
        with_definition = f", with job definition {self.definition}" if self.definition else ""
        return f"{'Update' if self.exists else 'Create'} monitoring schedule {self.name}{with_definition}"


class StartMonitor(BaseStep):
    action: Literal["start_monitor"] = "start_monitor"
    name: str

    def __str__(self) -> str:
        return f"Start monitoring schedule {self.name}"


class DeleteMonitor(BaseStep):
    action: Literal["delete_monitor"] = "delete_monitor"
    name: str

    def __str__(self) -> str:
        return f"Delete monitoring schedule {self.name}"
