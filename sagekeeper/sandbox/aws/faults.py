"""The misbehaviour that has been asked for, until it is used up or cleared."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Generic, Literal, TypeVar

from sagekeeper.sandbox.aws.metrics.answers import Behaviour
from sagekeeper.sandbox.aws.server_defaults import ServerDefault

Effect = Literal["throttle", "error", "deny", "lose_reply", "crash_before", "crash_after"]
Delivery = Literal["drop", "duplicate", "shuffle", "normal"]
Outcome = Literal[
    "rolling_back",
    "failed",
    "silent_rollback",
    "internal_error",
    "invalid_role",
    "no_capacity",
    "update_rollback_failed",
    "stuck",
]
ComponentOutcome = Literal["stuck", "failed", "no_capacity"]
T = TypeVar("T")


class Crash(BaseException):
    """The caller's process is gone. No `except Exception` may stop this."""


class ReplyLost(Exception):
    """AWS did what was asked, and the caller will never hear of it."""


@dataclass(frozen=True)
class Refusal:
    code: str
    message: str


@dataclass
class Armed(Generic[T]):
    value: T
    skip: int
    times: int


def draw(armed: list[Armed[T]]) -> T | None:
    """Counts one occasion against every fault, and spends the first that is ready."""
    ready = next((fault for fault in armed if not fault.skip and fault.times), None)
    for fault in armed:
        fault.skip = max(0, fault.skip - 1)
    if ready is None:
        return None
    ready.times -= 1
    return ready.value


@dataclass
class Faults:
    operations: dict[str, list[Armed[Effect | Refusal]]] = field(default_factory=dict)
    server_defaults: list[ServerDefault] = field(default_factory=list)
    outcomes: list[Armed[Outcome]] = field(default_factory=list)
    component_outcomes: list[Armed[ComponentOutcome]] = field(default_factory=list)
    quota: dict[str, int] = field(default_factory=dict)
    events: Delivery = "normal"
    latency_ms: int = 0
    overlap_seed: int | None = None
    trail: bool = True
    empty_pages: bool = False
    strict_deregistration: bool = False
    orphan_components: bool = False
    model_monitor: bool = True
    schedule_status: dict[str, str] = field(default_factory=dict)
    monitoring_run: dict[str, str] = field(default_factory=dict)
    """Like `schedule_status`, by the schedule's name in lower case."""
    slack_status: int = 200
    slack_refuses_blocks: bool = False
    slack_error: str | None = None
    failed_entries: int = 0
    traffic: dict[str, float] = field(default_factory=dict)
    """Requests a minute, by the endpoint's name in lower case."""
    behaviours: list[tuple[str, Behaviour]] = field(default_factory=list)
    """Text in an image or artifact, and how such a model answers. The last that matches wins."""
    on_clear: list[Callable[[], None]] = field(default_factory=list)
    """Undoes the faults that changed a resource."""
