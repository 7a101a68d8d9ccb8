"""Keeps the held rollout in step with what was just seen."""

from chalicelib.core.changes.history import Action
from chalicelib.core.changes.rollout import Rollout, RolloutStatus, Scope, StepReport, Trigger
from chalicelib.core.documents.difference import short_name
from chalicelib.domain.declaration.revision import content_id
from chalicelib.domain.desired.resolve import Resolution
from chalicelib.domain.planning.planner import make_plan
from chalicelib.domain.rollouts import queue
from chalicelib.domain.rollouts.closing import close, entry_for
from chalicelib.domain.situation import Situation
from chalicelib.domain.state.running import Ending
from chalicelib.domain.state.state import State


def hold(situation: Situation, resolution: Resolution) -> State:
    """There is at most one held rollout: the one to the newest versions that wait for a person."""
    state, revision, at = situation.state, resolution.held, situation.seen.at
    held, number = state.rollouts.held, state.rollouts.next_id
    packages = tuple(sorted(resolution.held_packages.values()))
    if held and held.packages != packages:
        ending = Ending(status=RolloutStatus.CANCELLED, error=_why_dropped(situation, held, resolution))
        if revision:
            held, ending = held.but(superseded_by=number), Ending(status=RolloutStatus.SUPERSEDED)
        # Otherwise Slack's last word would be the command that promotes it.
        announced = state.declaration.holds_approvals and revision is None
        state, held = close(state, held, ending, at, announced=announced), None
    if revision is None:
        return state
    plan = make_plan(situation, revision, Scope())
    rollout = (held or Rollout(trigger=Trigger.APPROVAL, id=number, requested_at=at)).but(
        status=RolloutStatus.HELD,
        packages=packages,
        scope=Scope(models={key: content_id(revision.builds[key]) for key in resolution.held_packages}),
        revision=revision.id,
        models=revision.summary,
        steps=tuple(StepReport(action=step.action, description=str(step)) for step in plan.steps),
    )
    if held:
        return state.having(state.rollouts.holding(rollout))
    # A version that failed elsewhere has had its one alert there.
    announced = not any(package.lower() in situation.seen.gates.shared.suspects for package in packages)
    told = [
        *queue.in_words(plan),
        *([plan.refusal.message] if plan.refusal else []),
        *(f"Step {position}: {step}" for position, step in enumerate(plan.steps, 1)),
    ]
    entry = entry_for(rollout, Action.ROLLOUT_HELD, "is held", at).but(
        details=(str(resolution.reason), *told, *state.provenance.told_of(rollout.packages)),
        next_command=f"sagekeeper status {state.name}" if announced else None,
    )
    return state.having(state.rollouts.holding(rollout)).noting(entry)


def _why_dropped(situation: Situation, held: Rollout, resolution: Resolution) -> str:
    approved = {version.arn for versions in situation.seen.approved.values() for version in versions}
    if lost := [short_name(package) for package in held.packages if package not in approved]:
        return f"{' and '.join(lost)} is no longer approved, or was deleted."
    return "It no longer waits for a promotion" + (f": {resolution.reason}" if resolution.reason else ".")
