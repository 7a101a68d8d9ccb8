"""Declaring an endpoint, and forgetting it."""

from datetime import datetime

from chalicelib.core.changes.history import Action, Entry
from chalicelib.core.changes.rollout import Origin, RolloutStatus, Trigger
from chalicelib.core.documents.difference import differences
from chalicelib.core.documents.path import ignores
from chalicelib.core.documents.unvalidated import model_references
from chalicelib.core.errors import Conflict, Fault, Invalid, NotFound, suggestion
from chalicelib.core.resources.kinds import component_entry
from chalicelib.core.resources.slots import origin_of
from chalicelib.core.resources.traffic import weights
from chalicelib.domain.declaration.declaration import Declaration
from chalicelib.domain.observation import Observation
from chalicelib.domain.review.lifting import after_declaring
from chalicelib.domain.rollouts.closing import close
from chalicelib.domain.situation import Situation
from chalicelib.domain.state.running import Ending
from chalicelib.domain.state.state import State
from chalicelib.parts import PARTS

_MOST_PATHS_TOLD = 20


def declare(state: State, new: Declaration, actor: str, at: datetime, reason: str | None = None) -> State:
    old = state.spec.declared
    if old == new:
        return state
    if state.last_look.endpoint_status and state.name != new.name:
        message = f"differs only in letter case from the existing endpoint {state.name}, which AWS takes for the same"
        raise Invalid("declaration", [Fault(path="EndpointName", message=message)])
    same_kind = old is not None and old.config_led == new.config_led
    spec = after_declaring(state.spec.declaring(new), old, new)
    if _deployable(old) != _deployable(new):
        spec = spec.with_cause(Origin.by(actor, Trigger.DECLARATION, reason))
    state = state.named(new.name).having(
        spec,
        state.standing.forgetting_bytes_of(_origins(new) - _origins(old) - state.loaded_origins),
        state.serving.with_applied(state.applied if same_kind else None),
        state.parts.with_managed(state.parts.managed if new.manages else ()),
    )
    if not (new.manages and same_kind):
        state = _without_queue(state, at)
    message = f"Declaration {'changed' if old else 'added'}, in {new.mode} mode"
    details = tuple(d.path for d in differences(new.document, old.document))[:_MOST_PATHS_TOLD] if old else ()
    return state.noting(
        Entry(at=at, action=Action.DECLARED, message=message, actor=actor, reason=reason, details=details)
    )


def forget(state: State, actor: str, at: datetime, *, retiring: bool = False) -> State:
    if state.spec.declared is None and not state.spec.retired_by:
        raise NotFound(f"{state.name} has no declaration.")
    state = _without_queue(state, at)
    state = state.having(
        state.spec.forgotten(actor if retiring else None),
        state.serving.with_applied(None),
        state.parts.with_managed(()),
        state.last_look.concluding(),
    )
    message = "Declaration removed" + (", to retire the endpoint" if retiring else "")
    return state.noting(Entry(at=at, action=Action.FORGOTTEN, message=message, actor=actor))


def check_not_retired(old: State, seen: Observation) -> None:
    """Its file may well be in a folder that a pipeline applies on every merge."""
    if old.spec.retired_by and (seen.endpoint is None or seen.endpoint.status == "Deleting"):
        raise Conflict(
            "retired",
            f"{old.name} was retired by {old.spec.retired_by}, so remove its file. To bring it back, apply the "
            f"file that retire saved; or run sagekeeper forget {old.name}, and apply this one again.",
        )


def _origins(declaration: Declaration | None) -> set[str]:
    """Whoever writes an artifact or a package into a declaration approves what is there."""
    keys = declaration.model_entries.keys() - declaration.tracks.keys() if declaration else ()
    return {origin_of(declaration.model(key)) for key in keys if declaration}


def _deployable(declaration: Declaration | None) -> object:
    """An edit to anything else causes no rollout, so it is credited with none."""
    return declaration and (
        declaration.mode,
        {k: v for k, v in declaration.document.items() if k != "Policy"},
    )


def check_others_models(old: Declaration | None, new: Declaration, seen: Observation) -> None:
    """A name that is not a key of Models must be a model that exists, when it is first given."""
    known = {*new.model_entries, *(name for _, name in (model_references(old.document) if old else ()))}
    if old:
        known -= old.model_entries.keys() - new.model_entries.keys()
    faults = [
        Fault(
            path=path,
            message=f"is {name}, which is neither a key of Models nor an existing model"
            + suggestion(name, new.model_entries),
        )
        for path, name in model_references(new.document)
        if name not in known and seen.model_body(name) is None
    ]
    if faults:
        raise Invalid("declaration", faults)


def removals(old: Declaration | None, state: State) -> list[str]:
    """What is serving now, and the new declaration in `state` would take down."""
    new = state.declaration
    if not new.manages:
        return []
    serving = [] if new.config_led else [one.name for one in state.last_look.serving if not one.component]
    # What somebody added by hand is drift, which an earlier managing declaration has already disowned.
    listed = weights(old.config) if old and old.manages and not old.config_led else serving
    variants = [
        f"variant {name}"
        for name in serving
        if name in listed
        and name not in weights(new.config)
        and not ignores(new.ignored, f"EndpointConfig.ProductionVariants[{name}]")
    ]
    dropped = (old.outline.entries if old else set()) - new.outline.entries
    components = set(map(component_entry, state.serving.components))
    return variants + sorted(map(str, dropped & state.parts.managed & components))


def taken_along(old: Declaration | None, situation: Situation) -> list[str]:
    """What nobody declared, and AWS deletes together with something that the new declaration leaves out."""
    state = situation.state
    if old is None or not state.declaration.manages:
        return []
    dropped = (old.outline.entries - state.declaration.outline.entries) & state.parts.managed
    return [
        name
        for part in PARTS
        for name in part.taken_along(situation.view(part, state.declaration.outline), dropped)
    ]


def check_removals(removed: list[str]) -> None:
    if removed:
        raise Conflict(
            "removal_not_allowed",
            f"This would take down {' and '.join(removed)}. If that is meant, allow removal "
            "(--allow-removal, or ?allow_removal=true).",
        )


def _without_queue(state: State, at: datetime) -> State:
    ending = Ending(
        status=RolloutStatus.CANCELLED, error="The declaration that it was for is no longer managed."
    )
    for rollout in [*state.rollouts.queue, *filter(None, [state.rollouts.held])]:
        state = close(state, rollout, ending, at)
    return state
