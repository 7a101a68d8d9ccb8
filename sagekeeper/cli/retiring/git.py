"""Keeps a file that holds secrets out of the Git repository that it lies in."""

import re
import shutil
import subprocess
from pathlib import Path


def keep_out_of_git(file: Path) -> None:
    """By the clone's own list of ignored names, so that no file that others share changes."""
    if not shutil.which("git"):
        return
    command = ["git", "rev-parse", "--git-path", "info/exclude"]
    found = subprocess.run(command, cwd=file.parent, capture_output=True, text=True, check=False)
    if found.returncode:
        return
    ignored = file.parent / found.stdout.strip()
    line = re.sub(r"[][*?\\ #!]", r"\\\g<0>", file.name).encode()
    ignored.parent.mkdir(exist_ok=True)
    with ignored.open("a+b") as stream:
        stream.seek(0)
        if line not in stream.read().splitlines():
            stream.write(b"\n" + line + b"\n")
