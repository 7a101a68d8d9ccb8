"""Takes the requests that open and close gates: promote, cancel and mute."""

from datetime import datetime

from chalicelib.core.changes.plan import Plan
from chalicelib.core.changes.rollout import Rollout
from chalicelib.core.errors import NotFound
from chalicelib.domain.planning.planner import make_plan
from chalicelib.domain.requests import control
from chalicelib.domain.requests.past_freeze import excused
from chalicelib.domain.requests.roll_out import check_managed
from chalicelib.domain.review.review import review
from chalicelib.domain.rollouts.rollback import undo
from chalicelib.domain.state.state import State
from chalicelib.domain.views.preview import Preview, preview
from chalicelib.gates.facts import GateFacts
from chalicelib.service.context import Service
from chalicelib.service.requests.commit import commit, known, situation_for


def rollout_of(service: Service, state: State, rollout_id: str) -> Rollout:
    number = (
        int(rollout_id) if rollout_id.isascii() and rollout_id.isdecimal() and len(rollout_id) < 10 else 0
    )
    just_closed = [rollout for rollout in state.history.fresh.rollouts if rollout.id == str(number)]
    for rollout in just_closed or service.states.journals.rollouts(state, number, number):
        return rollout
    raise NotFound(f"{state.name} has no rollout {rollout_id[:40]}.")


def promote(
    service: Service,
    name: str,
    rollout_id: str,
    actor: str,
    reason: str | None,
    *,
    expected_plan: str | None = None,
    despite_freeze: bool = False,
) -> State:
    def edit(state: State) -> State:
        state, outlook = _promoted(service, state, rollout_id, actor, reason, despite_freeze)
        outlook.confirm(expected_plan)
        return state

    return commit(service, name, edit)


def plan_promote(
    service: Service, name: str, rollout_id: str, actor: str, *, despite_freeze: bool = False
) -> Preview:
    return _promoted(service, service.states.load(name), rollout_id, actor, None, despite_freeze)[1]


def cancel(
    service: Service,
    name: str,
    rollout_id: str,
    actor: str,
    reason: str | None,
    *,
    expected_plan: str | None = None,
) -> State:
    def edit(state: State) -> State:
        state, outlook = _cancelled(service, state, rollout_id, actor, reason)
        outlook.confirm(expected_plan)
        return state

    return commit(service, name, edit)


def plan_cancel(service: Service, name: str, rollout_id: str, actor: str) -> Preview:
    return _cancelled(service, service.states.load(name), rollout_id, actor, None)[1]


def _promoted(
    service: Service, state: State, rollout_id: str, actor: str, reason: str | None, despite_freeze: bool
) -> tuple[State, Preview]:
    check_managed(known(state), GateFacts(granted=service.settings.allow_rollouts), service.now())
    before, resolution = review(excused(situation_for(service, state), despite_freeze))
    rollout = rollout_of(service, before.state, rollout_id)
    after, resolution = review(
        before.with_state(control.promote(before, resolution.held, rollout, actor, reason))
    )
    if (running := before.state.running) and running.rollout.id == rollout.id:
        steps = running.executing.plan.steps[running.executing.cursor + 1 :]
        rest = Plan(steps=steps, notes=(f"Rollout {rollout.id} goes on without proof.",))
        # The same steps may follow a later share of a ramp.
        return after.state, preview(after, running.target, rest).also_about(
            rollout.id, running.executing.cursor
        )
    target = after.state.rollouts.let_through if before.despite_freeze else resolution.target
    return after.state, preview(after, target, make_plan(after, target, rollout.scope) if target else Plan())


def _cancelled(
    service: Service, state: State, rollout_id: str, actor: str, reason: str | None
) -> tuple[State, Preview]:
    rollout, before = rollout_of(service, known(state), rollout_id), situation_for(service, state)
    after, resolution = review(before.with_state(control.cancel(before, rollout, actor, reason)))
    if back := undo.plan_of(after.state, rollout):
        return after.state, preview(after, state.applied, back).also_about(rollout.id)
    target, queued = resolution.target, after.state.rollouts.newest_queued
    plan = make_plan(after, target, queued.scope) if target and queued else Plan()
    notes = control.effects_of_cancel(before.state, after.state, rollout)
    return after.state, preview(after, target, plan.but(notes=(*notes, *plan.notes))).also_about(notes)


def mute(service: Service, name: str, until: datetime | None, actor: str, reason: str | None) -> State:
    return commit(
        service, name, lambda state: control.mute(known(state), until, actor, reason, service.now())
    )
