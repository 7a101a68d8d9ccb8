"""Runs real commands and AWS calls against a sandbox, and shows what comes of them."""

import html
import json
import shlex
from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Any

from chalicelib.platform import Platform
from sagekeeper.cli.outcome import Exit, Failure
from sagekeeper.cli.shell import Shell
from sagekeeper.cli.terminal import Terminal
from sagekeeper.sandbox.core import Sandbox

Run = Callable[[Sequence[str], Shell], int]

_SIMULATED_SECONDS_A_POLL = 60


class _Clock:
    """For the commands that read AWS themselves, and wait to stay within its rate limits."""

    def __init__(self, box: Sandbox) -> None:
        self._box = box

    def now(self) -> datetime:
        return self._box.now()

    def sleep(self, seconds: float) -> None:
        self._box.advance(seconds)


class Stage:
    def __init__(self, box: Sandbox, out: Terminal, run: Run) -> None:
        self.box = box
        self.out = out
        self.sagemaker: Any = box.client("sagemaker")
        self._run = run
        self._scenes = 0
        self._messages_shown = 0

    def scene(self, title: str) -> None:
        self._scenes += 1
        self.out.say()
        self.out.say((f"{self._scenes}. {title}", "bold reverse"))

    def tell(self, words: str) -> None:
        self.out.say((words, "italic"))

    def command(self, line: str, expect: Exit = Exit.FINE) -> None:
        self.out.say((f"$ sagekeeper {line}", "bold cyan"))
        shell = Shell(
            transport=self._send,
            platform=Platform(session=self.box.session, clock=_Clock(self.box)),
            wait=lambda _: self._advance(_SIMULATED_SECONDS_A_POLL),
        )
        code = self._run(shlex.split(line), shell)
        self._advance(0)
        if code != expect:
            raise Failure(f"The demo expected exit status {expect:d} from that command, and got {code}.")
        self.wait(5)

    def wait(self, seconds: float) -> None:
        """Lets simulated time pass, and shows what Slack was told meanwhile."""
        self._advance(seconds)
        for payload in self.box.slack[self._messages_shown :]:
            first, *rest = html.unescape(payload["text"]).splitlines()
            self.out.say(("  Slack │ ", "magenta"), (first, "bold"))
            for line in rest:
                self.out.say(("        │ ", "magenta"), line)
        self._messages_shown = len(self.box.slack)

    def invoke(self, endpoint: str, expect: str, **target: str) -> None:
        runtime: Any = self.box.client("sagemaker-runtime")
        answer = json.load(runtime.invoke_endpoint(EndpointName=endpoint, Body=b"1,2,3", **target)["Body"])
        said = f"variant {answer['variant']}, serving {answer['model_data']}"
        said += f" with ETag {answer['etag']}" if "etag" in answer else ""
        self.out.say(("  InvokeEndpoint ", "green"), f"{' '.join([endpoint, *target.values()])} → {said}")
        if expect not in said:
            raise Failure(f"The demo expected {endpoint} to serve {expect}.")

    def _advance(self, seconds: float) -> None:
        self.box.advance(seconds)
        if self.box.errors:
            raise Failure(f"The demo cannot go on: {self.box.errors[0]}")

    def _send(self, method: str, path: str, body: bytes | None, headers: dict[str, str]) -> tuple[int, bytes]:
        reply = self.box.api(method, path, body, headers)
        return reply.status, json.dumps(reply.json).encode()
