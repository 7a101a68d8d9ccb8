"""Takes requests from people: each reads AWS, decides, commits once, and asks the worker to look."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from chalicelib.aws import registry
from chalicelib.core.changes.rollout import Asker, Rollout, Trigger
from chalicelib.core.errors import Conflict
from chalicelib.core.values import Value
from chalicelib.domain.declaration.revision import NOTHING
from chalicelib.domain.planning.confirmed import marks_of_changes
from chalicelib.domain.requests import roll_back as rolling_back
from chalicelib.domain.requests import roll_out as rolling_out
from chalicelib.domain.requests.choices import RolloutRequest, packages_in
from chalicelib.domain.requests.past_freeze import excused
from chalicelib.domain.requests.ramp import ramp_up
from chalicelib.domain.requests.roll_back import WayBack
from chalicelib.domain.requests.roll_out import Accepted, Resumption, check_managed
from chalicelib.domain.review.record import record_facts
from chalicelib.domain.review.review import review
from chalicelib.domain.situation import Earlier, Situation
from chalicelib.domain.state.history import Receipt
from chalicelib.domain.state.state import State
from chalicelib.domain.views.preview import Preview, preview, with_pins
from chalicelib.domain.views.status import status_of
from chalicelib.gates.facts import GateFacts
from chalicelib.service.context import Service
from chalicelib.service.reconcile.builds import with_landing_read
from chalicelib.service.reconcile.owners_config import with_config
from chalicelib.service.requests.commit import commit, known, situation_for


class Options(Value):
    """What comes with a request that may deploy something."""

    actor: str
    reason: str | None = None
    expected_revision: str | None = None
    expected_target: str | None = None
    expected_plan: str | None = None
    despite_freeze: bool = False
    dry_run: bool = False
    key: str | None = None
    request: str = ""
    """A hash of the request, to tell a repetition under the same key from a misuse of it."""


class Answer(Value):
    state: State
    rollout: Rollout | None = None
    preview: Preview | None = None


def roll_out(service: Service, name: str, request: RolloutRequest, options: Options) -> Answer:
    def decide(state: State) -> tuple[Situation, Accepted]:
        situation = _reviewed(service, state, options)
        seen, aws = situation.seen, service.aws
        arns = [arn for arn in packages_in(request, state, seen) if arn not in seen.packages]
        named = {arn: registry.package(aws.sagemaker, arn, aws.account) for arn in arns}
        # A person may name a version that is at another stage than is tracked.
        off_stage = {} if request.models else seen.off_stage
        situation = replace(situation, seen=seen.but(packages=seen.packages | named, off_stage=off_stage))
        if request.ramp:
            return situation, ramp_up(situation, request, request.ramp, options.actor, options.reason)
        asked = rolling_out.with_config_to_retry(state, request)
        situation = with_config(service, situation, asked.config)
        return situation, rolling_out.roll_out(situation, asked, options.actor, options.reason)

    return _request(service, name, options, decide)


def roll_back(service: Service, name: str, way: WayBack, options: Options) -> Answer:
    def decide(state: State) -> tuple[Situation, Accepted]:
        situation = _reviewed(service, state, options, service.states.good_revisions(state), partial=True)
        situation = replace(situation, seen=situation.seen.but(off_stage={}))
        situation = with_landing_read(
            service.aws, situation, lambda one: rolling_back.aim(one, way)[1].target
        )
        return situation, rolling_back.roll_back(situation, way, options.actor, options.reason)

    def repeats(state: State) -> Rollout | None:
        """Asking again while a rollback is on its way must not go one revision further back."""
        rollbacks = [
            rollout
            for rollout in state.rollouts.open
            if rollout.trigger is Trigger.ROLLBACK and rollout.asker is Asker.PERSON
        ]
        # One that undoes only the weights does not answer a request for more.
        same = [
            one
            for one in rollbacks
            if one.scope.content or way.weights_only or not _has_models_to_restore(state)
        ]
        # Nor does one that leaves a named model as it is.
        going = {
            key
            for key, pin in state.spec.pins.models.items()
            if pin.model != (state.applied or NOTHING).builds.get(key)
        }
        return (
            same[-1]
            if same and going >= set(way.models) and way.revision is None and not options.dry_run
            else None
        )

    return _request(service, name, options, decide, repeats)


def resume(service: Service, name: str, which: Resumption, options: Options) -> Answer:
    def decide(state: State) -> tuple[Situation, Accepted]:
        situation = _reviewed(service, state, options)
        return situation, rolling_out.resume(situation, which, options.actor, options.reason)

    return _request(service, name, options, decide)


def _request(
    service: Service,
    name: str,
    options: Options,
    decide: Callable[[State], tuple[Situation, Accepted]],
    repeats: Callable[[State], Rollout | None] = lambda _: None,
) -> Answer:
    journals, answers = service.states.journals, []

    def edit(old: State) -> State:
        if (
            options.key
            and not options.dry_run
            and (receipt := journals.receipt(known(old), options.key, service.now()))
        ):
            if receipt.request != options.request:
                raise Conflict("key_reused", "That Idempotency-Key was used for a different request.")
            number = int(receipt.rollout or 0)
            answers.append(
                Answer(state=old, rollout=next(iter(journals.rollouts(old, number, number)), None))
            )
            return old
        check_managed(known(old), GateFacts(granted=service.settings.allow_rollouts), service.now())
        # A confirmation is held to its own plan, which a rollback that is on its way need not be.
        state, rollout = old, None if options.expected_plan else repeats(old)
        if rollout:
            _check_target(name, options, rollout.revision)
        else:
            situation, accepted = decide(old)
            _check_target(name, options, accepted.target.id if accepted.target else None)
            state = review(situation.with_state(accepted.state)).state
            rollout = state.rollouts.newest_queued
            if options.dry_run or options.expected_plan:
                # The findings are those that stand without the request.
                shown = situation.with_state(state.having(review(situation).state.drift))
                outlook = preview(shown, accepted.target, accepted.plan)
                outlook = outlook.also_about(accepted.target and accepted.target.id, state.spec.pins.summary)
                # The pins that a request sets are already among its changes.
                if state.spec.pins == old.spec.pins:
                    outlook = with_pins(outlook, situation.with_state(state), accepted.target)
                outlook.confirm(options.expected_plan)
                if options.dry_run:
                    answers.append(Answer(state=old, preview=outlook))
                    return old
                if rollout and rollout.trigger is Trigger.SYNC:
                    confirmed = marks_of_changes(situation, accepted.target, accepted.plan)
                    state = state.having(state.rollouts.limiting(rollout, confirmed))
        if options.key:
            receipt = Receipt(
                key=options.key, request=options.request, rollout=rollout and rollout.id, at=service.now()
            )
            state = state.having(state.history.acknowledging(receipt))
        answers.append(Answer(state=state, rollout=rollout))
        return state

    service.states.change(name, edit) if options.dry_run else commit(service, name, edit)
    return answers[-1]


def _has_models_to_restore(state: State) -> bool:
    return len(state.serving.combinations) > 1


def _check_target(name: str, options: Options, target: str | None) -> None:
    if options.expected_target not in (None, target):
        message = f"{name} would now go to revision {target or 'none'}, not {options.expected_target}."
        raise Conflict("unexpected_target", f"{message} Nothing was changed; look at the plan again.")


def _reviewed(
    service: Service,
    state: State,
    options: Options,
    earlier: Sequence[Earlier] = (),
    *,
    partial: bool = False,
) -> Situation:
    situation = situation_for(service, state, earlier, partial=partial)
    state = record_facts(situation)
    serving = status_of(state).revision
    if options.expected_revision not in (None, serving):
        message = f"{state.name} is at revision {serving or 'none'}, not {options.expected_revision}."
        raise Conflict("unexpected_revision", message)
    return excused(situation.with_state(state), options.despite_freeze)
