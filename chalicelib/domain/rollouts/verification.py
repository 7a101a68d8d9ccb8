"""What a rollout's verification has said of the builds that it loaded."""

from collections.abc import Iterator, Sequence

from chalicelib.core.changes.steps import Bake, Invoke
from chalicelib.core.documents.difference import short_name
from chalicelib.core.resources.traffic import weights
from chalicelib.domain.declaration.revision import NOTHING
from chalicelib.domain.state.running import Running
from chalicelib.domain.state.standing import Standing
from chalicelib.domain.state.state import State


def with_verdicts(standing: Standing, running: Running) -> Standing:
    """Which builds a rollout that succeeded has verified, and which it had no capacity to."""
    target = running.target
    checks = [step for step in running.executing.plan.steps if isinstance(step, Invoke | Bake)]
    if not checks:
        restored = running.goes_back and (running.rollout.scope.content or running.reverting)
        unproven = target.origins & set(standing.unchecked) or not restored
        return standing.checked(passed=set(), skipped=set(), cut_short=standing.cut_short and bool(unproven))
    every = [*weights(target.config), *target.components]
    names = {name for step in checks for name in step.subjects or every} - set(running.skipped)
    passed, skipped = target.origins_on(*names), target.origins_on(*running.skipped) - set(standing.verified)
    # One that the declared checks leave out is not owed a check, though it is not verified either.
    left_out = target.origins & set(standing.unchecked) - skipped - passed
    return standing.checked(passed=passed, skipped=skipped, cut_short=False).excusing(left_out)


def unverified_notes(state: State, running: Running, new: set[str]) -> Iterator[str]:
    for name, why in running.skipped.items():
        yield f"Nothing was verified on {name}: {why}. Its model soaks here only once it has been verified."
    for step in running.executing.plan.steps:
        for alarm in step.alarms if isinstance(step, Bake) and not (running.skipped or step.metrics) else ():
            if alarm not in running.alarms_with_data:
                yield f"The alarm {alarm} had no data throughout the bake, so only the invocations count."
    if state.declaration.verify and not running.goes_back:
        for arn in sorted(new - running.target.origins_on(*running.skipped) - set(state.standing.verified)):
            yield f"Nothing verified {short_name(arn)}, so it does not soak here until something has."


def in_doubt(state: State, running: Running, hosts: Sequence[str]) -> set[str]:
    """The origins that a rollout's failure tells against: what it brought, on the hosts that failed if they are known."""
    target, before = running.target, running.began_with or state.applied or NOTHING
    if running.ramp:
        on_trial = target.origins_on(running.ramp.variant)
        return on_trial - target.origins_on(
            *(name for name in weights(target.config) if name != running.ramp.variant)
        )
    unproven = {*state.standing.unchecked, *running.rollout.scope.named}
    brought = target.origins - before.origins or target.origins & unproven
    return brought & target.origins_on(*hosts) or brought
