"""What stops a running rollout between two steps."""

from collections.abc import Callable
from datetime import datetime

from chalicelib.core.changes.rollout import Asker, RolloutStatus, Trigger
from chalicelib.core.documents.difference import short_name
from chalicelib.core.resources.packages import Version, package_of, version_number
from chalicelib.domain.desired.tracking import tracked_keys
from chalicelib.domain.rollouts import ramping
from chalicelib.domain.situation import Situation
from chalicelib.domain.state.running import Ending, Running
from chalicelib.domain.state.state import State
from chalicelib.gates import rollout_wait, suspect
from chalicelib.gates.facts import GateFacts
from chalicelib.gates.gate import Candidate, Moment, Wait, Waiting


def interrupted(
    state: State, running: Running, facts: Callable[[], GateFacts], at: datetime
) -> Running | None:
    """The rollout as it stops, if it must. The gates' facts cost a read, so they are fetched only when needed."""
    if running.ramp_start:
        return ramping.interrupted(state, running, running.ramp_start)
    step = running.executing.step
    if step is None or running.executing.intent or running.ending:
        return None
    if not state.declaration.manages and not (step.restores and running.sent):
        return running.stopping(_cancelled("The endpoint is no longer managed."))
    for first in state.rollouts.queue[:1]:
        if running.goes_back and step.swaps and running.executing.faults and first.trigger.asked_for:
            return running.overtaken_by(first).stopping(Ending(status=RolloutStatus.SUPERSEDED))
        if running.reverting:
            break
        # A version that has lost its approval is not worth verifying.
        # Nor does a bake that may never end keep anything waiting.
        moot = step.verifies and (first.trigger is Trigger.REJECTION or running.inconclusive)
        if first.scope.going_back or moot:
            return running.overtaken_by(first).stopping(Ending(status=RolloutStatus.SUPERSEDED))
    if running.goes_back or not running.untouched or (step.verifies and running.executing.waiting_since):
        return None
    wait = _closed_gate(state, running, facts(), at)
    if wait is None:
        return None
    # What follows from the state is queued afresh when the gate opens. A person's must not be lost.
    returns = wait.reason is not Waiting.HELD and (
        running.rollout.asker is Asker.PERSON or running.rollout.attempt
    )
    return running.stopping(
        Ending(status=RolloutStatus.QUEUED) if returns else _cancelled(f"It waits, because {wait.message}")
    )


def paused(running: Running, facts: Callable[[], GateFacts], at: datetime) -> Wait | None:
    """Why a ramp may not go forward for now. It may always go back, and finish a call that it has made."""
    step = running.executing.step
    if not running.ramp_start or step is None or step.always or running.executing.intent:
        return None
    return rollout_wait(running.rollout.passes, Moment.FIRST_WRITE, facts(), at)


def stop_if_rejected(situation: Situation, running: Running) -> State:
    """A rollout that has had to wait does not load a version which has lost its approval meanwhile."""
    if ramp := running.rollout.scope.ramp:
        return ramping.stop_if_rejected(situation, running, ramp)
    state = situation.state
    lost = [arn for arn in running.target.new_packages(state.applied) if situation.seen.lost_approval(arn)]
    if not lost or running.ending or running.goes_back or not running.untouched:
        return state
    stopped = running.stopping(_cancelled(f"{short_name(lost[0])} is no longer approved."))
    return state.having(state.rollouts.run(stopped))


def _closed_gate(state: State, running: Running, facts: GateFacts, at: datetime) -> Wait | None:
    if wait := rollout_wait(running.rollout.passes, Moment.FIRST_WRITE, facts, at):
        return wait
    new = running.target.new_packages(state.applied)
    for key in tracked_keys(state, running.target):
        if (arn := package_of(running.target.models[key])) and arn in new:
            version = Version(number=version_number(arn) or 0, arn=arn)
            candidate = Candidate(version=version, trusted=arn in state.controls.trusted)
            if wait := suspect.wait(candidate, facts, at):
                return wait
    return None


def _cancelled(why: str) -> Ending:
    return Ending(status=RolloutStatus.CANCELLED, error=why)
