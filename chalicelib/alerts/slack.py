"""Posts to Slack's incoming webhooks, whose URLs are SecureStrings in SSM."""

import json
from collections.abc import Callable
from functools import cached_property
from typing import Any

from aws_lambda_powertools.utilities.parameters import SSMProvider
from aws_lambda_powertools.utilities.parameters.exceptions import GetParameterError

from chalicelib.core.values import Json
from chalicelib.platform import Post

DEFAULT_CHANNEL = "default"

_CACHE_SECONDS = 300


class Undelivered(Exception):
    def __init__(self, why: str, retry_after: int = 0) -> None:
        super().__init__(why)
        self.retry_after = retry_after


class MessageRefused(Undelivered):
    """Slack objects to the message itself, so the same one will never be accepted."""


class Slack:
    def __init__(self, ssm: Callable[[], Any], path: str, post: Post) -> None:
        self._ssm = ssm
        self._path = path.rstrip("/")
        self._post = post

    def send(self, channel: str, message: Json) -> None:
        try:
            reply = self._post(self._webhook(channel), json.dumps(message).encode())
        except OSError as error:
            raise Undelivered(f"Slack could not be reached: {error}") from None
        if reply.status != 200:
            # The webhook may have been replaced since it was read.
            self._parameters.store.clear()
            wait = int(reply.retry_after) if reply.retry_after and reply.retry_after.isdecimal() else 0
            failure = MessageRefused if reply.status in (400, 413) else Undelivered
            raise failure(f"Slack answered {reply.status}: {reply.text[:100]}", wait)

    def channels(self) -> list[str]:
        """Those that have a webhook. Reads no URL."""
        under = [{"Key": "Path", "Option": "OneLevel", "Values": [self._path]}]
        pages = (
            self._ssm().get_paginator("describe_parameters").paginate(ParameterFilters=under, MaxResults=50)
        )
        return [one["Name"].rpartition("/")[2] for page in pages for one in page["Parameters"]]

    @cached_property
    def _parameters(self) -> SSMProvider:
        return SSMProvider(boto3_client=self._ssm())

    def _webhook(self, channel: str) -> str:
        try:
            return str(self._parameters.get(f"{self._path}/{channel}", decrypt=True, max_age=_CACHE_SECONDS))
        except GetParameterError as error:
            if channel != DEFAULT_CHANNEL and "ParameterNotFound" in str(error):
                # An alert in the wrong channel is better than none.
                return self._webhook(DEFAULT_CHANNEL)
            raise Undelivered(
                f"The webhook {self._path}/{channel} could not be read from SSM: {error}"
            ) from None
