"""A ramp's life: what stops it, its way back, and what it leaves.

Nothing is pinned until it has succeeded, so no other ending has anything to undo in the state.
"""

from datetime import datetime

from chalicelib.core.changes.outcome import Blame
from chalicelib.core.changes.plan import Plan, Refusal
from chalicelib.core.changes.rollout import Ramp, Rollout, RolloutStatus, StepReport, StepStatus
from chalicelib.core.changes.steps import BaseStep, SetInPlace
from chalicelib.core.documents.difference import short_name
from chalicelib.core.resources.endpoint import Endpoint
from chalicelib.core.resources.traffic import Capacity, VariantCapacity, capacities, weights
from chalicelib.domain.declaration.revision import Revision
from chalicelib.domain.planning import load
from chalicelib.domain.planning import ramp as planning
from chalicelib.domain.rollouts import way_back
from chalicelib.domain.rollouts.closing import close
from chalicelib.domain.rollouts.good_revisions import settled_on
from chalicelib.domain.situation import Situation
from chalicelib.domain.state.running import Ending, RampStart, Running
from chalicelib.domain.state.state import State
from chalicelib.parts.autoscaling.steps import RestoreMinimums


def plan(situation: Situation, ramp: Ramp) -> tuple[Revision | None, Plan]:
    """No ramp hands traffic to a model that is rejected or blocked."""
    target, planned = planning.plan(situation, ramp)
    if target and not planned.refusal:
        own = {key: model for key, model in target.models.items() if key in target.keys_on(ramp.variant)}
        if why := way_back.why_unusable(situation, target.but(models=own)):
            refusal = Refusal(code="blocked", message=f"Variant {ramp.variant} gets no more traffic: {why}")
            return target, Plan(refusal=refusal)
    return target, planned


def starting_point(situation: Situation, endpoint: Endpoint) -> RampStart:
    return RampStart(
        config=endpoint.config,
        weights=endpoint.weights,
        counts=load.instances(endpoint),
        declared=weights(situation.state.declaration.config),
    )


def interrupted(state: State, running: Running, start: RampStart) -> Running | None:
    """The ramp as it stops, or with its way back for a plan once it has stopped."""
    if running.on_its_way_back:
        phase = running.executing
        if not isinstance(phase.step, SetInPlace) or phase.intent:
            return None
        if _stranded(running):
            return running.past_step(
                StepStatus.SKIPPED, "It still has the traffic, so it keeps its instances."
            )
        if not state.declaration.manages:
            return running.past_step(StepStatus.FAILED, "The endpoint is no longer managed.")
        return None
    if running.ending:
        return running.unwinding_by(_way_back(state, running, start))
    if not state.declaration.manages:
        return running.stopping(_cancelled("The endpoint is no longer managed, so the weights stay."))
    for first in state.rollouts.queue[:1]:
        if first.scope.going_back:
            return running.overtaken_by(first).stopping(Ending(status=RolloutStatus.SUPERSEDED))
    if weights(state.declaration.config) != start.declared:
        return running.stopping(_cancelled("The declaration's weights changed."))
    return None


def stop_if_rejected(situation: Situation, running: Running, ramp: Ramp) -> State:
    state, own = situation.state, running.target.packages_on(ramp.variant)
    for arn in running.target.new_packages(None):
        if arn.lower() in own and situation.seen.lost_approval(arn) and not running.ending:
            stopped = running.stopping(_cancelled(f"{short_name(arn)} is no longer approved."))
            return state.having(state.rollouts.run(stopped))
    return state


def finish(state: State, running: Running, ending: Ending, at: datetime) -> State:
    rollout, start = running.rollout, running.ramp_start
    behind, stranded = _reports(running), _stranded(running)
    failures = [f"{one.description} failed: {one.note}" for one in behind if one.status is StepStatus.FAILED]
    notes = []
    if ending.status is RolloutStatus.SUCCEEDED:
        state = settled_on(_pinned(state, running), running.target, at, rollout.id)
        notes.append("The other variants keep their instances until you lower their counts, or scaling does.")
    elif ending.blame is Blame.MODEL and not stranded:
        ending = ending.but(status=RolloutStatus.ROLLED_BACK)
    returned = any(isinstance(step, SetInPlace) and step.weights for step in running.executing.plan.steps)
    if start and running.on_its_way_back and returned and not stranded:
        notes.append(f"The traffic is back at {SetInPlace(weights=start.weights).split}.")
    error = " ".join(filter(None, [ending.error, *failures])) or None
    ending = ending.but(status=RolloutStatus.FAILED if stranded else ending.status, error=error)
    return close(state, rollout, ending.but(unverified=stranded), at, notes=notes)


def way_back_of(state: State, rollout: Rollout) -> Plan | None:
    """If this rollout is a ramp that has stopped."""
    running = state.running
    if not (running and running.ramp_start and running.ending and running.rollout.id == rollout.id):
        return None
    return running.plan if running.on_its_way_back else _way_back(state, running, running.ramp_start)


def _reports(running: Running) -> tuple[StepReport, ...]:
    """One for each step of the present plan."""
    steps = running.rollout.steps
    return steps[len(steps) - len(running.executing.plan.steps) :]


def _stranded(running: Running) -> bool:
    """Whether the traffic was to go back and could not."""
    return running.on_its_way_back and any(
        isinstance(step, SetInPlace) and step.weights and report.status is StepStatus.FAILED
        for step, report in zip(running.executing.plan.steps, _reports(running), strict=True)
    )


def _way_back(state: State, running: Running, start: RampStart) -> Plan:
    """What somebody else has set stays. Instances go only after the traffic has."""
    steps: list[BaseStep] = []
    phase, ending = running.executing, running.ending
    tried = phase.plan.steps[: phase.cursor + bool(phase.intent)]
    calls = [step for step in tried if isinstance(step, SetInPlace)]
    if state.declaration.manages and running.sent and ending and not ending.displaced:
        back = SetInPlace(always=True, on_config=start.config)
        steps += [back.but(weights=start.weights)] * any(call.weights for call in calls)
        steps += [
            back.but(variant=name, capacities={Capacity.INSTANCES: start.counts[name]}, expects=start.weights)
            for name in {call.variant for call in calls if call.variant}
        ]
    return Plan(steps=(*steps, *[RestoreMinimums()] * state.parts.pending))


def _pinned(state: State, running: Running) -> State:
    """The instances that it added are pinned with the weights, or a heal would take them away again."""
    assert state.applied is not None
    final, before = running.target.config, capacities(state.applied.config)
    grown = {
        place.variant: count
        for place, count in capacities(final).items()
        if count != before.get(VariantCapacity(place.variant, Capacity.INSTANCES), count)
    }
    owners = weights(state.applied.config) if state.declaration.config_led else None
    spec = state.spec.with_pins(state.spec.pins.after_ramp(weights(final), grown, owners))
    # Cancelling a request that waits behind the ramp must not undo the ramp.
    for number, pins in spec.earlier_pins.items():
        spec = spec.keeping_pins_for(number, pins.after_ramp(weights(final), grown, owners))
    return state.having(spec)


def _cancelled(why: str) -> Ending:
    return Ending(status=RolloutStatus.CANCELLED, error=why)
