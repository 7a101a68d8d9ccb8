"""Takes requests from people: each reads AWS, decides, commits once, and asks the worker to look."""

from collections.abc import Callable, Iterable, Sequence

from botocore.exceptions import BotoCoreError, ClientError

from chalicelib.aws.errors import AwsError, OutOfTime
from chalicelib.aws.queues import Lane
from chalicelib.domain.declaration import Declaration
from chalicelib.domain.errors import Conflict, NotFound
from chalicelib.domain.good_revisions import Earlier, distinct
from chalicelib.domain.intake import take_in
from chalicelib.domain.plan import Plan
from chalicelib.domain.planning import strategy
from chalicelib.domain.planning.planner import plan
from chalicelib.domain.preview import Preview, preview, with_edits
from chalicelib.domain.requests import declaring, rolling_back, rolling_out
from chalicelib.domain.requests.rolling_back import WayBack
from chalicelib.domain.requests.rolling_out import Accepted
from chalicelib.domain.requests.wishes import Wish, packages_in
from chalicelib.domain.resolve import resolve
from chalicelib.domain.review import review
from chalicelib.domain.rollout import SYNC, Ask, Rollout, Trigger
from chalicelib.domain.situation import Situation
from chalicelib.domain.state import Receipt, State
from chalicelib.domain.status import status_of
from chalicelib.domain.values import Value
from chalicelib.service.context import Service, log
from chalicelib.service.messages import Look
from chalicelib.service.reconcile import unreadable
from chalicelib.service.situations import situation

_LONGEST_LOOK = 20
"""Seconds. API Gateway gives up on a request after 29."""


class Terms(Value):
    """What comes with a rollout, a rollback or a resume."""

    actor: str
    reason: str | None = None
    expected_revision: str | None = None
    expected_target: str | None = None
    dry_run: bool = False
    key: str | None = None
    request: str
    """A hash of the request, to tell a repetition under the same key from a misuse of it."""


class Answer(Value):
    state: State
    rollout: Rollout | None = None
    preview: Preview | None = None


def known(state: State) -> State:
    if not state.known:
        raise NotFound(
            f"sagekeeper knows no endpoint named {state.name}. If it is new: sagekeeper check {state.name}"
        )
    return state


def check(service: Service, name: str) -> tuple[State, bool]:
    """The state, and whether it is fresh. If not, the worker is on its way."""
    fresh = True

    def edit(state: State) -> State:
        nonlocal fresh
        try:
            state = review(situation_for(service, state))
        except OutOfTime:
            fresh = False
            return state
        except AwsError as error:
            state = unreadable(state, error)
        if not (state.version or state.known):
            raise NotFound(f"There is no endpoint named {name}, and no declaration for one.")
        return state

    state = commit(service, name, edit)
    return known(state) if fresh else state, fresh


def declare(service: Service, declaration: Declaration, actor: str, *, allow_removal: bool) -> State:
    _check_no_cycle(service, declaration)

    def edit(old: State) -> State:
        try:
            state, outlook = _with_declaration(service, old, declaration, actor)
        except AwsError as error:
            state = unreadable(declaring.declare(old, declaration, actor, service.now()), error)
            removes = declaring.removals(old.declared, state)
            if old.checked_at is None and declaration.manages and not allow_removal:
                # Without a look there is no telling what this would take down.
                raise
        else:
            removes = list(outlook.removes)
            if outlook.refusal and not outlook.refusal.passing and outlook.declaration_changes:
                raise Conflict(outlook.refusal.code, outlook.refusal.message)
        if not allow_removal:
            declaring.check_removals(removes)
        return state

    return commit(service, declaration.name, edit)


def plan_declaration(service: Service, declaration: Declaration, actor: str) -> Preview:
    _check_no_cycle(service, declaration)
    return _with_declaration(service, service.states.load(declaration.name), declaration, actor)[1]


def plan_sync(service: Service, name: str) -> Preview:
    now = situation_for(service, known(service.states.load(name)))
    return _outlook(now.with_state(review(now)), SYNC)


def forget(service: Service, name: str, actor: str) -> State:
    return commit(
        service, name, lambda state: looked_at(service, declaring.forget(state, actor, service.now()))
    )


def looked_at(service: Service, state: State) -> State:
    """For a request that must succeed even if AWS cannot be read."""
    try:
        return review(situation_for(service, state))
    except AwsError as error:
        return unreadable(state, error)


def roll_out(service: Service, name: str, wish: Wish, terms: Terms) -> Answer:
    def decide(state: State) -> tuple[Situation, Accepted]:
        now = _reviewed(service, state, terms, packages_in(wish, state))
        return now, rolling_out.roll_out(now, wish, terms.actor, terms.reason)

    return _request(service, name, terms, decide)


def roll_back(service: Service, name: str, way: WayBack, terms: Terms) -> Answer:
    def decide(state: State) -> tuple[Situation, Accepted]:
        now = _reviewed(service, state, terms, (), service.states.good_revisions(state), partial=True)
        return now, rolling_back.roll_back(now, way, terms.actor, terms.reason)

    def repeats(state: State) -> Rollout | None:
        """Asking again while a rollback is on its way must not go one revision further back."""
        rollbacks = [rollout for rollout in state.open_rollouts if rollout.trigger is Trigger.ROLLBACK]
        # One that undoes only the weights does not answer a request for more.
        same = [
            one
            for one in rollbacks
            if one.ask.content or way.weights_only or not _has_models_to_restore(state)
        ]
        return same[-1] if same and way.revision is None and not terms.dry_run else None

    return _request(service, name, terms, decide, repeats)


def resume(service: Service, name: str, terms: Terms) -> Answer:
    def decide(state: State) -> tuple[Situation, Accepted]:
        now = _reviewed(service, state, terms)
        return now, rolling_out.resume(now, terms.actor, terms.reason)

    return _request(service, name, terms, decide)


def _request(
    service: Service,
    name: str,
    terms: Terms,
    decide: Callable[[State], tuple[Situation, Accepted]],
    repeats: Callable[[State], Rollout | None] = lambda _: None,
) -> Answer:
    journals, answers = service.states.journals, []

    def edit(old: State) -> State:
        if (
            terms.key
            and not terms.dry_run
            and (receipt := journals.receipt(known(old), terms.key, service.now()))
        ):
            if receipt.request != terms.request:
                raise Conflict("key_reused", "That Idempotency-Key was used for a different request.")
            number = int(receipt.rollout or 0)
            answers.append(
                Answer(state=old, rollout=next(iter(journals.rollouts(old, number, number)), None))
            )
            return old
        rolling_out.check_managed(known(old), service.settings.allow_rollouts)
        state, rollout = old, repeats(old)
        if rollout:
            _check_target(name, terms, rollout.revision)
        else:
            now, accepted = decide(old)
            _check_target(name, terms, accepted.target.id if accepted.target else None)
            state = review(now.with_state(accepted.state))
            rollout = state.newest_queued
            if terms.dry_run:
                answers.append(Answer(state=old, preview=preview(state, accepted.target, accepted.plan)))
                return old
        if terms.key:
            receipt = Receipt(
                key=terms.key, request=terms.request, rollout=rollout and rollout.id, at=service.now()
            )
            state = state.but(fresh=state.fresh.but(receipts=(receipt,)))
        answers.append(Answer(state=state, rollout=rollout))
        return state

    service.states.change(name, edit) if terms.dry_run else commit(service, name, edit)
    return answers[-1]


def _has_models_to_restore(state: State) -> bool:
    return len(distinct(list(state.good))) > 1


def _check_target(name: str, terms: Terms, target: str | None) -> None:
    if terms.expected_target not in (None, target):
        message = f"{name} would now go to revision {target or 'none'}, not {terms.expected_target}."
        raise Conflict("unexpected_target", f"{message} Nothing was changed; look at the plan again.")


def _with_declaration(
    service: Service, old: State, declaration: Declaration, actor: str
) -> tuple[State, Preview]:
    now = situation_for(service, declaring.declare(old, declaration, actor, service.now()))
    declaring.check_others_models(old.declared, declaration, now.seen)
    if old.declared is None and now.seen.endpoint is None:
        now = now.with_state(now.state.but(born=None))
    now = now.with_state(review(now))
    removes = tuple(declaring.removals(old.declared, now.state))
    outlook = with_edits(_outlook(now, Ask()), old.declared, declaration)
    later = () if outlook.refusal else strategy.warnings(now)
    return now.state, outlook.but(removes=removes, notes=(*outlook.notes, *later))


def _check_no_cycle(service: Service, declaration: Declaration) -> None:
    declaring.check_no_cycle(declaration, lambda name: service.states.load(name).declared)


def _outlook(now: Situation, ask: Ask) -> Preview:
    target = resolve(now.state, now.seen).target
    for rollout in now.state.queue:
        ask |= rollout.ask
    settled = ask == Ask() and not (now.state.queue or now.state.due)
    return preview(now.state, target, plan(now, target, ask) if target and not settled else Plan())


def _reviewed(
    service: Service,
    state: State,
    terms: Terms,
    packages: Iterable[str] = (),
    earlier: Sequence[Earlier] = (),
    *,
    partial: bool = False,
) -> Situation:
    now = situation_for(service, state, packages, earlier, partial=partial)
    state = take_in(now)
    serving = status_of(state).revision
    if terms.expected_revision not in (None, serving):
        message = f"{state.name} is at revision {serving or 'none'}, not {terms.expected_revision}."
        raise Conflict("unexpected_revision", message)
    return now.with_state(state)


def situation_for(
    service: Service,
    state: State,
    packages: Iterable[str] = (),
    earlier: Sequence[Earlier] = (),
    *,
    partial: bool = False,
) -> Situation:
    service.aws.sagemaker.in_background = False
    with service.aws.sagemaker.within(_LONGEST_LOOK):
        return situation(service, state, packages, earlier, partial=partial)


def commit(service: Service, name: str, edit: Callable[[State], State]) -> State:
    state = service.states.change(name, edit)
    try:
        service.send(Look(endpoint=state.name), lane=Lane.URGENT)
    except (BotoCoreError, ClientError):
        log.exception("The request is stored, and the next sweep will take it up")
    return state
