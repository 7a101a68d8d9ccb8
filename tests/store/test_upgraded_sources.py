"""An earlier release kept no record of artifacts and images, and that alone is no finding."""

import pytest

from sagekeeper.sandbox.clock import Clock
from sagekeeper.sandbox.core import Sandbox
from tests.store.upgrading import upgrade
from tests.world import MINUTE

LABELS = ("v1", "v2", "old", "fixed", "lora")


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


def stock(box, content):
    box.client("ecr").put_image(
        repositoryName="churn", imageTag="1", imageManifest=f'{{"layers": ["{content}"]}}'
    )
    for label in LABELS:
        box.client("s3").put_object(Bucket="models", Key=f"{label}.tar.gz", Body=content.encode())


@pytest.fixture
def sandbox(recording):
    """Stocking it takes none of the milliseconds at which the recorded writes are repeated."""
    with Sandbox(recording["parameters"] | {"ArtifactBuckets": "models"}, service=False) as box:
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(Clock, "tick", lambda _: None)
            box.client("s3").create_bucket(Bucket="models")
            box.client("ecr").create_repository(repositoryName="churn")
            stock(box, "first")
        yield box


@pytest.mark.parametrize("story", ["small_instance", slow("components"), slow("undeclared")])
def test_artifacts_and_images_that_exist_raise_no_finding_until_they_change(world, recording):
    upgrade(world, recording)
    assert world.post("check", 200)["findings"] == []
    world.advance(6 * MINUTE)
    assert (world.kinds(), world.status()["unwatched"], world.alerts()) == ([], [], [])
    stock(world.box, "second")
    assert {one["kind"] for one in world.post("check", 200)["findings"]} == {"stale_artifact", "stale_image"}
