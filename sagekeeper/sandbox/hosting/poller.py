"""Lambda's event source mapping: takes batches from a queue and hands them to a function."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from sagekeeper.sandbox.aws.account import HERE
from sagekeeper.sandbox.aws.queue import Message, Queue
from sagekeeper.sandbox.aws.shapes import lower_camel
from sagekeeper.sandbox.aws.wire import Json
from sagekeeper.sandbox.hosting.lambdas import Handler, Lambdas
from sagekeeper.sandbox.hosting.stack import Function

_LATENCY_SECONDS = 0.1


@dataclass
class Poller:
    """Has one poll pending at a time, so a long backlog takes turns with other queues and events."""

    lambdas: Lambdas
    function: Function
    handler: Handler
    queue: Queue
    batch_size: int
    reports_failures: bool
    concurrency: int
    """How many batches may be at work, if invocations overlap."""
    _due: float | None = None
    _at_work: int = 0

    def start(self) -> None:
        if self.queue.visibility < self.function.timeout:
            raise ValueError(
                f"the visibility timeout of {self.queue.name} is below {self.function.name}'s timeout"
            )
        self.queue.watchers.append(self._plan)
        self._plan()

    def _plan(self) -> None:
        if self._at_work >= (self.concurrency if self.lambdas.overlapping else 1):
            return
        clock, visible = self.queue.account.clock, self.queue.next_visible()
        if visible is None:
            return
        due = max(visible, clock.epoch()) + _LATENCY_SECONDS
        if self._due is None or due < self._due:
            self._due = due
            clock.invoke_after(
                round(due - clock.epoch(), 3), lambda: self._poll() if self._due == due else None
            )

    def _poll(self) -> None:
        self._due = None
        self.lambdas.start(self._take_batch)
        self._plan()

    def _take_batch(self) -> None:
        self._at_work += 1
        try:
            if batch := self.queue.receive(self.batch_size):
                self._work(batch)
        finally:
            self._at_work -= 1
            self._plan()

    def _work(self, batch: list[Message]) -> None:
        lineage: Counter[str] = Counter()
        for message in batch:
            lineage |= Counter(message.lineage)
        event = {"Records": [self._record(message) for message in batch]}
        result = self.lambdas.invoke(self.function, self.handler, event, lineage)
        if result.ending == "returned":
            ids = {message.id for message in batch}
            for done in ids - (_failed(result.value, ids) if self.reports_failures else set()):
                self.queue.messages.pop(done, None)

    def _record(self, message: Message) -> Json:
        return {
            "messageId": message.id,
            "receiptHandle": message.receipt,
            "body": message.body,
            "attributes": message.system_attributes,
            "messageAttributes": {
                name: {lower_camel(field): value for field, value in attribute.items()}
                for name, attribute in message.attributes.items()
            },
            "md5OfBody": message.md5,
            "eventSource": "aws:sqs",
            "eventSourceARN": self.queue.arn,
            "awsRegion": HERE.region,
        }


def _failed(report: Any, ids: set[str]) -> set[str]:
    """A report that Lambda cannot read fails the whole batch."""
    try:
        failed = {item["itemIdentifier"] for item in (report or {}).get("batchItemFailures") or []}
    except (AttributeError, KeyError, TypeError):
        return ids
    return failed if failed <= ids else ids
