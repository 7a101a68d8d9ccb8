"""Slack's buttons, from the zip and with the template's roles."""

from sagekeeper.sandbox.core import Sandbox
from tests.alerts.listening import pages, top_level
from tests.world import MINUTE, ROLLOUT, World, declaration


def test_a_click_promotes_and_an_outage_pages(package):
    with Sandbox(package=package) as box:
        world = World(box)
        world.fault({"slack_app": True})
        world.deploy()
        world.declare(declaration(OnApproval="hold"))
        world.register("v2")
        world.advance(MINUTE)
        assert box.api("POST", "/slack/actions", b"payload={}").status == 401
        assert box.click(top_level(world)[-1]["ts"], "Promote", "UOPERATOR").status == 200
        world.advance(ROLLOUT)
        assert world.serves() == "v2"
        assert {call.service for call in box.calls if call.function == "slack_click"} == {"ssm", "sqs"}
        world.fault({"endpoint_status": {"churn": "OutOfService"}})
        world.advance(6 * MINUTE)
        assert (pages(world), box.errors) == ([("churn/down", "ALARM")], [])
