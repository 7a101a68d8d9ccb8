"""Asks the door once more, with fresh reads, just before a step is sent."""

from chalicelib.core.changes.outcome import Outcome, StandDown
from chalicelib.core.changes.steps import BaseStep
from chalicelib.core.resources.slots import sources_in
from chalicelib.domain import door
from chalicelib.domain.observation import Observation
from chalicelib.service.reconcile.builds import read_afresh
from chalicelib.service.steps.progress import Progress


def stopped_at_the_door(step: BaseStep, progress: Progress) -> Outcome | None:
    state, running = progress.state, progress.running
    if progress.intent or not (step.starts or step.feeds):
        return None
    scope = running.rollout.scope.but(going_back=running.goes_back)
    entrants = list(door.entrants(state, running.target, step))
    # The weights of a way back wait for no read: its plan has only just been at the door.
    slots = [one.slot for one in entrants if one.starts or not running.goes_back]
    known = {arn: package for record in state.serving.loaded for arn, package in record.packages.items()}
    seen = Observation(
        at=progress.aws.clock.now(), packages={arn: one.but(approved=True) for arn, one in known.items()}
    )
    seen = read_afresh(progress.aws, slots, seen, going_back=running.goes_back)
    found = next(filter(None, (door.objection(state, seen, scope, one) for one in entrants)), None)
    if found is None:
        return None
    # A large endpoint's copies have evidently missed it.
    progress.copies.drop(
        state.name, {source.copy_key for source in sources_in(found.slot.build, seen.packages)}
    )
    return StandDown(f"It stopped, because {found.with_way_out(state.name)}", at_the_door=True)
