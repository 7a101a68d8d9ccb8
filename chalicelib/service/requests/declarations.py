"""Takes the requests that declare, plan, check and forget."""

from chalicelib.aws.errors import AwsError, OutOfTime
from chalicelib.core.changes.plan import Plan
from chalicelib.core.changes.rollout import SYNC, Origin, Scope, Trigger
from chalicelib.core.documents.difference import shown
from chalicelib.core.documents.secrets import AS_DEPLOYED, key_of, secrets_in
from chalicelib.core.errors import Conflict, NotFound
from chalicelib.core.values import Json
from chalicelib.domain.adoption import Unadoptable, adopt
from chalicelib.domain.declaration.as_deployed import filled_in
from chalicelib.domain.declaration.declaration import Declaration
from chalicelib.domain.planning import strategy
from chalicelib.domain.planning.planner import make_plan
from chalicelib.domain.requests import declare as declaring
from chalicelib.domain.requests.declare import check_others_models, check_removals, removals
from chalicelib.domain.requests.past_freeze import excused, own_change, queued
from chalicelib.domain.review.record import record_facts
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
from chalicelib.service.requests.names import check_groups, unknown_names
from chalicelib.service.requests.rollouts import Options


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


class Terms(Options):
    allow_removal: bool = False
    bring_back: bool = False


def declare(service: Service, given: Declaration, terms: Terms) -> State:
    _check_no_cycle(service, given)

    def edit(old: State) -> State:
        declaration = _filled_in(service, old, given, terms)
        try:
            reviewed, outlook = _with_declaration(service, old, declaration, terms)
        except AwsError as error:
            declared = declaring.declare(old, declaration, terms.actor, service.now(), terms.reason)
            if _needs_a_look(old, declaration, terms):
                raise
            state = unreadable(service, declared, error)
            removes = removals(old.spec.declared, state)
        else:
            outlook.confirm(terms.expected_plan)
            state, removes = with_advice(service, reviewed.situation), list(outlook.removes)
            if outlook.refusal and not outlook.refusal.passing and outlook.declaration_changes:
                raise Conflict(outlook.refusal.code, outlook.refusal.message)
        if not terms.allow_removal:
            check_removals(removes)
        return state

    return commit(service, given.name, edit)


def plan_declaration(service: Service, given: Declaration, terms: Terms, *, blind: bool) -> Preview:
    """A `blind` plan is for anybody who may look, and so takes no notice of the secrets that it is given."""
    _check_no_cycle(service, given)
    old = service.states.load(given.name)
    reviewed, outlook = _with_declaration(
        service, old, _filled_in(service, old, given, terms, blind=blind), terms
    )
    outlook = outlook.but(warnings=tuple(unknown_names(service, reviewed.situation)))
    keys = sorted(
        {key_of(path) for path, value in secrets_in(given.document).items() if value != AS_DEPLOYED}
    )
    if blind and keys and reviewed.situation.seen.endpoint:
        note = (
            f"Values that may be secret were not compared ({shown(', '.join(keys))}). A declarer's plan does."
        )
        outlook = outlook.but(notes=(*outlook.notes, note))
    return with_warnings(
        with_pins(outlook, reviewed.situation, reviewed.resolution.target), reviewed.situation
    )


def plan_sync(service: Service, name: str) -> Preview:
    reviewed = review(situation_for(service, known(service.states.load(name))))
    target = reviewed.resolution.target
    return _outlook(reviewed, SYNC).also_about(target and target.id, reviewed.state.spec.pins.summary)


def forget(service: Service, name: str, actor: str, *, retiring: bool = False) -> State:
    def edit(state: State) -> State:
        return looked_at(service, declaring.forget(state, actor, service.now(), retiring=retiring))

    return commit(service, name, edit)


def _needs_a_look(old: State, new: Declaration, terms: Terms) -> bool:
    """Whether, without reading AWS, there is no telling what it would do or take down."""
    dropped = old.declaration.outline.entries - new.outline.entries
    may_remove = new.manages and not terms.allow_removal and (old.last_look.checked_at is None or dropped)
    return bool(may_remove or terms.expected_plan or terms.despite_freeze)


def _filled_in(
    service: Service, old: State, given: Declaration, terms: Terms, *, blind: bool = False
) -> Declaration:
    if old.spec.retired_by and not terms.bring_back:
        declaring.check_not_retired(old, situation_for(service, old).seen)

    def live() -> Json:
        # What a look reads follows from the declaration.
        situation = situation_for(service, old.having(old.spec.declaring(given)))
        keys = (old.applied or old.declaration.outline).model_keys if not old.declaration.config_led else {}
        try:
            return adopt(situation.then(record_facts), config_led=False, known_as=keys).document
        except Unadoptable:
            return {}

    return filled_in(given, live, old.declaration.document, blind=blind)


def _with_declaration(
    service: Service, old: State, declaration: Declaration, terms: Terms
) -> tuple[Review, Preview]:
    before = old.spec.declared
    situation = situation_for(
        service, declaring.declare(old, declaration, terms.actor, service.now(), terms.reason)
    )
    check_others_models(before, declaration, situation.seen)
    check_groups(service, situation, before)
    if before is None and situation.seen.endpoint is None:
        situation = situation.with_state(situation.state.having(situation.state.serving.never_created()))
    along = declaring.taken_along(before, situation)
    reviewed = review(excused(situation, terms.despite_freeze))
    if reviewed.situation.despite_freeze and declaration.manages:
        reviewed, outlook = _past_the_freeze(service, old, reviewed, terms)
    else:
        outlook = _outlook(reviewed, Scope())
    situation = reviewed.situation
    removes = (*removals(before, situation.state), *along)
    outlook = with_edits(outlook, before, declaration)
    # With the salt, the id follows the secrets and gives none away.
    documents = [one.document for one in (declaration, before) if one]
    outlook = outlook.also_about(documents, old.salt if secrets_in(documents) else None, removes)
    later = () if outlook.refusal else strategy.warnings(situation)
    return reviewed, outlook.but(removes=removes, notes=(*outlook.notes, *later))


def _past_the_freeze(service: Service, old: State, reviewed: Review, terms: Terms) -> tuple[Review, Preview]:
    """An edit passes by itself. Of a declaration that is stored already, only what changes in place does."""
    situation, state, wanted = reviewed.situation, reviewed.state, reviewed.resolution.target
    if wanted is None:
        return reviewed, _outlook(reviewed, Scope())
    if state.applied and old.spec.declared == state.spec.declared:
        target = state.applied.with_settings_of(wanted)
    else:
        earlier = review(situation_for(service, old)).resolution.target if old.spec.declared else None
        target = own_change(state.applied, earlier, wanted, Scope())
    plan = make_plan(situation, target := state.sealed(target), Scope())
    if plan.steps:
        origin = Origin.by(terms.actor, Trigger.DECLARATION, terms.reason)
        reviewed = review(situation.with_state(queued(situation, state, origin, Scope(), target)))
    return reviewed, preview(reviewed.situation, target, plan)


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
        situation, target, make_plan(situation, target, scope) if target and not settled else Plan()
    )
