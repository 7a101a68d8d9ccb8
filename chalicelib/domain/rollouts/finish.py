"""How a running rollout ends, and what that leaves applied, verified and blocked."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from chalicelib.core.changes.outcome import Blame
from chalicelib.core.changes.plan import Plan
from chalicelib.core.changes.rollout import RolloutStatus, StepStatus
from chalicelib.core.changes.steps import Bake, Invoke
from chalicelib.core.documents.difference import short_name
from chalicelib.core.resources.kinds import ManagedEntry
from chalicelib.core.resources.traffic import weights
from chalicelib.domain.declaration.revision import NOTHING, Revision
from chalicelib.domain.rollouts import ramping
from chalicelib.domain.rollouts.closing import close
from chalicelib.domain.rollouts.good_revisions import settled_on
from chalicelib.domain.rollouts.way_back import with_weights
from chalicelib.domain.state.blocks import Cause, after_failure
from chalicelib.domain.state.running import THE_ENDPOINT, Ending, Running
from chalicelib.domain.state.serving import ServingState
from chalicelib.domain.state.state import State

_PAUSES = (timedelta(minutes=20), timedelta(hours=1), timedelta(hours=3))
"""Before each further try after a passing fault."""


def finish(state: State, ending: Ending, at: datetime) -> State:
    """Ends the running rollout; or, if verification failed and there is a way back, turns it round."""
    running = state.running
    assert running is not None
    if running.rollout.scope.ramp:
        return ramping.finish(state, running, ending, at)
    rollout, notes = running.rollout, []
    if running.reverting:
        state, ending = _reverted(state, running, running.reverting.why, ending, at)
    elif ending.status is RolloutStatus.QUEUED:
        return state.having(state.rollouts.returning(rollout))
    elif ending.status is RolloutStatus.SUCCEEDED:
        new = running.target.packages - (state.applied or NOTHING).packages
        state, ending = _succeeded(state, running, new, at)
        notes = list(_unverified_notes(state, running, new))
    elif ending.status is not RolloutStatus.FAILED:
        state = _with_what_arrived(state, running)
    elif (
        _leaves_something_unproven(running, ending)
        and state.applied
        and _can_go_back(state, state.applied, running.target)
    ):
        turned = running.turning_round(state.applied, str(ending.error))
        state = _blocked(state, running, ending, _in_doubt(state, running.target), at)
        return state.having(state.rollouts.run(turned))
    else:
        doubts = running.target.new_packages(None) if ending.unverified else None
        state = _with_what_arrived(state, running)
        state = _blocked(state, running, ending, doubts or running.target.new_packages(state.applied), at)
    return close(state, rollout, ending, at, notes=notes)


def _succeeded(state: State, running: Running, new: set[str], at: datetime) -> tuple[State, Ending]:
    # A part that could not be set is a finding. It undoes nothing and blocks nothing.
    steps, target = running.rollout.steps, running.target
    failures = [
        f"{step.description} failed: {step.note}" for step in steps if step.status is StepStatus.FAILED
    ]
    managed = target.entries | (state.parts.managed if failures else _waiting(state))
    serving = _with_verdicts(state.serving, running)
    if state.declaration.verify and not (running.was_to_verify or running.goes_back):
        # Verification was declared after this rollout had been planned.
        serving = serving.checked(
            passed=set(), skipped=new - set(serving.verified), cut_short=serving.cut_short
        )
    state = state.having(serving, state.parts.with_managed(managed))
    achieved = not failures or any(step.status is StepStatus.DONE for step in steps)
    status = RolloutStatus.SUCCEEDED if achieved else RolloutStatus.FAILED
    return settled_on(state, target, at, running.rollout.id), Ending(
        status=status, error=" ".join(failures) or None
    )


def _with_verdicts(serving: ServingState, running: Running) -> ServingState:
    """Which packages a rollout that succeeded has verified, and which it had no capacity to."""
    target = running.target
    checks = [step for step in running.executing.plan.steps if isinstance(step, Invoke | Bake)]
    if not checks:
        restored = running.goes_back and (running.rollout.scope.content or running.reverting)
        unproven = target.packages & set(serving.unchecked) or not restored
        return serving.checked(passed=set(), skipped=set(), cut_short=serving.cut_short and bool(unproven))
    every = [*weights(target.config), *target.components]
    names = {name for step in checks for name in step.subjects or every} - set(running.skipped)
    passed = {arn for name in names for arn in target.packages_on(name)}
    skipped = {arn for name in running.skipped for arn in target.packages_on(name)} - set(serving.verified)
    # One that the declared checks leave out is not owed a check, though it is not verified either.
    left_out = target.packages & set(serving.unchecked) - skipped - passed
    return serving.checked(passed=passed, skipped=skipped, cut_short=False).excusing(left_out)


def _unverified_notes(state: State, running: Running, new: set[str]) -> Iterator[str]:
    for name, why in running.skipped.items():
        yield f"Nothing was verified on {name}: {why}. Its model soaks here only once it has been verified."
    for step in running.executing.plan.steps:
        for alarm in step.alarms if isinstance(step, Bake) and not (running.skipped or step.metrics) else ():
            if alarm not in running.alarms_with_data:
                yield f"The alarm {alarm} had no data throughout the bake, so only the invocations count."
    told = {arn for name in running.skipped for arn in running.target.packages_on(name)}
    if state.declaration.verify and not running.goes_back:
        for arn in sorted(new - told - set(state.serving.verified)):
            yield f"Nothing verified {short_name(arn)}, so it does not soak here until something has."


def _leaves_something_unproven(running: Running, ending: Ending) -> bool:
    """Verification failed; or a sibling did, before what had already arrived could be verified."""
    return ending.unverified or bool(running.reached and running.was_to_verify and not ending.displaced)


def _can_go_back(state: State, before: Revision, target: Revision) -> bool:
    # A config-led endpoint's own models are its owner's to take back, unless it was we who moved it.
    moved_by_us = state.running and state.running.rollout.from_config
    if state.declaration.config_led and not moved_by_us and before.fleet_id != target.fleet_id:
        return False
    if state.serving.cut_short or target.packages & before.packages & set(state.serving.unchecked):
        return any(good.combination != target.combination_id for good in state.serving.good)
    return before.combination_id != target.combination_id and not state.spec.found_wanting(before)


def _in_doubt(state: State, target: Revision) -> tuple[str, ...]:
    unchecked = [arn for arn in target.new_packages(None) if arn.lower() in state.serving.unchecked]
    return target.new_packages(state.applied) or tuple(unchecked)


def _blocked(state: State, running: Running, ending: Ending, doubts: tuple[str, ...], at: datetime) -> State:
    rollout, plan = running.rollout, running.plan or Plan()
    cause = Cause.UNVERIFIED if ending.unverified else Cause.REFUSED if plan.refusal else Cause.FAILED
    loads = plan.refusal and (rollout.scope.content or rollout.scope.restart)
    block = after_failure(
        rollout.but(error=ending.error),
        running.target,
        state.applied,
        cause,
        ending.blame,
        swapped=bool(plan.swaps or ending.unverified or loads),
    )
    if running.goes_back:
        block = block.but(came_with=None)
    if ending.blame is Blame.MODEL:
        block = block.but(doubts=doubts)
    elif ending.blame.passes and rollout.attempt < len(_PAUSES) and not running.goes_back:
        block = block.but(retry_at=at + _PAUSES[rollout.attempt])
    # A promotion is for now. It must not take effect hours later, when nobody is watching.
    controls = state.controls.unpromoting(rollout.packages if plan.refusal else ())
    return state.having(state.spec.blocking([block]), controls)


def _reverted(state: State, running: Running, why: str, ending: Ending, at: datetime) -> tuple[State, Ending]:
    """If the way back failed too, the good revision is still what should serve, and findings say that it does not."""
    if ending.status is RolloutStatus.SUCCEEDED:
        state = settled_on(state.having(_with_verdicts(state.serving, running)), running.target, at)
        return state, Ending(status=RolloutStatus.ROLLED_BACK, error=why)
    error = f"{why} The rollback failed too, so the bad revision may still be serving. {ending.error or ''}".strip()
    return state, Ending(status=RolloutStatus.FAILED, error=error, unverified=True)


def _waiting(state: State) -> frozenset[ManagedEntry]:
    """Entries of ours that are declared, and have not arrived yet."""
    return state.parts.managed & state.declaration.outline.entries - (state.applied or NOTHING).entries


def _with_what_arrived(state: State, running: Running) -> State:
    """A rollout that stopped half way is not undone, so the parts that did arrive are what should serve."""
    target, reached, serving = running.target, running.reached, state.serving
    if reached:
        base = state.applied or NOTHING.but(tags=target.tags)
        names = [name for name in reached if name in target.components]
        base = base.but(components=base.components | {name: target.components[name] for name in names})
        contents = [target.endpoint_content()] if THE_ENDPOINT in reached else []
        arrived = base.with_contents([*contents, *map(target.component_content, names)], target.model_keys)
        arrived = arrived.without_components(set(reached) - target.components.keys())
        if running.was_to_verify:
            new = arrived.packages - (state.applied.packages if state.applied else set(serving.verified))
            serving = serving.checked(passed=set(), skipped=new, cut_short=True)
        serving = serving.with_applied(arrived)
    if serving.applied and running.goes_back and running.has_shifted:
        # The weights of a rollback stand, or a heal would hand the traffic back to what it was leaving.
        serving = serving.with_applied(with_weights(serving.applied, weights(target.config)))
    # A removal that failed is not tried again for something that never served.
    kept = target.entries | (serving.applied or NOTHING).entries | _waiting(state)
    return state.having(serving, state.parts.with_managed(state.parts.managed & kept))
