"""Tells a request that Slack has just sent from any other."""

import hmac
import re
from collections.abc import Callable, Mapping
from datetime import datetime

_LONGEST_SKEW = 300


def is_from_slack(
    headers: Mapping[str, str], body: bytes, secret: Callable[[], str | None], at: datetime
) -> bool:
    """The headers' names are in lower case. The secret is read only for a request that could be Slack's."""
    sent, signature = headers.get("x-slack-request-timestamp", ""), headers.get("x-slack-signature", "")
    if not (re.fullmatch(r"[0-9]{1,12}", sent) and re.fullmatch(r"v0=[0-9a-f]{64}", signature)):
        return False
    if abs(at.timestamp() - int(sent)) > _LONGEST_SKEW or not (key := secret()):
        return False
    expected = hmac.new(key.encode(), f"v0:{sent}:".encode() + body, "sha256").hexdigest()
    return hmac.compare_digest(signature, f"v0={expected}")
