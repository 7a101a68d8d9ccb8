"""A Slack incoming webhook, with Slack's limits."""

import json
from typing import Any

from chalicelib.platform import Reply
from sagekeeper.sandbox.aws.account import Account
from sagekeeper.sandbox.aws.wire import Json

# The reserved domain keeps a message from leaving if some other program reads this URL and posts to it.
WEBHOOK_URL = "https://hooks.slack.invalid/services/T0SANDBOX/B0DEFAULT/webhook-secret"

_MAX_BLOCKS = 50
_MAX_PARTS = 10
_MAX_TEXT = {"section": 3000, "header": 150}
_MAX_FIELD = 2000


class Slack:
    """Stands behind every URL, each as a channel of its own."""

    def __init__(self, account: Account) -> None:
        self._account = account
        self._last_accepted: dict[str, float] = {}
        self.payloads: list[Json] = []
        self.urls: list[str] = []

    def post(self, url: str, body: bytes) -> Reply:
        self._account.clock.tick()
        now, status = self._account.clock.epoch(), self._account.faults.slack_status
        if status == 0:
            raise OSError("ConnectTimeoutError")
        if status not in (200, 429):
            return Reply(status, "sandbox_fault")
        if status == 429 or now - self._last_accepted.get(url, 0) < 1:
            return Reply(429, "rate_limited", "1")
        try:
            payload = json.loads(body)
            refusal = _refusal(payload)
            if self._account.faults.slack_refuses_blocks and payload.get("blocks"):
                refusal = "invalid_blocks"
        except (ValueError, TypeError, KeyError, AttributeError):
            refusal = "invalid_payload"
        if refusal:
            return Reply(400, refusal)
        self._last_accepted[url] = now
        self.payloads.append(payload)
        self.urls.append(url)
        return Reply(200, "ok")


def _refusal(payload: Any) -> str | None:
    blocks = payload.get("blocks", [])
    if not (payload.get("text") or blocks or payload.get("attachments")):
        return "no_text"
    return None if len(blocks) <= _MAX_BLOCKS and all(map(_fits, blocks)) else "invalid_blocks"


def _fits(block: Json) -> bool:
    kind, fields = block["type"], block.get("fields", [])
    if kind == "context":
        return 0 < len(block["elements"]) <= _MAX_PARTS
    if kind not in _MAX_TEXT:
        return True
    if len(fields) > _MAX_PARTS or not all(0 < len(field["text"]) <= _MAX_FIELD for field in fields):
        return False
    return 0 < len(block["text"]["text"]) <= _MAX_TEXT[kind] if "text" in block else bool(fields)
