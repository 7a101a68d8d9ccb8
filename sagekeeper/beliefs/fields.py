"""Compares a request with its Describe, field by field, with no list of the defaults to expect."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

Json = dict[str, Any]

_BOOKKEEPING = ("Arn", "ARN", "Status")
# A component is described in another shape than it is asked for.
_DESCRIBED_AS = {
    "Specification.Container.Image": "Specification.Container.DeployedImage.SpecifiedImage",
    "RuntimeConfig.CopyCount": "RuntimeConfig.DesiredCopyCount",
}


@dataclass(frozen=True)
class Comparison:
    subject: str
    filled: Json
    """The values that nobody sent, by path."""
    altered: dict[str, tuple[Any, Any]]
    """What was sent and what came back, by path. None stands for a field that did not come back."""


def compare(subject: str, request: Json, reply: Json) -> Comparison:
    sent = {_DESCRIBED_AS.get(path, path): value for path, value in _leaves(_without(request, "Tags"))}
    described = dict(_leaves(_without(reply, "ResponseMetadata")))
    filled = {
        path: value
        for path, value in described.items()
        if path not in sent and not _is_bookkeeping(path, value)
    }
    altered = {
        path: (value, described.get(path))
        for path, value in sent.items()
        if value not in ({}, []) and described.get(path) != value
    }
    return Comparison(subject, filled, altered)


def _is_bookkeeping(path: str, value: Any) -> bool:
    """A time, or the resource's own ARN or status."""
    return isinstance(value, datetime) or ("." not in path and path.endswith(_BOOKKEEPING))


def _without(document: Json, field: str) -> Json:
    return {name: value for name, value in document.items() if name != field}


def _leaves(value: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict) and value:
        for name, inner in value.items():
            yield from _leaves(inner, f"{path}.{name}" if path else name)
    elif isinstance(value, list) and value:
        for index, inner in enumerate(value):
            yield from _leaves(inner, f"{path}[{index}]")
    elif path:
        yield path, value
