"""What to do about a destination that takes no alerts."""

from chalicelib.core.values import Json
from sagekeeper.cli.doctor.checks import Check, Verdict

_TOKEN = "Store the app's bot token in {path}/app/token, as a SecureString."
_FIXES = {
    **dict.fromkeys(
        ("has no token", "invalid_auth", "not_authed", "token_revoked", "account_inactive"), _TOKEN
    ),
    "missing_scope": "Give the app the scope chat:write, and install it again.",
    "not_in_channel": "Invite the app to the channel, with /invite.",
    "channel_not_found": "Store the id of a channel that the app is in, under {path}.",
    "is_archived": "Store the id of a channel that is not archived, under {path}.",
}
_CALLS = {"events": "events:PutEvents", "pages": "sns:Publish"}


def app_fix(health: Json) -> str | None:
    """None unless the error is one of the Slack app's."""
    fixes = (fix for words, fix in _FIXES.items() if words in health["slack_error"])
    return next((fix.format(path=health["slack_path"]) for fix in fixes), None)


def stalled(health: Json) -> list[Check]:
    return [
        Check(
            place,
            Verdict.FAILED,
            f"They are waiting, and none is lost. {error}",
            f"If the urgent worker is denied {_CALLS[place]}, look for a policy that forbids it.",
        )
        for place, error in health.get("delivery_errors", {}).items()
    ]
