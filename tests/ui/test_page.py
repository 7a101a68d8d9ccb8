"""The page in Chromium, against the sandbox."""

import json
import re
from urllib.parse import parse_qs, urlsplit

import pytest
from playwright.sync_api import expect

from chalicelib.core.changes.finding import Kind
from sagekeeper.cli.ranking import severity
from tests.ui.driving import ask, button, card, confirm, open_churn
from tests.world import MINUTE, ROLLOUT, declaration, two_variants

pytestmark = pytest.mark.slow

HOSTILE = '<img src=x onerror="document.title=1"><script>document.title=1</script> 日本語 🎉'


def tab_to(page, text):
    for _ in range(20):
        page.keyboard.press("Tab")
        if page.evaluate("document.activeElement.textContent") == text:
            return
    raise AssertionError(f"Tab never reaches {text}")


def test_a_rollback_by_keyboard_shows_its_plan_and_its_steps_and_is_resumed(deployed, transport, visit):
    deployed.release("v2")
    page = visit(transport)
    dialog, keys = page.get_by_role("dialog"), page.keyboard
    expect(page.get_by_role("link", name="churn")).to_be_visible()
    assert "token" not in page.url
    keys.type("chu")
    keys.press("ArrowDown")
    keys.press("Enter")
    expect(card(page, "Traffic")).to_contain_text("churn/2")

    tab_to(page, "Roll back")
    keys.press("Enter")
    expect(dialog.locator(".line code")).to_have_text([re.compile("churn/2"), re.compile("churn/1")])
    expect(dialog).to_contain_text("Needs a second fleet of 1 \N{MULTIPLICATION SIGN} ml.m5.large")
    keys.press("Enter")
    expect(page.locator("dialog")).to_have_count(0)
    assert deployed.status()["rollout"]["id"] == "2"

    keys.press("Enter")
    expect(button(dialog, "Roll back")).to_be_enabled()
    keys.press("Shift+Tab")
    keys.type("scores fell")
    keys.press("Enter")
    expect(card(page, "Rollout 3")).to_contain_text("queued")
    deployed.advance(MINUTE)
    page.clock.fast_forward(2000)
    expect(card(page, "Rollout 3").locator("[aria-current=step]")).to_contain_text("Move the endpoint")
    deployed.advance(ROLLOUT)
    page.clock.fast_forward(2000)
    expect(card(page, "Rollout 3")).to_contain_text("succeeded")
    expect(card(page, "History")).to_contain_text("scores fell")
    expect(button(page, "Roll back")).to_be_focused()
    assert deployed.serves() == "v1"

    confirm(ask(page, "Resume"), "Resume")
    expect(button(page, "Resume")).to_have_count(0)
    assert deployed.status()["pins"] == {}
    keys.press("Escape")
    expect(page.get_by_role("link", name="churn")).to_be_focused()
    expect(page.get_by_role("searchbox")).to_have_value("chu")


def test_a_rollback_is_refused_with_no_target_and_when_its_plan_is_out_of_date(deployed, transport, visit):
    page = open_churn(visit(transport))
    dialog = ask(page, "Roll back")
    expect(dialog.get_by_role("alert")).to_contain_text("churn has no earlier good revision")
    expect(button(dialog, "Roll back")).to_be_disabled()
    page.keyboard.press("Escape")

    deployed.release("v2")
    expect(ask(page, "Roll back")).to_contain_text("churn/1")
    deployed.release("v3")
    confirm(dialog, "Roll back")
    expect(dialog.get_by_role("alert")).to_contain_text("The plan has changed")
    assert deployed.status()["rollout"]["trigger"] == "approval"


def test_a_plan_whose_target_has_changed_is_shown_again_before_anything_is_done(deployed, transport, visit):
    deployed.release("v2")
    deployed.post("rollback")
    deployed.settle()
    deployed.release("v3")
    dialog = ask(open_churn(visit(transport)), "Resume")
    expect(dialog).to_contain_text("churn/3")
    deployed.release("v4")
    confirm(dialog, "Resume")
    expect(dialog.get_by_role("alert")).to_contain_text("The plan has changed, so nothing was done")
    expect(dialog.locator(".line code")).to_have_text([re.compile("churn/1"), re.compile("churn/4")])
    expect(button(dialog, "Cancel")).to_be_focused()
    assert deployed.status()["pins"] != {}

    confirm(dialog, "Resume")
    expect(dialog).to_have_count(0)
    deployed.settle()
    assert deployed.serves() == "v4"


def test_a_freeze_refuses_a_promotion_until_it_is_lifted(deployed, transport, visit):
    deployed.declare(declaration(OnApproval="hold"))
    deployed.release("v2")
    page = open_churn(visit(transport))
    dialog = ask(page, "Freeze")
    dialog.get_by_label("Reason").fill("the sale")
    dialog.get_by_label("How long").select_option("1 hour")
    confirm(dialog, "Freeze")
    expect(button(page, "Unfreeze")).to_be_focused()
    assert deployed.status()["freeze"]["until"] is not None

    expect(ask(page, "Promote").get_by_role("alert")).to_contain_text(re.compile("churn is frozen.*the sale"))
    page.keyboard.press("Escape")

    confirm(ask(page, "Unfreeze"), "Unfreeze")
    expect(page.locator("#notice")).to_contain_text("The freeze is lifted")
    confirm(ask(page, "Promote"), "Promote")
    expect(card(page, "Rollout 2")).to_contain_text("queued")
    deployed.advance(ROLLOUT)
    assert deployed.serves() == "v2"


def test_drift_is_a_diff_and_hostile_text_stays_text(world, transport, visit):
    world.deploy(two_variants())
    world.set_weights(a=1, b=3)
    world.advance(20 * MINUTE)

    def with_hostile_aws(*request):
        status, body = transport(*request)
        author = {
            "actor": HOSTILE,
            "tool": "Terraform",
            "call": "UpdateEndpoint",
            "at": "2026-01-05T10:00:00Z",
        }
        if request[1] == "/endpoints/churn":
            reply = json.loads(body)
            body = json.dumps(
                reply | {"findings": [one | {"by": author} for one in reply["findings"]]}
            ).encode()
        return status, body.replace(b"s3://models/other.tar.gz", json.dumps(HOSTILE)[1:-1].encode())

    page = visit(with_hostile_aws)
    expect(page.locator("tbody")).to_contain_text(HOSTILE)
    dialog = ask(page, "Freeze all")
    dialog.get_by_label("Reason").fill(f"{HOSTILE}\u202e")
    confirm(dialog, "Freeze")
    expect(page.locator("main .banner")).to_contain_text(f"{HOSTILE}\\u202e")
    assert world.call("GET", "/freeze")["freeze"]["reason"] == f"{HOSTILE}\u202e"
    world.call("PUT", "/endpoints/churn/mute", {"seconds": 60, "reason": HOSTILE * 10})

    open_churn(page)
    expect(card(page, "Findings").locator(".line code")).to_have_text(["0.25", "0.9", "0.75", "0.1"])
    expect(card(page, "Traffic").locator("li > strong")).to_have_text(["25%", "75%"])
    narrow, wide = (part.bounding_box()["width"] for part in page.locator(".split span").all())
    assert round(wide / narrow) == 3
    expect(card(page, "Findings")).to_contain_text(f"By {HOSTILE} with Terraform (UpdateEndpoint)")
    for title in ("Traffic", "Rollout 1", "History"):
        expect(card(page, title)).to_contain_text(HOSTILE)
    assert (page.locator("main img, main script").count(), page.title()) == (0, "churn · sagekeeper")
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")

    page.keyboard.press("/")
    confirm(ask(page, "Unfreeze all"), "Unfreeze")
    expect(button(page, "Freeze all")).to_be_visible()
    assert world.call("GET", "/freeze") == {"freeze": None}


def test_two_thousand_endpoints_are_ranked_as_on_the_command_line_and_searched(deployed, visit):
    calm, kinds = deployed.status(), list(Kind)
    fleet = [calm | {"endpoint": f"model-{number:04}"} for number in range(2000)]
    for number, status in enumerate(fleet[::-70]):
        status |= {"sync": "drifted", "findings": [{"kind": kinds[number % len(kinds)]}]}
    fleet[1500]["sync"], fleet[1600]["waiting"] = "unknown", "held"

    def canned(method, path, body, headers):
        query = {name: int(value) for name, [value] in parse_qs(urlsplit(path).query).items()}
        if not query:
            return 200, json.dumps(deployed.call(method, path)).encode()
        start = query.get("cursor", 0)
        end = start + query["limit"]
        return 200, json.dumps(
            {"items": fleet[start:end], "cursor": str(end) if fleet[end:] else None}
        ).encode()

    page = visit(canned)
    names, in_order = page.locator("tbody a"), [one["endpoint"] for one in sorted(fleet, key=severity)]
    expect(names).to_have_text(in_order[:50])
    button(page, "Next").press("Enter")
    expect(names).to_have_text(in_order[50:100])
    expect(page.locator("main").get_by_role("status")).to_contain_text("of 2,000")
    page.get_by_role("button", name="Unknown").press("Enter")
    expect(names).to_have_text(["model-1500"])
    page.get_by_role("button", name="All 2,000").press("Enter")
    page.keyboard.press("/")
    stale = fleet[::-70][kinds.index(Kind.STALE_CONFIG)]["endpoint"]
    page.keyboard.type(f"STALE_config {stale[-4:]}")
    expect(names).to_have_text([stale])


def test_it_follows_the_colour_scheme_and_says_when_it_is_out_of_date(transport, visit):
    page = visit(transport)
    page.emulate_media(color_scheme="dark")
    expect(page.locator("main")).to_contain_text("No endpoint is known yet")
    expect(page.locator("#installation")).to_contain_text("123456789012")
    expect(page.locator("body")).to_have_css("background-color", "rgb(14, 18, 22)")
    page.emulate_media(color_scheme="light")
    expect(page.locator("body")).to_have_css("background-color", "rgb(245, 247, 248)")

    home = page.url.partition("#")[0]
    page.goto(f"{home}#/endpoints/absent")
    expect(page.get_by_role("alert")).to_contain_text("absent")
    page.goto(f"{home}#token=expired")
    expect(page.get_by_role("alert")).to_contain_text("Open the link that sagekeeper ui printed")
