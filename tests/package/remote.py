"""A sandbox in another process, with the installed command beside it, as a user has them."""

import json
import os
import shlex
import subprocess
import urllib.request
from contextlib import contextmanager
from datetime import datetime
from functools import cache
from types import SimpleNamespace
from urllib.error import HTTPError

import boto3


class Remote:
    """Has as much of a Sandbox as a World needs."""

    def __init__(self, command, url, folder):
        self._command, self._url, self.folder = command, url, folder
        self.client = cache(lambda name: boto3.client(name, endpoint_url=url))
        self.logs = []

    def run(self, line, expect=0):
        environ = os.environ | {"AWS_ENDPOINT_URL": self._url}
        arguments = [self._command, *shlex.split(line)]
        done = subprocess.run(
            arguments, cwd=self.folder, env=environ, capture_output=True, text=True, timeout=120
        )
        assert done.returncode == expect, (line, done.stdout, done.stderr)
        return done.stdout + done.stderr

    def api(self, method, path, body=None, headers=None):
        return self._ask(method, f"/api{path}", body)

    def advance(self, seconds):
        self._ask("POST", "/_sandbox/advance", {"seconds": seconds})

    def fault(self, body):
        assert self._ask("POST", "/_sandbox/faults", body).status == 200

    def clear_faults(self):
        self._ask("DELETE", "/_sandbox/faults")

    def now(self):
        return datetime.fromisoformat(self._ask("GET", "/_sandbox/health").json["now"])

    @property
    def slack(self):
        return self._ask("GET", "/_sandbox/slack").json

    @property
    def calls(self):
        return [SimpleNamespace(**call) for call in self._ask("GET", "/_sandbox/calls").json]

    def _ask(self, method, path, body=None):
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(
            self._url + path, data, {"Content-Type": "application/json"}, method=method
        )
        try:
            reply = urllib.request.urlopen(request, timeout=120)
        except HTTPError as refusal:
            reply = refusal
        with reply:
            return SimpleNamespace(status=reply.status, json=json.load(reply))


@contextmanager
def remote_sandbox(command, package, folder, *parameters):
    """No function may fail, and no call may be denied."""
    options = [
        "--port=0",
        "--clock=manual",
        f"--package={package}",
        *(f"--parameter={one}" for one in parameters),
    ]
    environ, errors = os.environ | {"PYTHONUNBUFFERED": "1"}, folder / "sandbox-errors.txt"
    with (
        errors.open("w") as stderr,
        subprocess.Popen(
            [command, "sandbox", *options],
            cwd=folder,
            env=environ,
            stdout=subprocess.PIPE,
            stderr=stderr,
            text=True,
        ) as process,
    ):
        try:
            first = process.stdout.readline()
            assert " at " in first, errors.read_text()
            box = Remote(command, first.split(" at ")[1].split(",")[0], folder)
            yield box
            assert [call for call in box.calls if "AccessDenied" in (call.error or "")] == []
        finally:
            process.terminate()
    assert errors.read_text() == ""
