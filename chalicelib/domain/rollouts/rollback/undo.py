"""Puts back, in place, the traffic and instances that a rollout with nothing to load has moved."""

from collections.abc import Iterator

from chalicelib.core.changes.plan import Plan
from chalicelib.core.changes.rollout import Rollout, StepReport, StepStatus
from chalicelib.core.changes.steps import NOTHING_TO_DO, BaseStep, SetInPlace
from chalicelib.core.resources.traffic import Capacity
from chalicelib.domain.state.running import Running
from chalicelib.domain.state.state import State
from chalicelib.parts import PARTS


def undoing(state: State, running: Running) -> Running | None:
    """The next move of such a rollout that has stopped: to take up its way back, or to leave a step of that out."""
    if not running.on_its_way_back:
        return running.unwinding_by(_way_back(state, running))
    phase = running.executing
    if not isinstance(phase.step, SetInPlace) or phase.intent:
        return None
    if is_stranded(running):
        return running.past_step(StepStatus.SKIPPED, "It still has the traffic, so it keeps its instances.")
    if not state.declaration.manages:
        return running.past_step(StepStatus.FAILED, "The endpoint is no longer managed.")
    return None


def plan_of(state: State, rollout: Rollout) -> Plan | None:
    """If this rollout is being undone."""
    running = state.running
    if not (running and running.ramp and running.ending and running.rollout.id == rollout.id):
        return None
    return running.plan if running.on_its_way_back else _way_back(state, running)


def is_stranded(running: Running) -> bool:
    """Whether the traffic was to go back and could not."""
    return any(step.weights and report.status is StepStatus.FAILED for step, report in _calls_back(running))


def in_words(running: Running) -> Iterator[str]:
    for step, report in () if is_stranded(running) else _calls_back(running):
        if step.weights:
            yield f"The traffic is back at {step.split}."
        elif step.only_up and report.status is StepStatus.DONE and report.note != NOTHING_TO_DO:
            yield f"Variant {step.variant} had shrunk, and is back at {max(step.capacities.values())} instances."


def _calls_back(running: Running) -> list[tuple[SetInPlace, StepReport]]:
    steps = zip(running.executing.plan.steps, running.reports, strict=True) if running.on_its_way_back else ()
    return [(step, report) for step, report in steps if isinstance(step, SetInPlace)]


def _way_back(state: State, running: Running) -> Plan:
    """What somebody else has set stays. Instances come before the traffic, and go only after it."""
    phase, ending, start = running.executing, running.ending, running.start
    assert start is not None
    tried = phase.plan.steps[: phase.cursor + bool(phase.intent)]
    calls = [step for step in tried if isinstance(step, SetInPlace)]
    steps: list[BaseStep] = []
    if state.declaration.manages and running.sent and ending and not ending.displaced:
        back, grown = SetInPlace(always=True, on_config=start.config), {call.variant for call in calls}
        counts = {
            name: back.but(variant=name, capacities={Capacity.INSTANCES: n})
            for name, n in start.counts.items()
        }
        if any(call.weights for call in calls):
            taking_it = [
                name
                for name in counts
                if start.weights[name] and running.ramp and name != running.ramp.variant
            ]
            steps += [
                *(counts[name].but(only_up=True) for name in taking_it),
                back.but(weights=start.weights),
            ]
        steps += [call.but(expects=start.weights) for name, call in counts.items() if name in grown]
    steps += [step for part in PARTS if state.parts.memory_of(part).pending for step in part.letting_go()]
    return Plan(steps=tuple(steps))
