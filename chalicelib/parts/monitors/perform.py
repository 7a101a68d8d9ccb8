"""Steps on monitoring schedules. AWS refuses to change one while it is Pending or running, so they wait."""

from chalicelib.aws import sagemaker
from chalicelib.aws.errors import AwsError, Meaning
from chalicelib.core.changes.outcome import SETTLE, Done, Failed, Later, Outcome, Replan
from chalicelib.core.documents.filled import could_be, includes
from chalicelib.core.documents.normal_form import tidy
from chalicelib.parts.driver import Attempt
from chalicelib.parts.monitors.read import DEFINITIONS
from chalicelib.parts.monitors.spec import Definitions, for_endpoint, path_of
from chalicelib.parts.monitors.steps import DeleteMonitor, PutMonitor, StartMonitor


def put(step: PutMonitor, attempt: Attempt[Definitions]) -> Outcome:
    client, name = attempt.aws.sagemaker, attempt.endpoint
    endpoint = sagemaker.endpoint(client, name)
    if endpoint and endpoint.busy:
        return Later(30, f"The endpoint is {endpoint.status}")
    config = for_endpoint(step.body, name)
    attempt.sending({path_of(step.name): step.body})
    if step.definition:
        kind, body = DEFINITIONS[config["MonitoringType"]], config.pop("JobDefinition")
        existing = sagemaker.resource(client, kind, step.definition)
        if existing is None:
            return sagemaker.create(client, kind, step.definition, body, step.tags) or Later(
                SETTLE, "Its job definition is new"
            )
        if not includes(existing.body, body):
            return Replan(
                f"The job definition {step.definition} holds something else", taken=(step.definition,)
            )
        config["MonitoringJobDefinitionName"] = step.definition
    request = {"MonitoringScheduleName": step.name, "MonitoringScheduleConfig": config}
    if step.exists:
        client.write("UpdateMonitoringSchedule", **request)
        return Done(SETTLE)
    try:
        client.write("CreateMonitoringSchedule", **request, **sagemaker.tag_list(step.tags))
    except AwsError as error:
        if error.meaning is not Meaning.EXISTS:
            raise
        # It is our own earlier try, one that could not be read when the plan was made, or another endpoint's.
        found = client.read("DescribeMonitoringSchedule", MonitoringScheduleName=step.name)
        if found.get("EndpointName", name).lower() != name.lower():
            return Failed(
                f"The name {step.name} is taken by a schedule of the endpoint {found['EndpointName']}."
            )
        if not could_be(tidy(found["MonitoringScheduleConfig"]), config):
            client.write("UpdateMonitoringSchedule", **request)
    return Done(SETTLE)


def start(step: StartMonitor, attempt: Attempt[Definitions]) -> Outcome:
    client = attempt.aws.sagemaker
    status = client.read("DescribeMonitoringSchedule", MonitoringScheduleName=step.name)[
        "MonitoringScheduleStatus"
    ]
    if status == "Pending":
        return Later(30, "The schedule is Pending")
    if status == "Stopped":
        client.write("StartMonitoringSchedule", MonitoringScheduleName=step.name)
    return Done(SETTLE)


def delete(step: DeleteMonitor, attempt: Attempt[Definitions]) -> Outcome:
    client, name = attempt.aws.sagemaker, attempt.endpoint
    found = client.find("DescribeMonitoringSchedule", MonitoringScheduleName=step.name)
    if found and found.get("EndpointName", name).lower() == name.lower():
        client.erase("DeleteMonitoringSchedule", MonitoringScheduleName=step.name)
    return Done(SETTLE)
