"""Steps on inference components. No event tells of their progress, so they are polled."""

from chalicelib.aws import components, sagemaker
from chalicelib.aws.errors import AwsError, Meaning
from chalicelib.aws.sagemaker import INFERENCE_COMPONENTS, MODELS
from chalicelib.core.changes.outcome import Done, Failed, Later, Outcome, Replan
from chalicelib.core.changes.steps import CreateModel, DeleteComponent, PutComponent, SetCopies
from chalicelib.core.documents.filled import added, includes, presumed
from chalicelib.core.documents.normal_form import COMPONENTS
from chalicelib.core.resources.component import (
    Component,
    ComponentRecord,
    base_of,
    body_of,
    copies,
    without_copies,
)
from chalicelib.core.resources.kinds import COMPONENT
from chalicelib.core.values import Json
from chalicelib.service.steps.progress import (
    Progress,
    arrived,
    must_detach,
    not_carried_out,
    perform,
    send_once,
    undecided,
)
from chalicelib.service.steps.resources import described

_POLL = 30


@perform.register
def _(step: PutComponent, progress: Progress) -> Outcome:
    live, intent = components.component(progress.aws.sagemaker, step.name), progress.intent
    if live and live.endpoint.lower() != progress.state.name.lower():
        return Failed(f"The name {step.name} is taken by a component of the endpoint {live.endpoint}.")
    if live and live.busy:
        if intent and _shows(step, live, progress):
            progress.note(intent.but(accepted=True))
        return _busy(live)
    if intent is None:
        if (live is not None) != step.exists or (live and live.failed):
            return Replan(f"The component {step.name} has changed since the plan was made")
        return _send(step, progress, live)
    if live is None:
        return undecided(progress, None) or Failed(f"The component {step.name} was deleted.")
    if live.failed:
        return not_carried_out(progress, f"The component {step.name} has failed", live.failure)
    # A failure's reason stays after a later success, so only the specification tells the two apart. Where
    # that was to stay the same, a reason that is new is all there is to go by.
    before = progress.state.serving.components.get(step.name)
    same = before is not None and includes(body_of(before.content), body_of(step.loads)) and step.exists
    if (
        not _shows(step, live, progress)
        or live.modified == intent.modified
        or (same and live.failure not in (None, intent.failure))
    ):
        why = f"AWS rolled the update of {step.name} back, and the old one still serves"
        return undecided(progress, live.modified) or not_carried_out(progress, why, live.failure)
    plan, kept = progress.running.plan, before.ours if before else ()
    created = [
        key for one in (plan.steps if plan else ()) if isinstance(one, CreateModel) for key in one.uses
    ]
    models = {name: described(progress, MODELS, name, before=live.modified) for name in step.loads.models}
    reply = step.loads.as_described({COMPONENTS: {step.name: without_copies(live.body)}}, models)
    carried = before.kept if before and step.exists else {}
    record = ComponentRecord(
        created=live.created,
        content=reply,
        filled=step.loads.added_in(reply) | carried if all(models.values()) else None,
        kept=carried,
        ours=tuple(key for key in step.uses if key in (*created, *kept)),
    )
    serving = progress.state.serving
    progress.change(serving.with_records(serving.record, serving.components | {step.name: record}))
    return arrived(progress, step.name, live.loaded_id)


@perform.register
def _(step: SetCopies, progress: Progress) -> Outcome:
    client = progress.aws.sagemaker
    live = components.component(client, step.name)
    if live is None or live.failed:
        return Replan(f"The component {step.name} is gone or has failed")
    if live.busy:
        return _busy(live)
    if copies(live.body) == step.copies:
        return Done()
    if progress.intent:
        why = f"AWS did not change the copies of {step.name}"
        return undecided(progress, live.modified) or not_carried_out(progress, why, live.failure)
    request = {"InferenceComponentName": step.name, "DesiredRuntimeConfig": {"CopyCount": step.copies}}
    return send_once(
        progress,
        live.modified,
        lambda: client.write("UpdateInferenceComponentRuntimeConfig", **request),
        _POLL,
    )


@perform.register
def _(step: DeleteComponent, progress: Progress) -> Outcome:
    live = components.component(progress.aws.sagemaker, step.name)
    if live is None:
        return Done() if step.failed else arrived(progress, step.name, None)
    if live.busy:
        return _busy(live)
    if live.endpoint.lower() != progress.state.name.lower() or (step.failed and not live.failed):
        return Replan(f"The component {step.name} has changed since the plan was made")
    sagemaker.delete(progress.aws.sagemaker, INFERENCE_COMPONENTS, step.name)
    return Later(_POLL, f"The component {step.name} is Deleting")


def _send(step: PutComponent, progress: Progress, live: Component | None) -> Outcome:
    client, body = progress.aws.sagemaker, body_of(step.loads)
    request: Json = {"InferenceComponentName": step.name, **body}
    if step.copies is not None:
        request["RuntimeConfig"] = {"CopyCount": step.copies}
    if live is None:
        request |= {"EndpointName": progress.state.name, **sagemaker.tag_list(step.tags)}
        return send_once(progress, None, lambda: client.write("CreateInferenceComponent", **request), _POLL)
    request.pop("VariantName", None)
    if base_of(body) and "Specification" in body:
        # An adapter's update does not name its base again.
        request["Specification"] = {"Container": body["Specification"]["Container"]}
    # AWS rolls through copies in batches of at most half, which one copy does not allow.
    if step.strategy and (step.copies or copies(live.body) or 0) > 1:
        request["DeploymentConfig"] = step.strategy
    try:
        return send_once(
            progress,
            live.modified,
            lambda: client.write("UpdateInferenceComponent", **request),
            _POLL,
            live.failure,
        )
    except AwsError as error:
        if error.meaning is Meaning.MUST_DETACH:
            return must_detach(progress, error, [f"{COMPONENT}/{step.name}"])
        raise


def _shows(step: PutComponent, live: Component, progress: Progress) -> bool:
    """Whether the component has every field that was sent, and has lost those that were taken away."""
    shown = {COMPONENTS: {step.name: without_copies(live.body)}}
    before = progress.state.serving.components.get(step.name)
    had = added(step.loads.config, before.content.config) if before and step.exists else {}
    taken_away = had.keys() - presumed(had).keys() - (before.filled or {} if before else {}).keys()
    return includes(shown, step.loads.config) and not taken_away & added(step.loads.config, shown).keys()


def _busy(live: Component) -> Later:
    return Later(_POLL, f"The component {live.name} is {live.status}")
