"""Serves a sandbox on loopback: AWS at /, the service at /api and the controls at /_sandbox."""

import json
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from functools import partial
from typing import Any

import werkzeug
from werkzeug.serving import WSGIRequestHandler, make_server

from sagekeeper.sandbox.aws.wire import Request, Response, json_response
from sagekeeper.sandbox.controls import AdvanceBody, BadControl, ClickBody, read
from sagekeeper.sandbox.core import Sandbox
from sagekeeper.sandbox.hosting.gateway import STAGE

HOST = "127.0.0.1"
SPEED = 100
"""Simulated seconds in a real one, when the clock is running."""

_BEAT_SECONDS = 0.02
_CONTROLS = (
    "GET health, POST advance, GET slack, POST slack/click, GET or DELETE calls, POST or DELETE faults"
)


class _QuietHandler(WSGIRequestHandler):
    def send_response(self, code: int, message: str | None = None) -> None:
        """Without the machine's date, and without a log line: the terminal is the caller's."""
        self.send_response_only(code, message)


@contextmanager
def serve(sandbox: Sandbox, port: int, running: bool) -> Iterator[str]:
    """Yields the base URL. Port 0 takes any free one; a port in use raises OSError."""
    application = werkzeug.Request.application(partial(_respond, sandbox))
    # Left to bind for itself, werkzeug looks up the host's name, and exits the process on failure.
    with socket.create_server((HOST, port)) as listener:
        port = listener.getsockname()[1]
        server = make_server(
            HOST, port, application, True, request_handler=_QuietHandler, fd=listener.fileno()
        )
    stopping = threading.Event()
    threads = [threading.Thread(target=server.serve_forever, args=(_BEAT_SECONDS,), daemon=True)]
    if running:
        threads.append(threading.Thread(target=_run_clock, args=(sandbox, stopping), daemon=True))
    for thread in threads:
        thread.start()
    try:
        yield f"http://{HOST}:{port}"
    finally:
        stopping.set()
        server.shutdown()
        for thread in threads:
            thread.join()


def _run_clock(sandbox: Sandbox, stopping: threading.Event) -> None:
    while not stopping.wait(_BEAT_SECONDS):
        sandbox.advance(_BEAT_SECONDS * SPEED)


def _respond(sandbox: Sandbox, received: werkzeug.Request) -> werkzeug.Response:
    target, body = received.environ["RAW_URI"], received.get_data()
    headers = {name.lower(): value for name, value in received.headers.items()}
    request = Request(received.method, target, headers, body)
    match request.path.split("/")[1:]:
        case ["_sandbox", *control]:
            response = _control(sandbox, request, "/".join(control))
        case [first, *_] if first == STAGE:
            response = sandbox.call_api(
                Request(request.method, target.removeprefix(f"/{STAGE}"), headers, body)
            )
        case _:
            response = sandbox.call_aws(request)
    reply = werkzeug.Response(response.body, response.status)
    # Set afterwards, so that the length that S3 reports for a HEAD request survives.
    reply.headers.update(response.dated(sandbox.now()).headers)
    return reply


def _control(sandbox: Sandbox, request: Request, name: str) -> Response:
    try:
        match request.method, name:
            case "GET", "slack":
                return json_response(200, list(sandbox.slack))
            case "POST", "slack/click":
                return sandbox.click(**read(ClickBody, _json(request)).model_dump())
            case "GET", "calls":
                calls = [asdict(call) | {"at": call.at.isoformat()} for call in list(sandbox.calls)]
                return json_response(200, calls)
            case "DELETE", "calls":
                sandbox.calls.clear()
            case "POST", "advance":
                sandbox.advance(read(AdvanceBody, _json(request)).seconds)
            case "POST", "faults":
                sandbox.fault(_json(request))
            case "DELETE", "faults":
                sandbox.clear_faults()
            case asked if asked != ("GET", "health"):
                return _error(404, "not_found", f"{request.method} {name} is not one of: {_CONTROLS}")
    except BadControl as error:
        return _error(400, "bad_control", str(error))
    return json_response(200, {"now": sandbox.now().isoformat()})


def _json(request: Request) -> Any:
    try:
        return json.loads(request.body)
    except (ValueError, RecursionError) as error:
        raise BadControl(f"the body is not JSON: {error}") from None


def _error(status: int, code: str, message: str) -> Response:
    return json_response(status, {"error": {"code": code, "message": message, "details": []}})
