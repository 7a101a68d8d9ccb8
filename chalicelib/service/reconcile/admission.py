"""Limits how far one bad version can spread: few automatic rollouts at once, and none of a suspect package."""

from chalicelib.aws.queues import Lane
from chalicelib.core.changes.history import Action, Entry
from chalicelib.core.changes.rollout import RolloutStatus
from chalicelib.core.documents.difference import short_name
from chalicelib.core.resources.fingerprint import registry_key
from chalicelib.core.resources.packages import group_arn, version_number
from chalicelib.domain.situation import Situation
from chalicelib.domain.state.state import State
from chalicelib.domain.views.summary import place_needed
from chalicelib.gates import place, suspect
from chalicelib.gates.facts import Suspect
from chalicelib.gates.place import Need
from chalicelib.service.context import Service

_RECENT_ROLLOUTS = 20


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


def warn_others(service: Service, state: State) -> State:
    """Marks the packages that have failed or are bad here, before a rollout's place is given up."""
    by = {
        package.lower(): Suspect(endpoint=state.name, rollout=block.rollout)
        for block in state.spec.blocks
        for package in block.doubts
    }
    for bad in state.standing.bad:
        if bad.everywhere and bad.origin and version_number(bad.origin):
            by[bad.origin] = Suspect(endpoint=state.name, rollout=bad.rollout, rolled_back=bad.rolled_back)
    # Older ones may have made room for newer, and must not push those out in their turn.
    recent = {
        package: one
        for package, one in by.items()
        if int(one.rollout) > state.rollouts.count - _RECENT_ROLLOUTS
    }
    known = service.shared.load().suspects if recent else {}
    for package in sorted(recent.keys() - known.keys()):
        state = _suspect(service, state, package, recent[package])
    return state


def clear_own_suspects(service: Service, reviewed: Situation) -> None:
    name, soaks, shared = reviewed.state.name, reviewed.state.controls.soaks, reviewed.seen.gates.shared
    if suspect.clearing(shared, name, soaks) != shared:
        service.shared.change(lambda shared: suspect.clearing(shared, name, soaks))


def _suspect(service: Service, state: State, package: str, by: Suspect) -> State:
    _, shared = service.shared.change(lambda shared: suspect.suspecting(shared, [package], by))
    service.hint(*shared.line, lane=Lane.BACKGROUND)
    if shared.suspects.get(package) != by or not _others_await(service, state.name, package):
        return state
    what = "was rolled back" if by.rolled_back else "did not pass"
    notice = Entry(
        at=service.now(),
        action=Action.NOTICE,
        message=f"{short_name(package)} is now held on every endpoint that has not started on it",
        details=(f"It {what} here, in rollout {by.rollout}. Promote it where it is wanted all the same.",),
        next_command="sagekeeper status",
    )
    return state.noting(notice)


def _others_await(service: Service, name: str, package: str) -> bool:
    others = [
        other
        for other in service.states.claims.of(registry_key(group_arn(package) or ""))[0]
        if other != name
    ]
    return any(
        summary.status.declared
        and all((one.model_package or "").lower() != package for one in summary.status.serving)
        and not (summary.status.rollout and summary.status.rollout.status is RolloutStatus.RUNNING)
        for summary in filter(None, map(service.states.summary, others))
    )
