"""A Slack app in one workspace: the Web API with its limits, and the requests that clicks send."""

import hmac
import json
from itertools import count
from urllib.parse import urlencode

from chalicelib.platform import Reply
from sagekeeper.sandbox.aws.account import Account
from sagekeeper.sandbox.aws.wire import Json, Request
from sagekeeper.sandbox.slack_blocks import refusal_of

API = "https://slack.com/api/"
CHANNEL = "C0SANDBOX"
SIGNING_SECRET = "sandbox-signing-secret"
PARAMETERS = {
    "default": CHANNEL,
    "app/token": "xoxb-sandbox",
    "app/signing-secret": SIGNING_SECRET,
    "app/operators": "UOPERATOR",
}
"""What installing it stores under the stack's path."""

_EDITS_A_MINUTE = 50
_LONGEST_EDIT = 4000
_TOO_FAST = Reply(429, '{"ok": false, "error": "ratelimited"}', "1")


class SlackApp:
    """It is in every channel whose id begins with C. `messages` are kept as they now stand."""

    def __init__(self, account: Account, messages: list[Json]) -> None:
        self._account = account
        self._messages = messages
        self._posted: dict[str, float] = {}
        self._edits: list[float] = []
        self._numbers = count(1)

    def call(self, method: str, body: bytes, token: str | None) -> Reply:
        try:
            sent = json.loads(body)
            error = self._refusal(sent, token)
        except (ValueError, TypeError, KeyError, AttributeError):
            return _error("invalid_arguments")
        if error:
            return _error(error)
        match method:
            case "chat.postMessage":
                return self._post(sent)
            case "chat.update":
                return self._update(sent)
            case "chat.postEphemeral" if sent.get("user"):
                return self._keep(sent | {"response_type": "ephemeral"})
        return _error("unknown_method")

    def click(self, ts: str, label: str, user: str) -> Request:
        """Raises LookupError unless that message has that button now."""
        message = self._find(ts) or {}
        rows = [block["elements"] for block in message.get("blocks", ()) if block["type"] == "actions"]
        pressed = [button for row in rows for button in row if button["text"]["text"] == label]
        if not pressed:
            raise LookupError(f"no message with the ts {ts} has a button {label}")
        payload = {
            "type": "block_actions",
            "user": {"id": user, "username": user[1:].lower(), "team_id": "T0SANDBOX"},
            "team": {"id": "T0SANDBOX"},
            "channel": {"id": message["channel"]},
            "container": {"type": "message", "message_ts": ts, "channel_id": message["channel"]},
            "response_url": "https://hooks.slack.invalid/actions/T0SANDBOX/1/secret",
            "actions": [pressed[0] | {"action_ts": self._new_ts()}],
        }
        return signed(urlencode({"payload": json.dumps(payload)}).encode(), self._account.clock.epoch())

    def _refusal(self, sent: Json, token: str | None) -> str | None:
        faults = self._account.faults
        if token != PARAMETERS["app/token"]:
            return "invalid_auth" if token else "not_authed"
        if not sent["channel"].startswith("C"):
            return "channel_not_found"
        if faults.slack_refuses_blocks and sent.get("blocks"):
            return "invalid_blocks"
        return faults.slack_error or refusal_of(sent)

    def _post(self, sent: Json) -> Reply:
        now = self._account.clock.epoch()
        if now - self._posted.get(sent["channel"], 0) < 1:
            return _TOO_FAST
        self._posted[sent["channel"]] = now
        return self._keep(sent)

    def _update(self, sent: Json) -> Reply:
        now, message = self._account.clock.epoch(), self._find(sent.get("ts"))
        self._edits = [at for at in self._edits if now - at < 60]
        if len(self._edits) >= _EDITS_A_MINUTE:
            return _TOO_FAST
        self._edits.append(now)
        if message is None or message["channel"] != sent["channel"]:
            return _error("message_not_found")
        if len(sent.get("text", "")) > _LONGEST_EDIT:
            return _error("msg_too_long")
        if sent.get("reply_broadcast"):
            return _error("no_dual_broadcast_content_update")
        message.update(sent)
        return _ok(message)

    def _keep(self, sent: Json) -> Reply:
        self._messages.append({"thread_ts": None, **sent, "ts": self._new_ts()})
        return _ok(self._messages[-1])

    def _find(self, ts: str | None) -> Json | None:
        return next((message for message in self._messages if ts and message.get("ts") == ts), None)

    def _new_ts(self) -> str:
        return f"{int(self._account.clock.epoch())}.{next(self._numbers):06}"


def signed(body: bytes, epoch: float, secret: str = SIGNING_SECRET) -> Request:
    signature = hmac.new(secret.encode(), b"v0:%d:%s" % (epoch, body), "sha256").hexdigest()
    headers = {
        "content-type": "application/x-www-form-urlencoded",
        "x-slack-request-timestamp": str(int(epoch)),
        "x-slack-signature": f"v0={signature}",
    }
    return Request("POST", "/slack/actions", headers, body)


def _ok(message: Json) -> Reply:
    return Reply(200, json.dumps({"ok": True, "channel": message["channel"], "ts": message["ts"]}))


def _error(code: str) -> Reply:
    return Reply(200, json.dumps({"ok": False, "error": code}))
