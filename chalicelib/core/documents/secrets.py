"""Keeps environment values and test requests, which often hold tokens, out of everything that is shown."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any

from chalicelib.core.documents import harmless
from chalicelib.core.documents.path import ROOT, Path

HIDDEN = "(hidden)"
AS_DEPLOYED = "(as deployed)"
"""Stands in a declaration for the value that the endpoint has, so that no file needs to hold it."""

# Replacing "1" or "true" wherever it occurs would garble AWS's reasons and protect nothing.
_SHORTEST_SECRET = 6


def replacing(value: Any, new: Callable[[Path, Any], Any], path: Path = ROOT) -> Any:
    """The value with each secret replaced by what `new` makes of its path and itself."""
    if value is not None and (path.is_secret or value == AS_DEPLOYED or harmless.carries_credentials(value)):
        return new(path, value)
    if isinstance(value, list | tuple):
        return [replacing(item, new, path.item(index)) for index, item in enumerate(value)]
    if isinstance(value, dict):
        return {key: replacing(item, new, path / key) for key, item in value.items()}
    return value


def masked(value: Any, path: Path = ROOT) -> Any:
    """The value with its secrets replaced and their keys kept."""
    return replacing(value, lambda *_: HIDDEN, path)


def secrets_in(value: Any) -> dict[str, str]:
    """By path."""
    found: dict[str, str] = {}
    replacing(value, lambda path, secret: found.setdefault(path, str(secret)))
    return found


def key_of(path: str) -> str:
    """A secret's own key, which in an environment may have dots."""
    return path.rpartition("Environment." if "Environment." in path else ".")[2]


def scrubbed(text: str, *sources: Any) -> str:
    """AWS's text without the secrets found in `sources`; its errors can quote a request."""
    pairs = {(key_of(path), form) for path, secret in secrets_in(sources).items() for form in _forms(secret)}
    for key, secret in sorted(pairs, key=lambda pair: -len(pair[1])):
        if len(secret) >= _SHORTEST_SECRET:
            text = text.replace(secret, HIDDEN)
        elif secret:
            text = re.sub(
                rf"""({re.escape(key)}["']?\s*[=:]\s*["']?){re.escape(secret)}""", rf"\1{HIDDEN}", text
            )
    return text


def _forms(secret: str) -> Iterator[str]:
    """As it is, and as JSON or Python would quote it."""
    yield from (secret, json.dumps(secret)[1:-1], repr(secret)[1:-1])
