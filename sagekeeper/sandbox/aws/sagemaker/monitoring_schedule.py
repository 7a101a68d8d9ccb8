"""A monitoring schedule, and how the API shows it."""

from dataclasses import dataclass

from sagekeeper.sandbox.aws.faults import Faults
from sagekeeper.sandbox.aws.sagemaker.conventions import pick, resource_arn
from sagekeeper.sandbox.aws.wire import Json


@dataclass
class MonitoringSchedule:
    name: str
    config: Json
    endpoint_name: str | None
    created_at: float
    modified_at: float
    own_status: str = "Pending"
    """What the status is when no fault holds another."""
    moves: int = 0
    """Counts changes of status, so that a timer can tell that it has been overtaken."""
    ran: tuple[float, float] | None = None
    """When the last run was due, and when it ended."""

    @property
    def arn(self) -> str:
        return resource_arn("monitoring-schedule", self.name)

    @property
    def expression(self) -> str | None:
        expression: str | None = self.config.get("ScheduleConfig", {}).get("ScheduleExpression")
        return expression

    @property
    def running_status(self) -> str:
        """A schedule that runs only once has nothing left to do."""
        return "Stopped" if self.expression == "NOW" else "Scheduled"

    def status(self, faults: Faults) -> str:
        return faults.schedule_status.get(self.name.lower(), self.own_status)

    def last_run(self, faults: Faults) -> str | None:
        return faults.monitoring_run.get(self.name.lower(), "Completed" if self.ran else None)

    def summary(self, faults: Faults) -> Json:
        return self._subject() | {
            "MonitoringScheduleArn": self.arn,
            "MonitoringScheduleStatus": self.status(faults),
            "CreationTime": self.created_at,
            "LastModifiedTime": self.modified_at,
        }

    def description(self, faults: Faults) -> Json:
        described = self.summary(faults) | {"MonitoringScheduleConfig": self.config}
        described.pop("MonitoringJobDefinitionName", None)
        if self.status(faults) == "Failed":
            described["FailureReason"] = "The monitoring schedule could not start its job."
        if run := self.last_run(faults):
            described["LastMonitoringExecutionSummary"] = self._run_summary(run)
        return described

    def _run_summary(self, status: str) -> Json:
        due, ended = self.ran or (self.modified_at, self.modified_at)
        summary = {
            "MonitoringScheduleName": self.name,
            "EndpointName": self.endpoint_name,
            "ScheduledTime": due,
            "CreationTime": due,
            "LastModifiedTime": ended,
            "MonitoringExecutionStatus": status,
            "FailureReason": "The monitoring job found no data to read." if status == "Failed" else None,
        }
        return pick(summary, *summary)

    def _subject(self) -> Json:
        """An inline definition reports a type even if it was given none."""
        subject = {
            "MonitoringScheduleName": self.name,
            "EndpointName": self.endpoint_name,
            "MonitoringType": self.config.get("MonitoringType", "DataQuality"),
            "MonitoringJobDefinitionName": self.config.get("MonitoringJobDefinitionName"),
        }
        return pick(subject, *subject)
