"""Serves the page on loopback: its files at /, and its calls to the API at /api."""

import json
import secrets
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.resources import files
from pathlib import PurePath

from werkzeug import Request, Response
from werkzeug.serving import WSGIRequestHandler, make_server

from sagekeeper.ui.forwarding import PREFIX
from sagekeeper.ui.guards import HEADERS, Refused, check_site, check_token
from sagekeeper.ui.stacks import Stacks, answer, front_page

HOST = "127.0.0.1"

_POLL_SECONDS = 0.02

# Not from `mimetypes`, which on Windows can give scripts a type that browsers refuse.
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}


@dataclass(frozen=True)
class Address:
    port: int
    token: str

    @property
    def link(self) -> str:
        """The token is in the fragment, which a browser sends to nobody."""
        return f"http://{HOST}:{self.port}/#token={self.token}"


class _QuietHandler(WSGIRequestHandler):
    def log_request(self, code: int | str = "-", size: int | str = "-") -> None:
        """The page polls, and that would scroll the link away."""


@contextmanager
def serve(stacks: Stacks, port: int) -> Iterator[Address]:
    """Port 0 takes any free one; a port in use raises OSError."""
    # Left to bind for itself, werkzeug looks up the host's name, and exits the process on failure.
    with socket.create_server((HOST, port)) as listener:
        address = Address(listener.getsockname()[1], secrets.token_urlsafe(32))
        application = Request.application(lambda request: _respond(request, address, stacks))
        server = make_server(
            HOST, address.port, application, True, request_handler=_QuietHandler, fd=listener.fileno()
        )
    thread = threading.Thread(target=server.serve_forever, args=(_POLL_SECONDS,), daemon=True)
    thread.start()
    try:
        yield address
    finally:
        server.shutdown()
        thread.join()


def _respond(request: Request, address: Address, stacks: Stacks) -> Response:
    try:
        check_site(request, address.port)
        if request.path.startswith(f"{PREFIX}/"):
            check_token(request, address.token)
            response = answer(request, stacks)
        else:
            response = _file(request, front_page(request, stacks))
    except Refused as refused:
        error = {"code": refused.code, "message": refused.message, "details": []}
        response = Response(json.dumps({"error": error}), refused.status, content_type="application/json")
    response.headers.update(HEADERS)
    return response


def _file(request: Request, front: str) -> Response:
    name = request.path.removeprefix("/") or front
    kind = _TYPES.get(PurePath(name).suffix)
    for file in (files("sagekeeper.ui") / "static").iterdir():
        if kind and file.name == name and request.method == "GET":
            return Response(file.read_bytes(), mimetype=kind)
    raise Refused(404, "not_found", "The page has no such file.")
