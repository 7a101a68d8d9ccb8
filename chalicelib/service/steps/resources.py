"""Steps on models, configs and tags."""

from contextlib import suppress
from datetime import datetime, timedelta

from chalicelib.aws import sagemaker
from chalicelib.aws.errors import AwsError
from chalicelib.aws.sagemaker import CONFIGS, MODELS
from chalicelib.core.changes.outcome import SETTLE, Done, Outcome, Replan
from chalicelib.core.changes.steps import CreateConfig, CreateModel, DeleteCopy, Retag
from chalicelib.core.documents.filled import could_be
from chalicelib.core.documents.normal_form import config_request, model_request
from chalicelib.core.resources.kinds import ResourceType
from chalicelib.core.values import Json
from chalicelib.service.steps.progress import Progress, perform


@perform.register
def _(step: CreateModel, progress: Progress) -> Outcome:
    if _left_from_before(progress, MODELS, step, model_request(step.body)):
        return Done()
    phase = progress.running.executing
    needed_next = not any(
        isinstance(later, CreateModel) for later in phase.plan.steps[phase.cursor + 1 :][:1]
    )
    outcome = _create(progress, MODELS, step, model_request(step.body))
    return outcome or Done(SETTLE if needed_next else 0)


@perform.register
def _(step: CreateConfig, progress: Progress) -> Outcome:
    if _left_from_before(progress, CONFIGS, step, config_request(step.body)):
        return Done()
    outcome = _create(progress, CONFIGS, step, config_request(step.body))
    return outcome or Done(SETTLE)


@perform.register
def _(step: DeleteCopy, progress: Progress) -> Outcome:
    client = progress.aws.sagemaker
    try:
        endpoint = sagemaker.endpoint(client, progress.state.name)
        unused = endpoint is None or step.name not in (endpoint.config, endpoint.pending_config)
        if unused and sagemaker.resource(client, CONFIGS, step.name):
            sagemaker.delete(client, CONFIGS, step.name)
    except AwsError as error:
        # The copy carries our tag, so one that cannot be deleted now is left to clean-up.
        if error.passing and progress.faults < 3:
            raise
    return Done()


@perform.register
def _(step: Retag, progress: Progress) -> Outcome:
    client = progress.aws.sagemaker
    if step.remove:
        client.write("DeleteTags", ResourceArn=step.arn, TagKeys=list(step.remove))
    if step.add:
        client.write("AddTags", ResourceArn=step.arn, **sagemaker.tag_list(step.add))
    # The next look compares the endpoint's tags, and must not read the old ones.
    return Done(settle=SETTLE if ":endpoint/" in step.arn else 0)


def described(
    progress: Progress, kind: ResourceType, name: str, before: datetime | None = None
) -> Json | None:
    """What AWS says of a config or a model. None if it cannot be read, or is newer than what was loaded."""
    with suppress(AwsError):
        found = sagemaker.resource(progress.aws.sagemaker, kind, name)
        return found.body if found and not (before and found.created > before) else None
    return None


def _left_from_before(
    progress: Progress, of: ResourceType, step: CreateModel | CreateConfig, request: Json
) -> bool:
    """What a rollback needs usually still exists. Then it needs neither a write nor a pause to become visible."""
    if not progress.running.goes_back or step.put_back:
        return False
    body = described(progress, of, step.name, before=progress.aws.clock.now() - timedelta(seconds=SETTLE))
    return body is not None and could_be(body, of.normal(request))


def _create(
    progress: Progress, of: ResourceType, step: CreateModel | CreateConfig, request: Json
) -> Outcome | None:
    try:
        return sagemaker.create(progress.aws.sagemaker, of, step.name, request, step.tags)
    except AwsError as error:
        # What a rollback finds under the name cannot be used unread, but another name will do as well.
        if progress.running.goes_back and error.operation == f"Describe{of.noun}" and not step.put_back:
            return Replan(str(error), taken=(step.name,))
        raise
