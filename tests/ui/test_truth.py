"""What the page says while things go wrong, in Chromium."""

import re
import threading

import pytest
from playwright.sync_api import expect

from sagekeeper.cli.outcome import Failure
from tests.scenarios.test_sources import push
from tests.ui.driving import ask, button, card, confirm, open_churn
from tests.world import HOUR, MINUTE, ROLLOUT, declaration, model, two_variants, variant

pytestmark = pytest.mark.slow


def tick(page):
    page.clock.fast_forward(5000)


def test_a_failed_restart_leads_the_fleet_and_the_address_keeps_the_way_to_it(deployed, transport, visit):
    deployed.deploy(declaration(model(), name="alpha"))
    deployed.fault({"update_outcome": "silent_rollback"})
    deployed.post("rollouts", restart=True)
    deployed.settle()
    page = visit(transport)
    names = page.locator("tbody a")
    expect(names).to_have_text(["churn", "alpha"])
    expect(page.locator("tr.failed .label.bad").first).to_have_text("rollout 2 failed")
    expect(page.locator("tr.failed .good")).to_have_count(0)
    page.keyboard.type("failed")
    expect(names).to_have_text(["churn"])
    page.get_by_role("button", name="Failed 1").press("Enter")

    open_churn(page).reload()
    expect(page.locator("main .banner").first).to_contain_text("Rollout 2 failed")
    assert page.url.endswith("#/endpoints/churn?q=failed&filter=failed")
    home, token = page.url.partition("#")[0], page.evaluate("localStorage.token")
    page.keyboard.press("Escape")
    page.goto(f"{home}#token={token}")
    expect(page).to_have_url(f"{home}#/?q=failed&filter=failed")
    expect(page.get_by_role("searchbox")).to_have_value("failed")
    expect(page.locator("[aria-pressed=true]")).to_contain_text("Failed")
    page.goto(f"{home}#token={token}/endpoints/alpha")
    expect(page.locator("h1")).to_have_text("alpha")


def test_both_freezes_show_and_none_is_replaced_lifted_or_ended_unseen(deployed, transport, visit):
    page = open_churn(visit(transport))
    dialog = ask(page, "Freeze")
    dialog.get_by_label("Reason").fill("   ")
    confirm(dialog, "Freeze")
    expect(dialog.locator("input:invalid")).to_be_focused()
    deployed.call("PUT", "/endpoints/churn/freeze", {"reason": "the audit", "seconds": 30 * MINUTE})
    deployed.call("PUT", "/freeze", {"reason": "the sale"})
    dialog.get_by_label("Reason").fill("my turn")
    dialog.get_by_label("How long").select_option("1 hour")
    confirm(dialog, "Freeze")
    expect(dialog).to_contain_text(re.compile("This replaces the freeze.*the audit"))
    assert deployed.status()["freezes"][0]["reason"] == "the audit"
    confirm(dialog, "Replace the freeze")
    expect(page.locator("main .banner.busy")).to_contain_text(["my turn", "the sale"])

    deployed.release("v2")
    expect(ask(page, "Unfreeze")).to_contain_text(re.compile("stays under.*the sale.*releases nothing"))
    page.keyboard.press("Escape")
    expect(page.locator("#notice")).to_contain_text("churn is frozen")
    deployed.advance(HOUR)
    tick(page)
    expect(page.locator("#notice .banner")).to_have_text("The freeze on this endpoint has ended.")

    page.keyboard.press("Escape")
    expect(ask(page, "Unfreeze all")).to_contain_text(re.compile("This will deploy.*churn/2"))
    assert deployed.status()["waiting"] == "frozen"


def test_a_chosen_rollback_whose_reply_is_lost_is_in_doubt_until_it_fails(deployed, transport, visit):
    deployed.release("v2", "v3")

    def losing(*request):
        status, body = transport(*request)
        return (504, b'{"message": "Endpoint request timed out"}') if status == 202 else (status, body)

    page = open_churn(visit(losing))
    dialog = ask(page, "Roll back")
    expect(dialog.locator(".added")).to_contain_text("churn/2")
    dialog.get_by_label("Go back to").select_option(deployed.listed("revisions")[-1]["id"])
    expect(dialog.locator(".added")).to_contain_text("churn/1")
    confirm(dialog, "Roll back")
    expect(page.locator("#notice")).to_contain_text("Outcome unknown")
    expect(card(page, "Rollout 4")).to_contain_text("main: churn/1")

    deployed.fault({"update_outcome": "silent_rollback"})
    deployed.settle()
    tick(page)
    expect(page.locator("#notice .banner")).to_have_text("Rollout 4 of churn failed.")
    expect(page.locator("main .banner").first).to_contain_text("The rollback (rollout 4) failed")


def test_an_api_that_hangs_or_is_down_is_marked_in_view_on_a_scrolled_page(deployed, transport, visit):
    answering, hanging, down = threading.Event(), threading.Event(), threading.Event()

    def unreliable(*request):
        if not answering.is_set():
            hanging.set()
            answering.wait(30)
        if down.is_set():
            raise Failure("The API could not be reached.", code="unreachable")
        return transport(*request)

    answering.set()
    page = visit(unreliable)
    page.set_viewport_size({"width": 800, "height": 200})
    page.get_by_role("link", name="churn").scroll_into_view_if_needed()
    assert page.evaluate("scrollY") > 100
    answering.clear()
    tick(page)
    assert hanging.wait(15)
    tick(page)
    mark = page.locator("#trouble .banner")
    expect(mark).to_contain_text("slow to answer. What you see was loaded at")
    expect(mark).to_be_in_viewport(ratio=1)
    down.set()
    answering.set()
    expect(mark).to_contain_text("could not be reached")
    down.clear()
    tick(page)
    expect(mark).to_have_count(0)


def test_on_a_phone_notes_are_whole_and_a_stale_config_shows_its_fields_first(world, transport, visit):
    world.build()
    world.post("check", 200)
    world.sm.delete_endpoint_config(EndpointConfigName="churn-config")
    world.create_config("churn-config", [variant("a", "churn-old", kind="ml.c5.xlarge")])
    world.advance(10 * MINUTE)
    page = visit(transport)
    page.set_viewport_size({"width": 390, "height": 700})
    expect(page.locator("tbody .label")).to_be_in_viewport(ratio=1)
    open_churn(page)
    expect(card(page, "Findings").locator(".line code")).to_have_text(["ml.m5.large", "ml.c5.xlarge"])
    expect(card(page, "Findings")).to_be_in_viewport(ratio=1)
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    expect(page.locator(".title button")).to_have_text(["Mute", "Freeze"])


def test_a_canary_shows_its_stage_and_no_share_for_the_old_fleet(world, transport, visit):
    size = {"Type": "INSTANCE_COUNT", "Value": 1}
    routing = {"Type": "CANARY", "CanarySize": size, "WaitIntervalInSeconds": 1800}
    strategy = {"BlueGreenUpdatePolicy": {"TrafficRoutingConfiguration": routing}}
    world.deploy(declaration(variants=[variant(count=4)], blocks={"DeploymentConfig": strategy}))
    world.release("v2")
    world.advance(ROLLOUT)
    page = open_churn(visit(transport))
    expect(card(page, "Traffic")).to_contain_text("The new fleet of a is Baking. 1 of 4 instances run.")
    expect(card(page, "Traffic")).not_to_contain_text("100%")
    expect(ask(page, "Cancel rollout")).to_contain_text("stops, and puts the traffic back")


def test_a_resume_names_the_blocked_version_which_a_retry_deploys(deployed, transport, visit):
    deployed.release("v2")
    deployed.post("rollback")
    deployed.settle()
    page = open_churn(visit(transport))
    dialog = ask(page, "Resume")
    expect(dialog).to_contain_text("churn/2 is blocked. To deploy it all the same, use Retry")
    confirm(dialog, "Resume")
    expect(ask(page, "Retry").locator(".added")).to_contain_text("churn/2")
    confirm(dialog, "Retry")
    expect(dialog).to_have_count(0)
    deployed.settle()
    assert deployed.serves() == "v2"


def test_drift_is_muted_and_synced_and_a_held_rollout_is_cancelled(deployed, transport, visit):
    deployed.declare(declaration(OnApproval="hold"))
    deployed.set_count(3)
    deployed.release("v2")
    page = open_churn(visit(transport))
    dialog = ask(page, "Cancel rollout")
    expect(dialog).to_contain_text(re.compile("churn/2.*passed over"))
    assert deployed.status()["rollout"]["status"] == "held"
    confirm(dialog, "Cancel the rollout")
    expect(card(page, "Rollout 2")).to_contain_text("cancelled")

    expect(ask(page, "Mute")).to_contain_text("Open now: changed")
    confirm(dialog, "Mute")
    confirm(ask(page, "Unmute"), "Unmute")
    expect(button(page, "Mute")).to_be_focused()

    expect(ask(page, "Sync").locator(".line code")).to_have_text(["3", "1"])
    confirm(dialog, "Sync")
    expect(dialog).to_have_count(0)
    deployed.settle()
    assert (deployed.live("CurrentInstanceCount"), deployed.serves()) == ({"a": 1}, "v1")


def test_an_inconclusive_ramp_is_promoted_a_step_and_then_turned_back(world, transport, visit):
    world.deploy(two_variants(1, 0))
    world.post("rollouts", ramp={"variant": "b", "steps": [10, 50], "seconds": 60})
    world.advance(15 * MINUTE)
    page = visit(transport)
    expect(page.locator("tbody")).to_contain_text("rollout 2 inconclusive")
    dialog = ask(open_churn(page), "Promote")
    expect(dialog).to_contain_text("b at 10%, inconclusive")
    confirm(dialog, "Promote")
    expect(dialog).to_have_count(0)
    world.until(lambda: world.live("CurrentWeight")["b"] == 50, MINUTE)

    expect(ask(page, "Cancel rollout")).to_contain_text("Set the traffic to a 100%, b 0%")
    confirm(dialog, "Cancel the rollout")
    expect(page.locator("#notice")).to_contain_text("is turning back")
    world.settle()
    assert world.live("CurrentWeight")["b"] == 0


def test_a_moved_tag_is_a_diff_of_digests_and_is_loaded_by_a_restart(world, transport, visit):
    first = push(world, "first")
    world.deploy()
    second = push(world, "second")
    world.post("check", 200)
    page = open_churn(visit(transport))
    expect(card(page, "Findings").locator(".line code")).to_have_text([first, second])
    expect(button(page, "Sync")).to_have_count(0)
    dialog = ask(page, "Restart")
    expect(dialog).to_contain_text("Needs a second fleet")
    confirm(dialog, "Restart")
    expect(dialog).to_have_count(0)
    world.settle()
    assert world.kinds() == []


def test_a_sync_shows_the_weights_that_a_pin_holds_back(world, transport, visit):
    world.deploy(two_variants(9, 1))
    world.post("rollouts", weights={"a": 0, "b": 1})
    world.settle()
    world.set_count(3)
    world.advance(5 * MINUTE)
    dialog = ask(open_churn(visit(transport)), "Sync")
    expect(dialog).to_contain_text(re.compile("A pin holds these back.*pinned.*declared"))
