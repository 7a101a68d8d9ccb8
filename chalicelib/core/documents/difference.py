"""Compares two of AWS's request shapes, field by field."""

import json
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from chalicelib.core.documents.normal_form import with_artifact_like
from chalicelib.core.documents.path import ROOT, Path, ignores
from chalicelib.core.documents.secrets import HIDDEN, masked
from chalicelib.core.values import Value

# A list whose items carry one of these is a set: items pair up by that field, in any order.
_LABELS = ("VariantName", "ChannelName", "PolicyName", "ScheduledActionName", "InstanceType")

# AWS fills these in, so one that only one side has is no difference.
_SERVER_FILLED = ("ETag", "ManifestEtag", "EnableDetailedObservability")

_LONGEST_SHOWN = 300


class Difference(Value):
    """Safe to show: it never holds a secret."""

    path: str
    expected: Any = None
    actual: Any = None

    def __str__(self) -> str:
        if self.expected == self.actual == HIDDEN:
            return f"{self.path} has another value"
        subject = "The version" if self._is_about_versions else self.path
        return f"{subject} is {shown(self.actual)}, expected {shown(self.expected)}"

    def as_change(self) -> str:
        if self.expected == self.actual == HIDDEN:
            return f"{self.path} gets another value"
        before = "" if self.actual is None else f"{shown(self.actual)} → "
        return f"{'' if self._is_about_versions else f'{self.path}: '}{before}{shown(self.expected)}"

    @property
    def _is_about_versions(self) -> bool:
        """Their names say more than the path does."""
        return all(isinstance(one, str) and ":model-package/" in one for one in (self.actual, self.expected))


def shown(value: Any) -> str:
    if value is None:
        return "not set"
    text = short_name(value) if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text if len(text) <= _LONGEST_SHOWN else text[: _LONGEST_SHOWN - 1] + "…"


def label(items: Sequence[Any]) -> str | None:
    """The field by which the items of this list are told apart, if their order means nothing."""
    for field in _LABELS:
        if items and all(isinstance(item, dict) and field in item for item in items):
            return field if len({item[field] for item in items}) == len(items) else None
    return None


def canonical(value: Any) -> Any:
    """The value with its labelled lists sorted and its whole floats as integers, for hashing."""
    if isinstance(value, dict):
        return {key: canonical(item) for key, item in value.items()}
    if isinstance(value, list):
        field = label(value)
        return [canonical(item) for item in (sorted(value, key=lambda i: i[field]) if field else value)]
    return int(value) if isinstance(value, float) and value.is_integer() else value


def differences(expected: Any, actual: Any, path: Path = ROOT) -> Iterator[Difference]:
    if expected == actual:
        return
    if parts := pairs(expected, actual, path):
        for _, child, left, right in parts:
            yield from differences(left, right, child)
    elif not _same(expected, actual) and not (None in (expected, actual) and path.field in _SERVER_FILLED):
        yield Difference(path=path, expected=_safe(expected, path), actual=_safe(actual, path))


def heeded(patterns: Sequence[str], changes: Iterable[Difference]) -> list[Difference]:
    return [change for change in changes if not ignores(patterns, change.path)]


def keeping_ignored(expected: Any, actual: Any, path: Path, patterns: Sequence[str]) -> Any:
    """`expected`, with what `actual` has at every ignored path."""
    if not patterns:
        return expected
    if path and ignores(patterns, path):
        return actual
    if not (parts := pairs(expected, actual, path)):
        return expected
    merged = {key: keeping_ignored(left, right, child, patterns) for key, child, left, right in parts}
    kept = {key: value for key, value in merged.items() if value is not None}
    return list(kept.values()) if isinstance(expected, list) else kept or None


def pairs(expected: Any, actual: Any, path: Path) -> list[tuple[Any, Path, Any, Any]]:
    """The matching parts of two containers, or nothing if they can only be compared whole."""
    if path.field in ("Environment", "MetricsConfig"):
        # AWS may add or drop the whole block, so its absence is the same as its being empty.
        expected, actual = expected or {}, actual or {}
    if isinstance(expected, dict) and isinstance(actual, dict):
        actual = with_artifact_like(actual, expected)
        return [(k, path / k, expected.get(k), actual.get(k)) for k in expected | actual]
    if not (isinstance(expected, list) and isinstance(actual, list)):
        return []
    if (field := label(expected)) and field == label(actual):
        left, right = ({item[field]: item for item in items} for items in (expected, actual))
    elif len(expected) == len(actual) and all(isinstance(item, dict) for item in expected):
        left, right = dict(enumerate(expected)), dict(enumerate(actual))
    else:
        return []
    return [(k, path.item(k), left.get(k), right.get(k)) for k in left | right]


def _same(expected: Any, actual: Any) -> bool:
    # AWS keeps some numbers as 32-bit floats, so 0.8 comes back as 0.800000011920929.
    numbers = all(isinstance(value, int | float) for value in (expected, actual))
    if numbers and float in (type(expected), type(actual)):
        return math.isclose(expected, actual, rel_tol=1e-6)
    return bool(expected == actual)


def _safe(value: Any, path: Path) -> Any:
    value = masked(value, path)
    return value if len(json.dumps(value)) <= 4 * _LONGEST_SHOWN else shown(value)


def short_name(package: str) -> str:
    return package.rpartition(":model-package/")[2]


def nodes(value: Any, path: Path = ROOT) -> Iterator[tuple[str, Any]]:
    """Every block and every field, under the path that a difference in it would have."""
    yield path, value
    for _, child, item, _ in pairs(value, value, path):
        yield from nodes(item, child)
