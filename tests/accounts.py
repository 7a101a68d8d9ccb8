"""Other stacks on loopback: whole sandboxes in processes of their own, and servers that answer as they are told."""

import json
import re
import subprocess
import sys
import threading
import urllib.request
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import boto3

from sagekeeper.project import project_root
from sagekeeper.sandbox.aws.wire import Response
from tests.world import World

ADDRESS = (
    "arn:aws:iam::111111111111:role/sagekeeper-standing/sagekeeper-StandingRole-1A2B3C"
    "@https://abc123.execute-api.us-east-1.amazonaws.com/api/"
)


@contextmanager
def answering(answer):
    """Yields an API's URL. `answer` gives the status and body for a path, or None to drop the connection."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            if reply := answer(self.path.removeprefix("/api")):
                self.send_response_only(reply[0])
                self.end_headers()
                self.wfile.write(reply[1] if isinstance(reply[1], bytes) else json.dumps(reply[1]).encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/api"
        finally:
            server.shutdown()


@contextmanager
def other_sandbox(account, region, *options):
    """Yields a World whose sandbox is `sagekeeper sandbox`, with a manual clock."""
    command = [sys.executable, "-u", "-m", "sagekeeper", "sandbox", "--port", "0", "--clock", "manual"]
    command += ["--account", account, "--region", region, *options]
    with subprocess.Popen(command, cwd=project_root(), stdout=subprocess.PIPE, text=True) as process:
        try:
            yield World(_box(re.search(r"http://[\d.:]+\d", process.stdout.readline())[0], region))
        finally:
            process.terminate()


def _box(url, region):
    def send(method, path, body=None):
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(
            url + path, data, {"Content-Type": "application/json"}, method=method
        )
        with urllib.request.urlopen(request) as reply:
            return Response(reply.status, reply.read())

    return SimpleNamespace(
        url=f"{url}/api",
        client=lambda name: boto3.client(name, endpoint_url=url, region_name=region),
        api=lambda method, path, body, _: send(method, f"/api{path}", body),
        advance=lambda seconds: send("POST", "/_sandbox/advance", {"seconds": seconds}),
        fault=lambda body: send("POST", "/_sandbox/faults", body),
        clear_faults=lambda: send("DELETE", "/_sandbox/faults"),
    )
