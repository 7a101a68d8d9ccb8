"""One function's processes. Each sends all its requests and pauses here, as lines of JSON."""

import base64
import json
import os
import subprocess
import sys
import threading
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from sagekeeper.sandbox.aws.faults import ReplyLost
from sagekeeper.sandbox.aws.wire import Json, Request, Response
from sagekeeper.sandbox.hosting.lambdas import Invocation, Lambdas

_BOOTSTRAP = Path(__file__).with_name("bootstrap.py")
_CONTEXT = (
    "aws_request_id",
    "function_name",
    "function_version",
    "invoked_function_arn",
    "memory_limit_in_mb",
    "log_group_name",
    "log_stream_name",
    "deadline",
)
_AS_IN_LAMBDA = {
    "AWS_ACCESS_KEY_ID": "service",
    "AWS_SECRET_ACCESS_KEY": "not-a-secret",
    "AWS_SESSION_TOKEN": "not-a-token",
    "AWS_CONFIG_FILE": os.devnull,
    "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    "AWS_EC2_METADATA_DISABLED": "true",
    "TZ": "UTC",
}


class FunctionError(Exception):
    """What a function's process raised, with its traceback, or how it died."""


class Processes:
    """A handler. A process serves one invocation at a time, and stays warm unless that is killed."""

    def __init__(self, lambdas: Lambdas, task: Path, environ: Mapping[str, str]) -> None:
        self._lambdas, self._task = lambdas, task
        # Some builds of Python find their own library by this variable.
        linker = {name: value for name, value in os.environ.items() if name == "LD_LIBRARY_PATH"}
        self._environ = {**linker, **_AS_IN_LAMBDA, **environ}
        self._warm: list[subprocess.Popen[bytes]] = []

    def __call__(self, event: Json, invocation: Invocation) -> object:
        if not self._lambdas.updated_environ.items() <= self._environ.items():
            self.close()
            self._environ |= self._lambdas.updated_environ
        process = self._warm.pop() if self._warm else self._start()
        message: Json = {"event": event, "context": {name: getattr(invocation, name) for name in _CONTEXT}}
        try:
            while (said := self._exchange(process, message, invocation))["kind"] not in (
                "returned",
                "raised",
            ):
                message = self._answer(said)
        except BaseException:
            _stop(process)
            raise
        self._warm.append(process)
        if said["kind"] == "raised":
            raise FunctionError(f"{invocation.function.name} failed:\n{said['traceback']}")
        return said["value"]

    def close(self) -> None:
        while self._warm:
            _stop(self._warm.pop())

    def _start(self) -> subprocess.Popen[bytes]:
        """With no site folders and no PYTHON variables, only the standard library is on its path."""
        return subprocess.Popen(
            [sys.executable, "-I", "-S", "-B", _BOOTSTRAP],
            cwd=self._task,
            env=self._environ,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            # Ctrl-C is for the sandbox, which then stops its functions.
            start_new_session=True,
        )

    def _exchange(self, process: subprocess.Popen[bytes], message: Json, invocation: Invocation) -> Json:
        """Code takes no simulated time, so one that never answers is stopped by the machine's clock."""
        assert process.stdin is not None
        assert process.stdout is not None
        watchdog = threading.Timer(invocation.function.timeout, process.kill)
        watchdog.start()
        try:
            with suppress(BrokenPipeError):
                process.stdin.write(json.dumps(message | {"now": invocation.clock.epoch()}).encode() + b"\n")
                process.stdin.flush()
            line = process.stdout.readline()
        finally:
            watchdog.cancel()
        if not line:
            raise FunctionError(f"{invocation.function.name} exited or hung (status {process.wait()})")
        said: Json = json.loads(line)
        self._lambdas.logs += said["log"].splitlines()
        return said

    def _answer(self, said: Json) -> Json:
        if said["kind"] == "sleep":
            self._lambdas.sleep(said["seconds"])
            return {}
        try:
            reply = self._send(
                said["host"], said["method"], said["target"], said["headers"], base64.b64decode(said["body"])
            )
        except (ReplyLost, OSError):
            return {"status": None}
        return {
            "status": reply.status,
            "headers": dict(reply.headers),
            "body": base64.b64encode(reply.body).decode(),
        }

    def _send(self, host: str, method: str, target: str, headers: Json, body: bytes) -> Response:
        if not host.endswith(".amazonaws.com"):
            token = headers.get("authorization", "").removeprefix("Bearer ") or None
            status, text, retry_after = self._lambdas.post(f"https://{host}{target}", body, token)
            return Response(status, text.encode(), {"Retry-After": retry_after} if retry_after else {})
        # The simulated S3 takes the bucket from the path.
        bucket = host.rpartition(".s3.")[0]
        return self._lambdas.call_aws(
            Request(method, f"/{bucket}{target}" if bucket else target, headers, body)
        )


def _stop(process: subprocess.Popen[bytes]) -> None:
    with suppress(BrokenPipeError), process:
        process.kill()
