"""Turns a parsed tree into clean JSON, reading each value as the type that its field has."""

import re
from collections.abc import Mapping
from typing import Any

from chalicelib.core.documents.shape import Caution, Shape, check, join
from chalicelib.core.errors import Fault
from sagekeeper.cli.files.nodes import Node

_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_NUMBER = re.compile(r"[-+]?([0-9]{1,40}\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]{1,2})?")
_VARIABLE = re.compile(r"(\$?)\$\{env:([^}]*?)(?::-([^}]*))?\}")

_ANY = Shape("string")


class Builder:
    def __init__(self, environ: Mapping[str, str]) -> None:
        self._environ = environ
        self.lines: dict[str, int] = {}
        self.faults: list[tuple[int, Fault]] = []

    def build(self, node: Node, shape: Shape, path: str = "") -> Any:
        self.lines.setdefault(path, node.line)
        if node.text is not None:
            return _typed(self._meant(self._filled(node, path), shape, node, path), shape)
        if node.mapping:
            return self._mapping(node, shape, path)
        shape = shape.as_list if shape.or_list_of else shape
        items = [child for child in node.children if not child.empty]
        return [self.build(item, shape.item or _ANY, f"{path}[{index}]") for index, item in enumerate(items)]

    def _mapping(self, node: Node, shape: Shape, path: str) -> dict[str, Any]:
        result, fields = {}, self._fields(node, shape, path)
        if shape.chosen_by in fields:
            choice = _proper(str(fields[shape.chosen_by][1].text), shape.members[shape.chosen_by])
            shape = shape.choices.get(choice, shape)
        for name, (key, value) in fields.items():
            child = shape.members.get(name) or shape.item or _ANY
            self.lines[join(path, name)] = key.line
            if not value.empty:
                result[name] = self.build(value, child, join(path, name))
            elif shape.type == "map":
                # In a map of the user's own, a key with no value is still a key.
                result[name] = value.text if child.type == "string" else {}
            elif shape.type == "structure" and name not in shape.members and name not in shape.refused:
                result[name] = None
        return result

    def _fields(self, node: Node, shape: Shape, path: str) -> dict[str, tuple[Node, Node]]:
        own: dict[str, tuple[Node, Node]] = {}
        merged: dict[str, tuple[Node, Node]] = {}
        for key, value in node.pairs:
            if key.text is None:
                self._fault(key, path, "has a key that is not text; a value that begins with { needs quotes")
            elif key.text == "<<" and not key.quoted:
                for source in [value] if value.mapping or value.text is not None else value.children:
                    if not source.mapping:
                        self._fault(key, join(path, "<<"), "must refer to a mapping")
                    else:
                        merged = self._fields(source, shape, path) | merged
            elif (name := self._spelt(key, shape, path)) in own:
                self._fault(
                    key, join(path, name), f"is given twice, first on line {own[name][0].line}; keep one"
                )
            else:
                own[name] = key, value
        return merged | own

    def _spelt(self, key: Node, shape: Shape, path: str) -> str:
        typed = str(key.text)
        if shape.key:
            return self._meant(typed, shape.key, key, join(path, typed.strip()))
        known = (*shape.members, *shape.refused)
        name = next((one for one in known if one.lower() == typed.strip().lower()), typed)
        if typed in shape.members or name == typed:
            return typed
        self.faults.append(
            (key.line, Caution(path=join(path, typed), message=f"is read as {name}, its proper spelling"))
        )
        return name

    def _meant(self, typed: str, shape: Shape, node: Node, path: str) -> str:
        meant = _proper(typed, shape)
        if meant != typed:
            how = f"as {meant}, its proper spelling" if shape.enum else "without the spaces around it"
            self.faults.append((node.line, Caution(path=path, message=f"is read {how}")))
        return meant

    def _filled(self, node: Node, path: str) -> str:
        def value(found: re.Match[str]) -> str:
            if found[1]:
                return found[0][1:]
            if "${env:" in (found[3] or ""):
                self._fault(
                    node, path, f"has a variable inside the default of {found[2]}; a default is plain text"
                )
            # As in a shell, the default also stands in for a variable that is empty.
            if found[3] is not None and not self._environ.get(found[2]):
                return found[3]
            if found[2] not in self._environ:
                self._fault(node, path, f"needs the environment variable {found[2]}, which is not set")
            elif not self._environ[found[2]]:
                # CI gives a secret that it does not have as empty text.
                how = f"If that is meant, write ${{env:{found[2]}:-}}"
                self._fault(node, path, f"needs the environment variable {found[2]}, which is empty. {how}")
            return self._environ.get(found[2], "").encode(errors="replace").decode()

        return _VARIABLE.sub(value, str(node.text))

    def _fault(self, node: Node, path: str, message: str) -> None:
        self.faults.append((node.line, Fault(path=path, message=message)))


def _proper(typed: str, shape: Shape) -> str:
    """Only text that its field would refuse is corrected, and only in its letter case and outer spaces."""
    word = typed.strip()
    if shape.enum:
        return next(
            (one for one in (typed, *shape.enum) if one in shape.enum and one.lower() == word.lower()), typed
        )
    mends = word != typed and shape.pattern and any(check(typed, shape)) and not any(check(word, shape))
    return word if mends else typed


def _typed(text: str, shape: Shape) -> Any:
    """Text that does not fit its field stays text, for validation to report."""
    word = text.strip()
    if shape.type == "boolean":
        return _BOOLEANS.get(word.lower(), text)
    if shape.type in ("integer", "float") and _NUMBER.fullmatch(word):
        number = float(word)
        return int(number) if number.is_integer() else number
    return text
