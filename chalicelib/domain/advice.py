"""The command that an alert suggests.

Whoever raises an alert gives it `status`, which always works. Here each command that could help is put to the
function that would take the real request, and the first that is accepted and changes something takes its place.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from chalicelib.core.changes.failure import FailureCause
from chalicelib.core.changes.finding import Kind
from chalicelib.core.changes.history import Action, Entry
from chalicelib.core.changes.outcome import Blame
from chalicelib.core.changes.rollout import SERVICE, RolloutStatus
from chalicelib.core.errors import Rejected
from chalicelib.domain.desired.resolve import resolve
from chalicelib.domain.requests import control
from chalicelib.domain.requests.choices import RolloutRequest
from chalicelib.domain.requests.roll_back import WayBack, roll_back
from chalicelib.domain.requests.roll_out import check_managed, roll_out
from chalicelib.domain.situation import Situation
from chalicelib.domain.state.blocks import Cause
from chalicelib.domain.state.state import State


class _Remedy(NamedTuple):
    command: str
    helps: Callable[[Situation], bool]
    """Raises Rejected if the service would refuse it."""


def _rolls_out(request: RolloutRequest, situation: Situation) -> bool:
    return bool(roll_out(situation, request, SERVICE, None).plan.steps)


def _rolls_back(situation: Situation) -> bool:
    return bool(roll_back(situation, WayBack(), SERVICE, None).plan.steps)


def _promotes(situation: Situation) -> bool:
    if held := situation.state.rollouts.held:
        control.promote(situation, resolve(situation.state, situation.seen).held, held, SERVICE, None)
    return held is not None


_SYNC = _Remedy("rollout {name}", partial(_rolls_out, RolloutRequest()))
_RETRY = _Remedy("rollout {name} --retry", partial(_rolls_out, RolloutRequest(retry=True)))
_RESTART = _Remedy("rollout {name} --restart", partial(_rolls_out, RolloutRequest(restart=True)))
_LOGS = _Remedy("logs {name}", lambda _: True)
_ROLLBACK = _Remedy("rollback {name}", _rolls_back)
_PROMOTE = _Remedy("promote {name} {rollout}", _promotes)


def advised(situation: Situation) -> State:
    """The state, with the command that helps on each of its new alerts."""
    state = situation.state
    return state.having(state.history.rewording(partial(_with_advice, situation)))


def may_advise_rollback(state: State) -> bool:
    """If so, the situation must have the good revisions."""
    return any(_ROLLBACK in _remedies(state, entry) for entry in state.history.fresh.entries)


def _with_advice(situation: Situation, entry: Entry) -> Entry:
    state, refusals = situation.state, []
    for remedy in _remedies(state, entry):
        try:
            check_managed(state, situation.seen.gates, situation.seen.at)
            if remedy.helps(situation):
                command = remedy.command.format(name=state.name, rollout=entry.rollout)
                return entry.but(next_command=f"sagekeeper {command}")
        except Rejected as refusal:
            refusals.append(refusal.message)
    # Why the obvious command would be refused is the next best thing to know.
    untold = [why for why in refusals[-1:] if not any(told in why for told in entry.details)]
    return entry.but(details=(*entry.details, *untold))


def _remedies(state: State, entry: Entry) -> Iterator[_Remedy]:
    """The most fitting first."""
    if not (entry.next_command and state.declaration.manages):
        return
    if entry.action is Action.ROLLOUT_HELD:
        yield _PROMOTE
    elif state.rollouts.open:
        # A heal, a rollback or the next version is on its way already.
        return
    elif entry.action is Action.FINDING_OPENED:
        yield from _for_findings(state)
    elif entry.action is Action.ROLLOUT_FINISHED:
        yield from _for_ending(state, entry)


def _for_findings(state: State) -> Iterator[_Remedy]:
    kinds = {finding.kind for finding in state.drift.findings}
    if Kind.FAILED_UPDATE in kinds and (update := state.provenance.failed_update) and update.refused:
        # One that AWS rolled back would only fail again.
        move = partial(_rolls_out, RolloutRequest(config=update.config))
        yield _Remedy(f"rollout {{name}} --config {update.config}", move)
    if kinds & {Kind.REJECTED_VERSION, Kind.BAD_MODEL}:
        yield _ROLLBACK
    if any(
        not kind.needs_restart
        for kind in kinds - {Kind.REJECTED_VERSION, Kind.BAD_MODEL, Kind.OVERDUE, Kind.FAILED_UPDATE}
    ):
        yield _SYNC
        if any(
            block.blame is not Blame.MODEL and block.cause in (Cause.FAILED, Cause.CANCELLED, Cause.REFUSED)
            for block in state.spec.blocks
        ):
            yield _RETRY
    # An artifact that has been deleted cannot be loaded again.
    replaced = [finding.expected for finding in state.drift.findings if finding.kind.needs_restart]
    if replaced and all(replaced):
        yield _RESTART


def _for_ending(state: State, entry: Entry) -> Iterator[_Remedy]:
    rollout = next((one for one in state.history.fresh.rollouts if one.id == entry.rollout), None)
    block = next((block for block in state.spec.blocks if block.rollout == entry.rollout), None)
    if not (rollout and rollout.error and rollout.status in (RolloutStatus.FAILED, RolloutStatus.SUCCEEDED)):
        return
    if rollout.scope.ramp:
        # A ramp that could not put its weights back has left drift.
        if any(one.kind is Kind.CHANGED for one in state.drift.findings):
            yield _SYNC
    elif block and block.retry_at:
        return
    elif entry.loud:
        yield _ROLLBACK
    elif block and block.blame is Blame.MODEL and rollout.cause in (None, FailureCause.HEALTH_CHECK):
        # A retry would fail in the same way.
        if rollout.cause:
            yield _LOGS
    elif not (block and block.cause is Cause.REFUSED):
        yield _RETRY
