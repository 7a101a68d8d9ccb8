"""Everything that the service takes from the machine it runs on."""

import os
import random
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, NamedTuple, Protocol

import boto3
import urllib3
from aws_lambda_powertools import Logger


class Clock(Protocol):
    def now(self) -> datetime: ...

    def sleep(self, seconds: float) -> None: ...


class WallClock:
    def now(self) -> datetime:
        return datetime.now(UTC)

    def sleep(self, seconds: float) -> None:
        time.sleep(seconds)


class Reply(NamedTuple):
    status: int
    text: str
    retry_after: str | None = None


class Post(Protocol):
    def __call__(self, url: str, body: bytes, token: str | None = None) -> Reply:
        """Posts JSON. Raises OSError when no reply comes."""


def post_json(url: str, body: bytes, token: str | None = None) -> Reply:
    headers = {"Content-Type": "application/json; charset=utf-8"}
    headers |= {"Authorization": f"Bearer {token}"} if token else {}
    try:
        reply = urllib3.request("POST", url, body=body, headers=headers, timeout=5, retries=False)
    except urllib3.exceptions.HTTPError as error:
        # urllib3's message quotes the URL, and a webhook's URL is its secret.
        raise OSError(type(error).__name__) from None
    return Reply(reply.status, reply.data.decode(errors="replace"), reply.headers.get("Retry-After"))


@dataclass(frozen=True)
class Platform:
    session: boto3.Session = field(default_factory=boto3.Session)
    clock: Clock = field(default_factory=WallClock)
    environ: Mapping[str, str] = field(default_factory=lambda: os.environ)
    post: Post = post_json
    fetch: Callable[[str, dict[str, str]], tuple[int, bytes]] | None = None
    """Gets a URL of another stack's API. None means over the network."""
    emit: Callable[[str], None] = print
    """Writes a line to the function's log as it is."""
    chance: random.Random = field(default_factory=random.Random)
    warm: dict[str, Any] = field(default_factory=dict)
    """What is kept from one invocation to the next."""


log = Logger(service="sagekeeper")
