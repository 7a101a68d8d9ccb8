"""Checks a JSON value against a shape, as botocore's service models describe them.

botocore's own validator stops at types and required fields, and quotes values in its messages.
"""

import math
import re
import warnings
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cache
from typing import Any

from chalicelib.core.errors import Fault, suggestion


@dataclass(frozen=True)
class Shape:
    type: str
    members: Mapping[str, "Shape"] = field(default_factory=dict)
    required: frozenset[str] = frozenset()
    refused: Mapping[str, str] = field(default_factory=dict)
    """Fields that are known but not accepted, each with the reason."""
    item: "Shape | None" = None
    key: "Shape | None" = None
    enum: tuple[str, ...] = ()
    min: float | None = None
    max: float | None = None
    pattern: str | None = None
    switch: bool = False
    """It may also be `true`, `false` or left empty."""
    chosen_by: str | None = None
    """A field whose value picks one of `choices` as the structure's real shape."""
    choices: Mapping[str, "Shape"] = field(default_factory=dict)
    or_list_of: int = 0
    """A list of up to so many such structures may stand in place of one."""

    @property
    def as_list(self) -> "Shape":
        return Shape("list", item=replace(self, or_list_of=0), min=1, max=self.or_list_of)

    def without(self, *names: str) -> "Shape":
        """This structure less the fields that sagekeeper fills in."""
        return replace(
            self,
            members={name: shape for name, shape in self.members.items() if name not in names},
            required=self.required - set(names),
            refused={**self.refused, **dict.fromkeys(names, "is filled in by sagekeeper; leave it out")},
        )

    def plus(self, **members: "Shape") -> "Shape":
        return replace(self, members={**self.members, **members})

    def requiring(self, *names: str) -> "Shape":
        return replace(self, required=self.required | set(names))


class Caution(Fault):
    """Worth saying, but no reason to refuse."""


WILL_BE_REFUSED = "will be refused by AWS"


def refused(path: str, why: str) -> Caution:
    return Caution(path=path, message=f"{WILL_BE_REFUSED}: {why}")


_TYPES: dict[str, tuple[tuple[type, ...], str]] = {
    "structure": ((dict,), "a mapping"),
    "map": ((dict,), "a mapping"),
    "list": ((list,), "a list"),
    "string": ((str,), "text"),
    "timestamp": ((str,), "a time such as 2030-01-31T08:00:00Z"),
    "boolean": ((bool,), "true or false"),
    "integer": ((int,), "a whole number"),
    "float": ((int, float), "a number"),
}
_KINDS = {dict: "a mapping", list: "a list", str: "text", bool: "true or false", type(None): "empty"}
_LARGEST = {"integer": 2**31 - 1, "float": 3.4e38}


def check(value: Any, shape: Shape, path: str = "") -> Iterator[Fault]:
    """Every fault. No message quotes free text, since any of it may be a secret."""
    if shape.or_list_of and isinstance(value, list):
        shape = shape.as_list
    types, wanted = _TYPES[shape.type]
    if shape.switch and (value is None or isinstance(value, bool)):
        return
    if type(value) not in types:
        wanted += " or false" if shape.switch else ""
        yield Fault(path=path, message=f"must be {wanted}, but is {_KINDS.get(type(value), 'a number')}")
    elif shape.type == "structure":
        yield from _structure(value, shape.choices.get(str(value.get(shape.chosen_by)), shape), path)
    elif shape.item:
        yield from _size(len(value), shape, path, " entries")
        for key, item in value.items() if shape.key else enumerate(value):
            child = join(path, key) if shape.key else f"{path}[{key}]"
            if shape.key:
                yield from check(key, shape.key, child)
            yield from check(item, shape.item, child)
    elif shape.type == "string":
        yield from _text(value, shape, path)
    elif shape.type == "timestamp":
        try:
            datetime.fromisoformat(value)
        except ValueError:
            yield Fault(path=path, message=f"must be {wanted}")
    elif shape.type != "boolean":
        if abs(value) > _LARGEST[shape.type] or math.isnan(value):
            yield Fault(path=path, message="is not a number that AWS can store")
        else:
            yield from _size(value, shape, path, "")


def join(path: str, name: object) -> str:
    """A key that was typed as `TOKEN=secret` holds its value, which no message may show."""
    name = re.sub(
        r"(?s)([^\w.-]).+" if path.endswith("Environment") else r"(?s)(=).+", r"\1(hidden)", str(name)
    )
    return f"{path}.{name}" if path else name


def _structure(value: dict[str, Any], shape: Shape, path: str) -> Iterator[Fault]:
    for name, item in value.items():
        if name in shape.members:
            yield from check(item, shape.members[name], join(path, name))
        else:
            message = shape.refused.get(name) or f"is not a field{_hint(str(name), shape)}"
            yield Fault(path=join(path, name), message=message)
    for name in sorted(shape.required - value.keys()):
        yield Fault(path=join(path, name), message="is required")


def _hint(name: str, shape: Shape) -> str:
    homes = [member for member, inner in shape.members.items() if name in inner.members]
    return f" here; it belongs under {' or '.join(homes)}" if homes else suggestion(name, shape.members)


def _text(value: str, shape: Shape, path: str) -> Iterator[Fault]:
    if shape.enum and value not in shape.enum:
        hint = suggestion(value, shape.enum)
        if shape.enum[0].startswith("ml.") and re.fullmatch(r"ml\.[a-z0-9-]+\.[a-z0-9-]+", value):
            # AWS adds instance types faster than people upgrade.
            yield Caution(path=path, message=f"is {value}, an instance type that boto3 does not know{hint}")
        elif shape.enum[0].startswith("ml."):
            yield Fault(path=path, message=f"must be an instance type such as ml.m5.large{hint}")
        else:
            yield Fault(path=path, message=f"must be one of {', '.join(shape.enum)}{hint}")
    elif faults := list(_size(len(value), shape, path, " characters")):
        yield from faults
    elif shape.pattern and (pattern := _compiled(shape.pattern)) and not pattern.fullmatch(value):
        yield Fault(path=path, message=f"must match the pattern {shape.pattern}")


def _size(size: float, shape: Shape, path: str, unit: str) -> Iterator[Fault]:
    verb = "have" if unit else "be"
    if shape.min is not None and size < shape.min:
        empty = unit and shape.min == 1
        yield Fault(
            path=path, message="must not be empty" if empty else f"must {verb} at least {shape.min}{unit}"
        )
    elif shape.max is not None and size > shape.max:
        yield Fault(path=path, message=f"must {verb} at most {shape.max}{unit}")


@cache
def _compiled(pattern: str) -> re.Pattern[str] | None:
    """AWS's patterns are Java's. Those that Python cannot read are left for AWS to check."""
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        try:
            return re.compile(pattern)
        except (re.error, FutureWarning):
            return None


RequestShapes = Callable[[str, str], Shape]
"""Gives the shape of an AWS request from its service's and its operation's name."""


NAME_PATTERN = r"[a-zA-Z0-9]([a-zA-Z0-9-]*[a-zA-Z0-9])?"


NAME = Shape("string", min=1, max=63, pattern=NAME_PATTERN)
