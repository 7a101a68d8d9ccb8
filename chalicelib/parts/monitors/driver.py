"""Monitoring schedules in AWS."""

from collections.abc import Callable, Mapping, Sequence

from chalicelib.aws import sagemaker
from chalicelib.aws.clients import Aws
from chalicelib.aws.errors import AwsError, OutOfTime
from chalicelib.core.changes.outcome import Outcome
from chalicelib.core.changes.steps import BaseStep
from chalicelib.core.resources.kinds import Grant, ManagedEntry, ResourceKey, resource_key
from chalicelib.core.values import Json
from chalicelib.parts.driver import Attempt, Driver
from chalicelib.parts.monitors import perform
from chalicelib.parts.monitors.part import MONITORS
from chalicelib.parts.monitors.read import DEFINITIONS, SCHEDULES, definition_of, on_endpoint
from chalicelib.parts.monitors.spec import Definitions, Monitor, entry_of
from chalicelib.parts.monitors.steps import DeleteMonitor, PutMonitor, StartMonitor
from chalicelib.parts.part import Reading

# One that is taken out of a declaration may have been adopted, so deletion cannot depend on our tag.
_CHANGES = ("UpdateMonitoringSchedule", "StartMonitoringSchedule", "DeleteMonitoringSchedule")


class MonitorsDriver(Driver[Monitor, Definitions]):
    part = MONITORS
    types = (SCHEDULES, *DEFINITIONS.values())
    listings = ("schedules",)
    state_changes = ("SageMaker Monitoring Schedule State Change",)
    service = "sagemaker"
    calls = (*_CHANGES, "StopMonitoringSchedule")
    writes = (Grant("sagemaker", _CHANGES, "monitoring-schedule/*"),)

    def read(
        self, aws: Aws, endpoint: str, hosts: Sequence[str], whole: Callable[[ManagedEntry], bool]
    ) -> Reading[Monitor]:
        try:
            return Reading(on_endpoint(aws.sagemaker, endpoint, lambda name: whole(entry_of(name))))
        except OutOfTime:
            raise
        except AwsError as error:
            # AWS has closed Model Monitor to new customers.
            return Reading(incomplete=str(error)) if error.passing else Reading(closed=str(error))

    def list_page(
        self, aws: Aws, listing: str, token: str | None
    ) -> tuple[list[tuple[str, str]], str | None]:
        return sagemaker.member_page(aws.sagemaker, SCHEDULES, token)

    def concerned(self, fields: Mapping[str, str]) -> ResourceKey | None:
        name = fields.get("monitoringschedulename")
        return resource_key(SCHEDULES.kind, name) if name else None

    def perform(self, step: BaseStep, attempt: Attempt[Definitions]) -> Outcome:
        match step:
            case PutMonitor():
                return perform.put(step, attempt)
            case StartMonitor():
                return perform.start(step, attempt)
            case DeleteMonitor():
                return perform.delete(step, attempt)
        raise TypeError(step.action)

    def needs(self, summary: Json) -> list[str]:
        return list(filter(None, [definition_of(summary)]))

    def is_used(self, aws: Aws, name: str) -> bool:
        return bool(sagemaker.names(aws.sagemaker, SCHEDULES, MonitoringJobDefinitionName=name))
