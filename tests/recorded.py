"""Replies that real AWS gave, kept beside the project."""

import json
from pathlib import Path

import pytest

FOLDER = Path(__file__).resolve().parents[2] / "shared" / "recorded"

needs_recordings = pytest.mark.skipif(
    not FOLDER.is_dir(), reason="the folder of AWS's recorded replies is not beside the checkout"
)


def recording(name):
    return json.loads((FOLDER / f"{name}.json").read_text())


def recordings(pattern):
    """Names for `parametrize`. With no folder there is still one, so that the skip is reported."""
    return sorted(path.stem for path in FOLDER.glob(f"{pattern}.json")) or ["absent"]
