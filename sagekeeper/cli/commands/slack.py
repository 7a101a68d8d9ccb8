"""slack-manifest: what Slack needs to make the stack's app."""

import json

from sagekeeper.cli.outcome import Exit, Failure
from sagekeeper.cli.shell import Shell

_LONGEST_NAME = 35


def slack_manifest(shell: Shell) -> Exit:
    """Print the manifest from which Slack makes this stack's app."""
    url = f"{(shell.url or _url_of_stack(shell)).rstrip('/')}/slack/actions"
    manifest = {
        "display_information": {
            "name": shell.stack[:_LONGEST_NAME],
            "description": "Rollouts and drift on SageMaker endpoints",
        },
        "features": {"bot_user": {"display_name": "sagekeeper"}},
        "oauth_config": {"scopes": {"bot": ["chat:write"]}},
        "settings": {"interactivity": {"is_enabled": True, "request_url": url}},
    }
    print(json.dumps(manifest, indent=2))
    return Exit.FINE


def _url_of_stack(shell: Shell) -> str:
    from sagekeeper.cli.connection import aws_session, describe_stack

    session = shell.platform.session if shell.platform else aws_session(shell.profile, shell.region)
    for output in describe_stack(session, shell.stack).get("Outputs", ()):
        if output["OutputKey"] == "EndpointURL":
            return str(output["OutputValue"])
    raise Failure(f"The stack {shell.stack} has no EndpointURL output. Check --stack, or give --url.")
