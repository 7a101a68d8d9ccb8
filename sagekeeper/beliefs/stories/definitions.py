"""Models and configs that are never deployed, and so cost nothing."""

from collections.abc import Callable
from functools import partial

from sagekeeper.beliefs.belief import Belief
from sagekeeper.beliefs.fields import Json
from sagekeeper.beliefs.resources import GROUP, MODEL, PACKAGE
from sagekeeper.beliefs.trial import VARIANT, Trial, refusal_of

_VOLUMES = {"ml.t2.medium": 4, "ml.m4.xlarge": 16, "ml.m5.xlarge": None}


def volumes(trial: Trial) -> None:
    model = trial.model("sized")
    seen = {}
    for kind in _VOLUMES:
        config = trial.config(kind.replace(".", "-"), trial.variant(model, InstanceType=kind))
        seen[kind] = trial.account.describe(config)["ProductionVariants"][0].get("VolumeSizeInGB")
    words = ", ".join(f"{size or 'none'} on {kind}" for kind, size in seen.items())
    trial.record(Belief.VOLUME_FILLED, seen == _VOLUMES, words)

    variant = trial.variant(model, InstanceType="ml.g4dn.xlarge", VolumeSizeInGB=30)
    refusal = refusal_of(partial(trial.config, "own-disk", variant))
    trial.record_refused(Belief.VOLUME_REFUSED, refusal, "VolumeSize")


def variants_without_a_model(trial: Trial) -> None:
    # Accepted without the fields, so that a refusal below is for the field alone.
    trial.config("no-model", trial.variant(None))
    for belief, label, variant in (
        (Belief.HOST_WEIGHT_REFUSED, "weighted", trial.variant(None, InitialVariantWeight=1.0)),
        (Belief.HOST_SSM_REFUSED, "ssm", trial.variant(None, EnableSSMAccess=True)),
    ):
        trial.record_refused(belief, refusal_of(partial(trial.config, label, variant)))


def other_shapes(trial: Trial) -> None:
    """Nobody knows what AWS adds to these, so they are made only to be compared with their descriptions."""
    model, role = trial.model("plain"), {"ExecutionRoleArn": trial.settings.role}
    size = {"MemorySizeInMB": 2048, "MaxConcurrency": 1}
    serverless = {"VariantName": VARIANT, "ModelName": model.name, "ServerlessConfig": size}
    metrics = {"EnableEnhancedMetrics": True}

    def packaged() -> None:
        trial.make(MODEL, "packaged", role | {"Containers": [{"ModelPackageName": _package(trial)}]})

    shapes: dict[str, Callable[[], object]] = {
        "a serverless config": partial(trial.config, "serverless", serverless),
        "a config with metrics": partial(
            trial.config, "metrics", trial.variant(model), MetricsConfig=metrics
        ),
        "a pipeline": partial(trial.make, MODEL, "pipeline", role | {"Containers": [trial.container()] * 2}),
        "a model from a package": packaged,
    }
    for shape, make in shapes.items():
        # Not every image may be in a pipeline, nor has every region every feature.
        if refusal := refusal_of(make):
            trial.notes.append(f"Could not see what is filled in on {shape}: {refusal}")


def _package(trial: Trial) -> str:
    group = trial.make(GROUP, "group", {})
    group_arn: str = trial.account.describe(group)["ModelPackageGroupArn"]
    # A new group's first version is 1, so the package can be listed for deletion before it is asked for.
    arn = group_arn.replace(":model-package-group/", ":model-package/") + "/1"
    request: Json = group.key | {
        "ModelApprovalStatus": "Approved",
        "InferenceSpecification": {
            "Containers": [trial.container()],
            "SupportedContentTypes": ["text/csv"],
            "SupportedResponseMIMETypes": ["text/csv"],
        },
    }
    package, _ = trial.account.create(PACKAGE, request, {"ModelPackageName": arn})
    trial.compare("package", request, trial.account.watch(package)[-1])
    return arn
