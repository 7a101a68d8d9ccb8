"""Setting up the Slack app."""

import pytest

from sagekeeper.cli.doctor.service import slack


def test_the_manifest_sends_clicks_to_the_stack_and_asks_for_one_scope(offline):
    manifest = offline("slack-manifest --url https://api.example.invalid/api/").json
    assert (
        manifest["settings"]["interactivity"]["request_url"]
        == "https://api.example.invalid/api/slack/actions"
    )
    assert manifest["oauth_config"]["scopes"] == {"bot": ["chat:write"]}


@pytest.mark.parametrize(
    ("name", "value", "fix"),
    [("app/token", "xoxb-old", "bot token"), ("default", "general", "id of a channel")],
)
def test_doctor_says_whether_the_token_or_the_channel_is_wrong(world, name, value, fix):
    world.fault({"slack_app": True})
    world.box.client("ssm").put_parameter(
        Name=f"/sagekeeper/slack/{name}", Value=value, Type="SecureString", Overwrite=True
    )
    world.call("POST", "/health/slack", expect=202)
    world.advance(10)
    assert fix in slack(world.call("GET", "/health")).fix
