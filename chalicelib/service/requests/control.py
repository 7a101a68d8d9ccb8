"""Takes the requests that open and close gates: promote, cancel, freeze and mute."""

from datetime import datetime

from chalicelib.alerts.pacing import Alert
from chalicelib.aws.queues import Lane
from chalicelib.core.changes.history import Action, Entry
from chalicelib.core.changes.plan import Plan
from chalicelib.core.changes.rollout import Rollout
from chalicelib.core.errors import NotFound
from chalicelib.domain.planning.planner import make_plan
from chalicelib.domain.requests import control
from chalicelib.domain.requests.roll_out import check_managed
from chalicelib.domain.review.review import review
from chalicelib.domain.rollouts.rollback import undo
from chalicelib.domain.state.state import State
from chalicelib.domain.views.preview import Preview, preview
from chalicelib.domain.views.summary import Summary, summary_of
from chalicelib.gates.facts import Freeze, GateFacts
from chalicelib.gates.freeze import in_force
from chalicelib.gates.gate import Waiting
from chalicelib.platform import log
from chalicelib.service.context import Service
from chalicelib.service.messages import Deliver
from chalicelib.service.requests.commit import commit, known, looked_at, situation_for


def rollout_of(service: Service, state: State, rollout_id: str) -> Rollout:
    number = (
        int(rollout_id) if rollout_id.isascii() and rollout_id.isdecimal() and len(rollout_id) < 10 else 0
    )
    just_closed = [rollout for rollout in state.history.fresh.rollouts if rollout.id == str(number)]
    for rollout in just_closed or service.states.journals.rollouts(state, number, number):
        return rollout
    raise NotFound(f"{state.name} has no rollout {rollout_id[:40]}.")


def promote(service: Service, name: str, rollout_id: str, actor: str, reason: str | None) -> State:
    def edit(state: State) -> State:
        check_managed(known(state), GateFacts(granted=service.settings.allow_rollouts), service.now())
        situation, resolution = review(situation_for(service, state))
        rollout = rollout_of(service, situation.state, rollout_id)
        return review(
            situation.with_state(control.promote(situation, resolution.held, rollout, actor, reason))
        ).state

    return commit(service, name, edit)


def cancel(service: Service, name: str, rollout_id: str, actor: str, reason: str | None) -> State:
    def edit(state: State) -> State:
        rollout, situation = rollout_of(service, known(state), rollout_id), situation_for(service, state)
        return review(situation.with_state(control.cancel(situation, rollout, actor, reason))).state

    return commit(service, name, edit)


def plan_cancel(service: Service, name: str, rollout_id: str, actor: str) -> Preview:
    state = known(service.states.load(name))
    rollout, before = rollout_of(service, state, rollout_id), situation_for(service, state)
    after, resolution = review(before.with_state(control.cancel(before, rollout, actor, None)))
    if back := undo.plan_of(after.state, rollout):
        return preview(after.state, state.applied, back)
    target, queued = resolution.target, after.state.rollouts.newest_queued
    plan = make_plan(after, target, queued.scope) if target and queued else Plan()
    notes = control.effects_of_cancel(before.state, after.state, rollout)
    return preview(after.state, target, plan.but(notes=(*notes, *plan.notes)))


def freeze_one(service: Service, name: str, freeze: Freeze, actor: str) -> State:
    """A freeze reads nothing from AWS, so that it works when AWS does not."""
    return commit(service, name, lambda state: control.freeze(known(state), freeze, actor, service.now()))


def unfreeze_one(service: Service, name: str, actor: str, *, dry_run: bool = False) -> list[Summary]:
    """Gives the endpoint, as it was while frozen, if something will now deploy on it."""
    frozen: list[State] = []

    def edit(state: State) -> State:
        frozen.append(looked_at(service, known(state)))
        return looked_at(service, control.freeze(frozen[-1], None, actor, service.now()))

    state = edit(service.states.load(name)) if dry_run else commit(service, name, edit)
    released = (
        frozen[-1].last_look.waiting is Waiting.FROZEN and state.last_look.waiting is not Waiting.FROZEN
    )
    return [summary_of(frozen[-1], service.settings.installation)] if released else []


def freeze_all(service: Service, freeze: Freeze | None, actor: str) -> list[Summary]:
    """On lifting the freeze, gives the endpoints on which something will now deploy."""
    now, (old, _) = service.now(), service.shared.change(lambda shared: shared.but(freeze=freeze))
    if freeze or old.freeze:
        message = "Every endpoint is frozen" if freeze else "The freeze on every endpoint is lifted"
        log.info(message, actor=actor)
        entry = Entry(
            at=now,
            action=Action.FROZEN if freeze else Action.UNFROZEN,
            message=message
            + (f" until {freeze.until:%Y-%m-%d %H:%M} UTC" if freeze and freeze.until else ""),
            actor=actor,
            reason=freeze and freeze.reason,
            next_command="sagekeeper unfreeze --all" if freeze else "sagekeeper status",
        )
        service.outbox.add(Alert(endpoint=service.settings.installation, channel="default", entry=entry))
        service.send(Deliver(), delay=2)
    released = [] if freeze else behind_shared_freeze(service)
    service.hint(*(summary.status.endpoint for summary in released), lane=Lane.URGENT)
    return released


def behind_shared_freeze(service: Service) -> list[Summary]:
    """The endpoints on which something waits, and for no freeze of their own."""
    waiting = (one for one in service.states.summaries() if one.status.waiting is Waiting.FROZEN)
    return [summary for summary in waiting if not in_force(service.now(), summary.status.freeze)]


def mute(service: Service, name: str, until: datetime | None, actor: str, reason: str | None) -> State:
    return commit(
        service, name, lambda state: control.mute(known(state), until, actor, reason, service.now())
    )
