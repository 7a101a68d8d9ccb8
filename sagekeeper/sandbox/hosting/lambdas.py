"""Lambda: runs one invocation at a time, with its timeout, and kills it when it crashes."""

import json
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from chalicelib.platform import Platform, Reply
from sagekeeper.sandbox.aws.account import ACCOUNT, Caller, arn
from sagekeeper.sandbox.aws.cloud import Cloud
from sagekeeper.sandbox.aws.faults import Crash
from sagekeeper.sandbox.aws.wire import Json, Request, Response
from sagekeeper.sandbox.clock import Clock
from sagekeeper.sandbox.hosting.logs import captured
from sagekeeper.sandbox.hosting.stack import STACK_NAME, Function
from sagekeeper.sandbox.sessions import local_session
from sagekeeper.sandbox.slack import Slack

Handler = Callable[[Json, Any], Any]
Ending = Literal["returned", "raised", "crashed", "timed_out", "cut_off"]

MAX_HOPS = 16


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


class Lambdas:
    """The service's whole view of the world: its clock, its AWS session and its way to Slack."""

    def __init__(self, cloud: Cloud, slack: Slack, logs: list[str], errors: list[BaseException]) -> None:
        self._cloud = cloud
        self._clock = cloud.account.clock
        self._slack = slack
        self._logs = logs
        self._errors = errors
        self._running: Invocation | None = None
        self._cold_start: Callable[[], None] = lambda: None
        self._logger = STACK_NAME
        self.session = local_session("service", self._call_aws, self.sleep)

    def deploy(self, use: Callable[[Platform], None], environ: Mapping[str, str], logger: str) -> None:
        platform = Platform(
            session=self.session, clock=self, environ=environ, post=self._post, emit=self._logs.append
        )
        self._cold_start, self._logger = lambda: use(platform), logger
        self._cold_start()

    def invoke(self, function: Function, handler: Handler, event: Json, lineage: Counter[str]) -> Result:
        lineage = lineage + Counter([function.name])
        if lineage[function.name] > MAX_HOPS and not function.may_recurse:
            self._errors.append(
                RecursionError(f"Lambda stopped {function.name} after {MAX_HOPS} hops in a loop")
            )
            return Result("cut_off")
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
        self._cold_start()
        return Result(invocation.killed)

    def now(self) -> datetime:
        return self._clock.now()

    def sleep(self, seconds: float) -> None:
        self._check_alive()
        left = self._running.get_remaining_time_in_millis() / 1000 if self._running else seconds
        self._clock.sleep(min(seconds, left))
        self._check_alive()

    def _run(self, handler: Handler, event: Json, invocation: Invocation) -> Result:
        try:
            with captured(self._logger, self._clock, self._logs, self._errors):
                # Both the event and the result cross Lambda's boundary as JSON.
                value = handler(json.loads(json.dumps(event)), invocation)
                return Result("returned", json.loads(json.dumps(value)))
        except Crash:
            return Result("crashed")
        except Exception as error:  # noqa: BLE001 - Lambda survives whatever a handler raises
            if invocation.killed is None:
                self._errors.append(error)
            return Result("raised")

    def _call_aws(self, request: Request) -> Response:
        with self._in_flight():
            return self._reach_aws(request)

    def _reach_aws(self, request: Request) -> Response:
        running = self._running
        name = running.function.name if running else None
        identity = f"arn:aws:sts::{ACCOUNT}:assumed-role/{STACK_NAME}/{name or 'service'}"
        try:
            return self._cloud.handle(
                request, Caller("service", identity, name, running.lineage if running else {})
            )
        except Crash:
            if running:
                running.killed = "crashed"
            raise

    def _post(self, url: str, body: bytes) -> Reply:
        with self._in_flight():
            return self._slack.post(url, body)

    @contextmanager
    def _in_flight(self) -> Iterator[None]:
        """A call takes effect halfway through its latency, so its reply is already old when it arrives."""
        self._check_alive()
        half = self._cloud.account.faults.latency_ms // 2
        rest = self._cloud.account.faults.latency_ms - half
        if half:
            self.sleep(half / 1000)
        yield
        if rest:
            self.sleep(rest / 1000)

    def _check_alive(self) -> None:
        """A dead process runs no `finally` block, so nothing that one does may get out."""
        if running := self._running:
            if running.killed is None and not running.get_remaining_time_in_millis():
                running.killed = "timed_out"
            if running.killed:
                raise Crash
