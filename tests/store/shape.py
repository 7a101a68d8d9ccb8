"""The shape of all that is stored or queued, as sorted lines: one for each field, and for each enum."""

from pydantic import TypeAdapter

from chalicelib.alerts.app import Thread
from chalicelib.alerts.message import Alert
from chalicelib.alerts.pacing import Channel
from chalicelib.aws import copies
from chalicelib.core.changes.authors import TrailCall
from chalicelib.core.changes.steps import STEPS
from chalicelib.domain.cleanup import Survey
from chalicelib.domain.state.state import State
from chalicelib.domain.views.summary import Summary
from chalicelib.gates.facts import Shared
from chalicelib.parts import PARTS
from chalicelib.service.jobs.cleanup import CleanUp
from chalicelib.service.jobs.sweep import Sweep
from chalicelib.service.messages import Message
from chalicelib.store import codec
from chalicelib.store.records import LastSweep

ROOTS = (
    *(State, Summary, Shared, Alert, Channel, Thread, TrailCall, Survey, LastSweep, Sweep, CleanUp, Message),
    copies.Cache,
    *STEPS,
    *(kind for part in PARTS for kind in (part.memory, *part.steps)),
)


def stored_shape():
    """Names of classes and their docstrings are left out, since they are not stored."""
    schema = TypeAdapter(tuple[ROOTS]).json_schema()
    lines = {f"document {field}" for field in codec.DOCUMENTS}
    for definition in schema["$defs"].values():
        fields = sorted(definition.get("properties", {}).items())
        lines.add(
            ", ".join(f"{name}: {_kind(one, schema)}" for name, one in fields) or _kind(definition, schema)
        )
    return sorted(lines)


def _kind(node, schema):
    if "$ref" in node:
        return _kind(schema["$defs"][node["$ref"].rpartition("/")[2]], schema)
    if "properties" in node:
        return "{" + " ".join(sorted(node["properties"])[:2]) + " …}"
    if choices := node.get("anyOf") or node.get("oneOf"):
        return " or ".join(_kind(one, schema) for one in choices)
    if values := node.get("enum") or ([node["const"]] if "const" in node else []):
        return "|".join(sorted(map(str, values)))
    inside = [*node.get("prefixItems", ()), node.get("items"), node.get("additionalProperties")]
    parts = " ".join(_kind(one, schema) for one in inside if isinstance(one, dict))
    return node.get("format", node.get("type", "any")) + (f"[{parts}]" if parts else "")
