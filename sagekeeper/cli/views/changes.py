"""A plan's changes as the lines of a diff, one field a line."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from chalicelib.core.documents.difference import label, shown
from chalicelib.core.documents.secrets import HIDDEN
from sagekeeper.cli.outcome import Json


class Line(NamedTuple):
    words: str
    sign: str = ""
    """`+`, `-` or `~` in a diff, and nothing elsewhere."""
    style: str = ""


_STYLES = {"+": "green", "-": "red", "~": "yellow"}


def sign_of(change: Json) -> str:
    return "+" if change["before"] is None else "-" if change["after"] is None else "~"


def change_lines(change: Json) -> Iterator[Line]:
    path, before, after, sign = change["path"], change["before"], change["after"], sign_of(change)
    if sign != "~":
        yield from _signed(sign, path, after if sign == "+" else before)
    elif _is_block(before) or _is_block(after):
        yield from _signed("-", path, before)
        yield from _signed("+", path, after)
    elif before == after == HIDDEN:
        yield Line(f"{path} gets another value", sign, _STYLES[sign])
    elif ":model-package/" in str(before) and ":model-package/" in str(after):
        yield Line(f"{_value(before)} → {_value(after)}", sign, _STYLES[sign])
    else:
        yield Line(f"{path}: {_value(before)} → {_value(after)}", sign, _STYLES[sign])


def _signed(sign: str, path: str, value: Any) -> Iterator[Line]:
    return (Line(words, sign, _STYLES[sign]) for words in _laid_out(path, value))


def _laid_out(name: str, value: Any, width: int = 0) -> Iterator[str]:
    if not _is_block(value):
        yield f"{name:{width}} = {_value(value)}" if width else f"{name} = {_value(value)}"
        return
    if isinstance(value, list):
        field = label(value)
        for index, item in enumerate(value):
            yield from _laid_out(f"{name}[{item[field] if field else index}]", item)
        return
    yield name
    widest = max((len(key) for key, item in value.items() if not _is_block(item)), default=0)
    for key, item in value.items():
        yield from (f"  {words}" for words in _laid_out(key, item, widest))


def _is_block(value: Any) -> bool:
    if isinstance(value, list):
        return any(isinstance(item, dict) for item in value)
    return isinstance(value, dict) and bool(value)


def _value(value: Any) -> str:
    """Text is quoted where its edges or its line breaks would not show."""
    words = shown(value)
    plain = words and words == words.strip() and "\n" not in words
    return words if plain else json.dumps(words, ensure_ascii=False)
