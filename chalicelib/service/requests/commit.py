"""What every request does: read AWS, commit once, and ask the worker to look."""

from collections.abc import Callable, Sequence

from botocore.exceptions import BotoCoreError, ClientError

from chalicelib.aws.errors import AwsError
from chalicelib.aws.queues import Lane
from chalicelib.core.errors import NotFound
from chalicelib.domain.review.review import review
from chalicelib.domain.situation import Earlier, Situation
from chalicelib.domain.sources.uses import copy_keys
from chalicelib.domain.state.state import State
from chalicelib.platform import log
from chalicelib.service.context import Service
from chalicelib.service.messages import Look
from chalicelib.service.reconcile.advising import with_advice
from chalicelib.service.reconcile.situations import copies_for, situation_of, unreadable

_LONGEST_LOOK = 20
"""Seconds. API Gateway gives up on a request after 29."""


def known(state: State) -> State:
    if not state.known:
        raise NotFound(
            f"sagekeeper knows no endpoint named {state.name}. If it is new: sagekeeper check {state.name}"
        )
    return state


def looked_at(service: Service, state: State) -> State:
    """For a request that must succeed even if AWS cannot be read."""
    try:
        return with_advice(service, review(situation_for(service, state)).situation)
    except AwsError as error:
        return unreadable(service, state, error)


def situation_for(
    service: Service,
    state: State,
    earlier: Sequence[Earlier] = (),
    *,
    partial: bool = False,
    afresh: bool = False,
) -> Situation:
    service.aws.sagemaker.in_background = False
    outdated = set(copy_keys(state)) if afresh else ()
    copies = copies_for(service, state.name, quick=not afresh, outdated=outdated)
    with service.aws.sagemaker.within(_LONGEST_LOOK), service.aws.autoscaling.within(_LONGEST_LOOK):
        return situation_of(service, state, earlier, partial=partial, copies=copies)


def commit(
    service: Service,
    name: str,
    edit: Callable[[State], State],
    needs_a_look: Callable[[State], bool] = lambda _: True,
) -> State:
    state = service.states.change(name, edit)
    if not needs_a_look(state):
        return state
    try:
        service.send(Look(endpoint=state.name), lane=Lane.URGENT)
    except (BotoCoreError, ClientError):
        log.exception("The request is stored, and the next sweep will take it up")
    return state
