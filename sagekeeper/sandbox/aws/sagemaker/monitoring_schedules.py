"""Monitoring schedules. Every change, deletion included, passes through Pending."""

from functools import partial

from sagekeeper.sandbox.aws.account import Account
from sagekeeper.sandbox.aws.records import Records
from sagekeeper.sandbox.aws.sagemaker.conventions import announce, listing
from sagekeeper.sandbox.aws.sagemaker.endpoints import Endpoints
from sagekeeper.sandbox.aws.sagemaker.fleet import Endpoint
from sagekeeper.sandbox.aws.sagemaker.job_definitions import JobDefinitions
from sagekeeper.sandbox.aws.sagemaker.monitoring_rules import (
    check_monitorable,
    check_timing,
    endpoint_read_by,
)
from sagekeeper.sandbox.aws.sagemaker.monitoring_schedule import MonitoringSchedule
from sagekeeper.sandbox.aws.sagemaker.tags import Tags, requested_tags, take_tags
from sagekeeper.sandbox.aws.wire import AwsError, Json, Operations, invalid
from sagekeeper.sandbox.schedules import parse_schedule

PENDING_SECONDS = 60
RUN_SECONDS = 300

_UNFINISHED = ("Pending", "InProgress", "Stopping")
_FILTERS = {
    "EndpointName": "EndpointName",
    "StatusEquals": "MonitoringScheduleStatus",
    "MonitoringJobDefinitionName": "MonitoringJobDefinitionName",
    "MonitoringTypeEquals": "MonitoringType",
}


class MonitoringSchedules:
    def __init__(
        self, account: Account, endpoints: Endpoints, definitions: dict[str, JobDefinitions], tags: Tags
    ) -> None:
        self._account = account
        self._endpoints = endpoints
        self._definitions = definitions
        self._tags = tags
        self.records: Records[MonitoringSchedule] = Records(account)
        endpoints.delete_checks.append(self._check_endpoint_delete)
        for of_kind in definitions.values():
            of_kind.delete_checks.append(self._check_definition_delete)
        self.operations: Operations = {
            "CreateMonitoringSchedule": self._create,
            "DescribeMonitoringSchedule": self._describe,
            "ListMonitoringSchedules": self._list,
            "UpdateMonitoringSchedule": self._update,
            "StartMonitoringSchedule": self._start,
            "StopMonitoringSchedule": lambda ask: self._change(self._settled(ask), "Stopped"),
            "DeleteMonitoringSchedule": lambda ask: self._change(self._idle(ask, "delete"), None),
        }

    def announce(self, name: str) -> None:
        if schedule := self.records.current(name):
            detail = schedule.description(self._account.faults) | {"Tags": self._tags.of(schedule.arn)}
            announce(self._account, "Monitoring Schedule", schedule.arn, detail)

    def _create(self, request: Json) -> Json:
        name = request["MonitoringScheduleName"]
        requested_tags(request)
        if self.records.current(name):
            raise AwsError("ResourceInUse", f"The monitoring schedule {name} already exists.")
        endpoint_name = self._checked_endpoint(request["MonitoringScheduleConfig"])
        stored, now = self._account.filled(request, "CreateMonitoringSchedule"), self._account.clock.epoch()
        schedule = MonitoringSchedule(name, stored["MonitoringScheduleConfig"], endpoint_name, now, now)
        self.records.put(name, schedule)
        self._tags.put(schedule.arn, take_tags(stored))
        self._pend(schedule, schedule.running_status)
        return {"MonitoringScheduleArn": schedule.arn}

    def _describe(self, request: Json) -> Json:
        schedule = _found(request, self.records.visible(request["MonitoringScheduleName"]))
        return schedule.description(self._account.faults)

    def _list(self, request: Json) -> Json:
        summaries = [
            summary
            for summary in (schedule.summary(self._account.faults) for schedule in self.records.all_visible())
            if all(request.get(asked) in (None, summary.get(field)) for asked, field in _FILTERS.items())
        ]
        return listing(
            self._account, request, "MonitoringScheduleSummaries", summaries, "MonitoringScheduleName"
        )

    def _update(self, request: Json) -> Json:
        schedule, config = self._idle(request, "update"), request["MonitoringScheduleConfig"]
        endpoint_name = self._checked_endpoint(config)
        stopped = schedule.own_status == "Stopped"
        self.records.will_change(schedule.name)
        stored = self._account.filled(request, "CreateMonitoringSchedule", "UpdateMonitoringSchedule")
        schedule.config, schedule.endpoint_name = stored["MonitoringScheduleConfig"], endpoint_name
        self._pend(schedule, "Stopped" if stopped else schedule.running_status)
        return {"MonitoringScheduleArn": schedule.arn}

    def _start(self, request: Json) -> Json:
        schedule = self._settled(request)
        return self._change(schedule, schedule.running_status)

    def _settled(self, request: Json) -> MonitoringSchedule:
        schedule = _found(request, self.records.usable(request["MonitoringScheduleName"]))
        if "Pending" in (schedule.own_status, schedule.status(self._account.faults)):
            raise invalid(f"Monitoring schedule in status Pending cannot be changed: {schedule.name}.")
        return schedule

    def _idle(self, request: Json, verb: str) -> MonitoringSchedule:
        schedule = self._settled(request)
        if schedule.last_run(self._account.faults) in _UNFINISHED:
            raise invalid(f"can't {verb} schedule as it has in-progress executions")
        return schedule

    def _change(self, schedule: MonitoringSchedule, then: str | None) -> Json:
        self.records.will_change(schedule.name)
        self._pend(schedule, then)
        return {}

    def _pend(self, schedule: MonitoringSchedule, then: str | None) -> None:
        """With no status to go on to, the schedule vanishes."""
        self._enter(schedule, "Pending")
        end = partial(self._enter, schedule, then) if then else partial(self._vanish, schedule)
        self._account.clock.change_after(PENDING_SECONDS, end)

    def _enter(self, schedule: MonitoringSchedule, status: str) -> None:
        schedule.own_status, schedule.modified_at = status, self._account.clock.epoch()
        schedule.moves += 1
        self.announce(schedule.name)
        self._await_run(schedule)

    def _await_run(self, schedule: MonitoringSchedule) -> None:
        if schedule.own_status != "Scheduled" or not (schedule.expression or "").startswith("cron("):
            return
        now = self._account.clock.now()
        if due := parse_schedule(str(schedule.expression))(now):
            end = partial(self._end_run, schedule, schedule.moves, due.timestamp())
            self._account.clock.change_after((due - now).total_seconds() + RUN_SECONDS, end)

    def _end_run(self, schedule: MonitoringSchedule, moves: int, due: float) -> None:
        """Each run moves the schedule's LastModifiedTime, though nobody has changed it."""
        if schedule.moves == moves:
            schedule.modified_at = self._account.clock.epoch()
            schedule.ran = due, schedule.modified_at
            self._await_run(schedule)

    def _vanish(self, schedule: MonitoringSchedule) -> None:
        self.records.remove(schedule.name)
        self._tags.forget(schedule.arn)

    def _checked_endpoint(self, config: Json) -> str | None:
        """The name of the endpoint that a valid config monitors; None for batch transform input."""
        if "ScheduleConfig" in config:
            check_timing(config["ScheduleConfig"])
        if ("MonitoringJobDefinition" in config) == ("MonitoringJobDefinitionName" in config):
            raise invalid("Give exactly one of MonitoringJobDefinition and MonitoringJobDefinitionName.")
        if inline := config.get("MonitoringJobDefinition"):
            name = endpoint_read_by(inline["MonitoringInputs"][0])
        else:
            name = self._named_endpoint(config)
        if name:
            check_monitorable(self._endpoints.find(name, "InService"))
        return name

    def _named_endpoint(self, config: Json) -> str | None:
        name, kind = config["MonitoringJobDefinitionName"], config.get("MonitoringType")
        if kind is None:
            raise invalid("MonitoringJobDefinitionName needs a MonitoringType.")
        definition = self._definitions[kind].records.usable(name)
        if definition is None:
            raise invalid(f"The {kind} job definition {name} was not found.")
        return self._definitions[kind].endpoint_of(definition)

    def _check_endpoint_delete(self, endpoint: Endpoint) -> None:
        if any(
            (each.endpoint_name or "").lower() == endpoint.name.lower() for each in self.records.all_current()
        ):
            raise invalid("The Endpoint currently has one or more MonitoringSchedules. Delete them first.")

    def _check_definition_delete(self, kind: str, name: str) -> None:
        for schedule in self.records.all_current():
            used = schedule.config.get("MonitoringJobDefinitionName", "")
            if schedule.config.get("MonitoringType") == kind and used.lower() == name.lower():
                raise invalid(
                    f"The job definition {name} is in use by the monitoring schedule {schedule.name}."
                )


def _found(request: Json, schedule: MonitoringSchedule | None) -> MonitoringSchedule:
    if schedule is None:
        name = request["MonitoringScheduleName"]
        raise AwsError("ResourceNotFound", f"The monitoring schedule {name} was not found.")
    return schedule
