"""The built zip asks another stack, under the template's roles."""

import os
from pathlib import Path

from sagekeeper.sandbox.core import Sandbox
from tests.accounts import answering
from tests.tables import package
from tests.world import World, declaration

SOAKED = {"verified": True, "soaked_seconds": 0, "soaking_seconds": 0, "soaking_since": None, "bad": None}
BUILDS = [SOAKED | {"identity": {"arn": package(1)}}]
REPORT = {"format": 1, "place": "there", "known": True, "builds": BUILDS, "comes_after": []}


def test_it_assumes_the_role_and_takes_what_has_soaked_in_its_window():
    with Sandbox(package=Path(os.environ["BUILT_PACKAGE"])) as box, answering(lambda _: (200, REPORT)) as url:
        world, window = World(box), {"Days": ["Mon"], "Timezone": "Europe/Paris"}
        world.register("v1")
        world.declare(declaration(After={"Stack": "staging", "EndpointName": "churn"}, Window=window))
        assert "is not named in this stack's parameter" in world.status()["waiting_reason"]
        world.fault({"upstream": {"name": "staging", "url": url}})
        world.advance(900)
        assert (world.serves(), box.errors) == ("v1", [])
