"""Publishes emergencies and their ends to the stack's topic.

They have the form of a CloudWatch alarm's notification, which is what the topic's subscribers already read.
"""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from botocore.exceptions import BotoCoreError, ClientError

from chalicelib.alerts.alert import Alert, Phase
from chalicelib.alerts.destination import Undelivered
from chalicelib.alerts.pacing import Channel

_LONGEST_SUBJECT = 99


@dataclass(frozen=True)
class Pages:
    client: Callable[[], Any]
    topic: str
    installation: str

    def wants(self, alert: Alert) -> bool:
        return True

    def next_post(self, channel: Channel, waiting: Sequence[Alert], at: datetime) -> tuple[datetime, int]:
        """One at a time, since an end that overtook its start would leave the incident open."""
        return channel.rested(at), 1

    def post(self, alerts: Sequence[Alert]) -> Sequence[Alert]:
        [alert], (_, _, _, region, account, _) = alerts, self.topic.split(":")
        entry, name = alert.entry, f"{self.installation}/{alert.endpoint}/{alert.subject}"
        old, new = ("ALARM", "OK") if alert.phase is Phase.CLOSES else ("OK", "ALARM")
        remedy = [f"Next: {alert.remedy}"] if alert.remedy else []
        message = {
            "AlarmName": name,
            "AlarmDescription": f"{alert.endpoint}: {entry.message}",
            "AWSAccountId": account,
            "Region": region,
            "OldStateValue": old,
            "NewStateValue": new,
            "NewStateReason": "\n".join([entry.message, *entry.details, *remedy]),
            "StateChangeTime": f"{entry.at:%Y-%m-%dT%H:%M:%S}.000+0000",
            "Trigger": {"Namespace": "sagekeeper", "MetricName": alert.subject, "Dimensions": []},
        }
        subject = f'{new}: "{name}" in {region}'[:_LONGEST_SUBJECT]
        try:
            self.client().publish(TopicArn=self.topic, Subject=subject, Message=json.dumps(message))
        except (BotoCoreError, ClientError) as error:
            raise Undelivered(f"SNS took no page: {error}") from None
        return alerts
