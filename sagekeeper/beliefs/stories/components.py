"""Inference components: what they are described with, and what a failed update leaves."""

from sagekeeper.beliefs.belief import Belief, CannotCheck
from sagekeeper.beliefs.fields import Json
from sagekeeper.beliefs.resources import COMPONENT, Resource
from sagekeeper.beliefs.trial import VARIANT, Trial

_SIZE = {
    "ComputeResourceRequirements": {"NumberOfCpuCoresRequired": 1.0, "MinMemoryRequiredInMb": 1024},
    # Without these, a copy that cannot start may be waited for for an hour.
    "StartupParameters": {
        "ModelDataDownloadTimeoutInSeconds": 600,
        "ContainerStartupHealthCheckTimeoutInSeconds": 600,
    },
}


def components(trial: Trial) -> None:
    first, second, broken = trial.model("hosted"), trial.model("hosted-next"), trial.broken_model()
    # An update starts the new copy beside the old one.
    host = trial.endpoint("host", trial.config("host", trial.variant(None, InitialInstanceCount=2)))

    component, described = _create(trial, host, "from-model", {"ModelName": first.name})
    added = [field for field in ("Container", "DataCacheConfig") if field in described]
    trial.record(Belief.MODEL_COMPONENT_IS_BARE, not added, " and ".join(added) or "neither")
    _fail_then_succeed(trial, component, first, broken, second)

    container = trial.container()
    container["ArtifactUrl"] = container.pop("ModelDataUrl")
    _, described = _create(trial, host, "from-image", {"Container": container})
    caching = described.get("DataCacheConfig", {}).get("EnableCaching")
    seen = "no DataCacheConfig" if caching is None else f"EnableCaching is {caching}"
    trial.record(Belief.IMAGE_COMPONENT_CACHES, caching is True, seen)


def _create(trial: Trial, host: Resource, label: str, source: Json) -> tuple[Resource, Json]:
    trial.account.in_service(host)
    body = host.key | {
        "VariantName": VARIANT,
        "Specification": _SIZE | source,
        "RuntimeConfig": {"CopyCount": 1},
    }
    component = trial.make(COMPONENT, label, body)
    return component, trial.account.in_service(component)["Specification"]


def _fail_then_succeed(
    trial: Trial, component: Resource, old: Resource, broken: Resource, new: Resource
) -> None:
    status, model, reason = _update(trial, component, broken)
    trial.record(
        Belief.FAILED_COMPONENT_IN_SERVICE,
        (status, model) == ("InService", old.name) and bool(reason),
        f"{status}, with {model}: {reason or 'no reason'}",
    )
    if status != "InService" or not reason:
        return
    status, model, reason = _update(trial, component, new)
    if (status, model) != ("InService", new.name):
        raise CannotCheck(f"a sound update left {component} {status} with {model}: {reason}")
    trial.record(Belief.COMPONENT_REASON_STAYS, bool(reason), reason or "no reason")


def _update(trial: Trial, component: Resource, model: Resource) -> tuple[str, str | None, str | None]:
    trial.account.say(f"Updating {component} to {model.name}")
    request = component.key | {"Specification": _SIZE | {"ModelName": model.name}}
    trial.account.insist("sagemaker", "update_inference_component", request)
    last = trial.account.watch(component)[-1]
    return last["InferenceComponentStatus"], last["Specification"].get("ModelName"), last.get("FailureReason")
