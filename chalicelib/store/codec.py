"""Turns a state into the flat fields of the table's format, and back."""

from typing import Any

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from chalicelib.core.changes.steps import STEPS
from chalicelib.core.values import Address, Json
from chalicelib.domain.state.running import Executing, NeedsPlan, Running, Unwinding
from chalicelib.domain.state.state import SLICES, State
from chalicelib.parts import PARTS

_STEP_TYPES = {
    step.model_fields["action"].default: step for step in (*STEPS, *(s for part in PARTS for s in part.steps))
}

DOCUMENTS = (
    *("declared", "pins", "earlier_pins", "blocks", "to_retry", "promoted", "trusted", "cancelled"),
    *("record", "incoming", "components", "applied", "good", "verified", "described"),
    *("leads", "decisions", "period", "bad", "approved", "unjudged"),
    *("rollback_to", "let_through", "target", "began_with", "unverified", "plan"),
    *(field for part in PARTS for field in part.memory.large),
)
"""These fields are large or rarely change, so each is stored once under a hash of its content."""


def flatten(state: State) -> dict[str, Any]:
    """The values are not yet JSON, so that they can be compared cheaply."""
    fields: dict[str, Any] = {"name": state.name, "version": state.version}
    for piece in (*(getattr(state, name) for name in SLICES.values()), *map(state.parts.memory_of, PARTS)):
        fields |= {
            info.alias or name: getattr(piece, name) for name, info in type(piece).model_fields.items()
        }
    del fields["memories"]
    fields["managed"] = sorted(map(str, state.parts.managed))
    running = _flat_running(fields.pop("running"))
    return fields | running


def as_json(value: Any) -> Any:
    if isinstance(value, BaseModel):
        return value.model_dump(mode="json")
    if isinstance(value, dict):
        return {key: as_json(item) for key, item in value.items()}
    return [as_json(item) for item in value] if isinstance(value, list | tuple) else to_jsonable_python(value)


def unflatten(fields: Json, stored: dict[str, Address]) -> State:
    fields = dict(fields)
    fields["managed"] = [entry.split(" ", 1) for entry in fields.get("managed", ())]
    fields["memories"] = {part.stored_as: part.memory.model_validate(fields) for part in PARTS}
    fields["running"] = _running(fields) if fields.get("active") else None
    slices = {name: kind.model_validate(fields) for kind, name in SLICES.items()}
    return State.model_validate(
        {"name": fields["name"], "version": fields["version"], "stored": stored, **slices}
    )


_NO_RUN: Json = {
    info.alias or name: info.default
    for kind in (Running, Executing)
    for name, info in kind.model_fields.items()
    if not info.is_required() and name not in ("phase", "began_with")
} | {"ending": None}
_OF_THE_RUN = (
    "start",
    "sent",
    "reached",
    "arrived_as",
    "skipped",
    "alarms_with_data",
    "replans",
    "taken",
    "must_detach",
    "halvings",
    "called_for_help",
    "fleets",
    "braking",
    "unguarded",
)


def _flat_running(running: Running | None) -> dict[str, Any]:
    if running is None:
        return {
            "active": None,
            "target": None,
            "began_with": None,
            "unverified": None,
            "plan": None,
            "run": _NO_RUN,
        }
    run = _NO_RUN | {name: getattr(running, name) for name in _OF_THE_RUN}
    aliases = {name: info.alias or name for name, info in type(running.phase).model_fields.items()}
    run |= {aliases[name]: value for name, value in running.phase if name != "plan"}
    return {
        "active": running.rollout,
        "target": running.target,
        "began_with": running.began_with,
        "unverified": running.reverting.left if running.reverting else None,
        "plan": running.plan,
        "run": run | {"reverting": running.reverting.why if running.reverting else None},
    }


def _running(fields: Json) -> Running:
    run = fields["run"]
    phase: NeedsPlan | Executing = NeedsPlan()
    if plan := fields.get("plan"):
        steps = [_STEP_TYPES[step["action"]].model_validate(step) for step in plan["steps"]]
        kind = Unwinding if run.get("ending") else Executing
        phase = kind.model_validate(run | {"plan": plan | {"steps": steps}})
    reverting = fields.get("unverified") and {"left": fields["unverified"], "why": run["reverting"]}
    parts = {
        "rollout": fields["active"],
        "target": fields["target"],
        "began_with": fields.get("began_with"),
        "reverting": reverting,
    }
    return Running.model_validate(run | parts | {"phase": phase})
