"""Several stacks at once: the file that names them, and asking each with its own credentials."""

import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Generic, TypeVar

import typer

from sagekeeper.cli.outcome import Failure, Json
from sagekeeper.cli.shell import Shell

TargetsFile = Annotated[
    Path | None,
    typer.Option(
        "--targets",
        metavar="FILE",
        help="Ask several stacks: a list of {Name, Url} or {Name, Profile, Region, Stack}.",
    ),
]

_MOST = 100
_LARGEST_FILE = 1024 * 1024

T = TypeVar("T")


@dataclass(frozen=True)
class Answer(Generic[T]):
    """Either what a stack said, or why it did not."""

    target: str
    value: T | None = None
    failure: Failure | None = None

    @property
    def error(self) -> Json | None:
        return {"code": self.failure.code, "message": self.failure.message} if self.failure else None


def read_targets(shell: Shell, file: Path) -> dict[str, Shell]:
    """A target takes nothing from --url or SAGEKEEPER_URL, which would send every name to one stack."""
    from sagekeeper.cli.files.nodes import Unreadable

    faults: list[Json] = []
    try:
        entries = list(_entries(file, faults))
    except Unreadable as error:
        faults.append({"line": error.line, "path": "", "message": error.message})
    if faults:
        details = [fault | {"file": str(file)} for fault in faults]
        raise Failure(f"The targets in {file} cannot be used.", details, "invalid")
    if not 0 < len(entries) <= _MOST:
        raise Failure(f"{file} must name from 1 to {_MOST} stacks, but names {len(entries)}.", code="invalid")
    return {
        one["Name"]: replace(
            shell,
            url=one.get("Url"),
            stack=one.get("Stack", shell.stack),
            profile=one.get("Profile", shell.profile),
            region=one.get("Region", shell.region),
            transport=None,
            target=one["Name"],
        )
        for one in entries
    }


def ask_each(targets: dict[str, T], ask: Callable[[T], Json], patience: float = 120) -> list[Answer[Json]]:
    """All at once, and in the order given. Daemon threads, so that a silent stack does not hold up Ctrl-C."""
    late = Failure(f"It did not answer in {patience:g} seconds.", code="unreachable")
    answers = {name: Answer[Json](name, failure=late) for name in targets}

    def work(name: str) -> None:
        try:
            answers[name] = Answer(name, ask(targets[name]))
        except Failure as failure:
            answers[name] = Answer(name, failure=failure)
        except Exception as error:  # noqa: BLE001 - whatever one address answers, the others are shown
            why = f"Its answer could not be read ({error!r}). Is it sagekeeper, and of this version?"
            answers[name] = Answer(name, failure=Failure(why, code="version"))

    threads = [threading.Thread(target=work, args=(name,), daemon=True) for name in targets]
    end = time.monotonic() + patience
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join(max(end - time.monotonic(), 0))
    return list(answers.values())


def _entries(file: Path, faults: list[Json]) -> Iterator[Json]:
    from chalicelib.core.documents.shape import Caution, Shape, check
    from sagekeeper.cli.files.nodes import Unreadable, decoded, documents
    from sagekeeper.cli.files.values import Builder

    word = Shape("string", min=1, max=2048, pattern=r"\S(.*\S)?")
    fields = dict.fromkeys(["Name", "Url", "Profile", "Region", "Stack"], word)
    shape = Shape("structure", members=fields | {"Name": replace(word, max=80)}).requiring("Name")
    try:
        with file.open("rb") as stream:
            raw = stream.read(_LARGEST_FILE + 1)
    except OSError as error:
        raise Unreadable(0, f"{error.strerror}.") from None
    if len(raw) > _LARGEST_FILE:
        raise Unreadable(0, "The file is larger than 1 MB.")
    names: list[str] = []
    for node in documents(decoded(raw)):
        builder = Builder(os.environ)
        entry = builder.build(node, shape)
        found = [(line, f.path, f.message) for line, f in builder.faults if not isinstance(f, Caution)]
        found += [(builder.lines.get(f.path, node.line), f.path, f.message) for f in check(entry, shape)]
        found = found or [(node.line, *conflict) for conflict in _conflicts(entry, names)]
        faults += [{"line": line, "path": path or "A target", "message": why} for line, path, why in found]
        if not found:
            names.append(entry["Name"].lower())
            yield entry


def _conflicts(entry: Json, earlier_names: Sequence[str]) -> Iterator[tuple[str, str]]:
    if entry["Name"].lower() in earlier_names:
        yield "Name", f"is {entry['Name']}, which an earlier target has too"
    if entry.keys() >= {"Url", "Stack"}:
        yield "Stack", "cannot go with Url, which already says where the API is"
    if entry.keys() == {"Name"}:
        yield "", "needs a Url, or a Profile, Region or Stack"
