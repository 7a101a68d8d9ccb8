"""One HTTP request, in the options that the routes need."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import Any

from chalice.app import Request

from chalicelib.api import bodies
from chalicelib.core.durations import seconds_of
from chalicelib.core.errors import Fault, Invalid, suggestion
from chalicelib.core.values import Json, digest
from chalicelib.gates.facts import Freeze
from chalicelib.gates.freeze import in_force
from chalicelib.service.context import Service
from chalicelib.service.requests.declarations import Terms
from chalicelib.service.requests.rollouts import Options

DEFAULT_LIMIT = 100
HIGHEST_LIMIT = 1000
LONGEST_KEY = 255
_CENTURY = 100 * 366 * 86400


@dataclass(frozen=True)
class Call:
    service: Service
    request: Request

    @property
    def actor(self) -> str:
        """The IAM identity that API Gateway verified."""
        identity = self.request.context.get("identity") or {}
        return str(identity.get("userArn") or identity.get("caller") or "unknown")

    @property
    def body(self) -> Any:
        raw = self.request.raw_body
        return bodies.read_json(raw if isinstance(raw, bytes) else raw.encode())

    def query(self, name: str) -> str | None:
        return self.request.query_params.get(name) if self.request.query_params else None

    def check_query(self, allowed: Sequence[str]) -> None:
        """A misspelt `?dry_run=true` must not pass for a real request."""
        unknown = [name for name in self.request.query_params or () if name not in allowed]
        message = "is not a query parameter of this route"
        if unknown:
            raise Invalid(
                "request", (Fault(path=name, message=message + suggestion(name, allowed)) for name in unknown)
            )

    def flag(self, name: str) -> bool:
        value = (self.query(name) or "false").lower()
        if value not in ("true", "false"):
            raise Invalid("request", [Fault(path=name, message="must be true or false")])
        return value == "true"

    @property
    def limit(self) -> int:
        text = self.query("limit")
        return DEFAULT_LIMIT if text is None else bodies.whole_number(text, "limit", HIGHEST_LIMIT)

    def past(self, name: str) -> datetime:
        """A time in the query, which is UTC unless it says otherwise."""
        try:
            # A + that was not encoded arrives as a space.
            time = datetime.fromisoformat(
                re.sub(r"(:\d\d(?:\.\d+)?) (\d\d:?\d\d)$", r"\1+\2", self.query(name) or "")
            )
            return (time if time.tzinfo else time.replace(tzinfo=UTC)).astimezone(UTC)
        except (ValueError, OverflowError):
            pass
        if (ago := seconds_of(self.query(name) or "")) is not None and ago < _CENTURY:
            return self.service.now() - timedelta(seconds=ago)
        message = "must be a time such as 2026-03-01T14:00:00Z, or how long ago, such as 90m, 1d12h or 1w"
        raise Invalid("request", [Fault(path=name, message=message)])

    def position(self, start: int) -> int:
        """Where a numbered list goes on."""
        text = self.query("cursor")
        if text and not (text.isascii() and text.isdecimal() and len(text) < 10):
            raise bad_cursor()
        return int(text) if text else start

    @cached_property
    def shared_freeze(self) -> Freeze | None:
        return in_force(self.service.now(), self.service.shared.load().freeze)

    def freeze(self) -> Freeze:
        body = bodies.checked(self.body, bodies.FREEZE)
        if body["reason"].isspace():
            raise Invalid("request", [Fault(path="reason", message="must say why, but has only spaces")])
        return Freeze(reason=body["reason"], actor=self.actor, since=self.service.now(), until=self.end(body))

    def end(self, body: Json, *, required: bool = False) -> datetime | None:
        """From `until`, which is UTC unless it says otherwise, or from `seconds`."""
        now, given = self.service.now(), body.keys() & {"until", "seconds"}
        if len(given) > 1 or (required and not given):
            raise Invalid("request", [Fault(path="until", message="or seconds must be given, and not both")])
        if "until" not in body:
            return now + timedelta(seconds=body["seconds"]) if given else None
        end = datetime.fromisoformat(body["until"])
        end = end if end.tzinfo else end.replace(tzinfo=UTC)
        if not now < end < now + timedelta(days=3660):
            message = f"must be in the future, by ten years at most; it is now {now:%Y-%m-%dT%H:%M:%SZ}"
            raise Invalid("request", [Fault(path="until", message=message)])
        return end.astimezone(UTC)

    def terms(self) -> Terms:
        """A declaration is the whole body, so what comes with it is in the query."""
        texts = {name: self.query(name) for name in ("reason", "expected_plan")}
        flags = {name: self.flag(name) for name in ("despite_freeze", "dry_run")}
        consents = {name: self.flag(name) for name in ("allow_removal", "bring_back")}
        return Terms.model_validate(
            bodies.checked(texts | flags, bodies.OPTIONS) | consents | {"actor": self.actor}
        )

    def options(self, body: Json) -> Options:
        key = self.request.headers.get("idempotency-key")
        if key is not None and not 0 < len(key) <= LONGEST_KEY:
            raise Invalid(
                "request",
                [Fault(path="Idempotency-Key", message=f"must have 1 to {LONGEST_KEY} characters")],
            )
        given = {name: body[name] for name in bodies.OPTIONS.members if name in body}
        return Options(actor=self.actor, key=key, request=digest([self.request.path, body], 32), **given)


def bad_cursor() -> Invalid:
    return Invalid("request", [Fault(path="cursor", message="is not one that this list gave")])
