"""Takes the requests that declare, plan, check and forget."""

from chalicelib.aws.errors import AwsError, OutOfTime
from chalicelib.core.changes.plan import Plan
from chalicelib.core.changes.rollout import SYNC, Scope
from chalicelib.core.errors import Conflict, NotFound
from chalicelib.domain.declaration.declaration import Declaration
from chalicelib.domain.planning import strategy
from chalicelib.domain.planning.planner import make_plan
from chalicelib.domain.requests import declare as declaring
from chalicelib.domain.requests.declare import check_others_models, check_removals, removals
from chalicelib.domain.review.review import Review, review
from chalicelib.domain.rollouts.soaking import soaks_of
from chalicelib.domain.state.state import State
from chalicelib.domain.views.preview import Preview, preview, with_edits, with_pins, with_warnings
from chalicelib.domain.views.summary import has_work_left
from chalicelib.gates.soak import check_no_cycle
from chalicelib.service.context import Service
from chalicelib.service.reconcile.advising import with_advice
from chalicelib.service.reconcile.situations import unreadable
from chalicelib.service.reconcile.tracing import with_decisions
from chalicelib.service.requests.commit import commit, known, looked_at, situation_for
from chalicelib.service.requests.names import unknown_names


def check(service: Service, name: str) -> tuple[State, bool]:
    """The state, and whether it is fresh. If not, the worker is on its way."""
    fresh, soaks = True, {}

    def edit(state: State) -> State:
        nonlocal fresh, soaks
        soaks = soaks_of(state)
        try:
            situation = with_decisions(service, situation_for(service, state, afresh=True))
            state = with_advice(service, review(situation).situation)
        except OutOfTime:
            fresh = False
            return state
        except AwsError as error:
            state = unreadable(service, state, error)
        if not (state.version or state.known):
            raise NotFound(f"There is no endpoint named {name}, and no declaration for one.")
        return state

    def needs_a_look(state: State) -> bool:
        """The worker is called only for what a request cannot do: steps, alerts, timers and places."""
        return (
            not fresh
            or state.last_look.wake_at is not None
            or has_work_left(state)
            or soaks_of(state) != soaks
        )

    state = commit(service, name, edit, needs_a_look)
    return known(state) if fresh else state, fresh


def declare(service: Service, declaration: Declaration, actor: str, *, allow_removal: bool) -> State:
    _check_no_cycle(service, declaration)

    def edit(old: State) -> State:
        try:
            reviewed, outlook = _with_declaration(service, old, declaration, actor)
        except AwsError as error:
            state = unreadable(service, declaring.declare(old, declaration, actor, service.now()), error)
            removes = removals(old.spec.declared, state)
            if old.last_look.checked_at is None and declaration.manages and not allow_removal:
                # Without a look there is no telling what this would take down.
                raise
        else:
            state, removes = with_advice(service, reviewed.situation), list(outlook.removes)
            if outlook.refusal and not outlook.refusal.passing and outlook.declaration_changes:
                raise Conflict(outlook.refusal.code, outlook.refusal.message)
        if not allow_removal:
            check_removals(removes)
        return state

    return commit(service, declaration.name, edit)


def plan_declaration(service: Service, declaration: Declaration, actor: str) -> Preview:
    _check_no_cycle(service, declaration)
    reviewed, outlook = _with_declaration(service, service.states.load(declaration.name), declaration, actor)
    outlook = outlook.but(warnings=tuple(unknown_names(service, reviewed.situation)))
    return with_warnings(
        with_pins(outlook, reviewed.situation, reviewed.resolution.target), reviewed.situation
    )


def plan_sync(service: Service, name: str) -> Preview:
    return _outlook(review(situation_for(service, known(service.states.load(name)))), SYNC)


def forget(service: Service, name: str, actor: str) -> State:
    return commit(
        service, name, lambda state: looked_at(service, declaring.forget(state, actor, service.now()))
    )


def _with_declaration(
    service: Service, old: State, declaration: Declaration, actor: str
) -> tuple[Review, Preview]:
    situation = situation_for(service, declaring.declare(old, declaration, actor, service.now()))
    check_others_models(old.spec.declared, declaration, situation.seen)
    if old.spec.declared is None and situation.seen.endpoint is None:
        situation = situation.with_state(situation.state.having(situation.state.serving.never_created()))
    reviewed = review(situation)
    situation = reviewed.situation
    removes = tuple(removals(old.spec.declared, situation.state))
    outlook = with_edits(_outlook(reviewed, Scope()), old.spec.declared, declaration)
    later = () if outlook.refusal else strategy.warnings(situation)
    return reviewed, outlook.but(removes=removes, notes=(*outlook.notes, *later))


def _check_no_cycle(service: Service, declaration: Declaration) -> None:
    check_no_cycle(
        declaration.name, declaration.after, lambda name: service.states.load(name).declaration.after
    )


def _outlook(reviewed: Review, scope: Scope) -> Preview:
    situation, target = reviewed.situation, reviewed.resolution.target
    for rollout in situation.state.rollouts.queue:
        scope |= rollout.scope
    settled = scope == Scope() and not (situation.state.rollouts.queue or situation.state.last_look.due)
    return preview(
        situation.state, target, make_plan(situation, target, scope) if target and not settled else Plan()
    )
