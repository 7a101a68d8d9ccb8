"""The sandbox as Python sees it. The HTTP server is a thin layer over this."""

import json
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from datetime import datetime
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self

import boto3

from sagekeeper.project import project_root
from sagekeeper.sandbox.aws.account import ACCOUNT, REGION, Caller, user_arn
from sagekeeper.sandbox.aws.cloud import Call, Cloud
from sagekeeper.sandbox.aws.places import move_to
from sagekeeper.sandbox.aws.sqs import DeadLetter
from sagekeeper.sandbox.aws.wire import Json, Request, Response, json_response
from sagekeeper.sandbox.clock import Clock
from sagekeeper.sandbox.controls import BadControl, FaultBody, apply_fault, read
from sagekeeper.sandbox.hosting.deployment import Code, deploy, install_slack_app, provision
from sagekeeper.sandbox.hosting.gateway import Gateway
from sagekeeper.sandbox.hosting.lambdas import Lambdas
from sagekeeper.sandbox.hosting.package import Package
from sagekeeper.sandbox.hosting.source import Source
from sagekeeper.sandbox.hosting.stack import Stack
from sagekeeper.sandbox.hosting.upstreams import name_upstreams, refusal_of_downstream
from sagekeeper.sandbox.sessions import local_session
from sagekeeper.sandbox.slack import Slack


class Sandbox:
    """An empty AWS account with the stack's table, queues and webhook, on a clock that only `advance` moves.

    moto's state and the service's wiring belong to the process, so use one sandbox at a time.
    """

    def __init__(
        self,
        parameters: Mapping[str, str] | None = None,
        service: bool = True,
        project: Path | None = None,
        package: Path | None = None,
        account: str = ACCOUNT,
        region: str = REGION,
    ) -> None:
        """The functions run from the `package` if there is one, and else from the source."""
        move_to(account, region)
        self._code: Code = Package(package) if package else Source(project or project_root())
        self._stack = Stack.with_every_grant(self._code.template, parameters or {})
        self._clock = Clock()
        self._cloud = Cloud(self._clock)
        self._webhook = Slack(self._cloud.account)
        self._gateway: Gateway | None = None
        self._clients: dict[str, Any] = {}
        self._closed = False
        # Held by whoever acts from outside, so that nothing lands in the middle of an invocation.
        self._turn = threading.RLock()

        self.calls: list[Call] = self._cloud.calls
        self.events: list[Json] = self._cloud.account.events
        self.slack: list[Json] = self._webhook.payloads
        self.slack_urls: list[str] = self._webhook.urls
        self.dead_letters: list[DeadLetter] = self._cloud.sqs.dead_letters
        self.on_call: list[Callable[[Call], None]] = self._cloud.listeners
        self.parameters: Mapping[str, str] = self._stack.parameters
        self.logs: list[str] = []
        self.errors: list[BaseException] = []
        self.environ: Mapping[str, str] = self._stack.environment()

        provision(self._cloud, self._stack)
        links = self._cloud.links
        links.take_parameter(self.parameters.get("UpstreamStacks", ""))
        links.on_new_name.append(lambda: name_upstreams(links, self._stack, self._lambdas))
        if service:
            self.start_service()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Later calls fail, since they would reach the next sandbox's table."""
        with self._turn:
            self._closed = True
            if self._gateway:
                self._lambdas.close()
            self._code.close()
            move_to()

    def start_service(self) -> None:
        with self._turn:
            if self._gateway is None:
                self._gateway = deploy(self._cloud, self._stack, self._code, self._lambdas)

    @cached_property
    def session(self) -> boto3.Session:
        return local_session("sandbox", self.call_aws, self._clock.sleep)

    @property
    def service_session(self) -> boto3.Session:
        """Calls as the service does: with its faults, rate limits and stale reads."""
        return self._lambdas.session

    def client(self, name: str) -> Any:
        if name not in self._clients:
            session: Any = self.session
            self._clients[name] = session.client(name)
        return self._clients[name]

    def now(self) -> datetime:
        return self._clock.now()

    def advance(self, seconds: float) -> None:
        with self._turn:
            self._check_open()
            self._clock.advance(seconds)

    def api(
        self, method: str, path: str, body: object = None, headers: Mapping[str, str] | None = None
    ) -> Response:
        return self.call_api(_request(method, path, body, headers))

    def api_after(self, seconds: float, method: str, path: str, body: object = None) -> Future[Response]:
        """A request that arrives during a later `advance`. If invocations overlap, so can several of these."""
        reply: Future[Response] = Future()
        with self._turn:
            self._clock.invoke_after(seconds, partial(self._begin, _request(method, path, body), reply))
        return reply

    def call_api(self, request: Request) -> Response:
        reply: Future[Response] = Future()
        with self._turn:
            self._check_open()
            self._begin(request, reply)
            self._clock.advance_until(reply.done)
        return reply.result()

    def call_aws(self, request: Request) -> Response:
        with self._turn:
            self._check_open()
            return self._cloud.handle(request, Caller("external", user_arn(request.access_key)))

    def emit(self, event: Json) -> None:
        with self._turn:
            self._cloud.account.publish(json.loads(json.dumps(event)))

    def fault(self, body: object) -> None:
        """Raises BadControl, a ValueError, and changes nothing if the body is wrong."""
        with self._turn:
            apply_fault(self._cloud, body)
            if read(FaultBody, body).slack_app:
                install_slack_app(self._cloud, self._stack)

    def click(self, ts: str, label: str, user: str) -> Response:
        """Presses a button in Slack and confirms. Raises BadControl if the message has no such button."""
        return self.call_api(self.click_request(ts, label, user))

    def click_request(self, ts: str, label: str, user: str) -> Request:
        with self._turn:
            try:
                return self._webhook.app.click(ts, label, user)
            except LookupError as error:
                raise BadControl(str(error)) from None

    def clear_faults(self) -> None:
        with self._turn:
            self._cloud.account.clear_faults()

    @cached_property
    def _lambdas(self) -> Lambdas:
        return Lambdas(self._cloud, self._webhook, self.logs, self.errors)

    def _begin(self, request: Request, reply: Future[Response]) -> None:
        if refusal := refusal_of_downstream(self._stack, request):
            reply.set_result(refusal)
        elif gateway := self._gateway:
            self._lambdas.start(lambda: reply.set_result(gateway.handle(request)))
        else:
            reply.set_result(
                json_response(503, {"message": "The service has not been started in this sandbox."})
            )

    def _check_open(self) -> None:
        if self._closed:
            raise RuntimeError("this sandbox is closed")


def _request(method: str, path: str, body: object, headers: Mapping[str, str] | None = None) -> Request:
    content = body if isinstance(body, bytes) else b"" if body is None else json.dumps(body).encode()
    sent = {"content-type": "application/json"} if content else {}
    sent |= {name.lower(): value for name, value in (headers or {}).items()}
    return Request(method.upper(), path, sent, content)
