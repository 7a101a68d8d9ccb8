"""Parses YAML or JSON into a tree that keeps each value as it was typed, and its line."""

import json
import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import yaml

from chalicelib.domain.declaration.validation import MAX_BYTES, MAX_DEPTH

_Parser: Any = getattr(yaml, "CSafeLoader", yaml.SafeLoader)

_MOST_REPEATED = 2 * MAX_BYTES

_ESCAPES = re.compile(r"\\\\(?:\\\\)*+|(?:\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2})++")
_TEXT_OR_TAB = re.compile(r'("(?:[^"\\\n]++|\\.)*+"?)|\t')


class Unreadable(Exception):
    """The rest of the file cannot be read."""

    def __init__(self, line: int, message: str) -> None:
        super().__init__(message)
        self.line = line
        self.message = message


class Inflated(Unreadable):
    """None of the file is worth reading."""


@dataclass
class Node:
    line: int
    text: str | None = None
    quoted: bool = False
    mapping: bool = False
    children: list["Node"] = field(default_factory=list)
    """A list's items, or a mapping's keys and values in turn."""
    size: int = 1
    """Roughly its length as JSON, with aliases expanded."""
    depth: int = 0

    @property
    def empty(self) -> bool:
        return not self.quoted and self.text in ("", "~", "null", "Null", "NULL")

    @property
    def pairs(self) -> list[tuple["Node", "Node"]]:
        return list(zip(self.children[::2], self.children[1::2], strict=True))


def decoded(raw: bytes) -> str:
    """Windows tools write a byte-order mark, and PowerShell writes UTF-16."""
    encoding = json.detect_encoding(raw)
    try:
        return raw.decode(encoding)
    except UnicodeDecodeError as error:
        line = raw[: error.start].count(b"\n") + 1
        raise Unreadable(line, f"This is not valid {encoding.upper()}. Save the file as UTF-8.") from None


def documents(source: str) -> Iterator[Node]:
    """Each document, or each item of a document that is a list. Stops at the first that is past the limits."""
    if source.lstrip().startswith(("{", "[")):
        source = _json_as_yaml(source)
    try:
        yield from _checked_first(source)
    except yaml.MarkedYAMLError as error:
        raise _syntax(error, source) from None
    except yaml.reader.ReaderError as error:
        line = source.encode()[: error.position].count(b"\n") + 1
        raise Unreadable(line, "This line holds a control character, which YAML does not allow.") from None


def _checked_first(source: str) -> Iterator[Node]:
    """Parsing is quick and judging a declaration is not, so a file with anchors is parsed whole beforehand."""
    if "&" in source and "*" in source:
        try:
            deque(_trees(yaml.parse(source, Loader=_Parser)), maxlen=0)
        except Inflated:
            raise
        except (Unreadable, yaml.YAMLError):
            pass  # It is reported in its turn, after the faults before it.
    yield from _trees(yaml.parse(source, Loader=_Parser))


def _json_as_yaml(source: str) -> str:
    """JSON allows what YAML does not: tabs between values, and a character as two escapes."""
    if _Parser is yaml.SafeLoader:
        source = _TEXT_OR_TAB.sub(lambda found: found[1] or " ", source)
    else:
        # libyaml takes tabs between brackets, which spares a slow pass over every string of a huge file.
        start, end = len(source) - len(source.lstrip()), len(source.rstrip())
        source = source[:start].replace("\t", " ") + source[start:end] + source[end:].replace("\t", " ")
    if "\\ud" not in source and "\\uD" not in source:
        return source
    return _ESCAPES.sub(lambda found: json.loads(f'"{found[0]}"') if found[0][1] == "u" else found[0], source)


def _trees(events: Iterator[Any]) -> Iterator[Node]:
    anchors: dict[str, Node] = {}
    open_nodes: list[tuple[Node, str | None]] = []
    repeated = 0
    for event in events:
        line = event.start_mark.line + 1
        if (tag := getattr(event, "tag", None)) and not tag.startswith("tag:yaml.org,"):
            # Any other may be a secret that begins with !.
            which = f"The tag {tag}" if tag in ("!Ref", "!Sub", "!GetAtt", "!ImportValue") else "A YAML tag"
            raise Unreadable(
                line, f"{which} means nothing here. Write the value itself, in quotes if need be."
            )
        if isinstance(event, yaml.CollectionStartEvent):
            open_nodes.append(
                (Node(line, mapping=isinstance(event, yaml.MappingStartEvent), depth=1), event.anchor)
            )
            if len(open_nodes) > MAX_DEPTH + 1:
                raise _too_deep(line)
            continue
        if isinstance(event, yaml.CollectionEndEvent):
            node, anchor = open_nodes.pop()
        elif isinstance(event, yaml.ScalarEvent):
            quoted = bool(event.style) or tag == "tag:yaml.org,2002:str"
            node, anchor = Node(line, event.value, quoted, size=len(event.value) + 2), event.anchor
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in anchors:
                raise Unreadable(
                    line,
                    "This refers to no anchor that is complete before it. Quote text that begins with *.",
                )
            node, anchor = anchors[str(event.anchor)], None
            if (repeated := repeated + node.size) > _MOST_REPEATED:
                raise Inflated(
                    line, f"The aliases in this file expand to more than {_MOST_REPEATED // 1024} KB."
                )
        else:
            continue
        if anchor:
            anchors[anchor] = node
        if len(open_nodes) > 1 or (open_nodes and open_nodes[0][0].mapping):
            _add(open_nodes[-1][0], node, line)
        elif not node.empty and (open_nodes or node.mapping or node.text is not None):
            yield node


def _add(parent: Node, child: Node, line: int) -> None:
    parent.children.append(child)
    parent.size += child.size
    parent.depth = max(parent.depth, child.depth + 1)
    if parent.size > MAX_BYTES:
        raise Unreadable(
            line, f"The declaration is larger than {MAX_BYTES // 1024} KB, with its aliases expanded."
        )
    if parent.depth > MAX_DEPTH:
        raise _too_deep(line)


def _too_deep(line: int) -> Unreadable:
    return Unreadable(line, f"The declaration is nested more than {MAX_DEPTH} deep.")


def _syntax(error: yaml.MarkedYAMLError, source: str) -> Unreadable:
    """PyYAML's own text quotes the line, which may hold a secret."""
    index = error.problem_mark.line if error.problem_mark else 0
    lines = source.split("\n", index + 1)[: index + 1]
    line = "".join(lines[index:])
    if "nesting depth" in str(error.problem):
        return _too_deep(index + 1)
    if re.match(r"[ -]*\t", line):
        return Unreadable(index + 1, "This line is indented with a tab. YAML takes only spaces.")
    if line.startswith("```"):
        return Unreadable(index + 1, "This line is a Markdown code fence. Take it out.")
    # What is pasted from a web page breaks the line after it as often as its own.
    for at in range(max(index - 1, 0), len(lines)):
        if re.match(r"[ -]*+(?:[\w.-]++:)?[\xa0\u3000]", lines[at]):
            return Unreadable(at + 1, "This line has a no-break or wide space where YAML needs a plain one.")
    # YAML takes such a line for text, and stumbles only later.
    for at in range(max(index - 5, 0), len(lines)):
        if lines[at].lstrip().startswith(("//", "/*")):
            return Unreadable(at + 1, "This kind of comment is not YAML or JSON. Begin it with #.")
    began = (
        f" ({error.context} on line {error.context_mark.line + 1})"
        if error.context and error.context_mark
        else ""
    )
    return Unreadable(index + 1, f"This is not valid YAML or JSON: {error.problem}{began}.")
