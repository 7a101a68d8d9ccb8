"""The service's ties to the outside, and its log."""

from dataclasses import dataclass
from datetime import datetime

from chalicelib.alerts.events import Events
from chalicelib.alerts.pages import Pages
from chalicelib.alerts.slack import Slack
from chalicelib.aws.clients import Aws
from chalicelib.aws.queues import Lane, Queues
from chalicelib.aws.upstreams import Upstreams
from chalicelib.platform import log
from chalicelib.service.messages import Look, Message
from chalicelib.service.metrics import Metrics
from chalicelib.service.settings import Settings
from chalicelib.store.heartbeat import Heartbeat
from chalicelib.store.leases import Leases
from chalicelib.store.outbox import Outbox
from chalicelib.store.records import Records
from chalicelib.store.shared import SharedRecord
from chalicelib.store.states import States


@dataclass(frozen=True)
class Service:
    settings: Settings
    aws: Aws
    upstreams: Upstreams
    states: States
    leases: Leases
    records: Records
    heartbeat: Heartbeat
    outbox: Outbox
    shared: SharedRecord
    queues: Queues
    slack: Slack
    events: Events
    pages: Pages
    metrics: Metrics

    def now(self) -> datetime:
        return self.aws.clock.now()

    def send(self, *messages: Message, lane: Lane = Lane.BACKGROUND, delay: float = 0) -> None:
        traced = (message.but(correlation=log.get_correlation_id()) for message in messages)
        self.queues.send(lane, [message.model_dump_json(exclude_none=True) for message in traced], delay)

    def hint(self, *names: str, lane: Lane) -> None:
        asked = self.leases.millis()
        self.send(*(Look(endpoint=name, asked=asked) for name in names), lane=lane)
