"""What stops a running rollout between two steps."""

from collections.abc import Callable
from datetime import datetime

from chalicelib.core.changes.rollout import Asker, RolloutStatus, Trigger
from chalicelib.core.changes.steps import Bake, Invoke
from chalicelib.core.resources.packages import Version, describe_model, package_of, version_number
from chalicelib.core.resources.traffic import weights
from chalicelib.domain.declaration.revision import NOTHING
from chalicelib.domain.desired.tracking import tracked_keys
from chalicelib.domain.rollouts.rollback import undo
from chalicelib.domain.situation import Situation
from chalicelib.domain.state.running import Ending, Running
from chalicelib.domain.state.state import State
from chalicelib.gates import rollout_wait, suspect
from chalicelib.gates.facts import GateFacts
from chalicelib.gates.gate import Candidate, Wait, Waiting


def interrupted(
    state: State, running: Running, facts: Callable[[], GateFacts], at: datetime
) -> Running | None:
    """The rollout as it stops, if it must. The gates' facts cost a read, so they are fetched only when needed."""
    phase = running.executing
    if running.ending:
        return undo.undoing(state, running) if running.ramp else None
    if running.braking and not phase.intent:
        return running.stopping(running.braking.ending)
    if stopped := stopped_for_a_way_back(state, running, at):
        return stopped
    # What can be undone in place may stop at any moment. A call that loads something has to be seen through.
    if not running.ramp and (phase.step is None or phase.intent):
        return None
    return (
        _unmanaged(state, running)
        or _overtaken(state, running)
        or _declaration_changed(state, running)
        or _gate_closed(state, running, facts, at)
    )


def stopped_for_a_way_back(state: State, running: Running, at: datetime) -> Running | None:
    first = next(iter(state.rollouts.queue), None)
    if first and first.scope.going_back and first.scope.content and running.can_brake and not running.braking:
        return running.overtaken_by(first).braking_for(Ending(status=RolloutStatus.SUPERSEDED), at)
    return None


def paused(running: Running, facts: Callable[[], GateFacts], at: datetime) -> Wait | None:
    """Why a ramp may not go forward for now. It may always go back, and finish a call that it has made."""
    step = running.executing.step
    if not running.ramp or step is None or step.always or running.executing.intent:
        return None
    return rollout_wait(running.rollout.passes, facts(), at)


def stop_if_rejected(situation: Situation) -> State:
    """It takes a look to see this. A rollout stops for it for as long as it has moved nothing that must stay moved."""
    state, running = situation.state, situation.state.running
    if running is None or running.plan is None or running.ending or running.goes_back:
        return state
    ramp = running.ramp
    # A way back that waits trips the brake itself.
    brakes = running.can_brake and not any(one.scope.going_back for one in state.rollouts.queue)
    if not (ramp or brakes or running.untouched):
        return state
    for slot in running.target.slots_on(ramp.variant) if ramp else running.target.slots:
        new = ramp or slot.origin not in (state.applied or NOTHING).origins
        if new and (fate := situation.seen.withdrawn(slot.package)):
            ending = Ending(status=RolloutStatus.CANCELLED, error=f"{describe_model(slot.build)} {fate}.")
            stopped = running.braking_for(ending, situation.seen.at) if brakes else running.stopping(ending)
            return state.having(state.rollouts.run(stopped))
    return state


def _unmanaged(state: State, running: Running) -> Running | None:
    step = running.executing.step
    if state.declaration.manages or (step and step.restores and running.sent and not running.ramp):
        return None
    stays = (
        ", so the weights stay"
        if running.ramp
        else ", so what it has loaded serves on"
        if running.reached
        else ""
    )
    return _cancelled(running, f"The endpoint is no longer managed{stays}.")


def _overtaken(state: State, running: Running) -> Running | None:
    first, step = next(iter(state.rollouts.queue), None), running.executing.step
    if first is None:
        return None
    stuck = (
        running.goes_back and step and step.swaps and running.executing.faults and first.asker is Asker.PERSON
    )
    # A version that has lost its approval is not worth verifying, nor may a bake that never ends keep others waiting.
    moot = isinstance(step, Invoke | Bake) and (first.trigger is Trigger.REJECTION or running.inconclusive)
    if stuck or (not running.reverting and (first.scope.going_back or moot)):
        return running.overtaken_by(first).stopping(Ending(status=RolloutStatus.SUPERSEDED))
    return None


def _declaration_changed(state: State, running: Running) -> Running | None:
    if running.ramp and running.start and weights(state.declaration.config) != running.start.declared:
        return _cancelled(running, "The declaration's weights changed.")
    return None


def _gate_closed(
    state: State, running: Running, facts: Callable[[], GateFacts], at: datetime
) -> Running | None:
    phase = running.executing
    baking = phase.step and phase.step.verifies and phase.waiting_since
    if running.ramp or running.goes_back or baking or not running.untouched:
        return None
    wait = _closed_gate(state, running, facts(), at)
    if wait is None:
        return None
    # What follows from the state is queued afresh when the gate opens. A person's must not be lost.
    if wait.reason is not Waiting.HELD and (running.rollout.asker is Asker.PERSON or running.rollout.attempt):
        return running.stopping(Ending(status=RolloutStatus.QUEUED))
    return _cancelled(running, f"It waits, because {wait.message}")


def _closed_gate(state: State, running: Running, facts: GateFacts, at: datetime) -> Wait | None:
    if wait := rollout_wait(running.rollout.passes, facts, at):
        return wait
    new = running.target.new_packages(state.applied)
    for key in tracked_keys(state, running.target):
        if (arn := package_of(running.target.builds[key])) and arn in new:
            version = Version(number=version_number(arn) or 0, arn=arn)
            if wait := suspect.wait(
                Candidate(version=version, trusted=arn in state.controls.trusted), facts, at
            ):
                return wait
    return None


def _cancelled(running: Running, why: str) -> Running:
    return running.stopping(Ending(status=RolloutStatus.CANCELLED, error=why))
