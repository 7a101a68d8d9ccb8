"""A client for the service's HTTP API."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any
from urllib.parse import quote, urlencode
from uuid import uuid4

from sagekeeper.cli.outcome import Failure, Json

Transport = Callable[[str, str, bytes | None, dict[str, str]], tuple[int, bytes]]
"""Sends a method, a path, a body and headers, and gives the status and the body."""

_TAKES_A_KEY = re.compile(r"POST /endpoints/[^/]+/(rollouts|rollback|resume)")
_ONLY_LOOKS = re.compile(r"GET .*|POST /endpoints/[^/]+/(plan|check)")
_TELLS = {"cleanup": "cleanup --last", "health": "doctor"}


class Forbidden(Failure):
    """API Gateway did not let this identity call the route."""


def at(name: str, *rest: str) -> str:
    """The path of an endpoint, or of something under it."""
    return "/".join(["/endpoints", *(quote(part, safe="") for part in (name, *rest))])


def with_query(path: str, query: Sequence[tuple[str, object]]) -> str:
    """A signature covers the query as it is spelt, and AWS accepts only %20 for a space."""
    return f"{path}?{urlencode(query, quote_via=quote)}" if query else path


def in_doubt(failure: Failure, method: str, path: str, body: bytes | None) -> Failure:
    """What to report when a request may have been carried out in spite of this failure."""
    path, _, query = path.partition("?")
    if _ONLY_LOOKS.fullmatch(f"{method} {path}") or "dry_run=true" in query.split("&") or _is_dry_run(body):
        return failure
    _, subject, *rest = path.split("/")
    if subject == "endpoints":
        tells = f"`sagekeeper status {rest[0]}` and `sagekeeper history {rest[0]}`"
    else:
        tells = f"`sagekeeper {_TELLS.get(subject, 'status')}`"
    return Failure(
        f"{failure.message} The outcome is unknown: the request may have been carried out. "
        f"See {tells} before trying again.",
        code="internal" if failure.code == "internal" else "outcome_unknown",
    )


def _is_dry_run(body: bytes | None) -> bool:
    try:
        return json.loads(body or b"{}").get("dry_run") is True
    except (ValueError, AttributeError):
        return False


class Api:
    def __init__(self, transport: Transport) -> None:
        self.transport = transport

    def call(self, method: str, path: str, body: Any = None, **query: object) -> Json:
        return self.exchange(method, path, body, **query)[1]

    def exchange(self, method: str, path: str, body: Any = None, **query: object) -> tuple[int, Json]:
        headers = {"Content-Type": "application/json"}
        if _TAKES_A_KEY.fullmatch(f"{method} {path}"):
            # So that a proxy which sends the request twice does not roll back twice.
            headers["Idempotency-Key"] = str(uuid4())
        path = with_query(path, [(name, value) for name, value in query.items() if value is not None])
        data = None if body is None else json.dumps(body, ensure_ascii=False).encode(errors="replace")
        try:
            status, raw = self.transport(method, path, data, headers)
        except KeyboardInterrupt:
            stopped = Failure("Stopped before the API answered.")
            if (failure := in_doubt(stopped, method, path, data)) is stopped:
                raise
            raise failure from None
        try:
            reply = json.loads(raw)
        except ValueError:
            reply = None
        if status < 300 and isinstance(reply, dict):
            return status, reply
        failure = _failure(status, reply)
        # API Gateway gives up after 29 seconds, while the function may have committed.
        if status >= 500 and failure.code in ("gateway", "internal"):
            raise in_doubt(failure, method, path, data)
        raise failure

    def pages(self, path: str, limit: int = 500, **query: str) -> Iterator[Json]:
        page = self.call("GET", path, None, limit=limit, **query)
        yield page
        while page["cursor"]:
            page = self.call("GET", path, None, limit=limit, cursor=page["cursor"], **query)
            yield page

    def items(self, path: str, limit: int = 500, **query: str) -> Iterator[Json]:
        for page in self.pages(path, limit, **query):
            yield from page["items"]


def _failure(status: int, reply: object) -> Failure:
    if not isinstance(reply, dict):
        if status >= 500:
            return Failure(f"The API, or a proxy before it, answered {status}.", code="gateway")
        return Failure(f"The API's address answered {status}, but not as sagekeeper does. Check --url.")
    if isinstance(error := reply.get("error"), dict):
        beside = {"plan": reply["plan"]} if "plan" in reply else None
        return Failure(error["message"], error["details"], error["code"], beside)
    said = reply.get("message") or reply.get("Message") or "no reason given"
    hint = " Check --url, and that your AWS identity may call this route." if status in (403, 404) else ""
    if status == 403 and "token included in the request is expired" in said:
        hint = " Sign in again. A rollout that has started goes on: see `sagekeeper status`."
    kind = Forbidden if status == 403 else Failure
    return kind(f"The API answered {status}: {said.rstrip('.')}.{hint}", code="gateway")
