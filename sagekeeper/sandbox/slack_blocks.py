"""Slack's limits on a message."""

from typing import Any

from sagekeeper.sandbox.aws.wire import Json

_MAX_BLOCKS = 50
_MAX_PARTS = 10
_MAX_TEXT = {"section": 3000, "header": 150}
_MAX_FIELD = 2000
_MAX_BUTTONS, _MAX_LABEL, _MAX_VALUE = 25, 75, 2000
_MAX_IN_DIALOG = {"title": 100, "text": 300, "confirm": 30, "deny": 30}


def refusal_of(payload: Any) -> str | None:
    blocks = payload.get("blocks", [])
    if not (payload.get("text") or blocks or payload.get("attachments")):
        return "no_text"
    return None if len(blocks) <= _MAX_BLOCKS and all(map(_fits, blocks)) else "invalid_blocks"


def _fits(block: Json) -> bool:
    kind, fields = block["type"], block.get("fields", [])
    if kind == "context":
        return 0 < len(block["elements"]) <= _MAX_PARTS
    if kind == "actions":
        buttons = block["elements"]
        distinct = len({one["action_id"] for one in buttons}) == len(buttons)
        return distinct and 0 < len(buttons) <= _MAX_BUTTONS and all(map(_button_fits, buttons))
    if kind not in _MAX_TEXT:
        return True
    if len(fields) > _MAX_PARTS or not all(0 < len(field["text"]) <= _MAX_FIELD for field in fields):
        return False
    return 0 < len(block["text"]["text"]) <= _MAX_TEXT[kind] if "text" in block else bool(fields)


def _button_fits(button: Json) -> bool:
    dialog = _MAX_IN_DIALOG if "confirm" in button else {}
    return (
        0 < len(button["text"]["text"]) <= _MAX_LABEL
        and len(button.get("value", "")) <= _MAX_VALUE
        and all(0 < len(button["confirm"][part]["text"]) <= most for part, most in dialog.items())
    )
