"""Puts events on the account's default bus. docs/alerts.md promises their shape."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import accumulate
from typing import Any

from botocore.exceptions import BotoCoreError, ClientError

from chalicelib.alerts.alert import Alert, Phase, Topic
from chalicelib.alerts.destination import Undelivered
from chalicelib.alerts.pacing import Channel
from chalicelib.core.values import Json

SOURCE = "sagekeeper"
VERSION = 1
"""It rises if a field is removed or changes its meaning."""

DETAIL_TYPES = {
    (Topic.ROLLOUT, Phase.OPENS): "Rollout Started",
    (Topic.ROLLOUT, Phase.CLOSES): "Rollout Finished",
    (Topic.FINDING, Phase.OPENS): "Finding Opened",
    (Topic.FINDING, Phase.CLOSES): "Finding Cleared",
    (Topic.EMERGENCY, Phase.OPENS): "Emergency Opened",
    (Topic.EMERGENCY, Phase.CLOSES): "Emergency Cleared",
}

_MOST_A_CALL = 10
_BYTES_A_CALL = 900_000


@dataclass(frozen=True)
class Events:
    client: Callable[[], Any]
    installation: str

    def wants(self, alert: Alert) -> bool:
        return True

    def next_post(self, channel: Channel, waiting: Sequence[Alert], at: datetime) -> tuple[datetime, int]:
        sizes = accumulate(len(self._entry(alert)["Detail"]) for alert in waiting[:_MOST_A_CALL])
        return channel.rested(at), max(sum(size < _BYTES_A_CALL for size in sizes), 1)

    def post(self, alerts: Sequence[Alert]) -> Sequence[Alert]:
        try:
            results = self.client().put_events(Entries=[self._entry(alert) for alert in alerts])["Entries"]
        except (BotoCoreError, ClientError) as error:
            raise Undelivered(f"EventBridge took no event: {error}") from None
        # The call succeeds even if every entry in it fails.
        if codes := sorted({result["ErrorCode"] for result in results if result.get("ErrorCode")}):
            accepted = [
                one for one, result in zip(alerts, results, strict=True) if not result.get("ErrorCode")
            ]
            raise Undelivered(f"EventBridge refused events: {', '.join(codes)}", accepted=accepted)
        return alerts

    def _entry(self, alert: Alert) -> Json:
        detail = {
            "version": VERSION,
            "id": f"{self.installation}/{alert.endpoint}/{alert.id}",
            "installation": self.installation,
            "endpoint": alert.endpoint if alert.entry.number else None,
            "sequence": alert.entry.number,
            "severity": alert.severity,
            "message": alert.entry.message,
            "remedy": alert.remedy,
            alert.topic: alert.facts,
        }
        return {
            "Source": SOURCE,
            "DetailType": DETAIL_TYPES[alert.topic, alert.phase],
            "Time": alert.entry.at,
            "Detail": json.dumps(detail),
        }
