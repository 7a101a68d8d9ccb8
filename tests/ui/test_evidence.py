"""A ramp's evidence on the endpoint's page."""

import pytest
from playwright.sync_api import expect

from tests.scenarios.test_ramp import TRAFFIC, ab, ended, ramp
from tests.ui.driving import ask, card, confirm, open_churn
from tests.world import MINUTE

pytestmark = pytest.mark.slow


def test_a_step_is_promoted_on_the_page_and_the_next_is_charted_as_worse(world, transport, visit):
    world.deploy(ab())
    started = ramp(world, (10, 15))
    world.advance(5 * MINUTE)
    page = open_churn(visit(transport))
    chart = card(page, f"Rollout {started['id']}").get_by_role("table", name="Evidence")
    expect(chart).to_contain_text("inconclusive")
    confirm(ask(page, "Promote"), "Promote")
    expect(chart).to_contain_text("promoted")

    world.fault(TRAFFIC | {"behaviour": {"match": "v1", "error_rate": 0.5}})
    ended(world, started)
    worse = chart.get_by_role("row").filter(has_text="b at 15%")
    expect(worse).to_contain_text("worse")
    own, other = (worse.locator(kind).first.bounding_box()["width"] for kind in (".own", ".other"))
    assert own > 10 * other
