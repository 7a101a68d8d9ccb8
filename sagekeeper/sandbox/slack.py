"""A Slack incoming webhook, with Slack's limits."""

import json

from chalicelib.platform import Reply
from sagekeeper.sandbox.aws.account import Account
from sagekeeper.sandbox.aws.wire import Json
from sagekeeper.sandbox.slack_app import API, SlackApp
from sagekeeper.sandbox.slack_blocks import refusal_of

# The reserved domain keeps a message from leaving if some other program reads this URL and posts to it.
WEBHOOK_URL = "https://hooks.slack.invalid/services/T0SANDBOX/B0DEFAULT/webhook-secret"


class Slack:
    """Stands behind every URL but the Web API's, each as a channel of its own."""

    def __init__(self, account: Account) -> None:
        self._account = account
        self._last_accepted: dict[str, float] = {}
        self.payloads: list[Json] = []
        self.urls: list[str] = []
        self.app = SlackApp(account, self.payloads)

    def post(self, url: str, body: bytes, token: str | None = None) -> Reply:
        self._account.clock.tick()
        now, status = self._account.clock.epoch(), self._account.faults.slack_status
        if status == 0:
            raise OSError("ConnectTimeoutError")
        if status not in (200, 429):
            return Reply(status, "sandbox_fault")
        if url.startswith(API) and status == 200:
            return self.app.call(url.removeprefix(API), body, token)
        if status == 429 or now - self._last_accepted.get(url, 0) < 1:
            return Reply(429, "rate_limited", "1")
        try:
            payload = json.loads(body)
            refusal = refusal_of(payload)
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
