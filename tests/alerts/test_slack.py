import json
import threading
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from chalicelib.alerts.alert import Alert
from chalicelib.alerts.message import slack_message
from chalicelib.alerts.pacing import Channel
from chalicelib.core.changes.history import Action, Entry
from chalicelib.platform import post_json
from tests.world import MINUTE, World, declaration


def alert(endpoint="churn", **fields):
    entry = Entry(
        at=datetime.now(UTC),
        action=Action.NOTICE,
        message="Hello",
        next_command="sagekeeper status",
        **fields,
    )
    return Alert(endpoint=endpoint, channel="default", entry=entry)


def test_users_text_is_escaped_and_only_in_plain_text_blocks():
    message = slack_message([alert(reason="<!channel> *now* <https://x|y>")], "123456789012", "eu-west-1")
    assert "<!channel>" not in json.dumps(message)
    [holder] = [block["text"] for block in message["blocks"] if "*now*" in json.dumps(block)]
    assert (holder["type"], message["mrkdwn"]) == ("plain_text", False)
    assert "https://eu-west-1.console.aws.amazon.com/sagemaker/home?region=eu-west-1#/endpoints/churn" in str(
        message
    )


@pytest.mark.parametrize("count", [1, 100])
def test_a_message_stays_within_slacks_limits(count):
    alerts = [alert(f"{'e' * 60}{number:03}", details=("<&>" * 400,) * 50) for number in range(count)]
    message = slack_message(alerts, "123456789012", "us-east-1")
    assert len(message["blocks"]) <= 50
    assert len(message["text"]) <= 40_000
    assert all(
        len(block["text"]["text"]) <= 3000 for block in message["blocks"] if block["type"] == "section"
    )
    assert all(one.endpoint in message["text"] for one in alerts)


def test_a_channel_is_routed_to_its_own_webhook_and_an_unknown_one_to_the_default(world):
    url = "https://hooks.slack.invalid/services/risk"
    world.box.client("ssm").put_parameter(Name="/sagekeeper/slack/risk", Value=url, Type="SecureString")
    world.deploy(declaration(SlackChannel="risk"))
    world.deploy(declaration(name="other", SlackChannel="typo"))
    assert [posted == url for posted in world.box.slack_urls] == [True, False]


def test_the_first_sweep_of_a_neglected_account_is_one_digest_that_loses_nothing(aws):
    world, names = World(aws), [f"stale-{number:02}" for number in range(14)]
    world.create_model("old")
    for name in names:
        world.create_config(
            name,
            [
                {
                    "VariantName": "a",
                    "ModelName": "old",
                    "InstanceType": "ml.m5.large",
                    "InitialInstanceCount": 1,
                }
            ],
        )
        world.sm.create_endpoint(EndpointName=name, EndpointConfigName=name)
    world.advance(10 * MINUTE)
    for name in names:
        world.replace_config("new", name)
    aws.start_service()
    world.advance(9 * MINUTE)
    [digest] = world.alerts()
    assert [name for name in names if f"{name}: Drift found: stale_config" in digest] == names


def test_nothing_is_posted_before_the_time_that_slack_asked_for():
    waiting = [alert()]
    at = waiting[0].entry.at
    due, _ = Channel().after_failure(600, at).next_post(waiting, at)
    assert (due - at).total_seconds() == 600


def test_a_real_post_gives_the_status_and_keeps_the_url_out_of_its_errors():
    class Busy(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(429)
            self.send_header("Retry-After", "7")
            self.end_headers()
            self.wfile.write(body)

    with HTTPServer(("127.0.0.1", 0), Busy) as server:
        threading.Thread(target=server.handle_request).start()
        url = f"http://127.0.0.1:{server.server_port}/services/secret"
        assert post_json(url, b"{}") == (429, "{}", "7")
    with pytest.raises(OSError, match="Connection") as refused:
        post_json(url, b"{}")
    assert "secret" not in str(refused.value)
