"""Lambda: runs invocations, one at a time or overlapping, with their timeouts, and kills those that crash."""

import json
import random
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal
from urllib.parse import urlsplit

from chalicelib.platform import Platform, Reply, log
from sagekeeper.sandbox.aws.account import HERE, Caller, arn
from sagekeeper.sandbox.aws.cloud import Cloud
from sagekeeper.sandbox.aws.faults import Crash, ReplyLost
from sagekeeper.sandbox.aws.wire import Json, Request, Response
from sagekeeper.sandbox.clock import Action, Clock
from sagekeeper.sandbox.hosting.logs import captured
from sagekeeper.sandbox.hosting.stack import STACK_NAME, Function
from sagekeeper.sandbox.hosting.strands import Strands
from sagekeeper.sandbox.sessions import local_session
from sagekeeper.sandbox.slack import Slack

Handler = Callable[[Json, Any], Any]
Ending = Literal["returned", "raised", "crashed", "timed_out", "cut_off"]

MAX_HOPS = 16

_COLD_START_SECONDS = 1
_LONGEST_START_MS = 100
_LONGEST_JITTER_MS = 4


@dataclass(frozen=True)
class Result:
    ending: Ending
    value: Any = None


@dataclass
class Invocation:
    """Also the `context` that a handler is given."""

    function: Function
    aws_request_id: str
    clock: Clock
    deadline: float
    lineage: Mapping[str, int]
    killed: Ending | None = None

    def __post_init__(self) -> None:
        self.function_name = f"{STACK_NAME}-{self.function.name}"
        self.function_version = "$LATEST"
        self.invoked_function_arn = arn("lambda", f"function:{self.function_name}")
        self.memory_limit_in_mb = self.function.memory
        self.log_group_name = f"/aws/lambda/{self.function_name}"
        self.log_stream_name = self.aws_request_id

    def get_remaining_time_in_millis(self) -> int:
        return max(0, round((self.deadline - self.clock.epoch()) * 1000))


@dataclass
class _Container:
    """What a process keeps to itself: the service as it was built on this platform, and its log's keys."""

    platform: Platform
    log_keys: Json = field(default_factory=lambda: dict(_formatter().log_format))


def _formatter() -> Any:
    return log.registered_formatter


class Lambdas:
    """The service's whole view of the world: its clock, its AWS session and its way to Slack."""

    def __init__(self, cloud: Cloud, slack: Slack, logs: list[str], errors: list[BaseException]) -> None:
        self._cloud = cloud
        self._clock = cloud.account.clock
        self._slack = slack
        self.logs = logs
        self._errors = errors
        self._running: Invocation | None = None
        self._use: Callable[[Platform], None] = lambda _: None
        self._environ: Mapping[str, str] = {}
        self.updated_environ: Mapping[str, str] = {}
        self._updated_grants: dict[str, list[Json]] = {}
        self._logger = STACK_NAME
        self._strands = Strands(self._clock)
        self._chances: dict[int | None, random.Random] = {}
        self._warm: dict[str, list[_Container]] = defaultdict(list)
        self.session = local_session("service", self.call_aws, self.sleep)
        # Invocations that run one at a time all use this container.
        self._home = self._container = _Container(self._new_platform())

    @property
    def overlapping(self) -> bool:
        return self._cloud.account.faults.overlap_seed is not None

    def deploy(self, use: Callable[[Platform], None], environ: Mapping[str, str], logger: str) -> None:
        self._use, self._environ, self._logger = use, environ, logger
        self._start_afresh()

    def update(self, environ: Mapping[str, str], grants: dict[str, list[Json]]) -> None:
        """As an update of the stack does, it adds variables and grants, and leaves no container warm."""
        self.updated_environ, self._updated_grants = environ, grants
        self._warm.clear()
        self._start_afresh()

    def start(self, work: Action) -> None:
        """Work that invokes a function. If invocations overlap, it goes on while the clock does."""
        if self.overlapping:
            self._strands.start(work)
        else:
            work()

    def close(self) -> None:
        self._strands.close()

    def invoke(self, function: Function, handler: Handler, event: Json, lineage: Counter[str]) -> Result:
        lineage = lineage + Counter([function.name])
        if lineage[function.name] > MAX_HOPS and not function.may_recurse:
            self._errors.append(
                RecursionError(f"Lambda stopped {function.name} after {MAX_HOPS} hops in a loop")
            )
            return Result("cut_off")
        if self._strands.inside:
            return self._invoke_in_own_container(function, handler, event, lineage)
        result = self._invoke(function, handler, event, lineage)
        if result.ending in ("crashed", "timed_out"):
            self._start_afresh()
        return result

    def _invoke_in_own_container(
        self, function: Function, handler: Handler, event: Json, lineage: Counter[str]
    ) -> Result:
        warm = self._warm[function.name]
        wait = self._chance.randint(0, _LONGEST_START_MS) / 1000 + (0 if warm else _COLD_START_SECONDS)
        container = warm.pop() if warm else _Container(self._new_platform())
        self._pause(wait)
        self._enter(container, None)
        try:
            result = self._invoke(function, handler, event, lineage)
        finally:
            self._enter(self._home, None)
        if result.ending in ("returned", "raised"):
            warm.append(container)
        return result

    def _invoke(self, function: Function, handler: Handler, event: Json, lineage: Counter[str]) -> Result:
        deadline = self._clock.epoch() + function.timeout
        self._running = invocation = Invocation(
            function, self._cloud.account.new_id(), self._clock, deadline, lineage
        )
        try:
            result = self._run(handler, event, invocation)
        finally:
            self._running = None
        if invocation.killed is None:
            return result
        if invocation.killed == "timed_out":
            self._errors.append(TimeoutError(f"{function.name} timed out after {function.timeout} seconds"))
        return Result(invocation.killed)

    def now(self) -> datetime:
        return self._clock.now()

    def sleep(self, seconds: float) -> None:
        self._check_alive()
        left = self._running.get_remaining_time_in_millis() / 1000 if self._running else seconds
        self._pause(min(seconds, left))
        self._check_alive()

    def _pause(self, seconds: float) -> None:
        if not self._strands.inside:
            self._clock.sleep(seconds)
            return
        container, running = self._container, self._running
        self._enter(self._home, None)
        try:
            self._strands.sleep(seconds)
        finally:
            self._enter(container, running)

    def _enter(self, container: _Container, running: Invocation | None) -> None:
        """All containers share one Python process, so what is global to it changes hands here."""
        self._container.log_keys = _formatter().log_format
        self._container, self._running = container, running
        _formatter().log_format = container.log_keys
        self._use(container.platform)

    def _start_afresh(self) -> None:
        self._home.platform = self._new_platform()
        self._use(self._home.platform)

    def _new_platform(self) -> Platform:
        return Platform(
            session=self.session,
            clock=self,
            environ={**self._environ, **self.updated_environ},
            post=self.post,
            fetch=self.fetch,
            emit=self.logs.append,
            chance=random.Random(self._chance.random()),
        )

    @property
    def _chance(self) -> random.Random:
        seed = self._cloud.account.faults.overlap_seed
        if seed not in self._chances:
            self._chances[seed] = random.Random(seed or 0)
        return self._chances[seed]

    def _run(self, handler: Handler, event: Json, invocation: Invocation) -> Result:
        try:
            with captured(self._logger, self._clock, self.logs, self._errors):
                # Both the event and the result cross Lambda's boundary as JSON.
                value = handler(json.loads(json.dumps(event)), invocation)
                return Result("returned", json.loads(json.dumps(value)))
        except Crash:
            return Result("crashed")
        except Exception as error:  # noqa: BLE001 - Lambda survives whatever a handler raises
            if invocation.killed is None:
                self._errors.append(error)
            return Result("raised")

    def call_aws(self, request: Request) -> Response:
        with self._in_flight():
            return self._reach_aws(request)

    def _reach_aws(self, request: Request) -> Response:
        running = self._running
        name = running.function.name if running else None
        identity = f"arn:aws:sts::{HERE.account}:assumed-role/{STACK_NAME}/{name or 'service'}"
        try:
            lineage, policy = (running.lineage, running.function.policy) if running else ({}, None)
            if request.signed_for == "execute-api":
                # It is signed with another stack's role, and not the function's.
                name, policy = None, None
            elif policy and name in self._updated_grants:
                policy = {"Statement": [*policy["Statement"], *self._updated_grants[name]]}
            return self._cloud.handle(request, Caller("service", identity, name, lineage, policy))
        except Crash:
            if running:
                running.killed = "crashed"
            raise

    def fetch(self, url: str, headers: dict[str, str]) -> tuple[int, bytes]:
        parts, sent = urlsplit(url), {name.lower(): value for name, value in headers.items()}
        try:
            reply = self.call_aws(Request("GET", f"{parts.path}?{parts.query}", sent, b""))
        except ReplyLost:
            raise OSError("no reply") from None
        return reply.status, reply.body

    def post(self, url: str, body: bytes, token: str | None = None) -> Reply:
        with self._in_flight():
            return self._slack.post(url, body, token)

    @contextmanager
    def _in_flight(self) -> Iterator[None]:
        """A call takes effect on its way, so its reply is already old when it arrives."""
        self._check_alive()
        latency = self._cloud.account.faults.latency_ms
        there = latency // 2
        if self._strands.inside:
            latency += self._chance.randint(0, _LONGEST_JITTER_MS)
            there = self._chance.randint(0, latency)
        if there:
            self.sleep(there / 1000)
        yield
        if latency > there:
            self.sleep((latency - there) / 1000)

    def _check_alive(self) -> None:
        """A dead process runs no `finally` block, so nothing that one does may get out."""
        if running := self._running:
            if running.killed is None and not running.get_remaining_time_in_millis():
                running.killed = "timed_out"
            if running.killed:
                raise Crash
