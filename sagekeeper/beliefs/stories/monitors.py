"""What Model Monitor fills in. No monitoring job ever runs, so the serving image stands in for an analyser."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC

from botocore.exceptions import ClientError

from sagekeeper.beliefs.account import is_refusal
from sagekeeper.beliefs.belief import Belief, Result, Verdict
from sagekeeper.beliefs.cleanup import delete
from sagekeeper.beliefs.fields import Json
from sagekeeper.beliefs.resources import DEFINITION, SCHEDULE, Resource
from sagekeeper.beliefs.trial import Trial

_RESOURCES = {"ClusterConfig": {"InstanceCount": 1, "InstanceType": "ml.m5.large", "VolumeSizeInGB": 20}}


def capture(trial: Trial) -> Json:
    """A monitored endpoint must capture data. This one is never invoked, so it writes none."""
    return {
        "EnableCapture": True,
        "InitialSamplingPercentage": 100,
        "DestinationS3Uri": trial.s3_url("captured"),
        "CaptureOptions": [{"CaptureMode": "Input"}],
    }


def monitors(trial: Trial, endpoint: Resource) -> None:
    image, role = {"ImageUri": trial.settings.image}, {"RoleArn": trial.settings.role}
    source = {"EndpointInput": endpoint.key | {"LocalPath": "/opt/ml/processing/input"}}
    reports = {"S3Uri": trial.s3_url("reports"), "LocalPath": "/opt/ml/processing/output"}
    outputs = {"MonitoringOutputs": [{"S3Output": reports}]}

    named = role | {
        "DataQualityAppSpecification": image,
        "DataQualityJobInput": source,
        "DataQualityJobOutputConfig": outputs,
        "JobResources": _RESOURCES,
    }
    with _unless_closed(trial, Belief.DEFINITION_GETS_LIMIT):
        definition = trial.account.describe(trial.make(DEFINITION, "quality", named))
        _record_limit(trial, Belief.DEFINITION_GETS_LIMIT, definition)

    # Half a day away, and so long after the schedule is deleted.
    hour = (trial.account.describe(endpoint)["CreationTime"].astimezone(UTC).hour + 12) % 24
    inline = role | {
        "MonitoringAppSpecification": image,
        "MonitoringInputs": [source],
        "MonitoringOutputConfig": outputs,
        "MonitoringResources": _RESOURCES,
    }
    config = {
        "ScheduleConfig": {"ScheduleExpression": f"cron(0 {hour} ? * * *)"},
        "MonitoringJobDefinition": inline,
    }
    with _unless_closed(trial, Belief.INLINE_GETS_LIMIT):
        schedule = trial.make(SCHEDULE, "inline", {"MonitoringScheduleConfig": config})
        described = trial.account.describe(schedule)["MonitoringScheduleConfig"]
        _record_limit(trial, Belief.INLINE_GETS_LIMIT, described.get("MonitoringJobDefinition", {}))
        delete(trial.account, schedule)


@contextmanager
def _unless_closed(trial: Trial, belief: Belief) -> Iterator[None]:
    """Model Monitor is closed to new accounts, and nobody has recorded the error that they get."""
    try:
        yield
    except ClientError as error:
        if not (error.operation_name.startswith("Create") and is_refusal(error)):
            raise
        seen = f"Model Monitor may be closed to this account. {error}"
        trial.results[belief] = Result(Verdict.UNCHECKED, seen, excused=True)


def _record_limit(trial: Trial, belief: Belief, definition: Json) -> None:
    seconds = definition.get("StoppingCondition", {}).get("MaxRuntimeInSeconds")
    trial.record(belief, seconds == 3600, f"{seconds} seconds" if seconds else "no limit")
