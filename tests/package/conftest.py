"""The files here check a real package, so only `scripts/check-package` runs them."""

import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def package():
    return Path(os.environ["BUILT_PACKAGE"])


@pytest.fixture(scope="session")
def installed_command():
    return os.environ["INSTALLED_COMMAND"]
