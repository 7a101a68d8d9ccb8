"""What a person asks of a rollout, checked and turned into pins."""

from collections.abc import Iterator
from copy import deepcopy

from chalicelib.domain.dials import unequal_shares, weights
from chalicelib.domain.errors import Fault, Invalid, suggestion
from chalicelib.domain.normal import rounded
from chalicelib.domain.packages import package_of, short_name, version_number
from chalicelib.domain.pins import ModelPin
from chalicelib.domain.resolve import newest_approved, resolve
from chalicelib.domain.revision import Revision
from chalicelib.domain.situation import Situation
from chalicelib.domain.state import State
from chalicelib.domain.values import Json, Value

ModelChoice = int | str | dict[str, str]
"""A version number, a package ARN, or an Image and a ModelDataUrl."""


class Wish(Value):
    models: dict[str, ModelChoice] = {}
    weights: dict[str, float] = {}
    retry: bool = False
    restart: bool = False


class _Unusable(Exception):
    pass


def packages_in(wish: Wish, state: State) -> list[str]:
    """The packages that must be read before the wish can be judged."""
    return [arn for key, choice in wish.models.items() if (arn := _package_arn(state, key, choice))]


def pin_for(now: Situation, key: str, model: Json, left: Revision | None = None) -> ModelPin:
    """The version that a rollback leaves is no news either, even if the registry cannot be read."""
    newest = newest_approved(now.state, key, now.seen)
    leaving = version_number(package_of(left.models.get(key)) or "") if left else None
    return ModelPin(model=model, newest_version=newest.number if newest else leaving or 0)


def pinned(now: Situation, wish: Wish) -> State:
    state, resolution = now.state, resolve(now.state, now.seen)
    current = resolution.target or resolution.desired
    config = current.config if current else state.declaration.config
    faults, models = list(_weight_faults(wish, config)), {}
    for key, choice in wish.models.items():
        try:
            models[key] = pin_for(now, key, _chosen(now, current, key, choice))
        except _Unusable as why:
            faults.append(Fault(path=f"models.{key}", message=str(why)))
    pins = state.pins.but(models=state.pins.models | models)
    if wish.weights and not faults:
        live = now.seen.endpoint.weights if now.seen.endpoint else {}
        revised = unequal_shares(weights(config), weights(state.applied.config) if state.applied else {})
        on_the_way = revised or any(r.ask.weights or r.ask.everything for r in state.open_rollouts)
        on_the_way = on_the_way or live.keys() != weights(config).keys()
        chosen = (weights(config) if on_the_way else live) | {n: rounded(w) for n, w in wish.weights.items()}
        if not any(chosen[variant["VariantName"]] for variant in config["ProductionVariants"]):
            faults.append(Fault(path="weights", message="would leave every variant with a weight of zero"))
        owners = weights(now.named.config) if state.declaration.config_led and now.named else None
        pins = pins.but(weights=chosen, owners_weights=owners)
        # These weights are now asked for by themselves, so they no longer wait with a failed change.
        state = state.but(blocks=tuple(block.but(came_with=None) for block in state.blocks))
    if faults:
        raise Invalid("request", faults)
    return state.but(pins=pins)


def _weight_faults(wish: Wish, config: Json) -> Iterator[Fault]:
    names = list(weights(config))
    for name in wish.weights:
        if name not in names:
            message = f"is not a variant; the endpoint has {', '.join(names) or 'none'}"
            yield Fault(path=f"weights.{name}", message=message)


def _chosen(now: Situation, current: Revision | None, key: str, choice: ModelChoice) -> Json:
    declaration = now.state.declaration
    if key not in declaration.model_entries:
        why = (
            ": the declaration is config-led"
            if declaration.config_led
            else suggestion(key, declaration.model_entries)
        )
        raise _Unusable(f"is not a key of Models{why}")
    if current and key not in current.models:
        raise _Unusable("is not used by the endpoint")
    model = deepcopy(current.models[key] if current else declaration.model(key))
    if "Containers" in model:
        raise _Unusable("has several containers, so change it in the declaration")
    container = model.setdefault("PrimaryContainer", {})
    if not isinstance(choice, dict):
        for field in ("Image", "ModelDataUrl", "ModelDataSource"):
            container.pop(field, None)
        container["ModelPackageName"] = _approved(now, key, choice)
    elif "Image" not in container:
        raise _Unusable("comes from a model package, so give a version or a package ARN")
    else:
        container |= choice
        if "ModelDataUrl" in choice and (source := container.get("ModelDataSource", {}).get("S3DataSource")):
            source["S3Uri"] = container.pop("ModelDataUrl")
            source.pop("ETag", None)
    return model


def _approved(now: Situation, key: str, choice: int | str) -> str:
    track = now.state.declaration.tracks.get(key)
    if track and isinstance(choice, int):
        versions = {version.number: version.arn for version in now.seen.approved.get(track.group, ())}
        if choice not in versions:
            newest = ", ".join(map(str, list(versions)[-5:])) or "none"
            raise _Unusable(
                f"is {choice}, which is not an approved version of {track.group} (approved: {newest})"
            )
        return versions[choice]
    arn = _package_arn(now.state, key, choice)
    if arn is None:
        raise _Unusable("follows no package group, so give a package ARN, or an Image or a ModelDataUrl")
    if now.seen.lost_approval(arn):
        raise _Unusable(
            f"is {short_name(arn)}, which {'is not approved' if now.seen.packages[arn] else 'does not exist'}"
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
