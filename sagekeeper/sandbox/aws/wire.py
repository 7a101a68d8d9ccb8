"""HTTP requests and replies, and AWS's errors in each protocol's form."""

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from email.utils import format_datetime
from typing import Any, Literal
from xml.sax.saxutils import escape

Json = dict[str, Any]
Operations = dict[str, Callable[[Json], Json]]
Protocol = Literal["json", "query", "s3"]

_CREDENTIAL = re.compile(r"Credential=([^/\s]+)/\d+/[^/]*/([^/]+)/")


@dataclass(frozen=True)
class Request:
    method: str
    target: str
    """The path and query string, still percent-encoded."""
    headers: Mapping[str, str]
    """Names are in lower case."""
    body: bytes

    @property
    def path(self) -> str:
        return self.target.partition("?")[0]

    @property
    def query(self) -> str:
        return self.target.partition("?")[2]

    @property
    def access_key(self) -> str | None:
        signed = _CREDENTIAL.search(self.headers.get("authorization", ""))
        return signed[1] if signed else None

    @property
    def signed_for(self) -> str | None:
        signed = _CREDENTIAL.search(self.headers.get("authorization", ""))
        return signed[2] if signed else None


@dataclass(frozen=True)
class Response:
    status: int
    body: bytes = b""
    headers: Mapping[str, str] = field(default_factory=dict)

    @property
    def json(self) -> Any:
        return json.loads(self.body) if self.body else None

    def dated(self, at: datetime) -> "Response":
        others = {name: value for name, value in self.headers.items() if name.lower() != "date"}
        return replace(self, headers=others | {"Date": format_datetime(at, usegmt=True)})


def json_response(status: int, body: object, content_type: str = "application/json") -> Response:
    return Response(status, json.dumps(body).encode(), {"Content-Type": content_type})


class AwsError(Exception):
    def __init__(self, code: str, message: str, status: int = 400) -> None:
        super().__init__(f"{code}: {message}")
        self.code = code
        self.message = message
        self.status = status

    def response(self, protocol: Protocol) -> Response:
        if protocol == "json":
            body = json.dumps({"__type": self.code, "message": self.message})
            headers = {"Content-Type": "application/x-amz-json-1.1", "X-Amzn-ErrorType": self.code}
            return Response(self.status, body.encode(), headers)
        body = f"<Error><Code>{self.code}</Code><Message>{escape(self.message)}</Message></Error>"
        if protocol == "query":
            body = f"<ErrorResponse>{body}</ErrorResponse>"
        return Response(self.status, body.encode(), {"Content-Type": "text/xml"})


def invalid(message: str) -> AwsError:
    return AwsError("ValidationException", message)


def not_simulated(what: str) -> AwsError:
    return AwsError("NotSimulated", f"The sagekeeper sandbox does not simulate {what}.")
