"""A Slack channel behind an incoming webhook, which can neither edit a message nor start a thread."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from chalicelib.alerts.alert import Alert
from chalicelib.alerts.destination import MessageRefused
from chalicelib.alerts.message import plain_message, slack_message
from chalicelib.alerts.pacing import Channel
from chalicelib.alerts.slack import Slack
from chalicelib.platform import Clock, log


@dataclass(frozen=True)
class Webhook:
    slack: Slack
    url: str
    clock: Clock
    account: str
    region: str

    def wants(self, alert: Alert) -> bool:
        return not alert.routine

    def next_post(self, channel: Channel, waiting: Sequence[Alert], at: datetime) -> tuple[datetime, int]:
        return channel.next_post(waiting, at)

    def post(self, alerts: Sequence[Alert]) -> Sequence[Alert]:
        try:
            self.slack.send(self.url, slack_message(alerts, self.account, self.region))
        except MessageRefused as error:
            log.warning("Slack refused a message, which is sent as plain text", error=str(error))
            message, count = plain_message(alerts, self.account, self.region)
            self.clock.sleep(1)  # Slack takes one message a second.
            self.slack.send(self.url, message)
            return alerts[:count]
        return alerts
