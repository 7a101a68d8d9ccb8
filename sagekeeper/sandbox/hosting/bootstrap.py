"""The program of a function's process, in place of Lambda's runtime. Its folder is the unpacked zip.

Everything runs as it ships, down to botocore's endpoints and signatures. Only urllib3's last step, the
clock and the log lead to the sandbox. This file may import nothing but the standard library and the zip.
"""

import base64
import importlib
import io
import json
import os
import random
import sys
import time
import traceback
from datetime import UTC, datetime
from types import SimpleNamespace
from typing import Any

Json = dict[str, Any]


class Sandbox:
    """The other end of the pipes. It is also the service's clock."""

    def __init__(self) -> None:
        self._incoming, self._outgoing = sys.stdin.buffer, sys.stdout.buffer
        self.log = io.StringIO()
        self.epoch = 0.0

    def receive(self) -> Json:
        if not (line := self._incoming.readline()):
            os._exit(0)
        message: Json = json.loads(line)
        self.epoch = message["now"]
        return message

    def ask(self, **message: Any) -> Json:
        line = json.dumps(message | {"log": self.log.getvalue()})
        self.log.truncate(self.log.seek(0))
        self._outgoing.write(line.encode() + b"\n")
        self._outgoing.flush()
        return self.receive()

    def now(self) -> datetime:
        return datetime.fromtimestamp(self.epoch, UTC)

    def sleep(self, seconds: float) -> None:
        self.ask(kind="sleep", seconds=seconds)


def _refuse_the_network(event: str, _: object) -> None:
    if event in ("socket.connect", "socket.getaddrinfo", "socket.sendto"):
        raise OSError("a function in the sandbox cannot reach the network")


def _divert_requests(sandbox: Sandbox) -> None:
    urllib3 = importlib.import_module("urllib3")

    def urlopen(
        pool: Any, method: str, url: str, body: Any = None, headers: Any = None, **options: Any
    ) -> Any:
        sent = {k.lower(): v.decode() if isinstance(v, bytes) else v for k, v in (headers or {}).items()}
        content = body.read() if hasattr(body, "read") else body or b""
        content = base64.b64encode(content.encode() if isinstance(content, str) else content).decode()
        reply = sandbox.ask(
            kind="request", host=pool.host, method=method, target=url, headers=sent, body=content
        )
        if reply["status"] is None:
            raise urllib3.exceptions.ReadTimeoutError(pool, url, "Read timed out.")
        return urllib3.HTTPResponse(
            io.BytesIO(base64.b64decode(reply["body"])),
            reply["headers"],
            reply["status"],
            preload_content=options.get("preload_content", True),
            request_method=method,
        )

    urllib3.HTTPConnectionPool.urlopen = urlopen


def _load(sandbox: Sandbox) -> Any:
    _divert_requests(sandbox)
    module, _, name = os.environ["_HANDLER"].rpartition(".")
    handler = getattr(importlib.import_module(module), name)
    platform = importlib.import_module("chalicelib.platform").Platform(clock=sandbox, chance=random.Random(0))
    importlib.import_module("chalicelib.wiring").use(platform)
    return handler


def _context(sandbox: Sandbox, fields: Json) -> SimpleNamespace:
    def remaining() -> int:
        return max(0, round(1000 * float(fields["deadline"] - sandbox.epoch)))

    return SimpleNamespace(**fields, get_remaining_time_in_millis=remaining)


def main() -> None:
    sandbox, handler = Sandbox(), None
    sys.path.insert(0, os.getcwd())  # noqa: PTH109
    sys.stdout = sys.stderr = sandbox.log
    sys.addaudithook(_refuse_the_network)
    # For botocore's pauses between retries, and the times in the log.
    vars(time).update(
        sleep=sandbox.sleep, time=lambda: sandbox.epoch, time_ns=lambda: int(sandbox.epoch * 1e9)
    )
    random.seed(0)
    invocation = sandbox.receive()
    while True:
        try:
            handler = handler or _load(sandbox)
            value = handler(invocation["event"], _context(sandbox, invocation["context"]))
            invocation = sandbox.ask(kind="returned", value=value)
        except Exception:  # noqa: BLE001 - Lambda's runtime survives whatever a handler raises
            invocation = sandbox.ask(kind="raised", traceback=traceback.format_exc())


if __name__ == "__main__":
    main()
