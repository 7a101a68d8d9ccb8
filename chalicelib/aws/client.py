"""A boto3 client that keeps inside AWS's rate limits and never repeats a write by itself."""

import random
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from email.utils import parsedate_to_datetime
from functools import cached_property
from typing import Any, Protocol

import boto3
from botocore import xform_name
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from chalicelib.aws.errors import AwsError, Meaning, OutOfTime, classify
from chalicelib.core.values import Json
from chalicelib.platform import Clock

# Calls a second, for the whole account. AWS does not raise these.
_RATE_LIMITS = {
    **dict.fromkeys(["CreateEndpoint", "CreateEndpointConfig", "CreateModel", "UpdateEndpoint"], 1),
    **dict.fromkeys(["DeleteEndpoint", "DeleteEndpointConfig", "DeleteModel"], 1),
    "UpdateEndpointWeightsAndCapacities": 1,
    **dict.fromkeys(["ListEndpoints", "ListEndpointConfigs", "ListModels"], 2),
    **dict.fromkeys(["DescribeEndpoint", "DescribeEndpointConfig", "DescribeModel"], 5),
    "LookupEvents": 2,
}
# A little under half, so that no minute holds more than half even if calls arrive 1.5 seconds after their turn.
_SHARE_OF_PUBLISHED = 0.48
# By limit. Where a second's worth of calls has room for it, urgent work passes both background workers.
_TURNS_EARLY = {5: 2}

# For other operations AWS names no limit. Each function keeps by itself to a share of this guess.
_UNPUBLISHED_LIMIT = 10
_OTHER_LIMITS = {"ListObjectsV2": 5500}
"""Too high for functions to need to share them."""
_OUR_SHARE = 0.5
_BACKGROUND_SHARE = 0.2
_LISTING_SHARE = 0.4


class Turns(Protocol):
    def take(self, operation: str, now: datetime, gap: timedelta, latest: datetime | None) -> datetime | None:
        """A time at which to call, `gap` from any other. None if it is plain that none is free by `latest`."""


class OwnTurns:
    """For calls that nobody else needs to know of."""

    def __init__(self) -> None:
        self._free_at: dict[str, datetime] = {}

    def take(self, operation: str, now: datetime, gap: timedelta, latest: datetime | None) -> datetime | None:
        turn = max(now, self._free_at.get(operation, now))
        if latest and turn > latest:
            return None
        self._free_at[operation] = turn + gap
        return turn


class Client:
    def __init__(
        self,
        session: boto3.Session,
        service: str,
        clock: Clock,
        *,
        read_attempts: int = 3,
        timeout: float = 8,
        on_throttle: Callable[[], None] = lambda: None,
        chance: random.Random | None = None,
        shared_turns: Turns | None = None,
        user_agent: str | None = None,
    ) -> None:
        self._session = session
        self._service = service
        self._clock = clock
        self._timeout = timeout
        self._user_agent = user_agent
        self._on_throttle = on_throttle
        self._read_attempts = read_attempts
        self._chance = chance or random.Random()
        self._own_turns = OwnTurns()
        self._shared_turns = shared_turns or self._own_turns
        self._deadline: datetime | None = None
        self._date: str | None = None
        self.in_background = False

    @contextmanager
    def within(self, seconds: float) -> Iterator[None]:
        """Raises OutOfTime in place of any call that would begin later than this."""
        self._deadline = self._clock.now() + timedelta(seconds=seconds)
        try:
            yield
        finally:
            self._deadline = None

    @cached_property
    def _client(self) -> Any:
        make: Any = self._session.client
        # A repeated CreateEndpoint or UpdateEndpoint looks to AWS like a new one, so botocore must not retry.
        config = Config(
            retries={"total_max_attempts": 1},
            connect_timeout=3,
            read_timeout=self._timeout,
            user_agent_extra=self._user_agent,
        )
        return make(self._service, config=config)

    def write(self, operation: str, **params: Any) -> Json:
        self._wait_for_turn(operation)
        try:
            reply: Json = getattr(self._client, xform_name(operation))(**params)
        except (ClientError, BotoCoreError) as error:
            meant = classify(error, operation, params)
            if meant.meaning is Meaning.THROTTLED:
                self._on_throttle()
            # The cause is dropped because its text may quote environment values.
            raise meant from None
        self._date = reply["ResponseMetadata"]["HTTPHeaders"].get("date")
        return reply

    def last_answered(self) -> datetime:
        """By AWS's clock, which this machine's need not agree with."""
        return parsedate_to_datetime(self._date) if self._date else self._clock.now()

    def erase(self, operation: str, **params: Any) -> None:
        """A deletion, for which it is as good if the thing is already gone."""
        try:
            self.write(operation, **params)
        except AwsError as error:
            if error.meaning is not Meaning.MISSING:
                raise

    def read(self, operation: str, **params: Any) -> Json:
        for attempt in range(1, self._read_attempts):
            try:
                return self.write(operation, **params)
            except AwsError as error:
                if not error.passing or isinstance(error, OutOfTime):
                    raise
                self._clock.sleep(attempt * self._chance.uniform(0.5, 1))
        return self.write(operation, **params)

    def find(self, operation: str, **params: Any) -> Json | None:
        """None only when AWS says that there is no such thing."""
        try:
            return self.read(operation, **params)
        except AwsError as error:
            if error.meaning is Meaning.MISSING:
                return None
            raise

    def page(
        self, operation: str, field: str, token: str | None, **params: Any
    ) -> tuple[list[Json], str | None]:
        reply = self.read(operation, **params, **({"NextToken": token} if token else {}))
        return reply.get(field, []), reply.get("NextToken")

    def each(self, operation: str, field: str, **params: Any) -> Iterator[Json]:
        """A page may be empty and still not be the last."""
        items, token = self.page(operation, field, None, **params)
        yield from items
        while token:
            items, token = self.page(operation, field, token, **params)
            yield from items

    def _wait_for_turn(self, operation: str) -> None:
        """A function holds one turn at a time, so no backlog of one can hold up another."""
        turns: Turns
        if operation in _RATE_LIMITS:
            turns, rate = self._shared_turns, _RATE_LIMITS[operation] * _SHARE_OF_PUBLISHED
        else:
            background = _LISTING_SHARE if operation.startswith("List") else _BACKGROUND_SHARE
            turns, rate = (
                self._own_turns,
                _OTHER_LIMITS.get(operation, _UNPUBLISHED_LIMIT)
                * (background if self.in_background else _OUR_SHARE),
            )
        now, latest = self._clock.now(), self._deadline
        turn = (
            None
            if latest and now > latest
            else turns.take(operation, now, timedelta(seconds=1 / rate), latest)
        )
        if turn is None or (latest and turn > latest):
            raise OutOfTime(operation)
        early = 0 if self.in_background else _TURNS_EARLY.get(_RATE_LIMITS.get(operation, 0), 0) / rate
        if (wait := (turn - self._clock.now()).total_seconds() - early) > 0:
            self._clock.sleep(wait)
