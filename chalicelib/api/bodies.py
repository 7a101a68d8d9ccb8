"""Reads and checks what a request carries."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

from chalicelib.aws.shapes import request_shape
from chalicelib.core.documents.shape import NAME, Shape, check, join
from chalicelib.core.documents.unvalidated import block
from chalicelib.core.errors import MOST_FAULTS, Fault, Invalid, TooLarge
from chalicelib.core.values import Json
from chalicelib.domain.declaration.declaration import Declaration
from chalicelib.domain.declaration.validation import MAX_BYTES, MAX_DEPTH, too_deep, too_large, validate
from chalicelib.service.declaration_shape import declaration_shape
from chalicelib.service.settings import Settings

_BOOLEAN = Shape("boolean")
_REVISION = Shape("string", min=1, max=64)
OPTIONS = Shape(
    "structure",
    members={
        "reason": Shape("string", max=1000),
        "expected_revision": _REVISION,
        "expected_target": _REVISION,
        "expected_plan": _REVISION,
        "despite_freeze": _BOOLEAN,
        "dry_run": _BOOLEAN,
    },
)

REASON = Shape("structure", members={"reason": OPTIONS.members["reason"]})
MUTE = REASON.plus(until=Shape("timestamp"), seconds=Shape("integer", min=1, max=366 * 24 * 3600))
FREEZE = MUTE.plus(reason=Shape("string", min=1, max=1000)).requiring("reason")
CANCEL = REASON.plus(dry_run=_BOOLEAN, expected_plan=_REVISION)
PROMOTE = CANCEL.plus(despite_freeze=_BOOLEAN)
_KEYS = Shape("list", item=Shape("string", min=1, max=80), min=1, max=1000)
RESUME = OPTIONS.plus(models=_KEYS, weights=_BOOLEAN)
ROLLBACK = OPTIONS.plus(models=_KEYS, revision=_REVISION, weights_only=_BOOLEAN)
ROLLOUT = OPTIONS.plus(
    models=Shape("map", key=NAME, min=1),
    weights=Shape("map", key=NAME, item=Shape("float", min=0), min=1),
    retry=_BOOLEAN,
    restart=_BOOLEAN,
    ramp=Shape(
        "structure",
        members={
            "variant": NAME,
            "steps": Shape("list", item=Shape("float", min=0.01, max=100), min=1, max=20),
            "seconds": Shape("integer", min=60, max=24 * 3600),
        },
    ).requiring("variant", "steps"),
    config=NAME,
)
"""Each of `models` has one of the `model_choices`, which no single shape can say."""
CLEANUP = Shape("structure", members={"dry_run": _BOOLEAN})

_PACKAGE_ARN = Shape(
    "string",
    max=176,
    pattern=r"arn:aws[a-z-]*:sagemaker:[a-z0-9-]+:\d{12}:model-package/[a-zA-Z0-9-]+(/[1-9][0-9]*)?",
)

# Indentation does not count towards the limit, but nothing this large is worth parsing.
_LARGEST_BODY = 5 * MAX_BYTES


def read_json(raw: bytes) -> Any:
    """An empty body is an empty object."""
    too_big = TooLarge(f"The body is larger than {MAX_BYTES // 1024} KB.")
    if len(raw) > _LARGEST_BODY:
        raise too_big
    try:
        value = json.loads(raw, object_pairs_hook=_without_duplicates) if raw.strip() else {}
        if too_deep(value):
            raise RecursionError
        if too_large(value):
            raise too_big
    except RecursionError:
        raise _bad_body(f"is nested more than {MAX_DEPTH} deep") from None
    except UnicodeError:
        raise _bad_body("holds text that is not valid Unicode") from None
    except ValueError as error:
        raise _bad_body(f"is not JSON: {error}") from None
    return value


def checked(body: Any, shape: Shape, more: list[Fault] | None = None) -> Json:
    """A null stands for a field that was left out."""
    if not isinstance(body, dict):
        raise _bad_body("must be a JSON object")
    body = {name: value for name, value in body.items() if value is not None or name not in shape.members}
    if faults := [*islice(check(body, shape), MOST_FAULTS + 1), *(more or ())]:
        raise Invalid("request", faults)
    if body.get("despite_freeze") and not (body.get("dry_run") or body.get("reason", "").strip()):
        raise Invalid(
            "request", [Fault(path="reason", message="must say why this cannot wait for the freeze to end")]
        )
    return dict(body)


def rollout(body: Any) -> Json:
    models = block(body, "models") if isinstance(body, dict) else {}
    choices = Shape("structure", members={key: _choice_shape(choice) for key, choice in models.items()})
    return checked(body, ROLLOUT.plus(models=choices), list(_empty_choices(body)))


def model_choices() -> list[Shape]:
    """A version's number, a package's ARN, or an image and an artifact."""
    return [_choice_shape(kind()) for kind in (int, str, dict)]


def declaration(body: Any, name: str, settings: Settings) -> tuple[Declaration, list[Fault]]:
    """The declaration and its warnings."""
    faults, warnings = validate(body, declaration_shape())
    here = {
        "EndpointName": (name, "the URL names"),
        "Account": (settings.account, "this service runs in account"),
        "Region": (settings.region, "this service runs in"),
    }
    for field, (value, where) in here.items():
        if (
            isinstance(body, dict)
            and body.get(field, value) != value
            and all(f.path != field for f in faults)
        ):
            faults.append(Fault(path=field, message=f"is {body[field]}, but {where} {value}"))
    if faults:
        raise Invalid("declaration", faults)
    return Declaration(document=body), warnings


def endpoint_name(name: str) -> str:
    if faults := list(check(name, NAME, "name")):
        raise Invalid("request", faults)
    return name


def whole_number(text: str, path: str, most: int) -> int:
    if not re.fullmatch(r"[0-9]{1,10}", text) or not 1 <= int(text) <= most:
        raise Invalid("request", [Fault(path=path, message=f"must be a whole number from 1 to {most}")])
    return int(text)


def _choice_shape(choice: Any) -> Shape:
    if isinstance(choice, dict):
        container = request_shape("sagemaker", "CreateModel").members["PrimaryContainer"]
        return replace(
            container, members={name: container.members[name] for name in ("Image", "ModelDataUrl")}
        )
    return _PACKAGE_ARN if isinstance(choice, str) else Shape("integer", min=1)


def _empty_choices(body: Any) -> Iterator[Fault]:
    if isinstance(body, dict) and body.get("models") == {}:
        yield Fault(path="models", message="must not be empty")
    for key, choice in block(body, "models").items() if isinstance(body, dict) else ():
        if choice == {}:
            yield Fault(path=f"models.{key}", message="needs an Image, a ModelDataUrl or both")


def _without_duplicates(pairs: list[tuple[str, Any]]) -> Json:
    result: Json = {}
    for key, value in pairs:
        if key in result:
            raise ValueError(f"the key {join('', key)!a} appears twice in one object")
        result[key] = value
    return result


def _bad_body(message: str) -> Invalid:
    return Invalid("request", [Fault(path="", message=f"The body {message}")])
