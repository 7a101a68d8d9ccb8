"""One standard SQS queue on the simulated clock."""

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from sagekeeper.sandbox.aws.account import HERE, Account, arn
from sagekeeper.sandbox.aws.wire import Json


@dataclass
class Message:
    id: str
    body: str
    attributes: Json
    sent_at: float
    visible_at: float
    lineage: Mapping[str, int]
    receives: int = 0
    first_received_at: float = 0

    @property
    def receipt(self) -> str:
        return f"{self.id}#{self.receives}"

    @property
    def md5(self) -> str:
        return hashlib.md5(self.body.encode(), usedforsecurity=False).hexdigest()

    @property
    def system_attributes(self) -> dict[str, str]:
        return {
            "ApproximateReceiveCount": str(self.receives),
            "SentTimestamp": str(round(self.sent_at * 1000)),
            "SenderId": HERE.account,
            "ApproximateFirstReceiveTimestamp": str(round(self.first_received_at * 1000)),
        }


@dataclass(frozen=True)
class Redrive:
    max_receives: int
    move: Callable[[Message], None]


@dataclass
class Queue:
    account: Account
    name: str
    visibility: int = 30
    delay: int = 0
    retention: int = 4 * 86400
    redrive: Redrive | None = None
    messages: dict[str, Message] = field(default_factory=dict)
    watchers: list[Callable[[], None]] = field(default_factory=list)
    """Told whenever a message may become visible sooner than any did before."""

    @property
    def arn(self) -> str:
        return arn("sqs", self.name)

    @property
    def url(self) -> str:
        return f"https://sqs.{HERE.region}.amazonaws.com/{HERE.account}/{self.name}"

    def add(self, message: Message, delay: float) -> None:
        self.messages[message.id] = message
        self.hide(message, delay)

    def hide(self, message: Message, seconds: float) -> None:
        message.visible_at = round(self.account.clock.epoch() + seconds, 3)
        for watcher in self.watchers:
            watcher()

    def receive(self, limit: int, visibility: int | None = None) -> list[Message]:
        now = self.account.clock.epoch()
        received: list[Message] = []
        for message in sorted(self.messages.values(), key=lambda message: message.visible_at):
            if message.visible_at > now or len(received) == limit:
                break
            if now - message.sent_at > self.retention:
                del self.messages[message.id]
            elif self.redrive and message.receives >= self.redrive.max_receives:
                self.redrive.move(self.messages.pop(message.id))
            else:
                message.receives += 1
                message.first_received_at = message.first_received_at or now
                message.visible_at = round(now + (self.visibility if visibility is None else visibility), 3)
                received.append(message)
        return received

    def by_receipt(self, receipt: str) -> Message | None:
        """Only the receipt of the latest delivery counts."""
        message = self.messages.get(receipt.partition("#")[0])
        return message if message and message.receipt == receipt else None

    def next_visible(self) -> float | None:
        return min((message.visible_at for message in self.messages.values()), default=None)
