"""An endpoint's updates: refused, failed, blocked by a deleted config, and made in place."""

from itertools import dropwhile, groupby

from sagekeeper.beliefs.account import CONSISTENT_SECONDS
from sagekeeper.beliefs.belief import Belief, CannotCheck
from sagekeeper.beliefs.cleanup import delete
from sagekeeper.beliefs.fields import Json
from sagekeeper.beliefs.resources import Resource
from sagekeeper.beliefs.stories.brake import stop_an_update
from sagekeeper.beliefs.trial import VARIANT, Trial

_STRATEGY = {
    "BlueGreenUpdatePolicy": {
        "TrafficRoutingConfiguration": {"Type": "ALL_AT_ONCE", "WaitIntervalInSeconds": 0}
    }
}


def updates(trial: Trial) -> None:
    model = trial.model("good")
    broken = trial.config("broken", trial.variant(trial.broken_model()))
    first = trial.config("first", trial.variant(model))
    endpoint = trial.endpoint("updated", first)

    trial.record_refused(Belief.SAME_CONFIG_REFUSED, trial.update(endpoint, first.name)[0])
    _replace_the_config(trial, endpoint, first, model)
    _fail_an_update(trial, endpoint, first, broken)
    _delete_the_config(trial, endpoint, first, model)
    stop_an_update(trial, endpoint, model)
    _scale_out(trial, endpoint)


def _replace_the_config(trial: Trial, endpoint: Resource, config: Resource, model: Resource) -> None:
    before = trial.account.describe(endpoint)["LastModifiedTime"]
    _delete_and_wait(trial, config)
    trial.config("first", trial.variant(model))
    trial.account.sleep(CONSISTENT_SECONDS)
    after = trial.account.describe(endpoint)["LastModifiedTime"]
    gap = (trial.account.describe(config)["CreationTime"] - after).total_seconds()
    seen = f"newer by {gap:.0f} s; the endpoint's time {'stayed' if after == before else 'moved'}"
    trial.record(Belief.REPLACED_CONFIG_IS_NEWER, gap > 0 and after == before, seen)


def _fail_an_update(trial: Trial, endpoint: Resource, old: Resource, broken: Resource) -> None:
    refusal, seen = trial.update(endpoint, broken.name)
    if refusal:
        raise CannotCheck(f"the update that should fail was refused at once: {refusal}")
    status, config, reason = map(seen[-1].get, ("EndpointStatus", "EndpointConfigName", "FailureReason"))
    trial.record(
        Belief.FAILED_UPDATE_IN_SERVICE,
        (status, config) == ("InService", old.name) and bool(reason),
        f"{_statuses(seen)}, on {config}: {reason or 'no reason'}",
    )
    if (status, config) != ("InService", old.name):
        raise CannotCheck(f"the failed update left {endpoint} {status} on {config}")


def _delete_the_config(trial: Trial, endpoint: Resource, config: Resource, model: Resource) -> None:
    second, third = (trial.config(label, trial.variant(model)) for label in ("second", "third"))
    _delete_and_wait(trial, config)
    refusal, _ = trial.update(endpoint, second.name)
    trial.record_refused(
        Belief.DELETED_CONFIG_BLOCKS, refusal, "Could not find endpoint configuration", config.name
    )
    trial.config("first", trial.variant(model))
    before = trial.account.describe(endpoint)
    refusal, seen = trial.update(endpoint, third.name, DeploymentConfig=_STRATEGY)
    if before["EndpointConfigName"] == config.name:
        trial.record_accepted(Belief.RESTORED_CONFIG_UNBLOCKS, refusal)
    if refusal or seen[-1]["EndpointConfigName"] != third.name:
        raise CannotCheck(f"a sound update did not arrive: {refusal or seen[-1].get('FailureReason')}")
    _judge_a_success(trial, before, seen)


def _judge_a_success(trial: Trial, before: Json, seen: list[Json]) -> None:
    last = seen[-1]
    old, new = before["EndpointConfigName"], last["EndpointConfigName"]
    during = [_names(each) for each in seen if each["EndpointStatus"] == "Updating"]
    shown = dict.fromkeys([*during, _names(last)])
    trial.record(
        Belief.OLD_NAME_WHILE_UPDATING,
        (old, new) in during and all(name == old for name, _ in during) and _names(last) == (new, None),
        ", then ".join(f"{name} with {pending or 'nothing'} pending" for name, pending in shown),
    )
    if before.get("FailureReason"):
        reason = last.get("FailureReason")
        trial.record(Belief.REASON_CLEARED, not reason, reason or "no reason")
    field = "LastDeploymentConfig"
    trial.compare("strategy", {field: _STRATEGY}, {field: last.get(field, {})})


def _scale_out(trial: Trial, endpoint: Resource) -> None:
    before = trial.account.describe(endpoint)
    capacity = {"DesiredWeightsAndCapacities": [{"VariantName": VARIANT, "DesiredInstanceCount": 2}]}
    trial.account.say(f"Scaling {endpoint} out")
    trial.account.call("sagemaker", "update_endpoint_weights_and_capacities", endpoint.key | capacity)
    seen = trial.account.watch(endpoint)
    moved = seen[-1]["LastModifiedTime"] > before["LastModifiedTime"]
    images = "stayed" if _resolved_at(seen[-1]) == _resolved_at(before) else "moved"
    words = f"it {'moved' if moved else 'stayed'}; the image's ResolutionTime {images}"
    trial.record(Belief.SCALING_MOVES_TIME, moved, words)
    pending = any("PendingDeploymentSummary" in each for each in seen)
    words = f"{_statuses(seen)}, with {'a deployment' if pending else 'nothing'} pending"
    trial.record(Belief.SCALING_IS_NOT_PENDING, not pending, words)


def _delete_and_wait(trial: Trial, config: Resource) -> None:
    delete(trial.account, config)
    trial.account.sleep(CONSISTENT_SECONDS)


def _names(description: Json) -> tuple[str, str | None]:
    pending = description.get("PendingDeploymentSummary", {})
    return description["EndpointConfigName"], pending.get("EndpointConfigName")


def _statuses(seen: list[Json]) -> str:
    statuses = (each["EndpointStatus"] for each in seen)
    return (
        " then ".join(status for status, _ in groupby(dropwhile("InService".__eq__, statuses))) or "InService"
    )


def _resolved_at(description: Json) -> list[object]:
    images = description["ProductionVariants"][0].get("DeployedImages", [])
    return [image.get("ResolutionTime") for image in images]
