"""A plan as people see it, without the request bodies and the secrets in them."""

from collections.abc import Iterator
from typing import Any

from chalicelib.core.changes.finding import Finding, Kind
from chalicelib.core.changes.plan import Plan, Refusal
from chalicelib.core.changes.steps import Move
from chalicelib.core.documents.difference import Difference, differences
from chalicelib.core.documents.path import Path, overlap, within
from chalicelib.core.errors import Conflict, Fault
from chalicelib.core.values import Value, digest
from chalicelib.domain.declaration.declaration import Declaration, Mode
from chalicelib.domain.declaration.revision import Revision
from chalicelib.domain.desired.resolve import resolve
from chalicelib.domain.drift.endpoint import traffic_differences
from chalicelib.domain.planning.replace import CLOUDFORMATION_TAG
from chalicelib.domain.situation import Situation
from chalicelib.domain.state.pins import Pins
from chalicelib.domain.state.running import Running
from chalicelib.domain.state.state import State
from chalicelib.domain.views.plan_id import plan_id
from chalicelib.domain.views.status import status_of
from chalicelib.gates.gate import Waiting

_RULES = ("Policy", "DeploymentConfig")


class Change(Value):
    path: str
    before: Any
    after: Any


class PlannedStep(Value):
    action: str
    description: str


class Preview(Value):
    endpoint: str
    plan_id: str
    """Changes whenever what would be done changes."""
    mode: Mode
    revision: str | None
    target_revision: str | None
    desired_revision: str | None
    waiting: Waiting | None
    waiting_reason: str | None
    blocked: tuple[str, ...] = ()
    changes: tuple[Change, ...]
    steps: tuple[PlannedStep, ...]
    fleet_swaps: int
    new_fleet: dict[str, int]
    notes: tuple[str, ...]
    refusal: Refusal | None
    findings: tuple[Finding, ...]
    overwrites: tuple[str, ...] = ()
    """The paths of the findings that the steps will put an end to."""
    declaration_changes: bool = False
    declares: tuple[Change, ...] = ()
    """Of a first declaration, what will be stored and no step carries out."""
    pinned: tuple[Change, ...] = ()
    """Where a pin keeps `before` although the declaration says `after`."""
    removes: tuple[str, ...] = ()
    warnings: tuple[Fault, ...] = ()

    def also_about(self, *facts: object) -> "Preview":
        """With an id that changes with these too."""
        return self.but(plan_id=digest([self.plan_id, *facts]))

    def confirm(self, expected: str | None) -> None:
        if expected not in (None, self.plan_id):
            raise PlanChanged(self)


class PlanChanged(Conflict):
    def __init__(self, plan: Preview | None = None) -> None:
        super().__init__(
            "unexpected_plan", "What this would do has changed since it was planned, so nothing was done."
        )
        self.plan = plan


def preview(situation: Situation, target: Revision | None, plan: Plan) -> Preview:
    state = situation.state
    notes, status = plan.notes, status_of(state)
    undone = _update_to_undo(state)
    if not state.declaration.manages:
        plan, notes = Plan(), ("The endpoint is only observed, so nothing will be changed.",)
    elif state.running and not undone:
        under_way = f"Rollout {state.running.rollout.id} is under way"
        if _adds_nothing(state, state.running, target, plan):
            plan, notes = Plan(), (f"{under_way}, and this adds nothing to it.",)
        else:
            notes += (f"{under_way}. This plan starts from what serves now.",)
    outlook = Preview(
        endpoint=state.name,
        plan_id=plan_id(situation, target, plan),
        mode=state.declaration.mode,
        revision=status.revision,
        target_revision=target and target.id,
        desired_revision=state.last_look.desired,
        waiting=state.last_look.waiting,
        waiting_reason=status.waiting_reason,
        blocked=status.blocked,
        changes=tuple(map(_change, plan.changes)),
        steps=tuple(PlannedStep(action=step.action, description=str(step)) for step in plan.steps),
        fleet_swaps=plan.swaps,
        new_fleet=plan.new_fleet,
        notes=notes,
        refusal=plan.refusal,
        findings=state.drift.findings,
        overwrites=tuple(finding.path for finding in state.drift.findings if _overwrites(plan, finding)),
    )
    return _undoing(outlook, undone, target) if undone and target else outlook


def _adds_nothing(state: State, running: Running, target: Revision | None, plan: Plan) -> bool:
    asked = any(one.scope.restart or one.scope.verify or one.scope.ramp for one in state.rollouts.queue)
    same = (
        running.update_under_way and target and target.id == running.target.id and not (asked or plan.refusal)
    )
    return bool(same) and all(change in running.executing.plan.changes for change in plan.changes)


def _update_to_undo(state: State) -> Running | None:
    running = state.running
    asked = any(one.scope.going_back and one.scope.content for one in state.rollouts.queue)
    if running and running.update_under_way and not running.goes_back and (asked or running.braking):
        return running if state.declaration.manages else None
    return None


def _undoing(outlook: Preview, running: Running, target: Revision) -> Preview:
    """Until an update has ended the old fleet counts as serving, so the planner finds nothing to undo."""
    update, whose = running.update_under_way, f"the update of rollout {running.rollout.id}"
    if running.can_brake and not running.called_for_help:
        stop = f"Stop {whose}, so that AWS returns the traffic to the old fleet"
        steps = [PlannedStep(action="stop_update", description=stop)]
    else:
        steps = [PlannedStep(action="await_update", description=f"Wait for {whose}, which AWS cannot stop")]
        if update and not outlook.fleet_swaps:
            steps.append(PlannedStep(action=update.action, description=f"Go back to revision {target.id}"))
            outlook = outlook.but(fleet_swaps=1, new_fleet=running.executing.plan.new_fleet)
    return outlook.but(
        changes=tuple(map(_change, target.differences(running.target))),
        steps=(*steps, *outlook.steps),
    ).also_about(running.target.id, [step.action for step in steps])


def with_edits(outlook: Preview, old: Declaration | None, new: Declaration) -> Preview:
    """Adds the edits that no step carries out. A hold that is taken away deploys nothing, and matters."""
    if old is None:
        blocks = {k: v for k, v in new.document.items() if not outlook.changes or k in (*_RULES, "Tags")}
        stored = (_change(one) for field, value in blocks.items() for one in _in_full(value, Path(field)))
        return outlook.but(declaration_changes=True, declares=tuple(stored))
    edits = differences({"Policy": {}} | new.document, {"Policy": {}} | old.document)
    unseen = [
        edit for edit in edits if not outlook.changes or any(within(edit.path, block) for block in _RULES)
    ]
    return outlook.but(declaration_changes=old != new, changes=(*outlook.changes, *map(_change, unseen)))


def with_pins(outlook: Preview, situation: Situation, target: Revision | None) -> Preview:
    state = situation.state
    if not (target and state.spec.pins.summary):
        return outlook
    declared = resolve(state.having(state.spec.with_pins(Pins())), situation.seen).desired
    if declared is None:
        return outlook
    found = declared.endpoint_content().differences(target.endpoint_content())
    found += traffic_differences(declared.config, target.config)
    for name in sorted(declared.components.keys() & target.components.keys()):
        found += declared.component_content(name).differences(target.component_content(name))
    return outlook.but(pinned=tuple(map(_change, found)))


def with_warnings(outlook: Preview, situation: Situation) -> Preview:
    """What is accepted now, and would be refused at an approval that nobody watches."""
    declaration, stack = situation.state.declaration, situation.seen.tags.get(CLOUDFORMATION_TAG)
    if (
        not (stack and declaration.manages)
        or declaration.config_led
        or declaration.takes_over
        or outlook.refusal
    ):
        return outlook
    message = (
        f"is not true, and the CloudFormation stack {stack} owns the endpoint, so each new version or config "
        "will be refused. Set it, or leave EndpointConfig and Models out"
    )
    return outlook.but(warnings=(*outlook.warnings, Fault(path="Policy.TakeOver", message=message)))


def _in_full(value: Any, path: Path) -> Iterator[Difference]:
    """A block that is too long to be shown whole is shown by its parts."""
    for whole in differences(value, None, path):
        if not (isinstance(whole.expected, str) and isinstance(value, dict | list)):
            yield whole
        elif isinstance(value, dict):
            yield from (one for key, item in value.items() for one in _in_full(item, path / key))
        else:
            yield from (one for index, item in enumerate(value) for one in _in_full(item, path.item(index)))


def _change(difference: Difference) -> Change:
    return Change(path=difference.path, before=difference.actual, after=difference.expected)


def _overwrites(plan: Plan, finding: Finding) -> bool:
    if finding.kind in (Kind.CHANGED, Kind.REJECTED_VERSION, Kind.BAD_MODEL):
        return any(overlap(finding.path, change.path) for change in plan.changes)
    # A new config leaves behind whatever was stale or missing about the old one.
    replaced = any(isinstance(step, Move) for step in plan.steps)
    return replaced and (finding.kind.missing or finding.kind in (Kind.STALE_CONFIG, Kind.STALE_MODEL))
