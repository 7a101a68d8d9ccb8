"""What a person asks of a rollout, checked and turned into pins."""

from collections.abc import Iterator
from copy import deepcopy

from chalicelib.core.changes.rollout import Ramp
from chalicelib.core.documents.difference import short_name
from chalicelib.core.documents.normal_form import rounded
from chalicelib.core.errors import Fault, Invalid, suggestion
from chalicelib.core.resources.packages import package_of, version_number
from chalicelib.core.resources.traffic import unequal_shares, weights
from chalicelib.core.values import Json, Value
from chalicelib.domain.declaration.revision import Revision
from chalicelib.domain.desired.resolve import newest_approved, resolve
from chalicelib.domain.observation import Observation
from chalicelib.domain.situation import Situation
from chalicelib.domain.state.pins import ModelPin
from chalicelib.domain.state.state import State

ModelChoice = int | str | dict[str, str]
"""A version number, a package ARN, or an Image and a ModelDataUrl."""


class RolloutRequest(Value):
    models: dict[str, ModelChoice] = {}
    weights: dict[str, float] = {}
    retry: bool = False
    restart: bool = False
    ramp: Ramp | None = None
    config: str | None = None


class _Unusable(Exception):
    pass


def packages_in(request: RolloutRequest, state: State, seen: Observation) -> list[str]:
    """The packages that must be read before the request can be judged."""
    arns = [_package_arn(state, key, choice) for key, choice in request.models.items()]
    for key, track in state.declaration.tracks.items():
        arns += [
            one.arn for one in seen.approved.get(track.group, ()) if one.number == request.models.get(key)
        ]
    return list(filter(None, arns))


def pin_for(situation: Situation, key: str, model: Json, left: Revision | None = None) -> ModelPin:
    """The version that a rollback leaves is no news either, even if the registry cannot be read."""
    newest = newest_approved(situation.state, key, situation.seen)
    leaving = version_number(package_of(left.builds.get(key)) or "") if left else None
    return ModelPin(model=model, newest_version=newest.number if newest else leaving or 0)


def pinned(situation: Situation, request: RolloutRequest) -> State:
    state, resolution = situation.state, resolve(situation.state, situation.seen)
    current = resolution.target or resolution.desired
    config = current.config if current else state.declaration.config
    faults, models = list(_weight_faults(request, config)), {}
    for key, choice in request.models.items():
        try:
            models[key] = pin_for(situation, key, _chosen(situation, current, key, choice))
        except _Unusable as why:
            faults.append(Fault(path=f"models.{key}", message=str(why)))
    pins = state.spec.pins.but(models=state.spec.pins.models | models)
    if request.weights and not faults:
        live = situation.seen.endpoint.weights if situation.seen.endpoint else {}
        revised = unequal_shares(weights(config), weights(state.applied.config) if state.applied else {})
        on_the_way = revised or any(r.scope.weights or r.scope.everything for r in state.rollouts.open)
        on_the_way = on_the_way or live.keys() != weights(config).keys()
        chosen = (weights(config) if on_the_way else live) | {
            n: rounded(w) for n, w in request.weights.items()
        }
        if not any(chosen[variant["VariantName"]] for variant in config["ProductionVariants"]):
            faults.append(Fault(path="weights", message="would leave every variant with a weight of zero"))
        owners = weights(situation.named.config) if state.declaration.config_led and situation.named else None
        pins = pins.but(weights=chosen, owners_weights=owners)
        # These weights are now asked for by themselves, so they no longer wait with a failed change.
        state = state.having(state.spec.releasing_settings())
    if faults:
        raise Invalid("request", faults)
    return state.having(state.spec.with_pins(pins))


def _weight_faults(request: RolloutRequest, config: Json) -> Iterator[Fault]:
    names = list(weights(config))
    for name in request.weights:
        if name not in names:
            message = f"is not a variant; the endpoint has {', '.join(names) or 'none'}"
            yield Fault(path=f"weights.{name}", message=message)


def _chosen(situation: Situation, current: Revision | None, key: str, choice: ModelChoice) -> Json:
    declaration = situation.state.declaration
    if key not in declaration.model_entries:
        why = (
            ": the declaration is config-led"
            if declaration.config_led
            else suggestion(key, declaration.model_entries)
        )
        raise _Unusable(f"is not a key of Models or an adapter{why}")
    if current and key not in current.builds:
        raise _Unusable("is not used by the endpoint")
    model = deepcopy(current.builds[key] if current else declaration.model(key))
    if "Containers" in model:
        raise _Unusable("has several containers, so change it in the declaration")
    container = model.setdefault("PrimaryContainer", {})
    if key in declaration.own_containers:
        return _for_component(situation, key, container, choice)
    if not isinstance(choice, dict):
        for field in ("Image", "ModelDataUrl", "ModelDataSource"):
            container.pop(field, None)
        container["ModelPackageName"] = _approved(situation, key, choice)
    elif "Image" not in container:
        raise _Unusable("comes from a model package, so give a version or a package ARN")
    else:
        container |= choice
        if "ModelDataUrl" in choice:
            _fit_to_artifact(container)
    return model


def _for_component(situation: Situation, key: str, container: Json, choice: ModelChoice) -> Json:
    """AWS takes no package here, and calls the artifact by another name."""
    container.pop("ModelPackageName", None)
    if isinstance(choice, dict):
        if "Image" in choice and "Image" not in container:
            raise _Unusable("is an adapter, which runs in its base's image")
        given = {
            "ArtifactUrl" if field == "ModelDataUrl" else field: value for field, value in choice.items()
        }
        return {"PrimaryContainer": container | given}
    if "Image" in container:
        raise _Unusable("has a container of its own, so give an Image or a ModelDataUrl")
    arn = _approved(situation, key, choice)
    package = situation.seen.packages.get(arn)
    if not (package and package.model_data):
        raise _Unusable(f"is {short_name(arn)}, which names no artifact")
    return {"PrimaryContainer": container | {"ArtifactUrl": package.model_data, "ModelPackageName": arn}}


def _fit_to_artifact(container: Json) -> None:
    """Moves a new ModelDataUrl to where the model has its artifact, with the fields that depend on it."""
    url, source = container["ModelDataUrl"], container.get("ModelDataSource", {}).get("S3DataSource")
    prefix, archive = url.endswith("/"), url.lower().endswith((".tar.gz", ".tgz"))
    several = container.get("Mode") == "MultiModel"
    if several and archive:
        raise _Unusable("is a multi-model container, so give a prefix that ends in /, and not one archive")
    if source is None:
        if prefix and not several:
            raise _Unusable(
                "loads an archive. To load a prefix, give it a ModelDataSource in the declaration"
            )
        return
    if not several and (prefix or archive):
        source["S3DataType"], source["CompressionType"] = (
            ("S3Prefix", "None") if prefix else ("S3Object", "Gzip")
        )
    elif not several and source["S3DataType"] == "S3Prefix":
        raise _Unusable("loads a prefix, so give one that ends in /, or an archive that ends in .tar.gz")
    if url != source["S3Uri"]:
        # These describe the old artifact. A licence that was accepted holds within its publisher's bucket.
        for field in ("ManifestS3Uri", "ManifestEtag", "HubAccessConfig"):
            source.pop(field, None)
        if url.split("/")[:3] != source["S3Uri"].split("/")[:3]:
            source.pop("ModelAccessConfig", None)
    source["S3Uri"] = container.pop("ModelDataUrl")
    source.pop("ETag", None)


def _approved(situation: Situation, key: str, choice: int | str) -> str:
    track = situation.state.declaration.tracks.get(key)
    if track and isinstance(choice, int):
        versions = {version.number: version.arn for version in situation.seen.approved.get(track.group, ())}
        if choice not in versions:
            newest = ", ".join(map(str, list(versions)[-5:])) or "none"
            raise _Unusable(
                f"is {choice}, which is not an approved version of {track.group} (approved: {newest})"
            )
        return versions[choice]
    arn = _package_arn(situation.state, key, choice)
    if arn is None:
        raise _Unusable("follows no package group, so give a package ARN, or an Image or a ModelDataUrl")
    if situation.seen.lost_approval(arn):
        raise _Unusable(
            f"is {short_name(arn)}, which {'is not approved' if situation.seen.packages[arn] else 'does not exist'}"
        )
    return arn


def _package_arn(state: State, key: str, choice: ModelChoice) -> str | None:
    declaration = state.declaration
    if isinstance(choice, str):
        return choice
    if isinstance(choice, dict) or key in declaration.tracks or key not in declaration.model_entries:
        return None
    declared = package_of(declaration.model(key)) or ""
    return f"{declared.rpartition('/')[0]}/{choice}" if version_number(declared) else None
