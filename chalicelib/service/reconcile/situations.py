"""Joins what AWS says of an endpoint to what the rest of the installation allows it."""

from collections.abc import Container, Iterable, Sequence
from datetime import datetime, timedelta

from chalicelib.aws.copies import FEW, Copies, Cache
from chalicelib.aws.errors import AwsError, OutOfTime
from chalicelib.core.changes.rollout import Trigger
from chalicelib.domain.rollouts.retreat import rejected_keys
from chalicelib.domain.situation import Earlier, Situation
from chalicelib.domain.state.state import State
from chalicelib.gates.facts import GateFacts, Shared
from chalicelib.platform import log
from chalicelib.service.context import Service
from chalicelib.service.reconcile.observe import observe
from chalicelib.service.reconcile.sources import with_packages, with_sources

_JUST_CHECKED = timedelta(seconds=20)
"""The request read a rollback's artifacts and images. One that starts this soon is not slowed by reading them again."""


def situation_of(
    service: Service,
    state: State,
    packages: Iterable[str] = (),
    earlier: Sequence[Earlier] = (),
    *,
    partial: bool = False,
    copies: Copies,
) -> Situation:
    if not earlier and _is_about_to_go_back(state, service.now()):
        earlier = service.states.good_revisions(state)
    revisions = [one.revision for one in earlier if one.revision]
    try:
        seen = observe(service.aws, state, packages, revisions, partial=partial, copies=copies)
        if not earlier and rejected_keys(state, seen, state.applied, state.heading_for):
            earlier = service.states.good_revisions(state)
            if not copies.in_use:
                seen = with_packages(service.aws, seen, [one.revision for one in earlier if one.revision])
        seen = with_sources(
            service.aws, state, seen, [one.revision for one in earlier if one.revision], copies
        )
    except AwsError as error:
        _keep(service, state, copies, finished=False)
        if isinstance(error, OutOfTime) and copies.in_use:
            why = f"It is large, and is still being read ({copies.count:,} resources so far). Ask again soon."
            raise OutOfTime(state.name, why) from None
        raise
    _keep(service, state, copies, finished=not seen.unread)
    facts, after = gate_facts(service, state), state.declaration.after
    if after and (upstream := service.states.summary(after.endpoint)):
        facts = facts.but(upstream=upstream.soaks)
    return Situation(state, seen.but(gates=facts), service.settings.installation, earlier)


def _is_about_to_go_back(state: State, now: datetime) -> bool:
    if state.running:
        return bool(state.running.reverting and not state.running.plan)
    return any(
        one.trigger is Trigger.ROLLBACK and now - one.requested_at > _JUST_CHECKED
        for one in state.rollouts.queue
    )


def copies_for(
    service: Service, name: str, *, quick: bool, rechecks: bool = False, outdated: Container[str] = ()
) -> Copies:
    def load() -> Cache:
        return service.states.copies.load(name).without(outdated)

    return Copies(service.aws.clock, load, quick=quick, rechecks=rechecks)


def _keep(service: Service, state: State, copies: Copies, *, finished: bool) -> None:
    """A quick look that read little has nothing worth the time that storing it takes."""
    if copies.in_use and (copies.reads > FEW or not copies.quick):
        spared = {key for good in state.serving.good for key in good.uses}
        service.states.copies.save(state.name, copies.to_store(finished=finished, spared=spared))


def gate_facts(service: Service, state: State) -> GateFacts:
    return GateFacts(
        endpoint=state.name,
        granted=service.settings.allow_rollouts,
        places=service.settings.max_automatic_rollouts,
        shared=service.shared.load() if state.declaration.manages else Shared(),
        own_freeze=state.controls.freeze,
    )


def unreadable(service: Service, state: State, error: AwsError) -> State:
    log.warning("The endpoint could not be read", error=str(error))
    look = state.last_look.unreadable(str(error), service.now())
    return state.having(look, state.rollouts.waiting_for_a_place(False))
