"""Keeps container environment values, which are often tokens, out of everything that is shown."""

import re
from collections.abc import Iterator
from typing import Any

from chalicelib.core.documents.path import Path

HIDDEN = "(hidden)"

# Replacing "1" or "true" wherever it occurs would garble AWS's reasons and protect nothing.
_SHORTEST_SECRET = 6


def masked(value: Any, path: Path) -> Any:
    """The value with its environment values replaced and their keys kept."""
    if isinstance(value, list):
        return [masked(item, path.item(index)) for index, item in enumerate(value)]
    if isinstance(value, dict):
        return {key: masked(item, path / key) for key, item in value.items()}
    return HIDDEN if path.is_secret and value is not None else value


def scrubbed(text: str, *sources: Any) -> str:
    """AWS's text without the environment values found in `sources`; its errors can quote a request."""
    for key, secret in sorted(set(_environment(list(sources))), key=lambda pair: -len(pair[1])):
        if len(secret) >= _SHORTEST_SECRET:
            text = text.replace(secret, HIDDEN)
        elif secret:
            text = re.sub(rf"(?<={re.escape(key)}=){re.escape(secret)}", HIDDEN, text)
    return text


def _environment(value: Any) -> Iterator[tuple[str, str]]:
    if isinstance(value, list | tuple):
        for item in value:
            yield from _environment(item)
    elif isinstance(value, dict):
        for key, item in value.items():
            if key == "Environment" and isinstance(item, dict):
                yield from ((name, str(secret)) for name, secret in item.items())
            yield from _environment(item)
