"""EventBridge rules and schedules, which invoke a function asynchronously."""

import json
from collections import Counter
from dataclasses import dataclass
from datetime import datetime

from sagekeeper.sandbox.aws.account import arn
from sagekeeper.sandbox.aws.cloud import Cloud
from sagekeeper.sandbox.aws.sqs import DeadLetter
from sagekeeper.sandbox.aws.wire import Json
from sagekeeper.sandbox.hosting.lambdas import Handler, Lambdas
from sagekeeper.sandbox.hosting.patterns import check_pattern, matches
from sagekeeper.sandbox.hosting.stack import Function
from sagekeeper.sandbox.schedules import Schedule, parse_schedule

_RETRY_SECONDS = (60, 120)


@dataclass(frozen=True)
class Rule:
    cloud: Cloud
    lambdas: Lambdas
    function: Function
    handler: Handler

    def on_events(self, pattern: Json) -> None:
        check_pattern(pattern)
        self.cloud.account.subscribers.append(
            lambda event: self._deliver(event) if matches(pattern, event) else None
        )

    def on_schedule(self, expression: str) -> None:
        self._plan(parse_schedule(expression), self.cloud.account.clock.now())

    def _plan(self, schedule: Schedule, last: datetime) -> None:
        account, due = self.cloud.account, schedule(last)
        if due is None:
            return

        def fire() -> None:
            self._plan(schedule, due)
            rule = arn("events", f"rule/{self.function.name}")
            self._deliver(account.event("aws.events", "Scheduled Event", [rule], {}))

        account.clock.invoke_after(max(0, (due - account.clock.now()).total_seconds()), fire)

    def _deliver(self, event: Json, retries: tuple[int, ...] = _RETRY_SECONDS) -> None:
        self.lambdas.start(lambda: self._attempt(event, retries))

    def _attempt(self, event: Json, retries: tuple[int, ...]) -> None:
        if self.lambdas.invoke(self.function, self.handler, event, Counter()).ending == "returned":
            return
        if retries:
            self.cloud.account.clock.invoke_after(retries[0], lambda: self._deliver(event, retries[1:]))
        else:
            self.cloud.sqs.dead_letters.append(DeadLetter(self.function.name, json.dumps(event)))
