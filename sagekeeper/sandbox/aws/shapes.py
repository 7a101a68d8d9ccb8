"""Checks a request against botocore's model as the server does; the client skips most of this."""

import math
import re
import unicodedata
from functools import lru_cache
from typing import Any

from botocore.model import ListShape, MapShape, Shape, StructureShape

from sagekeeper.sandbox.aws.wire import AwsError, Json, invalid

_JSON_TYPES: dict[str, tuple[type, ...]] = {
    "structure": (dict,),
    "map": (dict,),
    "list": (list,),
    "string": (str,),
    "blob": (str,),
    "boolean": (bool,),
    "integer": (int,),
    "long": (int,),
    "float": (int, float),
    "double": (int, float),
    "timestamp": (int, float),
}
_FLOAT32_MAX = 3.4e38


def checked(params: Any, shape: Shape | None, path: str = "") -> Any:
    """Returns a copy without nulls and unknown fields, which AWS ignores, and with floats as floats."""
    faults: list[str] = []
    result = _check(params, shape, path, faults) if shape else {}
    if faults:
        count = f"{len(faults)} validation error{'s' * (len(faults) > 1)}"
        raise invalid(f"{count} detected: {'; '.join(faults)}")
    return result


def lower_camel(name: str) -> str:
    return name[:1].lower() + name[1:]


def _check(value: Any, shape: Shape, path: str, faults: list[str]) -> Any:
    if getattr(shape, "is_document_type", False):
        return value
    if type(value) not in _JSON_TYPES[shape.type_name] or _overflows(value, shape):
        raise AwsError("SerializationException", f"The value at '{path}' is not a {shape.type_name}.")
    if broken := _broken_constraint(value, shape):
        # AWS quotes the value, secret or not.
        faults.append(f"Value '{value}' at '{path}' failed to satisfy constraint: Member must {broken}")
    if isinstance(shape, StructureShape):
        return _check_structure(value, shape, path, faults)
    if isinstance(shape, ListShape):
        return [_check(item, shape.member, f"{path}.{n}.member", faults) for n, item in enumerate(value, 1)]
    if isinstance(shape, MapShape):
        return {
            _check(key, shape.key, path, faults): _check(item, shape.value, path, faults)
            for key, item in value.items()
        }
    return float(value) if shape.type_name in ("float", "double") else value


def _check_structure(value: Json, shape: StructureShape, path: str, faults: list[str]) -> Json:
    result = {}
    for name, member in shape.members.items():
        place = f"{path}.{lower_camel(name)}".removeprefix(".")
        if value.get(name) is not None:
            result[name] = _check(value[name], member, place, faults)
        elif name in shape.required_members:
            faults.append(f"Value null at '{place}' failed to satisfy constraint: Member must not be null")
    return result


def _overflows(value: Any, shape: Shape) -> bool:
    limit = {"integer": 2**31, "long": 2**63, "float": _FLOAT32_MAX}.get(shape.type_name, math.inf)
    return isinstance(value, int | float) and not abs(value) < limit


def _broken_constraint(value: Any, shape: Shape) -> str | None:
    rules: dict[str, Any] = dict(shape.metadata)
    measure, size = ("length", len(value)) if isinstance(value, str | list | dict) else ("value", value)
    if "min" in rules and size < rules["min"]:
        return f"have {measure} greater than or equal to {rules['min']}"
    if "max" in rules and size > rules["max"]:
        return f"have {measure} less than or equal to {rules['max']}"
    if "enum" in rules and value not in rules["enum"]:
        return f"satisfy enum value set: [{', '.join(rules['enum'])}]"
    if "pattern" in rules and isinstance(value, str):
        beyond_ascii = frozenset(char for char in value if not char.isascii())
        if not _compile(rules["pattern"], beyond_ascii).fullmatch(value):
            return f"satisfy regular expression pattern: {rules['pattern']}"
    return None


@lru_cache(maxsize=1024)
def _compile(pattern: str, beyond_ascii: frozenset[str]) -> re.Pattern[str]:
    """The patterns are Java's. `re` has no Unicode categories, so spell each out for the text at hand."""
    alphabet = sorted(beyond_ascii.union(map(chr, range(128))))
    in_class = False

    def translate(token: re.Match[str]) -> str:
        nonlocal in_class
        if token[0] in "[]":
            in_class = token[0] == "["
        if not token[1]:
            return token[0]
        # The last code point is unassigned, and keeps a class from being empty.
        members = re.escape("".join(char for char in alphabet if _is_in(char, token[1]))) + "\U0010ffff"
        return members if in_class else f"[{members}]"

    pattern = pattern.replace(r"\uD800\uDC00-\uDBFF\uDFFF", r"\U00010000-\U0010FFFF")
    # Java also has \z for the very end, and lets an anchor be repeated.
    pattern = re.sub(r"\$\{1,\d+\}$", "", pattern.removesuffix(r"\z"))
    return re.compile(re.sub(r"\\p\{(\w+)\}|\\.|[\[\]]", translate, pattern), re.ASCII)


def _is_in(char: str, category: str) -> bool:
    if category == "ASCII":
        return char.isascii()
    if category in ("Alnum", "Print"):
        return char.isascii() and (char.isalnum() if category == "Alnum" else char.isprintable())
    return unicodedata.category(char).startswith(category)
