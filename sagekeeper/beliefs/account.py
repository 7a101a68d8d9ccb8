"""Calls to an account, waits for it, and keeps the list of what must be deleted from it."""

from collections.abc import Callable, Iterator
from typing import Any

from botocore.config import Config
from botocore.exceptions import ClientError

from sagekeeper.beliefs.belief import CannotCheck
from sagekeeper.beliefs.fields import Json
from sagekeeper.beliefs.resources import Kind, Resource

POLL_SECONDS = 15
CONSISTENT_SECONDS = 60
"""How long a read may still show what was there before a write."""
BUSY_SECONDS = 90 * 60
"""A container that does not start can keep an endpoint busy for over an hour, and nothing cancels that."""

_RETRIES = Config(retries={"mode": "standard", "max_attempts": 10})
_MISSING_CODES = ("ResourceNotFound", "ObjectNotFoundException", "NoSuchKey", "NoSuchVersion")


def code_of(error: ClientError) -> str:
    return error.response.get("Error", {}).get("Code", "")


def message_of(error: ClientError) -> str:
    return error.response.get("Error", {}).get("Message", "")


def is_missing(error: ClientError) -> bool:
    worded = any(words in message_of(error) for words in ("Could not find", "does not exist"))
    return code_of(error) in _MISSING_CODES or (code_of(error) == "ValidationException" and worded)


def is_busy(error: ClientError) -> bool:
    return any(words in message_of(error) for words in ("in-progress", "_IN_PROGRESS", "status Pending"))


def is_refusal(error: ClientError) -> bool:
    """AWS did not do it. After a fault on AWS's side, nobody knows."""
    return error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 500) < 500


class Account:
    def __init__(self, session: Any, sleep: Callable[[float], None], say: Callable[[str], None]) -> None:
        self._session = session
        self._clients: dict[str, Any] = {}
        self.region: str = session.region_name
        self.sleep = sleep
        self.say = say
        self.made: list[Resource] = []
        """All that may exist."""

    def client(self, service: str) -> Any:
        if service not in self._clients:
            self._clients[service] = self._session.client(service, config=_RETRIES)
        return self._clients[service]

    def call(self, service: str, operation: str, request: Json) -> Json:
        reply: Json = getattr(self.client(service), operation)(**request)
        return reply

    def polls(self, seconds: float) -> Iterator[float]:
        """Yields the seconds waited so far, first at once."""
        for waited in range(0, int(seconds) + 1, POLL_SECONDS):
            if waited:
                self.sleep(POLL_SECONDS)
            yield waited

    def insist(self, service: str, operation: str, request: Json) -> Json:
        """For a call that names something new, which AWS may not see yet."""
        for _ in self.polls(CONSISTENT_SECONDS):
            try:
                return self.call(service, operation, request)
            except ClientError as error:
                if not is_missing(error):
                    raise
        return self.call(service, operation, request)

    def create(self, kind: Kind, request: Json, key: Json | None = None) -> tuple[Resource, Json]:
        """Lists the resource first, since a call that is interrupted or unanswered may still have made it."""
        resource = Resource(kind, key or {field: request[field] for field in kind.key})
        self.say(f"Creating {resource}")
        self.made.append(resource)
        try:
            return resource, self.insist(kind.service, kind.create, request)
        except ClientError as error:
            # The name is this run's alone, so it was taken by a try whose reply was lost.
            if code_of(error) == "ResourceInUse" or "already exist" in message_of(error):
                return resource, {}
            if is_refusal(error) and not error.response["ResponseMetadata"].get("RetryAttempts"):
                self.made.remove(resource)
            raise

    def describe(self, resource: Resource) -> Json:
        return self.insist(resource.kind.service, resource.kind.describe, resource.key)

    def watch(self, resource: Resource) -> list[Json]:
        """Every description from just after a write until the resource is at rest, which is the last."""
        seen: list[Json] = []
        for waited in self.polls(BUSY_SECONDS):
            seen.append(self.describe(resource))
            begun = waited >= CONSISTENT_SECONDS or any(map(resource.is_busy, seen))
            if begun and not resource.is_busy(seen[-1]):
                return seen
        raise CannotCheck(
            f"{resource} is still {seen[-1][resource.kind.status]} after {waited / 60:.0f} minutes"
        )

    def in_service(self, resource: Resource) -> Json:
        """Call this once a write can be seen."""
        last = self.describe(resource)
        if resource.is_busy(last):
            last = self.watch(resource)[-1]
        if (status := last[resource.kind.status]) != "InService":
            raise CannotCheck(f"{resource} is {status}: {last.get('FailureReason', 'no reason given')}")
        return last
