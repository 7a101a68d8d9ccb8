"""How a running rollout ends, and what that leaves applied, verified, bad and blocked."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from chalicelib.core.changes.failure import FailureCause
from chalicelib.core.changes.outcome import Blame
from chalicelib.core.changes.plan import Plan
from chalicelib.core.changes.rollout import GOING_BACK, Asker, RolloutStatus, StepReport, StepStatus
from chalicelib.core.resources.kinds import ManagedEntry
from chalicelib.core.resources.traffic import capacities, weights
from chalicelib.core.values import sentences
from chalicelib.domain.declaration.revision import NOTHING, Revision
from chalicelib.domain.rollouts import probation
from chalicelib.domain.rollouts.closing import close
from chalicelib.domain.rollouts.good_revisions import settled_on
from chalicelib.domain.rollouts.rollback import undo
from chalicelib.domain.rollouts.rollback.weights import with_weights
from chalicelib.domain.rollouts.verification import in_doubt, unverified_notes, with_verdicts
from chalicelib.domain.state.blocks import Cause, after_failure
from chalicelib.domain.state.running import THE_ENDPOINT, Ending, Reverting, Running
from chalicelib.domain.state.standing import found_bad
from chalicelib.domain.state.state import State

_PAUSES = (timedelta(minutes=20), timedelta(hours=1), timedelta(hours=3))
"""Before each further try after a passing fault."""
_PAUSES_GOING_BACK = tuple(timedelta(minutes=minutes) for minutes in (1, 5, 20, 40))
"""The last is repeated for as long as it takes."""


def finish(state: State, ending: Ending, at: datetime) -> State:
    """Ends the running rollout; or, if it leaves something unproven and there is a way back, turns it round."""
    running = state.running
    assert running is not None
    notes: list[str] = []
    if running.reverting:
        state, ending = _reverted(state, running, running.reverting, ending, at)
    elif ending.status is RolloutStatus.QUEUED:
        return state.having(state.rollouts.returning(running.rollout))
    elif ending.status is RolloutStatus.SUCCEEDED:
        state, ending, notes = _succeeded(state, running, at)
    elif running.ramp:
        state, ending, notes = _undone(state, running, ending)
    elif running.braking and running.reached and ending.status is RolloutStatus.CANCELLED:
        return _turned_round(state, running, ending)
    elif ending.status is not RolloutStatus.FAILED:
        state = _given_up(_with_what_arrived(state, running), running, ending, at)
    else:
        state = _blocked(_judged(state, running, ending), running, ending, at)
        if running.braking and ending.unverified and not running.reached:
            # AWS has returned the traffic to the old fleet.
            ending = Ending(status=RolloutStatus.ROLLED_BACK, error=ending.error)
        elif _goes_back(state, running, ending):
            return _turned_round(state, running, ending)
        state = _with_what_arrived(state, running)
    state, unjudged = probation.after_rollout(state, running, at)
    return close(state, running.rollout, ending, at, notes=(*notes, *unjudged))


def pause_before_going_back(failures: int) -> timedelta:
    return _PAUSES_GOING_BACK[min(failures, len(_PAUSES_GOING_BACK) - 1)]


def _turned_round(state: State, running: Running, ending: Ending) -> State:
    before = running.began_with or state.applied or running.target
    left = _with_what_arrived(state, running).applied or running.target
    return state.having(state.rollouts.run(running.turning_round(before, left, str(ending.error))))


def _succeeded(state: State, running: Running, at: datetime) -> tuple[State, Ending, list[str]]:
    # A part that could not be set is a finding. It undoes nothing and blocks nothing.
    target, before, failures = running.target, state.applied or NOTHING, _failures(running.rollout.steps)
    managed = target.entries | (state.parts.managed if failures else _waiting(state))
    standing = with_verdicts(state.standing, running)
    if state.declaration.verify and not (running.was_to_verify or running.goes_back):
        # Verification was declared after this rollout had been planned.
        skipped = target.origins - before.origins - set(standing.verified)
        standing = standing.checked(passed=set(), skipped=skipped, cut_short=standing.cut_short)
    state = state.having(standing, state.parts.with_managed(managed))
    notes = list(unverified_notes(state, running, target.packages - before.packages))
    if running.ramp:
        state = _with_traffic_pinned(state, before, target)
        notes.append("The other variants keep their instances until you lower their counts, or scaling does.")
    achieved = not failures or any(step.status is StepStatus.DONE for step in running.rollout.steps)
    ending = Ending(status=RolloutStatus.SUCCEEDED if achieved else RolloutStatus.FAILED, error=failures)
    return settled_on(state, target, at, running.rollout.id), ending, notes


def _undone(state: State, running: Running, ending: Ending) -> tuple[State, Ending, list[str]]:
    """It loaded nothing, and has put back what it could."""
    state, status = _judged(state, running, ending), ending.status
    if stranded := undo.is_stranded(running):
        status = RolloutStatus.FAILED
    elif ending.blame is Blame.MODEL:
        status = RolloutStatus.ROLLED_BACK
    error = sentences(ending.error, _failures(running.reports))
    return state, ending.but(status=status, error=error, unverified=stranded), list(undo.in_words(running))


def _reverted(
    state: State, running: Running, reverting: Reverting, ending: Ending, at: datetime
) -> tuple[State, Ending]:
    """If the way back failed too, what arrived is what serves, and another way back is looked for."""
    if ending.status is RolloutStatus.SUCCEEDED:
        state = settled_on(state.having(with_verdicts(state.standing, running)), running.target, at)
        return state, Ending(status=RolloutStatus.ROLLED_BACK, error=reverting.why)
    unchecked = reverting.left.origins - (state.applied or NOTHING).origins
    state = state.having(
        state.serving.with_applied(reverting.left),
        state.standing.checked(passed=set(), skipped=unchecked, cut_short=True),
    )
    state = _with_what_arrived(state, running)
    if ending.status is RolloutStatus.FAILED and running.plan and running.plan.steps:
        state = _blocked(state, running, ending, at)
    error = sentences(
        reverting.why, "The rollback failed too, so the bad revision may still be serving.", ending.error
    )
    return state, Ending(status=RolloutStatus.FAILED, error=error, unverified=True)


def _given_up(state: State, running: Running, ending: Ending, at: datetime) -> State:
    """A person's rollback that the door has stopped loses its pins, or they would stand for what cannot be loaded."""
    rollback = running.rollout
    if not (ending.at_the_door and running.goes_back and rollback.asker is Asker.PERSON) or running.reached:
        return state
    builds_on = f"It was asked for on top of rollout {rollback.id}, which was cancelled. Ask again."
    for later in state.rollouts.requested_after(rollback):
        state = close(
            state, later, Ending(status=RolloutStatus.CANCELLED, error=builds_on), at, announced=True
        )
    return state.having(state.spec.as_before(rollback.id))


def _goes_back(state: State, running: Running, ending: Ending) -> bool:
    """Verification failed; or a sibling did, before what had already arrived could be verified."""
    if not (ending.unverified or (running.reached and running.was_to_verify and not ending.displaced)):
        return False
    before, target = running.began_with or state.applied, running.target
    # A config-led endpoint's own models are its owner's to take back, unless it was we who moved it.
    if (
        state.declaration.config_led
        and not running.rollout.from_config
        and before
        and before.fleet_id != target.fleet_id
    ):
        return False
    proven = before and not (state.standing.cut_short or state.standing.against(before))
    if before and proven and not target.origins & before.origins & set(state.standing.unchecked):
        return before.combination_id != target.combination_id
    return any(good.combination != target.combination_id for good in state.serving.good)


def _judged(state: State, running: Running, ending: Ending) -> State:
    """What came up and was then found wanting is bad, whether our checks said so or an alarm on AWS's update."""
    alarmed = ending.blame is Blame.MODEL and FailureCause.of(ending.error) is not FailureCause.HEALTH_CHECK
    wanting = alarmed if running.ramp else alarmed or (ending.unverified and not ending.blame.passes)
    if running.goes_back or not wanting:
        return state
    marks = found_bad(
        running.rollout,
        running.target,
        None if running.ramp else running.began_with or state.applied,
        in_doubt(state, running, ending.hosts),
        reason=ending.error or "",
        rolled_back=False,
        everywhere=ending.blame is Blame.MODEL,
    )
    return state.having(state.standing.marking(marks))


def _blocked(state: State, running: Running, ending: Ending, at: datetime) -> State:
    rollout, plan, before = running.rollout, running.plan or Plan(), state.applied
    cause = Cause.UNVERIFIED if ending.unverified else Cause.REFUSED if plan.refusal else Cause.FAILED
    loads = plan.refusal and (rollout.scope.content or rollout.scope.restart)
    swapped = bool(plan.swaps or ending.unverified or loads)
    block = after_failure(
        rollout.but(error=ending.error),
        running.target,
        before,
        cause,
        ending.blame,
        swapped=swapped,
        hosts=ending.hosts,
    )
    marked = any(bad.rollout == rollout.id for bad in state.standing.bad) and not running.goes_back
    if marked and (
        before is None
        or (before.config_id, before.settings_id) == (running.target.config_id, running.target.settings_id)
    ):
        # Nothing came with the bad build that would have to wait with it.
        return state
    if running.goes_back:
        block = block.but(came_with=None, scope=rollout.scope if rollout.scope.going_back else GOING_BACK)
    if ending.blame is Blame.MODEL:
        doubts = in_doubt(state, running, ending.hosts) & running.target.packages
        block = block.but(doubts=() if marked else tuple(sorted(doubts)))
    elif running.goes_back:
        block = block.but(cause=Cause.FAILED, retry_at=at + pause_before_going_back(rollout.attempt))
    elif ending.blame.passes and rollout.attempt < len(_PAUSES):
        block = block.but(retry_at=at + _PAUSES[rollout.attempt])
    # A promotion is for now. It must not take effect hours later, when nobody is watching.
    controls = state.controls.unpromoting(rollout.packages if plan.refusal else ())
    return state.having(state.spec.blocking([block]), controls)


def _failures(reports: Sequence[StepReport]) -> str | None:
    return (
        " ".join(
            f"{one.description} failed: {one.note}" for one in reports if one.status is StepStatus.FAILED
        )
        or None
    )


def _waiting(state: State) -> frozenset[ManagedEntry]:
    """Entries of ours that are declared, and have not arrived yet."""
    return state.parts.managed & state.declaration.outline.entries - (state.applied or NOTHING).entries


def _with_what_arrived(state: State, running: Running) -> State:
    """A rollout that stopped half way is not undone, so the parts that did arrive are what should serve."""
    target, reached, serving, standing = running.target, running.reached, state.serving, state.standing
    if reached:
        base = state.applied or NOTHING.but(tags=target.tags, salt=target.salt)
        hosts = set(reached) & (base.components.keys() | target.components.keys())
        fleet = weights(target.config).keys() if THE_ENDPOINT in reached else set()
        arrived = base.with_hosts_of(target, hosts | fleet)
        if running.was_to_verify and not running.reverting:
            known = (running.began_with or state.applied or NOTHING).origins or set(standing.verified)
            standing = standing.checked(passed=set(), skipped=arrived.origins - known, cut_short=True)
        serving = serving.with_applied(arrived)
    if serving.applied and running.goes_back and running.has_shifted:
        # The weights of a rollback stand, or a heal would hand the traffic back to what it was leaving.
        serving = serving.with_applied(with_weights(serving.applied, weights(target.config)))
    # A removal that failed is not tried again for something that never served.
    kept = target.entries | (serving.applied or NOTHING).entries | _waiting(state)
    return state.having(serving, standing, state.parts.with_managed(state.parts.managed & kept))


def _with_traffic_pinned(state: State, before: Revision, after: Revision) -> State:
    """The instances that a ramp added are pinned with the weights, or a heal would take them away again."""
    final, had = weights(after.config), capacities(before.config)
    grown = {
        place.variant: count
        for place, count in capacities(after.config).items()
        if count != had.get(place, count)
    }
    owners = weights(before.config) if state.declaration.config_led else None
    spec = state.spec.with_pins(state.spec.pins.after_ramp(final, grown, owners))
    # Cancelling a request that waits behind the ramp must not undo the ramp.
    for number, pins in spec.earlier_pins.items():
        spec = spec.keeping_pins_for(number, pins.after_ramp(final, grown, owners))
    return state.having(spec)
