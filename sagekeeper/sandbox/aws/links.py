"""The way to other sandboxes: STS gives the role of each, and API Gateway's addresses lead to its API."""

import http.client
import ipaddress
from collections.abc import Callable
from datetime import timedelta
from urllib.parse import urlsplit

from sagekeeper.sandbox.aws.account import HERE, Account
from sagekeeper.sandbox.aws.faults import ReplyLost
from sagekeeper.sandbox.aws.wire import AwsError, Json, Request, Response, json_response

CALLER_HEADER = "x-sandbox-downstream-account"
"""Tells the other sandbox that the caller has its role for other accounts."""

_PATIENCE_SECONDS = 10
_LONGEST_CHAINED_SESSION = 3600


def check_loopback(url: str) -> str:
    try:
        parts = urlsplit(url)
        local = parts.hostname == "localhost" or ipaddress.ip_address(parts.hostname or "").is_loopback
        if local and parts.scheme == "http" and parts.port and not (parts.username or parts.query):
            return url
    except ValueError:
        pass
    raise ValueError("must be another sandbox's API on loopback, such as http://127.0.0.1:4567/api")


class Links:
    def __init__(self, account: Account) -> None:
        self._account = account
        self._entries: dict[str, tuple[str, str]] = {}
        self._urls: dict[str, str] = {}
        self._sessions: dict[str, tuple[str, float]] = {}
        self.on_new_name: list[Callable[[], None]] = []

    @property
    def parameter(self) -> str:
        """As the stack's UpstreamStacks would have them."""
        return ",".join(f"{name}={role}@{api}" for name, (role, api) in self._entries.items())

    def take_parameter(self, parameter: str) -> None:
        """None of these leads anywhere until it is linked."""
        for entry in filter(None, map(str.strip, parameter.split(","))):
            name, _, address = entry.partition("=")
            role, _, api = address.partition("@")
            self._entries[name.lower()] = role, api

    def link(self, name: str, url: str) -> None:
        self._urls[name := name.lower()] = url.rstrip("/")
        if name not in self._entries:
            role = f"arn:aws:iam::000000000000:role/sagekeeper-standing/{name}"
            self._entries[name] = (
                role,
                f"https://link{len(self._entries)}.execute-api.{HERE.region}.amazonaws.com/api",
            )
            for listener in self.on_new_name:
                listener()

    def assume_role(self, params: Json) -> Response:
        role, seconds = params.get("RoleArn"), int(params.get("DurationSeconds", 3600))
        if not 900 <= seconds <= _LONGEST_CHAINED_SESSION:
            raise AwsError("ValidationError", "DurationSeconds must be from 900 to 3600 for a chained role.")
        if role not in [one for one, _ in self._entries.values()]:
            raise AwsError(
                "AccessDenied", f"Not authorized to perform: sts:AssumeRole on resource: {role}", 403
            )
        key, clock = f"ASIA{len(self._sessions):016}", self._account.clock
        self._sessions[key] = str(role), clock.epoch() + seconds
        fields = {
            "AccessKeyId": key,
            "SecretAccessKey": "not-a-secret",
            "SessionToken": "not-a-token",
            "Expiration": (clock.now() + timedelta(seconds=seconds)).isoformat(),
        }
        inner = "".join(f"<{name}>{value}</{name}>" for name, value in fields.items())
        result = f"<AssumeRoleResult><Credentials>{inner}</Credentials></AssumeRoleResult>"
        return Response(200, f"<AssumeRoleResponse>{result}</AssumeRoleResponse>".encode())

    def invoke(self, request: Request) -> Response:
        """Raises ReplyLost if the other sandbox does not answer."""
        host = request.headers.get("host")
        name = next((name for name, (_, api) in self._entries.items() if urlsplit(api).netloc == host), None)
        if name is None or name not in self._urls:
            raise ReplyLost
        role, expires = self._sessions.get(request.access_key or "", (None, 0))
        if role != self._entries[name][0] or expires <= self._account.clock.epoch():
            return json_response(403, {"message": "The security token included in the request is not valid."})
        url = urlsplit(self._urls[name])
        # Not urllib, which would obey proxies and redirects that lead off this machine.
        connection = http.client.HTTPConnection(url.netloc, timeout=_PATIENCE_SECONDS)
        try:
            path = url.path + request.target.removeprefix("/api")
            connection.request(request.method, path, headers={CALLER_HEADER: HERE.account})
            reply = connection.getresponse()
            return Response(reply.status, reply.read())
        except (OSError, http.client.HTTPException):
            raise ReplyLost from None
        finally:
            connection.close()
