"""Finds and reads declaration files, and reports all their faults at once, by file and line."""

import os
import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from chalicelib.core.documents.normal_form import COMPONENTS
from chalicelib.core.documents.shape import Caution
from chalicelib.core.errors import MOST_FAULTS, Fault, Invalid
from chalicelib.domain.declaration.validation import validate
from sagekeeper.cli.files.foreign import foreign
from sagekeeper.cli.files.nodes import Node, Unreadable, decoded, documents
from sagekeeper.cli.files.values import Builder
from sagekeeper.cli.outcome import Failure, Json
from sagekeeper.cli.place import Place

RETIRED = ".retired.yaml"
"""Such a file brings its endpoint back only when it is named, and not as part of a folder."""

BRINGS_BACK = "# To bring it back: sagekeeper apply FILE"

_SUFFIXES = (".yaml", ".yml", ".json")
_LARGEST_FILE = 16 * 1024 * 1024
_MOST_FAULTS = 1000
"""A file with more is not a file of declarations, and a huge one would take minutes to report on."""


@dataclass(frozen=True)
class Declared:
    file: str
    document: Json
    lines: dict[str, int]
    brings_back: bool = False
    """Whether `retire` saved it, and a person has now named it."""

    @property
    def name(self) -> str:
        return str(self.document["EndpointName"])

    @property
    def place(self) -> Place:
        return Place.of_declaration(self.document)

    def locate(self, fault: Json) -> Json:
        """Adds the line of the fault's path, or else of the nearest block around it."""
        path = fault["path"]
        while path not in self.lines:
            path = re.sub(r"(^|[.\[])[^.\[]*$", "", path)
        return {"file": self.file, "line": self.lines[path], **fault}


@dataclass
class Reading:
    declared: list[Declared] = field(default_factory=list)
    elsewhere: list[Declared] = field(default_factory=list)
    """Those for another account or region, which have not been checked."""
    retired: list[Declared] = field(default_factory=list)
    """Those that the service has turned out to know as retired."""
    warnings: list[Json] = field(default_factory=list)
    faults: list[Json] = field(default_factory=list)


def read(paths: Sequence[Path], here: Place | None = None) -> Reading:
    """With `here`, the declarations for other places are set aside."""
    reading = Reading()
    files = list(dict.fromkeys(file for path in paths for file in _files(path)))
    for file in files:
        earlier, valid, source = len(reading.faults), len(reading.declared), ""
        try:
            for node in documents(source := decoded(_bytes(file))):
                if len(reading.faults) - earlier >= _MOST_FAULTS:
                    raise Unreadable(node.line, f"The rest was not read, after {_MOST_FAULTS} faults.")
                _take(reading, str(file), node, here, brings_back=file in paths and BRINGS_BACK in source)
        except Unreadable as error:
            reading.faults.append(
                {"file": str(file), "line": error.line, "path": "", "message": error.message}
            )
        if reading.faults[earlier:] and len(reading.declared) == valid and (what := foreign(source)):
            reading.faults[earlier:] = [{"file": str(file), "line": 1, "path": "", "message": what}]
    reading.faults += [*_repeats(reading.declared), *_cycles(reading.declared)]
    reading.warnings += _shared_components(reading.declared)
    if reading.faults:
        count = "1 fault" if len(reading.faults) == 1 else f"{len(reading.faults)} faults"
        raise Failure(f"The declarations have {count}.", reading.faults, "invalid")
    if not (reading.declared or reading.elsewhere):
        raise Failure(f"There is no declaration in {', '.join(map(str, paths))}.", code="invalid")
    return reading


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    visible = (
        f for f in path.rglob("*") if not any(part.startswith(".") for part in f.relative_to(path).parts)
    )
    return sorted(
        file
        for file in visible
        if file.suffix.lower() in _SUFFIXES and not file.name.endswith(RETIRED) and file.is_file()
    )


def _bytes(file: Path) -> bytes:
    try:
        with sys.stdin.buffer if str(file) == "-" else file.open("rb") as stream:
            raw = stream.read(_LARGEST_FILE + 1)
    except OSError as error:
        raise Unreadable(0, f"{error.strerror}.") from None
    if len(raw) > _LARGEST_FILE:
        raise Unreadable(0, f"The file is larger than {_LARGEST_FILE // 1024**2} MB.")
    return raw


def _take(reading: Reading, file: str, node: Node, here: Place | None, *, brings_back: bool) -> None:
    # Imported late, so that a file past the limits is refused before botocore has loaded.
    from chalicelib.service.declaration_shape import declaration_shape

    builder = Builder(os.environ)
    declared = Declared(file, builder.build(node, declaration_shape()), builder.lines, brings_back)
    verdict = validate(declared.document, declaration_shape())
    if here and _is_for_elsewhere(declared, here, verdict.faults):
        # The variables that it needs may well be set only there.
        reading.elsewhere.append(declared)
        return
    # A value whose variable is not set has been reported. That it is now empty is no second fault.
    reported = {fault.path for _, fault in builder.faults if "environment variable" in fault.message}
    found: list[tuple[Fault, Json]] = [
        (f, {"file": file, "line": line, **dict(f)}) for line, f in builder.faults
    ]
    found += [
        (f, declared.locate(dict(f))) for f in (*verdict.faults, *verdict.warnings) if f.path not in reported
    ]
    found.sort(key=lambda pair: pair[1]["line"])
    if len(verdict.faults) > MOST_FAULTS:
        rest = Fault(
            path="", message=f"The rest of this declaration was not read, after {MOST_FAULTS} faults."
        )
        faults = [pair for pair in found if not isinstance(pair[0], Caution)]
        found = [*faults[:MOST_FAULTS], (rest, faults[-1][1] | dict(rest))]
    for fault, detail in found:
        (reading.warnings if isinstance(fault, Caution) else reading.faults).append(detail)
    if not verdict.faults:
        reading.declared.append(declared)


def _is_for_elsewhere(declared: Declared, here: Place, faults: list[Fault]) -> bool:
    """A mistyped account or region is a fault, and never a reason to skip the file."""
    in_doubt = any(fault.path in ("", "EndpointName", "Account", "Region") for fault in faults)
    return not in_doubt and not declared.place.meets(here)


def _repeats(declared: list[Declared]) -> Iterator[Json]:
    """A name may be used again in another account or region."""
    by_name: dict[str, list[Declared]] = {}
    for one in declared:
        namesakes = by_name.setdefault(one.name.lower(), [])
        if earlier := next((other for other in namesakes if other.place.meets(one.place)), None):
            where = f"{earlier.file}:{earlier.lines['EndpointName']}"
            yield one.locate(
                {"path": "EndpointName", "message": f"is {one.name}, which {where} already declares"}
            )
        namesakes.append(one)


def _shared_components(declared: list[Declared]) -> Iterator[Json]:
    """A component's name is unique in its account and region, and not only on its endpoint."""
    hosts: dict[str, list[Declared]] = {}
    for one in declared:
        for name in one.document.get(COMPONENTS, ()):
            others = hosts.setdefault(name.lower(), [])
            if earlier := next((other for other in others if other.place.meets(one.place)), None):
                message = (
                    f"is also a component of {earlier.name} ({earlier.file}), and AWS allows a name only once"
                )
                yield one.locate({"path": f"{COMPONENTS}.{name}", "message": message})
            others.append(one)


def _cycles(declared: list[Declared]) -> Iterator[Json]:
    if not declared:
        return
    from chalicelib.domain.declaration.declaration import Declaration
    from chalicelib.gates.soak import check_no_cycle

    afters = [(one, Declaration(document=one.document).after) for one in declared]
    for one, own in afters:
        after = (
            {other.name.lower(): its for other, its in afters if its and other.place.meets(one.place)}
            if own
            else {}
        )
        try:
            check_no_cycle(one.name, own, partial(_after_of, after))
        except Invalid as cycle:
            yield one.locate(dict(cycle.faults[0]))


def _after_of(after: dict[str, Any], name: str) -> Any:
    return after.get(name.lower(), ())
