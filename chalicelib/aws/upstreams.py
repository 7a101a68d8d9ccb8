"""Asks another stack's API how builds stand there, with the role that it has made for that."""

import json
import re
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import NamedTuple
from urllib.parse import urlencode, urlsplit

import urllib3
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from chalicelib.aws.client import Client
from chalicelib.aws.errors import AwsError
from chalicelib.core.resources.report import FORMAT, Report
from chalicelib.platform import Clock

Fetch = Callable[[str, dict[str, str]], tuple[int, bytes]]
"""Gets a URL with these headers. Raises OSError when no reply comes."""

ROUTE = "/standing"
ROLE_PATH = "/sagekeeper-standing/"
"""No role outside it may be assumed."""

_ENTRY = re.compile(r"([^=]+)=(arn:[^@]+)@(https://[^.]+\.execute-api\.([^.]+)\..+?)/?")
_SESSION = timedelta(minutes=15)
_RENEWED_AFTER = timedelta(minutes=12)
_LEFT_ALONE = timedelta(minutes=1)
"""A stack that gave no reply is not waited for again by each of a fleet's endpoints."""


class NoReport(Exception):
    """Its text says why, in words that follow the stack's name."""


class Address(NamedTuple):
    role: str
    url: str
    region: str


def addresses(parameter: str) -> dict[str, Address]:
    """By name, from the stack's parameter UpstreamStacks."""
    entries = (_ENTRY.fullmatch(entry.strip()) for entry in parameter.split(","))
    return {entry[1].lower(): Address(entry[2], entry[3], entry[4]) for entry in entries if entry}


def fetch_over_https(url: str, headers: dict[str, str]) -> tuple[int, bytes]:
    try:
        reply = urllib3.request(
            "GET", url, headers=headers, timeout=urllib3.Timeout(connect=2, read=5), retries=False
        )
    except urllib3.exceptions.HTTPError as error:
        raise OSError(type(error).__name__) from None
    return reply.status, reply.data


class Upstreams:
    def __init__(
        self, parameter: str, installation: str, sts: Client, clock: Clock, fetch: Fetch | None
    ) -> None:
        self.addresses = addresses(parameter)
        self._installation, self._sts, self._clock = installation, sts, clock
        self._fetch = fetch or fetch_over_https
        self._sessions: dict[str, tuple[Credentials, datetime]] = {}
        self._silent_until: dict[str, datetime] = {}

    def report(self, stack: str, endpoint: str) -> Report:
        if stack not in self.addresses:
            raise NoReport("is not named in this stack's parameter UpstreamStacks")
        status, body = self._get(stack, f"{ROUTE}?{urlencode({'endpoint': endpoint})}")
        if status in (403, 404):
            self._sessions.pop(stack, None)
            # API Gateway says 403 of a route that it does not have, too.
            raise NoReport(
                f"answered {status}: it is too old to be asked, or its role does not admit this account"
            )
        if status != 200:
            raise NoReport(f"answered {status}")
        return _read(body)

    def _get(self, stack: str, path: str) -> tuple[int, bytes]:
        address, now = self.addresses[stack], self._clock.now()
        if self._silent_until.get(stack, now) <= now:
            request = AWSRequest("GET", address.url + path, headers={"Host": urlsplit(address.url).netloc})
            SigV4Auth(self._credentials(stack), "execute-api", address.region).add_auth(request)
            try:
                return self._fetch(address.url + path, dict(request.headers.items()))
            except OSError:
                self._silent_until[stack] = self._clock.now() + _LEFT_ALONE
        raise NoReport("cannot be reached")

    def _credentials(self, stack: str) -> Credentials:
        now = self._clock.now()
        if stack not in self._sessions or now - self._sessions[stack][1] > _RENEWED_AFTER:
            try:
                given = self._sts.write(
                    "AssumeRole",
                    RoleArn=self.addresses[stack].role,
                    RoleSessionName=f"sagekeeper-{self._installation}"[:64],
                    DurationSeconds=_SESSION.seconds,
                )["Credentials"]
            except AwsError as error:
                fix = "" if error.passing else "; is this account in its parameter DownstreamAccounts?"
                raise NoReport(f"has a role that cannot be assumed ({error.code}{fix})") from None
            keys = (given[field] for field in ("AccessKeyId", "SecretAccessKey", "SessionToken"))
            self._sessions[stack] = Credentials(*keys), now
        return self._sessions[stack][0]


def _read(body: bytes) -> Report:
    try:
        reply = json.loads(body)
        if reply["format"] == FORMAT:
            return Report.model_validate(reply)
    except (ValueError, LookupError, TypeError, RecursionError):
        pass
    raise NoReport("gave an answer that this version of sagekeeper cannot read; upgrade the older of the two")
