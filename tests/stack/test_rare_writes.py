"""Writes that the roles allow and that no other scenario makes."""

import pytest
from botocore import xform_name

from chalicelib.parts.monitors.spec import TYPES
from sagekeeper.sandbox.core import Sandbox
from tests.scenarios.test_monitors import monitored, named
from tests.world import HOUR, declaration


@pytest.fixture
def sandbox():
    with Sandbox({"CleanupGraceHours": "1"}) as box:
        yield box


def test_clean_up_deletes_every_kind_of_job_definition(world):
    def definitions():
        listings = (getattr(world.sm, xform_name(f"List{kind}JobDefinitions"))() for kind in TYPES)
        return [len(listing["JobDefinitionSummaries"]) for listing in listings]

    world.deploy(monitored({kind.lower(): named(kind) for kind in TYPES}))
    assert definitions() == [1, 1, 1, 1]
    for name in world.schedules():
        world.sm.delete_monitoring_schedule(MonitoringScheduleName=name)
    world.call("DELETE", "/endpoints/churn/declaration")
    world.advance(120)
    world.sm.delete_endpoint(EndpointName="churn")
    world.advance(600)
    world.clean_up()
    world.advance(HOUR)
    world.clean_up()
    assert definitions() == [0, 0, 0, 0]


def test_a_tag_that_leaves_the_declaration_leaves_the_scalable_target(world):
    for tags in ({"team": "growth", "tier": "1"}, {"team": "growth"}):
        scaling = [{"VariantName": "a", "MinCapacity": 1, "MaxCapacity": 2, "Tags": tags}]
        world.deploy(declaration(blocks={"AutoScaling": scaling}))
        [target] = world.all_scaling().values()
        assert {key: value for key, value in target["Tags"].items() if ":" not in key} == tags
