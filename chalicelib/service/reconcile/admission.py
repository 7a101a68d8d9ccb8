"""Limits how far one bad version can spread: few automatic rollouts at once, and none of a suspect package."""

from chalicelib.aws.queues import Lane
from chalicelib.core.changes.history import Action, Entry
from chalicelib.core.changes.rollout import RolloutStatus
from chalicelib.core.documents.difference import short_name
from chalicelib.core.resources.fingerprint import registry_key
from chalicelib.core.resources.packages import group_arn
from chalicelib.domain.situation import Situation
from chalicelib.domain.state.blocks import Cause
from chalicelib.domain.state.state import State
from chalicelib.domain.views.summary import place_needed
from chalicelib.gates import place, suspect
from chalicelib.gates.facts import Suspect
from chalicelib.gates.place import Need
from chalicelib.service.context import Service


def admit(service: Service, reviewed: Situation, advanced: State) -> State:
    """Takes the place for a rollout that has just been started, or else leaves it in the queue."""
    state, facts = reviewed.state, reviewed.seen.gates
    if state.running or place_needed(advanced) is not Need.HOLDING:
        return advanced
    _, shared = service.shared.change(lambda shared: place.taking(shared, facts, service.now()))
    return (
        advanced if state.name in shared.running else state.having(state.rollouts.waiting_for_a_place(True))
    )


def keep_place(service: Service, state: State) -> None:
    """Gives up a place or a turn that is no longer needed, and calls whoever is next."""
    if not (state.declaration.manages or state.rollouts.count):
        return
    need = place_needed(state)
    old, new = service.shared.change(lambda shared: place.following(shared, state.name, need))
    waiting = place.next_in_line(new, service.settings.max_automatic_rollouts)
    service.hint(*(name for name in waiting if new != old or name == state.name), lane=Lane.URGENT)


def warn_others(service: Service, before: State, state: State) -> State:
    """Marks the packages that have just failed here, before this rollout's place is given up."""
    for block in state.spec.blocks:
        if block.doubts and block.cause is not Cause.ROLLED_BACK and block not in before.spec.blocks:
            state = _suspect(
                service, state, block.doubts, Suspect(endpoint=state.name, rollout=block.rollout)
            )
    return state


def clear_own_suspects(service: Service, reviewed: Situation) -> None:
    name, soaks, shared = reviewed.state.name, reviewed.state.controls.soaks, reviewed.seen.gates.shared
    if suspect.clearing(shared, name, soaks) != shared:
        service.shared.change(lambda shared: suspect.clearing(shared, name, soaks))


def _suspect(service: Service, state: State, packages: tuple[str, ...], by: Suspect) -> State:
    _, shared = service.shared.change(lambda shared: suspect.suspecting(shared, packages, by))
    service.hint(*shared.line, lane=Lane.BACKGROUND)
    for package in packages:
        if shared.suspects.get(package.lower()) == by and _others_await(service, state.name, package):
            notice = Entry(
                at=service.now(),
                action=Action.NOTICE,
                message=f"{short_name(package)} is now held on every endpoint that has not started on it",
                details=(
                    f"It did not pass here, in rollout {by.rollout}. Promote it where it is wanted all the same.",
                ),
                next_command="sagekeeper status",
            )
            state = state.noting(notice)
    return state


def _others_await(service: Service, name: str, package: str) -> bool:
    others = [
        other
        for other in service.states.claims.of(registry_key(group_arn(package) or ""))[0]
        if other != name
    ]
    return any(
        summary.status.declared
        and all(one.model_package != package for one in summary.status.serving)
        and not (summary.status.rollout and summary.status.rollout.status is RolloutStatus.RUNNING)
        for summary in filter(None, map(service.states.summary, others))
    )
