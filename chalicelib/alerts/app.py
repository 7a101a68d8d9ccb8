"""A Slack channel that the app is in. A rollout or a drift has one message there, and a thread under it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import takewhile
from typing import Protocol

from chalicelib.alerts.alert import Alert, Phase, Severity, Topic
from chalicelib.alerts.buttons import Offer
from chalicelib.alerts.destination import MessageRefused
from chalicelib.alerts.message import plain_message, slack_message, thread_reply, with_buttons
from chalicelib.alerts.pacing import Channel
from chalicelib.alerts.slack import Slack, SlackError
from chalicelib.core.changes.history import ONLY_EDITS
from chalicelib.core.values import Json, Value
from chalicelib.platform import Clock, log

_CANNOT_EDIT = ("message_not_found", "cant_update_message", "edit_window_closed")
_CANNOT_REPLY = (
    "restricted_action_thread_locked",
    "restricted_action_non_threadable_channel",
    "cannot_reply_to_message",
)
_LONGEST_TEXT = 3900
"""An edit with more than 4,000 bytes of text is refused."""
_AS_WRITTEN = {"unfurl_links": False, "unfurl_media": False}


class Thread(Value):
    address: str
    """As it is stored in SSM. Once that changes, the message is in another channel than the alerts."""
    channel: str
    ts: str
    begun_by: str
    headline: Alert
    """What the message shows."""


class ThreadStore(Protocol):
    def load(self, alert: Alert) -> Thread | None: ...

    def save(self, thread: Thread, at: datetime) -> None: ...


@dataclass(frozen=True)
class App:
    slack: Slack
    token: str
    address: str
    threads: ThreadStore
    offers: Callable[[Alert], Sequence[Offer]]
    clock: Clock
    account: str
    region: str

    def wants(self, alert: Alert) -> bool:
        return True

    def next_post(self, channel: Channel, waiting: Sequence[Alert], at: datetime) -> tuple[datetime, int]:
        """A digest has no threads and no buttons, so it is only for what a first sweep finds."""
        due, count = channel.next_post(waiting, at)
        return due, len(list(takewhile(lambda alert: alert.entry.first_sight, waiting[:count]))) or 1

    def post(self, alerts: Sequence[Alert]) -> Sequence[Alert]:
        if len(alerts) == 1 and alerts[0].topic is not Topic.NOTICE:
            self._tell(alerts[0])
            return alerts
        message = slack_message(alerts, self.account, self.region)
        _, count = self._say("chat.postMessage", message, alerts, channel=self.address)
        return alerts[:count]

    def _tell(self, alert: Alert) -> None:
        """Each call but the last can be repeated, so a failure half way doubles nothing."""
        thread = self._thread_of(alert)
        if thread is None and (alert.aside or alert.entry.action in ONLY_EDITS):
            return
        headline = thread.headline if thread and alert.aside and alert.phase is Phase.UPDATES else alert
        message = with_buttons(slack_message([headline], self.account, self.region), self.offers(headline))
        if thread is None or not self._edited(thread, message, headline):
            posted, _ = self._say("chat.postMessage", message, [headline], channel=self.address)
            thread = Thread(
                address=self.address,
                channel=posted["channel"],
                ts=posted["ts"],
                begun_by=alert.id,
                headline=headline,
            )
        self.threads.save(thread.but(headline=headline), self.clock.now())
        if alert.entry.message:
            self._reply(thread, alert)

    def _thread_of(self, alert: Alert) -> Thread | None:
        thread = self.threads.load(alert)
        if thread is None or thread.address != self.address:
            return None
        over = alert.phase is Phase.OPENS or (thread.headline.phase is Phase.CLOSES and not alert.aside)
        new_drift = alert.topic is Topic.DRIFT and over and thread.headline.id != alert.id
        return None if new_drift else thread

    def _edited(self, thread: Thread, message: Json, headline: Alert) -> bool:
        try:
            self._say("chat.update", message, [headline], channel=thread.channel, ts=thread.ts)
        except SlackError as error:
            if error.code not in _CANNOT_EDIT:
                raise
            return False
        return True

    def _reply(self, thread: Thread, alert: Alert) -> None:
        # An edit notifies nobody. A new message has done so already.
        new = thread.begun_by == alert.id
        broadcast = alert.severity is not Severity.INFO and not new
        message = thread_reply(alert, calls=broadcast)
        if new:
            self.clock.sleep(1)  # Slack takes one message a second.
        try:
            where = {"channel": thread.channel, "thread_ts": thread.ts, "reply_broadcast": broadcast}
            self._say("chat.postMessage", message, [alert], **where)
        except SlackError as error:
            if error.code not in _CANNOT_REPLY:
                raise
            if broadcast:
                self._say("chat.postMessage", message, [alert], channel=thread.channel)

    def _say(self, method: str, message: Json, alerts: Sequence[Alert], **where: object) -> tuple[Json, int]:
        """Gives Slack's answer, and how many of the alerts it holds."""

        def call(message: Json) -> Json:
            text = message["text"].encode()[:_LONGEST_TEXT].decode(errors="ignore")
            return self.slack.call(self.token, method, message | _AS_WRITTEN | where | {"text": text})

        try:
            return call(message), len(alerts)
        except MessageRefused as error:
            log.warning("Slack refused a message, which is sent as plain text", error=str(error))
            plain, count = plain_message(alerts, self.account, self.region)
            self.clock.sleep(1)
            # Without the empty list, an edit might leave the old blocks and their buttons.
            return call(plain | {"blocks": []}), count
