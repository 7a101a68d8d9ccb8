"""The page does what it showed, says how old it is, and says each thing once. In Chromium."""

import pytest
from playwright.sync_api import expect

from sagekeeper.cli.outcome import Failure
from tests.ui.driving import ask, button, card, confirm, open_churn
from tests.world import MINUTE, ROLLOUT, declaration, two_variants, variant

pytestmark = pytest.mark.slow


@pytest.fixture
def outage(transport):
    """A transport that fails while its `down` is set."""

    def failing(*request):
        if failing.down:
            raise Failure("No route to the API.", code="unreachable")
        return transport(*request)

    failing.down = False
    return failing


def test_a_sync_that_would_now_do_more_shows_its_new_plan(deployed, transport, visit):
    deployed.set_count(3)
    deployed.advance(ROLLOUT)
    dialog = ask(open_churn(visit(transport)), "Sync")
    expect(dialog.locator(".removed code")).to_have_text("3")
    deployed.set_count(20)
    deployed.advance(ROLLOUT)
    confirm(dialog, "Sync")
    expect(dialog).to_contain_text("The plan has changed")
    expect(dialog.locator(".removed code")).to_have_text("20")
    assert deployed.status()["rollout"]["id"] == "1"


def test_a_dialog_plans_again_after_an_outage_and_the_fleet_behind_it_is_marked_as_old(
    deployed, outage, visit
):
    deployed.deploy(declaration(variants=[variant(kind="ml.c5.large")]))
    page = open_churn(visit(outage))
    dialog = ask(page, "Roll back")
    expect(dialog.locator("option").last).to_contain_text("ml.c5.large → ml.m5.large")
    page.keyboard.press("Escape")
    outage.down = True
    dialog = ask(page, "Roll back")
    expect(dialog).to_contain_text("Not possible")
    outage.down = False
    button(dialog, "Plan again").click()
    expect(button(dialog, "Roll back")).to_be_enabled()

    page.route("**/api/**", lambda _: None)
    page.clock.fast_forward(60_000)
    page.go_back()
    expect(page.locator("main.old h1")).to_have_text("Fleet")
    expect(page.locator("#trouble")).to_contain_text("What you see was loaded at")


def test_promote_shows_the_newest_versions_plan_and_is_refused_at_once_in_a_freeze(
    deployed, transport, visit
):
    deployed.declare(declaration(OnApproval="hold"))
    deployed.release("v2")
    deployed.call("PUT", "/freeze", {"reason": "the sale"})
    dialog = ask(open_churn(visit(transport)), "Promote")
    expect(dialog).to_contain_text("is frozen")
    expect(button(dialog, "Promote")).to_be_disabled()
    deployed.call("DELETE", "/freeze")
    button(dialog, "Plan again").click()
    expect(dialog.locator(".added code")).to_contain_text("churn/2")
    deployed.register("v3")
    confirm(dialog, "Promote")
    expect(dialog.locator(".added code")).to_contain_text("churn/3")
    confirm(dialog, "Promote")
    expect(dialog).to_have_count(0)
    deployed.settle()
    assert deployed.serves() == "v3"


def test_a_failure_is_said_once_and_can_be_marked_as_read(deployed, transport, visit):
    deployed.release("broken")
    deployed.settle()
    error, page = deployed.status()["rollout"]["error"], open_churn(visit(transport))
    expect(page.get_by_text(error.rstrip("."))).to_have_count(1)
    button(page, "Mark as read").click()
    expect(page.locator("main .banner.bad")).to_have_count(0)
    expect(page.get_by_text(error.rstrip("."))).to_have_count(1)


def test_a_cancelled_ramp_is_no_error_and_is_no_longer_judging(world, transport, visit):
    world.deploy(two_variants())
    world.post("rollouts", ramp={"variant": "b", "steps": [25, 50]})
    world.advance(7 * MINUTE)
    world.post("rollouts/2/cancel", 200)
    world.settle()
    page = open_churn(visit(transport))
    expect(page.get_by_text("Cancelled by")).to_have_count(1)
    expect(page.locator("main .banner.bad")).to_have_count(0)
    expect(card(page, "Rollout 2").locator(".verdict")).not_to_have_text("judging")


def test_an_overload_is_a_warning_and_not_small_print(world, transport, visit):
    world.deploy(declaration(variants=[variant("a", count=8, weight=9), variant("b", weight=1)]))
    world.post("rollouts", weights={"a": 1, "b": 9})
    world.settle()
    world.set_weights(a=9, b=1)
    world.advance(ROLLOUT)
    expect(ask(open_churn(visit(transport)), "Sync").locator(".banner.warn")).to_contain_text(
        "variant b gets 90%"
    )
