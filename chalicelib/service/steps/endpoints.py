"""Steps on the endpoint itself. Each is done only when the endpoint shows the result."""

import re

from chalicelib.aws import sagemaker
from chalicelib.aws.errors import AwsError, Meaning
from chalicelib.aws.sagemaker import CONFIGS, ENDPOINTS, MODELS
from chalicelib.core.changes.outcome import Displaced, Done, Failed, Later, Outcome, Replan, Retry, StandDown
from chalicelib.core.changes.steps import (
    NOTHING_TO_DO,
    CreateEndpoint,
    DeleteFailedEndpoint,
    Move,
    SetInPlace,
    UpdateEndpoint,
)
from chalicelib.core.documents.filled import includes
from chalicelib.core.resources.endpoint import Endpoint, EndpointStatus
from chalicelib.core.resources.kinds import VARIANT
from chalicelib.core.resources.serving_record import ServingRecord
from chalicelib.core.resources.traffic import Capacity, VariantCapacity, unequal_shares
from chalicelib.core.values import Json
from chalicelib.domain.planning.live_traffic import traffic_fingerprint
from chalicelib.domain.state.running import THE_ENDPOINT
from chalicelib.domain.state.serving import StrategyAside
from chalicelib.service.steps import braking
from chalicelib.service.steps.progress import (
    POLL,
    Progress,
    arrived,
    must_detach,
    not_carried_out,
    perform,
    send_once,
    undecided,
)
from chalicelib.service.steps.resources import described

_IN_PLACE_POLL = 30

# The one reason for a failed update that is AWS's fault and not the config's.
_INTERNAL_ERROR = "Request to service failed"
_INTERNAL_RETRIES = 2


@perform.register
def _(step: CreateEndpoint, progress: Progress) -> Outcome:
    endpoint, config = _read(progress), step.loads.config_name
    if progress.intent is None:
        if endpoint:
            return Replan("Somebody else has created the endpoint")
        progress.change(progress.state.serving.loading(_read_back(step, progress), creating=True))
        request = {
            "EndpointName": progress.state.name,
            "EndpointConfigName": config,
            **sagemaker.tag_list(step.tags),
        }
        return send_once(progress, None, lambda: progress.aws.sagemaker.write("CreateEndpoint", **request))
    if endpoint is None:
        return undecided(progress, None) or Failed("The endpoint was deleted while it was being created.")
    if endpoint.busy:
        return _busy(endpoint)
    if endpoint.config != config:
        return Replan("Somebody else has created the endpoint")
    if endpoint.status != EndpointStatus.IN_SERVICE:
        return not_carried_out(progress, f"The endpoint is {endpoint.status}", endpoint.failure)
    return _arrived(step, progress, endpoint)


@perform.register
def _(step: DeleteFailedEndpoint, progress: Progress) -> Outcome:
    endpoint = _read(progress)
    if endpoint is None:
        return Done()
    if endpoint.status == EndpointStatus.DELETING:
        return Later(_IN_PLACE_POLL, "The endpoint is Deleting")
    if endpoint.status != EndpointStatus.FAILED or endpoint.created != step.created:
        return Replan("The endpoint is not the one that failed")
    sagemaker.delete(progress.aws.sagemaker, ENDPOINTS, endpoint.name)
    return Later(_IN_PLACE_POLL, "The endpoint is Deleting")


@perform.register
def _(step: UpdateEndpoint, progress: Progress) -> Outcome:
    endpoint = _read(progress)
    if endpoint is None:
        return Failed("The endpoint was deleted.")
    if progress.intent is None:
        return _update(step, progress, endpoint)
    aside = progress.state.serving.strategy_aside
    if (
        aside
        and endpoint.modified != progress.intent.modified
        and includes(endpoint.strategy or {}, aside.sent or {})
    ):
        progress.change(progress.state.serving.with_strategy_aside(aside.but(sent=endpoint.strategy)))
    if endpoint.pending_config == step.loads.config_name and endpoint.busy:
        progress.note(progress.intent.but(accepted=True))
        if step.guard and progress.running.fleets and endpoint.status != "RollingBack":
            return braking.watch(step.guard, progress.running.fleets, progress, endpoint, _busy(endpoint).why)
    elif endpoint.config == step.loads.config_name and _came_up(endpoint):
        return _arrived(step, progress, endpoint)
    elif endpoint.busy and not progress.intent.accepted and undecided(progress, endpoint.modified) is None:
        # It is busy with something else, so our call never arrived.
        progress.note(None)
    if endpoint.busy:
        return _busy(endpoint)
    return undecided(progress, endpoint.modified) or _update_failed(step, progress, endpoint)


@perform.register
def _(step: SetInPlace, progress: Progress) -> Outcome:
    endpoint = _read(progress)
    if endpoint is None:
        return Failed("The endpoint was deleted.")
    if step.on_config not in (None, endpoint.pending_config if endpoint.moving else endpoint.config):
        return Displaced("Somebody else moved the endpoint to another config.", THE_ENDPOINT)
    if step.expects and all(unequal_shares(ours, endpoint.weights) for ours in (step.expects, step.weights)):
        return Displaced("Somebody else changed the weights, so they are left as they are.", THE_ENDPOINT)
    live = (endpoint.capacities.get(VariantCapacity(str(step.variant), kind), 0) for kind in step.capacities)
    if step.only_up and not progress.intent and min(live) >= max(step.capacities.values()):
        return Done(note=NOTHING_TO_DO)
    if endpoint.busy:
        return _busy(endpoint, _IN_PLACE_POLL)
    if not {*step.weights, *filter(None, [step.variant])} <= endpoint.weights.keys():
        return Replan("The endpoint's variants have changed")
    if _is_set(step, endpoint):
        return Done()
    if progress.intent:
        why = "AWS did not make the change"
        return undecided(progress, endpoint.modified) or not_carried_out(progress, why, endpoint.failure)
    request = {"EndpointName": endpoint.name, "DesiredWeightsAndCapacities": _desired(step)}
    write = progress.aws.sagemaker.write
    return send_once(
        progress,
        endpoint.modified,
        lambda: write("UpdateEndpointWeightsAndCapacities", **request),
        _IN_PLACE_POLL,
    )


def _update(step: UpdateEndpoint, progress: Progress, endpoint: Endpoint) -> Outcome:
    if endpoint.busy:
        return _busy(endpoint)
    if step.owners and (endpoint.config != step.from_config or _owner_has_acted(step, progress)):
        return StandDown("The endpoint's owner changed something meanwhile, so sagekeeper stood down.")
    if endpoint.config != step.from_config or step.carried_from not in (None, traffic_fingerprint(endpoint)):
        return Replan("The endpoint has changed since the plan was made")
    request: Json = {"EndpointName": endpoint.name, "EndpointConfigName": step.loads.config_name}
    if step.retain:
        request["RetainAllVariantProperties"] = True
    if step.not_retained:
        request["ExcludeRetainedVariantProperties"] = [
            {"VariantPropertyType": one} for one in step.not_retained
        ]
    guard = braking.armed(step, progress)
    if strategy := guard.strategy if guard else step.strategy:
        request["DeploymentConfig"] = strategy
    aside = StrategyAside(sent=step.strategy, own=step.displaces) if step.displaces is not None else None
    # An owner's config was read when the plan was made, and its copy is only passed through.
    incoming = step.loads if step.owners else _read_back(step, progress)
    progress.change(progress.state.serving.loading(incoming).with_strategy_aside(aside))
    try:
        return send_once(
            progress, endpoint.modified, lambda: progress.aws.sagemaker.write("UpdateEndpoint", **request)
        )
    except AwsError as error:
        if error.meaning is Meaning.MISSING and step.from_config in error.message and not progress.faults:
            return Replan("The current config has been deleted")
        if error.meaning is Meaning.MUST_DETACH:
            words = re.findall(
                r"[\w-]+", error.message.partition(" must be deregistered")[0].partition("[")[2]
            )
            names = [name for name in endpoint.weights if name in words] or list(endpoint.weights)
            return must_detach(progress, error, [f"{VARIANT}/{name}" for name in names])
        if guard and braking.may_be_the_guards_fault(error):
            progress.running = progress.running.without_guard(str(error))
            return _update(step, progress, endpoint)
        raise


def _owner_has_acted(step: UpdateEndpoint, progress: Progress) -> bool:
    for kind, times in ((CONFIGS, step.owners), (MODELS, step.owners_models)):
        for name, created in times.items():
            found = sagemaker.resource(progress.aws.sagemaker, kind, name)
            if found is None or found.created != created:
                return True
    return False


def _came_up(endpoint: Endpoint) -> bool:
    """A scaler may put the endpoint back in Updating as soon as the update has ended."""
    scaling = endpoint.status in ("Updating", "SystemUpdating") and endpoint.pending_config is None
    return endpoint.status == EndpointStatus.IN_SERVICE or scaling


def _update_failed(step: UpdateEndpoint, progress: Progress, endpoint: Endpoint) -> Outcome:
    reason = endpoint.failure or "AWS gave no reason."
    if endpoint.status == EndpointStatus.ROLLBACK_FAILED and progress.running.braking:
        # Some of the new fleet serves on, so it has to be replaced like one that has arrived.
        return arrived(progress, THE_ENDPOINT, None)
    if endpoint.status != EndpointStatus.IN_SERVICE:
        return not_carried_out(progress, f"The update left the endpoint {endpoint.status}", endpoint.failure)
    if endpoint.config != step.from_config:
        return StandDown(f"Somebody else moved the endpoint to config {endpoint.config} meanwhile.")
    if stopped := progress.running.braking:
        progress.running = progress.running.stopping(stopped.ending)
        return Failed(stopped.ending.error or "The update was stopped.")
    if progress.running.fleets and braking.could_not_read_the_brake(reason):
        progress.running = progress.running.without_guard(reason).with_intent(None)
        return Retry(reason)
    if reason.startswith(_INTERNAL_ERROR) and progress.faults < _INTERNAL_RETRIES:
        progress.note(None)
        return Retry(reason)
    return not_carried_out(
        progress, "AWS rolled the update back, and the old config still serves", endpoint.failure
    )


def _read_back(step: Move, progress: Progress) -> ServingRecord:
    """If that fails, the next look tries again."""
    config = described(progress, CONFIGS, step.loads.config_name)
    models = {name: described(progress, MODELS, name) for name in step.loads.models}
    return step.loads.read_back(config, models) if config and all(models.values()) else step.loads


def _arrived(step: Move, progress: Progress, endpoint: Endpoint) -> Outcome:
    noted = (progress.state.serving.incoming, progress.state.serving.record)
    record = next((one for one in noted if one and one.config_name == step.loads.config_name), step.loads)
    progress.change(progress.state.serving.arrived(endpoint, record))
    return arrived(progress, THE_ENDPOINT, record.config_name)


def _is_set(step: SetInPlace, endpoint: Endpoint) -> bool:
    current = {variant.name: variant.current_weight for variant in endpoint.variants}
    live = endpoint.capacities
    counts = all(
        live.get(VariantCapacity(str(step.variant), kind)) == count for kind, count in step.capacities.items()
    )
    return counts and not (step.weights and unequal_shares(step.weights, current))


def _desired(step: SetInPlace) -> list[Json]:
    if step.variant is None:
        return [{"VariantName": name, "DesiredWeight": weight} for name, weight in step.weights.items()]
    if Capacity.INSTANCES in step.capacities:
        return [{"VariantName": step.variant, "DesiredInstanceCount": step.capacities[Capacity.INSTANCES]}]
    serverless = {kind.rpartition(".")[2]: count for kind, count in step.capacities.items()}
    return [{"VariantName": step.variant, "ServerlessUpdateConfig": serverless}]


def _read(progress: Progress) -> Endpoint | None:
    return sagemaker.endpoint(progress.aws.sagemaker, progress.state.name)


def _busy(endpoint: Endpoint, poll: float = POLL) -> Later:
    return Later(
        poll, f"The endpoint is {endpoint.status}" + (f": {endpoint.progress}" if endpoint.progress else "")
    )
