"""Takes messages off either queue."""

from collections.abc import Callable
from datetime import timedelta
from typing import Any

from pydantic import ValidationError

from chalicelib.aws.queues import Lane
from chalicelib.core.values import Json
from chalicelib.domain.state.state import State
from chalicelib.platform import log
from chalicelib.service.context import Service
from chalicelib.service.delivery import deliver
from chalicelib.service.jobs.cleanup import CleanUp
from chalicelib.service.jobs.resumable import run
from chalicelib.service.jobs.sweep import Sweep
from chalicelib.service.late_judging import judge_late
from chalicelib.service.messages import (
    CheckSources,
    Click,
    Deliver,
    Job,
    JudgeLate,
    Look,
    Message,
    read_message,
)
from chalicelib.service.notify import hand_over
from chalicelib.service.reconcile.reconcile import reconcile
from chalicelib.service.source_checks import check_sources
from chalicelib.store.leases import Answered, Held, Lease
from chalicelib.store.states import Outdated

_LEASE_RETRY = 5
_OUTBOX = "/outbox"
"""How the name of each place's lease begins, which no endpoint can have."""

# No piece of work is begun with less time than this left in the invocation.
_RESERVE_MILLIS = 45_000

_MOST_UNFINISHED = 3
_UNFINISHED = "The looks at it keep failing or timing out. The workers' log says why."


def work(service: Service, event: Json, context: Any) -> Json:
    """Powertools' batch processor would do this, but importing it takes a cold start past its target."""

    def has_time() -> bool:
        return bool(context.get_remaining_time_in_millis() > _RESERVE_MILLIS)

    left, errors = [], []
    for record in event["Records"]:
        try:
            if not _take(service, record, has_time):
                left.append(record["messageId"])
        except Exception as error:  # noqa: BLE001 (one message must not fail the others)
            log.exception("A message could not be handled", message_id=record["messageId"])
            left.append(record["messageId"])
            errors.append(error)
    if errors and len(errors) == len(event["Records"]):
        raise errors[0]
    return {"batchItemFailures": [{"itemIdentifier": one} for one in left]}


def _take(service: Service, record: Json, has_time: Callable[[], bool]) -> bool:
    """Whether the message may leave the queue."""
    failed_before = int(record.get("attributes", {}).get("ApproximateReceiveCount", 1)) > 1
    try:
        message = read_message(record["body"])
    except ValidationError:
        if not failed_before:
            log.warning("A message cannot be read, and will be a dead letter", message_id=record["messageId"])
        return False
    urgent = service.settings.urgent_queue.endswith("/" + record["eventSourceARN"].rpartition(":")[2])
    service.aws.sagemaker.in_background = not urgent
    with log.append_context_keys(
        endpoint=getattr(message, "endpoint", None),
        correlation_id=message.correlation or record["messageId"],
        rollout=None,
    ):
        lane = Lane.URGENT if urgent else Lane.BACKGROUND
        delay = _handle(service, message, lane, has_time)
        if delay is not None and failed_before:
            # A copy would start SQS's count afresh, and so never reach the dead-letter queue.
            return False
        if delay is not None:
            service.send(message, lane=lane, delay=delay)
    return True


def _handle(service: Service, message: Message, lane: Lane, has_time: Callable[[], bool]) -> int | None:
    """If the message has to wait, gives the seconds."""
    if not has_time():
        return 0
    if isinstance(message, CheckSources):
        check_sources(service, message, has_time)
    elif isinstance(message, JudgeLate):
        judge_late(service, message.endpoint)
    elif isinstance(message, Click):
        # Only a stack with buttons pays for importing the code of requests.
        from chalicelib.service.requests import clicks

        clicks.take(service, message)
    elif isinstance(message, Deliver) and lane is Lane.BACKGROUND:
        # Only the urgent worker may post.
        service.send(message, lane=Lane.URGENT)
    elif isinstance(message, Job):
        run(service, message, Sweep if message.kind == "sweep" else CleanUp, has_time)
    else:
        try:
            _take_turn(service, message, has_time)
        except Answered:
            pass
        except Held:
            # The holder may have done its reading before the change that this message is about.
            return _LEASE_RETRY
        except Outdated:
            service.send(message.but(asked=None, timer=None), lane=lane)
    return None


def _look(service: Service, look: Look, lease: Lease) -> tuple[State, timedelta | None]:
    def unreadable(state: State) -> State:
        last = state.last_look
        return state if last.unknown else state.having(last.unreadable(_UNFINISHED, service.now()))

    # A look that dies cannot say so itself, so the next one does before it tries.
    if lease.unfinished > _MOST_UNFINISHED:
        service.states.change(look.endpoint, unreadable)
    try:
        return reconcile(service, look)
    except Outdated:
        lease.unfinished = 0
        raise


def _take_turn(service: Service, turn: Look | Deliver, has_time: Callable[[], bool]) -> None:
    with service.leases.hold(
        turn.endpoint if isinstance(turn, Look) else f"{_OUTBOX}/{turn.place}", turn.asked, turn.timer
    ) as lease:
        began, lane = service.leases.millis(), Lane.URGENT
        if isinstance(turn, Deliver):
            delay = deliver(service, turn.place, has_time)
        else:
            state, pause = _look(service, turn, lease)
            delay = None if pause is None else pause.total_seconds()
            hand_over(service, state)
            lane = Lane.URGENT if state.spec.declared else Lane.BACKGROUND

        now = service.leases.millis()
        pending = lease.timer if turn.timer is None and lease.timer > now else 0
        if delay is None:
            pending = 0
        elif not 0 < pending <= now + delay * 1000:
            pending = now + int(delay * 1000)
            again = turn.but(refused=None, outdated=None) if isinstance(turn, Look) else turn
            service.send(again.but(asked=None, timer=pending), lane=lane, delay=delay)
        lease.looked, lease.timer = began, pending
