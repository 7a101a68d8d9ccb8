"""The way to Slack: what is stored for it in SSM, its webhooks and its Web API.

slack_sdk would make these three calls too, but with its own HTTP client and a slower cold start.
"""

import json
import re
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Any

from botocore.exceptions import BotoCoreError, ClientError

from chalicelib.alerts.alert import DEFAULT_CHANNEL
from chalicelib.alerts.destination import MessageRefused, Undelivered
from chalicelib.core.values import Json
from chalicelib.platform import Post, Reply

TOKEN, SIGNING_SECRET, OPERATORS = "app/token", "app/signing-secret", "app/operators"
"""Parameters under the stack's path. No channel's name has a slash."""

_API = "https://slack.com/api/"
_BAD_MESSAGE = ("invalid_blocks", "invalid_blocks_format", "msg_too_long", "msg_blocks_too_long")
_SECRET_KEPT = timedelta(minutes=1)


class SlackError(Undelivered):
    def __init__(self, method: str, code: str, retry_after: int = 0) -> None:
        super().__init__(f"Slack answered {method} with {code}", retry_after)
        self.code = code


class Slack:
    def __init__(self, ssm: Callable[[], Any], path: str, post: Post) -> None:
        self._ssm = ssm
        self._path = path.rstrip("/")
        self._post = post
        self._secret: tuple[datetime, str | None] | None = None

    def address(self, channel: str) -> str:
        """A webhook's URL, or the id of a channel that the app is in."""
        # An alert in the wrong channel is better than none.
        for name in dict.fromkeys((channel, DEFAULT_CHANNEL)):
            if address := self._parameter(name):
                return address
        raise Undelivered(f"The webhook {self._path}/{DEFAULT_CHANNEL} is not in SSM: ParameterNotFound")

    def token(self) -> str:
        token = self._parameter(TOKEN)
        if not (token and re.fullmatch(r"[!-~]+", token)):
            raise Undelivered(
                f"A channel is stored in place of a webhook, but {self._path}/{TOKEN} has no token"
            )
        return token

    def signing_secret(self, at: datetime) -> str | None:
        """Kept for a moment, so that strangers' requests cannot use up the account's reads of SSM."""
        if self._secret is None or self._secret[0] <= at:
            self._secret = at + _SECRET_KEPT, self._parameter(SIGNING_SECRET)
        return self._secret[1]

    def operators(self) -> set[str]:
        """The ids of those who may press buttons."""
        return set((self._parameter(OPERATORS) or "").replace(",", " ").split())

    def has_buttons(self) -> bool:
        return bool(self.operators() and self._parameter(SIGNING_SECRET))

    def channels(self) -> list[str]:
        """Those that have an address. Reads no URL."""
        under = [{"Key": "Path", "Option": "OneLevel", "Values": [self._path]}]
        pages = (
            self._ssm().get_paginator("describe_parameters").paginate(ParameterFilters=under, MaxResults=50)
        )
        return [one["Name"].rpartition("/")[2] for page in pages for one in page["Parameters"]]

    def send(self, url: str, message: Json, token: str | None = None) -> Reply:
        try:
            reply = self._post(url, json.dumps(message).encode(), token)
        except OSError as error:
            raise Undelivered(f"Slack could not be reached: {error}") from None
        if reply.status != 200:
            failure = MessageRefused if reply.status in (400, 413) else Undelivered
            raise failure(f"Slack answered {reply.status}: {reply.text[:100]}", _wait(reply))
        return reply

    def call(self, token: str, method: str, arguments: Json) -> Json:
        """The Web API reports most of its errors inside a 200."""
        reply = self.send(_API + method, arguments, token)
        try:
            answer = dict(json.loads(reply.text))
        except (ValueError, TypeError):
            raise SlackError(method, "something that is not JSON") from None
        if answer.get("ok"):
            return answer
        if (code := str(answer.get("error"))[:100]) in _BAD_MESSAGE:
            raise MessageRefused(f"Slack answered {method} with {code}")
        raise SlackError(method, code, _wait(reply))

    def _parameter(self, name: str) -> str | None:
        try:
            found = self._ssm().get_parameter(Name=f"{self._path}/{name}", WithDecryption=True)
        except (BotoCoreError, ClientError) as error:
            if isinstance(error, ClientError) and error.response["Error"]["Code"] == "ParameterNotFound":
                return None
            raise Undelivered(f"{self._path}/{name} could not be read from SSM: {error}") from None
        return str(found["Parameter"]["Value"]).strip()


def _wait(reply: Reply) -> int:
    return int(reply.retry_after) if reply.retry_after and reply.retry_after.isdecimal() else 0
