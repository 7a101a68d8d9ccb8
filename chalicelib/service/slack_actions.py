"""The one route without IAM. It checks that Slack sent a click and queues it, and a worker does the rest."""

import base64
import json
from urllib.parse import parse_qs

from chalicelib.alerts.buttons import Button
from chalicelib.alerts.destination import Undelivered
from chalicelib.alerts.signature import is_from_slack
from chalicelib.aws.queues import Lane
from chalicelib.core.values import Json
from chalicelib.platform import log
from chalicelib.service.context import Service
from chalicelib.service.messages import Click

PATH = "/slack/actions"


def receive(service: Service, event: Json) -> Json:
    headers = {name.lower(): value for name, value in (event.get("headers") or {}).items()}
    text, now = event.get("body") or "", service.now()
    body = base64.b64decode(text) if event.get("isBase64Encoded") else text.encode(errors="replace")
    try:
        if not is_from_slack(headers, body, lambda: service.slack.signing_secret(now), now):
            return _refusal(401, "bad_signature", "The request has no valid signature from Slack.")
    except Undelivered as error:
        log.warning("A click could not be verified", error=str(error))
        return _refusal(503, "unavailable", "The request cannot be verified for now.")
    try:
        payload = json.loads(parse_qs(body.decode())["payload"][0])
        [action], user = payload["actions"], payload["user"]
        click = Click(
            button=Button.model_validate_json(action["value"]),
            user=user["id"],
            name=user.get("username"),
            channel=payload["channel"]["id"],
            ts=payload["container"]["message_ts"],
            at=now,
        )
    except (ValueError, LookupError, TypeError):
        return _refusal(400, "invalid", "The request is not a click on one of sagekeeper's buttons.")
    service.send(click, lane=Lane.URGENT)
    return {"statusCode": 200, "body": ""}


def _refusal(status: int, code: str, message: str) -> Json:
    body = {"error": {"code": code, "message": message, "details": []}}
    return {"statusCode": status, "headers": {"Content-Type": "application/json"}, "body": json.dumps(body)}
