"""Turns a folder of code and dependencies into the Lambda's zip."""

import ast
import compileall
import re
import shutil
import sys
import zipfile
from collections.abc import Iterator
from importlib.metadata import distributions
from pathlib import Path
from py_compile import PycInvalidationMode

from sagekeeper.packaging.tools import PackagingError


def check_complete(folder: Path, requirements: Path) -> None:
    lines = requirements.read_text().splitlines()
    pinned = {_normal(line.partition("==")[0]) for line in lines if line and not line.startswith("#")}
    present = {_normal(found.name) for found in distributions(path=[str(folder)])}
    if missing := sorted(pinned - present):
        raise PackagingError(f"The zip would lack {', '.join(missing)}, which requirements.txt names.")
    if loose := sorted(present - pinned):
        raise PackagingError(f"The service needs {', '.join(loose)}, which requirements.txt does not pin.")
    available = {path.name.partition(".")[0] for path in folder.iterdir()} | sys.stdlib_module_names
    for source in (folder / "app.py", *sorted((folder / "chalicelib").rglob("*.py"))):
        if absent := sorted(set(_imports(ast.parse(source.read_bytes()))) - available):
            raise PackagingError(
                f"{source.relative_to(folder)} imports {', '.join(absent)}, which the zip would lack. "
                "Add it to requirements.txt."
            )


def drop_pips_traces(folder: Path) -> None:
    """Scripts, and lists of files with their hashes, which differ from machine to machine."""
    shutil.rmtree(folder / "bin", ignore_errors=True)
    for record in folder.glob("*.dist-info/RECORD"):
        record.unlink()


def drop_tests(folder: Path) -> None:
    """Some wheels ship their own."""
    for tests in folder.glob("*/tests"):
        shutil.rmtree(tests)


def precompile(folder: Path) -> None:
    """Lambda's disk is read-only, so it would compile every module again at each cold start."""
    compiled = compileall.compile_dir(
        folder,
        quiet=2,
        force=True,
        optimize=0,
        stripdir=str(folder),
        prependdir="/var/task",
        invalidation_mode=PycInvalidationMode.UNCHECKED_HASH,
    )
    if not compiled:
        raise PackagingError("A module of the service or of its dependencies does not compile.")


def write_zip(folder: Path, target: Path) -> None:
    """With fixed dates, and modes that let Lambda read it whatever the user's umask."""
    with zipfile.ZipFile(target, "w") as archive:
        for path in sorted(path for path in folder.rglob("*") if path.is_file()):
            entry = zipfile.ZipInfo(path.relative_to(folder).as_posix())
            entry.create_system, entry.external_attr = 3, 0o100644 << 16
            archive.writestr(entry, path.read_bytes(), zipfile.ZIP_DEFLATED)


def _imports(node: ast.AST) -> Iterator[str]:
    match node:
        case ast.If(test=ast.Name(id="TYPE_CHECKING")):
            return
        case ast.Import(names=names):
            yield from (alias.name.partition(".")[0] for alias in names)
        case ast.ImportFrom(module=str(module), level=0):
            yield module.partition(".")[0]
    for child in ast.iter_child_nodes(node):
        yield from _imports(child)


def _normal(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name.strip()).lower()
