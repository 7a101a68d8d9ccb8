"""What a step may use, and the means by which no call is made twice."""

from collections.abc import Callable, Mapping
from datetime import datetime, timedelta
from functools import singledispatch
from typing import Any, Generic

from chalicelib.aws.errors import AwsError, Meaning
from chalicelib.core.changes.history import Action, Entry
from chalicelib.core.changes.outcome import Blame, Done, Failed, Intent, Later, Outcome, Replan, Retry
from chalicelib.core.changes.steps import BaseStep, PutComponent, UpdateEndpoint
from chalicelib.core.resources.strategy import in_batches
from chalicelib.core.resources.traffic import weights
from chalicelib.core.values import Json
from chalicelib.domain.rollouts.finish import pause_before_going_back
from chalicelib.domain.state.running import Running
from chalicelib.domain.state.state import Piece, State
from chalicelib.parts.drivers import DRIVERS
from chalicelib.parts.part import Memory, Part
from chalicelib.service.context import Service

POLL = 90
"""Seconds between looks while AWS swaps a fleet. Its events normally bring the news sooner."""


_DOUBT = timedelta(minutes=1)


class Progress:
    """An endpoint's state as a pass changes it. `saved` is the last that was committed."""

    def __init__(self, service: Service, saved: State) -> None:
        self.aws, self._states = service.aws, service.states
        self.copies = service.states.copies
        self.saved = self.state = saved

    @property
    def running(self) -> Running:
        assert self.state.running is not None
        return self.state.running

    @running.setter
    def running(self, running: Running) -> None:
        self.change(self.state.rollouts.run(running))

    @property
    def intent(self) -> Intent | None:
        return self.running.executing.intent

    @property
    def faults(self) -> int:
        return self.running.executing.faults

    def note(self, intent: Intent | None) -> None:
        self.running = self.running.with_intent(intent)

    def change(self, piece: Piece) -> None:
        self.state = self.state.having(piece)

    def commit(self) -> None:
        self.saved = self.state = self._states.save(self.saved, self.state)


class PartAttempt(Generic[Memory]):
    """The little of that which a part's driver gets."""

    def __init__(self, progress: Progress, part: Part[Any, Memory]) -> None:
        self.aws, self.endpoint = progress.aws, progress.state.name
        self._progress, self._part = progress, part

    @property
    def memory(self) -> Memory:
        return self._progress.state.parts.memory_of(self._part)

    @property
    def failing(self) -> bool:
        return self._progress.running.ending is not None

    def remember(self, memory: Memory) -> None:
        self._progress.change(self._progress.state.parts.with_memory(self._part, memory))

    def commit(self) -> None:
        self._progress.running = self._progress.running.having_sent()
        self._progress.commit()

    def sending(self, requests: Mapping[str, Json]) -> None:
        parts = self._progress.state.parts
        self._progress.change(parts.with_described(parts.described.after_sending(requests)))

    def tell(self, message: str) -> None:
        entry = Entry(at=self.aws.clock.now(), action=Action.NOTICE, message=message)
        self._progress.change(self._progress.state.history.noting(entry))


@singledispatch
def perform(step: BaseStep, progress: Progress) -> Outcome:
    """Takes the step as far as it goes now. An AwsError that it raises is sorted by the runner."""
    [driver] = (driver for driver in DRIVERS if isinstance(step, driver.part.steps))
    return driver.perform(step, PartAttempt(progress, driver.part))


def send_once(
    progress: Progress,
    modified: datetime | None,
    call: Callable[[], object],
    poll: float = POLL,
    failure: str | None = None,
) -> Outcome:
    """Makes a call that must not be made twice, having first stored that it is about to be made."""
    before, intent = progress.running, Intent(at=progress.aws.clock.now(), modified=modified, failure=failure)
    progress.running = before.with_intent(intent).having_sent()
    progress.commit()
    try:
        call()
    except AwsError as error:
        if error.meaning is not Meaning.UNCERTAIN:
            progress.running = before.with_intent(None)
        raise
    progress.note(intent.but(accepted=True))
    return Later(poll, "AWS has accepted the change")


def undecided(progress: Progress, modified: datetime | None) -> Outcome | None:
    """For a resource at rest that does not show the change: None if the change was tried and failed.

    A failed change, a stale read and a call that never arrived all look alike. So nothing is
    concluded for a minute, and the call is made again only if the resource has not been touched.
    """
    intent = progress.intent
    assert intent is not None
    left = intent.at + _DOUBT - progress.aws.clock.now()
    if left > timedelta():
        return Later(left.total_seconds(), "Waiting for AWS to show the change")
    if intent.accepted or modified != intent.modified:
        return None
    progress.note(None)
    return Retry("The call did not reach AWS")


def arrived(progress: Progress, part: str, on: str | None) -> Done:
    progress.running = progress.running.arriving(part, on)
    return Done()


def must_detach(progress: Progress, error: AwsError, hosts: list[str]) -> Outcome:
    """AWS wants scaling out of the way. If some already is, AWS may not have noticed yet."""
    if progress.state.parts.pending and progress.faults < 2:
        return Retry(str(error))
    return Replan(str(error), must_detach=tuple(hosts))


def not_carried_out(progress: Progress, what: str, reason: str | None) -> Outcome:
    """AWS took the change and could not make it. A way back that finds no capacity keeps trying."""
    failure = Failed(f"{what}: {reason or 'AWS gave no reason.'}", Blame.of(reason))
    if failure.blame is not Blame.CAPACITY or not progress.running.goes_back:
        return failure
    # Autoscaling that is detached must not stay so for hours.
    if progress.state.parts.pending and progress.faults >= 2:
        return failure
    if isinstance(progress.running.executing.step, PutComponent) and (
        smaller := in_smaller_batches(progress, failure.why)
    ):
        return smaller
    progress.note(None)
    return Retry(failure.why, pause_before_going_back(progress.faults))


def in_smaller_batches(progress: Progress, why: str) -> Replan | None:
    """For a way back that has found no room, if AWS would take smaller batches than the last."""
    running, step = progress.running, progress.running.executing.step
    counts = [
        one.count or 0 for one in progress.state.last_look.serving if step and one.name in step.starts[:1]
    ]
    if (
        isinstance(step, UpdateEndpoint)
        and step.loads.content
        and len(weights(step.loads.content.config)) > 1
    ):
        return None
    if running.goes_back and step and step.swaps and in_batches(sum(counts), running.halvings + 1, ""):
        return Replan(why, smaller_batches=True)
    return None
