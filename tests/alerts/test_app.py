"""The Slack app: one message for each subject, its thread and its buttons."""

import json
from dataclasses import replace

import pytest
from slack_sdk.models.blocks import Block
from slack_sdk.signature import SignatureVerifier

from sagekeeper.sandbox.slack_app import SIGNING_SECRET, signed
from tests.alerts.listening import buttons, in_private, thread, top_level
from tests.traffic import busy
from tests.world import MINUTE, ROLLOUT, declaration, two_variants, variant

OPERATOR = "slack:UOPERATOR (operator)"


@pytest.fixture
def app(deployed):
    """Every block that a test leaves in Slack must also satisfy Slack's own models."""
    deployed.fault({"slack_app": True})
    yield deployed
    for message in deployed.box.slack:
        for block in message.get("blocks", ()):
            assert Block.parse(block).to_dict()["type"] == block["type"]


@pytest.fixture
def held(app):
    app.declare(declaration(OnApproval="hold"))
    app.register("v2")
    app.advance(MINUTE)
    return app


def press(world, label, user="UOPERATOR"):
    assert world.box.click(top_level(world)[-1]["ts"], label, user).status == 200
    world.advance(15)


def actors(world, action):
    return [entry["actor"] for entry in world.listed("history") if entry["action"] == action]


def test_a_held_rollout_is_promoted_once_by_an_operator_and_stays_one_message(held):
    [message] = top_level(held)
    assert (list(buttons(message)), "churn/2" in buttons(message)["Promote"]) == (["Promote", "Cancel"], True)
    press(held, "Promote", "UVISITOR")
    [(user, answer)] = in_private(held)
    assert (user, "may not" in answer, held.status()["waiting"]) == ("UVISITOR", True, "held")

    click = held.box.click_request(message["ts"], "Promote", "UOPERATOR")
    assert [held.box.call_api(click).status for _ in range(2)] == [200, 200]
    held.advance(ROLLOUT)
    assert (held.serves(), actors(held, "rollout_requested")) == ("v2", [OPERATOR])
    assert (top_level(held), "succeeded" in message["text"]) == ([message], True)
    assert list(buttons(message)) == ["Roll back"]
    assert ": done" in thread(held, message)[-1]["text"]
    assert not any(reply["reply_broadcast"] for reply in thread(held, message))


def test_a_failure_is_also_broadcast(app):
    app.fault({"update_outcome": "rolling_back"})
    app.release("v2")
    app.advance(5 * MINUTE)
    [message] = top_level(app)
    [broadcast] = [reply for reply in thread(app, message) if reply["reply_broadcast"]]
    assert ("failed" in message["text"], "failed" in broadcast["text"]) == (True, True)


@pytest.mark.slow
def test_cancel_drops_a_held_rollout_and_its_buttons(held):
    press(held, "Cancel")
    [message] = top_level(held)
    assert (held.listed("rollouts")[0]["status"], buttons(message)) == ("cancelled", {})
    assert "cancelled" in message["text"]


@pytest.mark.slow
def test_roll_back_goes_back_once_and_only_from_the_newest_rollout(app):
    app.release("v2", "v3")
    older, newer = top_level(app)
    assert "churn/3 → churn/2" in buttons(newer)["Roll back"]
    app.box.click(older["ts"], "Roll back", "UOPERATOR")
    app.advance(15)
    assert (len(in_private(app)), buttons(older), app.status()["rollout"]["id"]) == (1, {}, "3")
    click = app.box.click_request(newer["ts"], "Roll back", "UOPERATOR")
    for _ in range(2):
        app.box.call_api(click)
    app.advance(2 * ROLLOUT)
    assert (app.serves(), actors(app, "rollout_requested")) == ("v2", [OPERATOR])


@pytest.mark.slow
def test_drift_is_one_message_whose_sync_does_only_the_plan_that_it_showed(app):
    app.deploy(two_variants())
    app.forget_the_past()
    app.set_weights(a=1, b=1)
    app.advance(6 * MINUTE)
    [message] = top_level(app)
    assert (list(buttons(message)), "Changed by" in thread(app, message)[0]["text"]) == (
        ["Sync", "Mute"],
        True,
    )
    press(app, "Mute")
    assert (actors(app, "muted"), list(buttons(message))) == ([OPERATOR], ["Sync"])

    app.move_by_hand("other")
    app.advance(ROLLOUT)
    app.call("DELETE", "/endpoints/churn/mute")
    app.box.click(message["ts"], "Sync", "UOPERATOR")
    app.advance(30)
    assert ("out of date" in in_private(app)[0][1], app.writes()) == (True, [])
    press(app, "Sync")
    app.advance(ROLLOUT)
    assert (app.kinds(), "Cleared" in message["text"], buttons(message)) == ([], True, {})


@pytest.mark.slow
@pytest.mark.parametrize("missing", ["signing-secret", "operators"])
def test_there_are_no_buttons_without_a_secret_and_operators(app, missing):
    app.box.client("ssm").delete_parameter(Name=f"/sagekeeper/slack/app/{missing}")
    app.release("v2")
    assert [buttons(message) for message in top_level(app)] == [{}]


@pytest.mark.slow
def test_an_error_inside_a_200_loses_nothing_and_a_deleted_message_is_posted_again(app):
    app.fault({"slack_error": "not_in_channel"})
    app.register("v2")
    app.advance(MINUTE)
    assert "not_in_channel" in app.call("GET", "/health")["slack_error"]
    app.clear_faults()
    app.until(lambda: app.alerts("started"), 5)
    app.box.slack.clear()
    app.advance(ROLLOUT)
    assert ["succeeded" in message["text"] for message in top_level(app)] == [True]


def test_only_a_fresh_request_with_the_right_signature_is_queued(held):
    box = held.box
    good, now = box.click_request(top_level(held)[0]["ts"], "Promote", "UOPERATOR"), box.now().timestamp()
    clock = type("Clock", (), {"now": lambda _: now})()
    assert SignatureVerifier(SIGNING_SECRET, clock).is_valid_request(good.body, dict(good.headers))

    def with_header(name, value):
        return replace(good, headers={**good.headers, f"x-slack-{name}": value})

    refused = {
        "unsigned": replace(good, headers={}),
        "another secret": signed(good.body, now, "another"),
        "old": signed(good.body, now - 302),
        "early": signed(good.body, now + 302),
        "edited": replace(good, body=good.body + b"&"),
        "not text": replace(good, body=b"\xff"),
        "no time": with_header("request-timestamp", "soon"),
        "not ascii": with_header("signature", "v0=é"),
    }
    held.forget_the_past()
    assert {name: box.call_api(one).status for name, one in refused.items()} == dict.fromkeys(refused, 401)
    payloads = [
        b"",
        b"payload=[]",
        b"payload=1",
        b"payload=" + json.dumps({"actions": [{}], "user": 1}).encode(),
    ]
    assert {box.call_api(signed(body, now)).status for body in payloads} == {400}
    assert box.call_api(good).status == 200
    assert [c.operation for c in box.calls if c.function == "slack_click"] == ["GetParameter", "SendMessage"]


def test_without_a_signing_secret_every_request_is_refused(world):
    assert world.box.call_api(signed(b"payload={}", world.box.now().timestamp(), "")).status == 401


def test_a_canarys_message_shows_its_evidence_and_cancels_it(app):
    busy(app, declaration(variants=[variant(count=4)]))
    app.register("v2")
    app.advance(10 * MINUTE)
    [message] = top_level(app)
    assert ("churn/2" in message["text"], "a at 25%, judging" in message["text"]) == (True, True)
    assert "Stop the update" in buttons(message)["Cancel"]
    press(app, "Cancel")
    app.settle()
    assert (app.serves(), top_level(app), "cancelled" in message["text"]) == ("v1", [message], True)


def test_a_drifts_message_follows_its_latest_value(app):
    for count in (3, 20):
        app.set_count(count)
        app.advance(6 * MINUTE)
    [message] = top_level(app)
    assert ("is 20" in message["text"], "20 → 1" in buttons(message)["Sync"]) == (True, True)
    assert not any(reply["reply_broadcast"] for reply in thread(app, message))
