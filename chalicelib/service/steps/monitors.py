"""Steps on monitoring schedules. AWS refuses to change one while it is Pending or running, so they wait."""

from chalicelib.aws import sagemaker
from chalicelib.aws.errors import AwsError, Meaning
from chalicelib.domain.filled import could_be, includes
from chalicelib.domain.normal import tidy
from chalicelib.domain.part_steps import DeleteMonitor, PutMonitor, StartMonitor
from chalicelib.domain.parts.monitors import definition_kind, for_endpoint
from chalicelib.service.steps.outcomes import SETTLE, Done, Failed, Later, Outcome, Progress, Replan, perform
from chalicelib.service.steps.resources import create


@perform.register
def _(step: PutMonitor, progress: Progress) -> Outcome:
    client, name = progress.aws.sagemaker, progress.state.name
    endpoint = sagemaker.endpoint(client, name)
    if endpoint and endpoint.busy:
        return Later(30, f"The endpoint is {endpoint.status}")
    config = for_endpoint(step.body, name)
    sent = progress.state.described.after_sending({f"Monitoring.{step.name}": step.body})
    progress.state = progress.state.but(described=sent)
    if step.definition:
        kind, body = definition_kind(config["MonitoringType"]), config.pop("JobDefinition")
        existing = sagemaker.resource(client, kind, step.definition)
        if existing is None:
            return create(progress, kind, step.definition, body, body, step.tags) or Later(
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


@perform.register
def _(step: StartMonitor, progress: Progress) -> Outcome:
    client = progress.aws.sagemaker
    status = client.read("DescribeMonitoringSchedule", MonitoringScheduleName=step.name)[
        "MonitoringScheduleStatus"
    ]
    if status == "Pending":
        return Later(30, "The schedule is Pending")
    if status == "Stopped":
        client.write("StartMonitoringSchedule", MonitoringScheduleName=step.name)
    return Done(SETTLE)


@perform.register
def _(step: DeleteMonitor, progress: Progress) -> Outcome:
    client, name = progress.aws.sagemaker, progress.state.name
    found = client.find("DescribeMonitoringSchedule", MonitoringScheduleName=step.name)
    if found and found.get("EndpointName", name).lower() == name.lower():
        client.erase("DeleteMonitoringSchedule", MonitoringScheduleName=step.name)
    return Done(SETTLE)
