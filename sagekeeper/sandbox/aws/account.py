"""What every simulated service shares: the account, its time, its event bus and who is calling."""

import itertools
import random
import uuid
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Literal

from sagekeeper.sandbox.aws.faults import Faults
from sagekeeper.sandbox.aws.server_defaults import filled
from sagekeeper.sandbox.aws.wire import Json
from sagekeeper.sandbox.clock import Clock

ACCOUNT = "123456789012"
REGION = "us-east-1"

_EVENT_SECONDS = 1.0
_SHUFFLE_SECONDS = 20.0


@dataclass
class Place:
    account: str = ACCOUNT
    region: str = REGION


HERE = Place()
"""The account and region that are simulated. Like moto's state, they belong to the process."""


def arn(service: str, resource: str) -> str:
    return f"arn:aws:{service}:{HERE.region}:{HERE.account}:{resource}"


def user_arn(access_key: str | None) -> str:
    return f"arn:aws:iam::{HERE.account}:user/{access_key or 'sandbox'}"


@dataclass(frozen=True)
class Caller:
    kind: Literal["service", "external"]
    arn: str
    function: str | None = None
    lineage: Mapping[str, int] = field(default_factory=dict)
    """How often each function has run in the chain of messages that led to this call."""
    policy: Json | None = None
    """All that its role allows. Without one, nothing is checked."""


class Account:
    def __init__(self, clock: Clock) -> None:
        self.clock = clock
        self.faults = Faults()
        self.caller: Caller | None = None
        self.events: list[Json] = []
        self.recorded_calls: list[Json] = []
        """What CloudTrail's lookup can find."""
        self.subscribers: list[Callable[[Json], None]] = []
        self._ids = itertools.count(1)
        self._chance = random.Random(0)

    @property
    def service_is_calling(self) -> bool:
        return self.caller is not None and self.caller.kind == "service"

    def filled(self, request: Json, *operations: str) -> Json:
        return filled(request, self.faults.server_defaults, *operations)

    def new_id(self) -> str:
        return str(uuid.uuid5(uuid.NAMESPACE_OID, str(next(self._ids))))

    def timestamp(self) -> str:
        return self.clock.now().strftime("%Y-%m-%dT%H:%M:%SZ")

    def event(self, source: str, detail_type: str, resources: list[str], detail: Json) -> Json:
        return {
            "version": "0",
            "id": self.new_id(),
            "detail-type": detail_type,
            "source": source,
            "account": HERE.account,
            "time": self.timestamp(),
            "region": HERE.region,
            "resources": resources,
            "detail": detail,
        }

    def publish(self, event: Json, delay: float = _EVENT_SECONDS) -> None:
        self.events.append(event)
        for subscriber in self.subscribers:
            for extra in self._extra_delays():
                self.clock.invoke_after(delay + extra, partial(subscriber, event))

    def clear_faults(self) -> None:
        cleared, self.faults = self.faults, Faults()
        for undo in cleared.on_clear:
            undo()

    def _extra_delays(self) -> list[float]:
        match self.faults.events:
            case "drop":
                return []
            case "duplicate":
                return [0, _EVENT_SECONDS]
            case "shuffle":
                return [self._chance.uniform(0, _SHUFFLE_SECONDS)]
            case "normal":
                return [0]
