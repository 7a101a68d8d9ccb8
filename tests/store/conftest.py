import pytest

from sagekeeper.sandbox.core import Sandbox
from tests.store.upgrading import rebuild_account, recorded


@pytest.fixture
def story():
    """A test names one of those in `record.py` by a parameter."""


@pytest.fixture
def recording(story):
    return recorded(story) if story else None


@pytest.fixture
def sandbox(recording):
    """The service has not been started in it."""
    with Sandbox(recording and recording["parameters"], service=False) as box:
        yield box


@pytest.fixture
def world(world, recording):
    """With the account of the test's story, built once the audit of roles is there to see its tags."""
    if recording:
        rebuild_account(world.box, recording)
    return world
