"""Steps on models, configs and tags."""

from contextlib import suppress
from datetime import datetime

from chalicelib.aws import sagemaker
from chalicelib.aws.errors import AwsError, Meaning
from chalicelib.domain.filled import could_be
from chalicelib.domain.normal import config_request, model_request
from chalicelib.domain.steps import CreateConfig, CreateModel, DeleteCopy, Retag
from chalicelib.domain.values import Json
from chalicelib.service.steps.outcomes import SETTLE, Done, Outcome, Progress, Replan, Retry, perform


@perform.register
def _(step: CreateModel, progress: Progress) -> Outcome:
    plan, run = progress.state.plan, progress.state.run
    following = plan.steps[run.cursor + 1 : run.cursor + 2] if plan else ()
    needed_next = not any(isinstance(later, CreateModel) for later in following)
    outcome = create(progress, "model", step.name, step.body, model_request(step.body), step.tags)
    return outcome or Done(SETTLE if needed_next else 0)


@perform.register
def _(step: CreateConfig, progress: Progress) -> Outcome:
    return create(progress, "config", step.name, step.body, config_request(step.body), step.tags) or Done(
        SETTLE
    )


@perform.register
def _(step: DeleteCopy, progress: Progress) -> Outcome:
    client = progress.aws.sagemaker
    try:
        endpoint = sagemaker.endpoint(client, progress.state.name)
        unused = endpoint is None or step.name not in (endpoint.config, endpoint.pending_config)
        if unused and sagemaker.resource(client, "config", step.name):
            sagemaker.delete(client, "config", step.name)
    except AwsError as error:
        # The copy carries our tag, so one that cannot be deleted now is left to clean-up.
        if error.passing and progress.state.run.faults < 3:
            raise
    return Done()


@perform.register
def _(step: Retag, progress: Progress) -> Outcome:
    client = progress.aws.sagemaker
    if step.remove:
        client.write("DeleteTags", ResourceArn=step.arn, TagKeys=list(step.remove))
    if step.add:
        client.write("AddTags", ResourceArn=step.arn, **sagemaker.tag_list(step.add))
    return Done()


def described(progress: Progress, kind: str, name: str, before: datetime | None = None) -> Json | None:
    """What AWS says of a config or a model. None if it cannot be read, or is newer than what was loaded."""
    with suppress(AwsError):
        found = sagemaker.resource(progress.aws.sagemaker, kind, name)
        return found.body if found and not (before and found.created > before) else None
    return None


def create(
    progress: Progress, kind: str, name: str, body: Json, request: Json, tags: dict[str, str]
) -> Outcome | None:
    """None once a resource with this body exists under this name."""
    client, listing = progress.aws.sagemaker, sagemaker.KINDS[kind]
    try:
        client.write(
            f"Create{listing.noun}", **{listing.name_field: name}, **request, **sagemaker.tag_list(tags)
        )
    except AwsError as error:
        if error.meaning is not Meaning.EXISTS:
            raise
        # It may be our own earlier try, or a leftover with the same name. It is never used unread.
        existing = sagemaker.resource(client, kind, name)
        if existing is None:
            return Retry(f"{name} exists but cannot be read yet")
        if not could_be(existing.body, request if kind == "config" else body):
            return Replan(f"{name} holds something else", taken=(name,))
    return None
