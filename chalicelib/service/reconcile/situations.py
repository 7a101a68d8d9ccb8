"""Joins what AWS says of an endpoint to what the rest of the installation allows it."""

from collections.abc import Iterable, Sequence

from chalicelib.aws.errors import AwsError
from chalicelib.domain.rollouts.retreat import rejected_keys
from chalicelib.domain.situation import Earlier, Situation
from chalicelib.domain.state.state import State
from chalicelib.gates.facts import GateFacts, Shared
from chalicelib.platform import log
from chalicelib.service.context import Service
from chalicelib.service.reconcile.observe import observe
from chalicelib.service.reconcile.sources import with_sources


def situation_of(
    service: Service,
    state: State,
    packages: Iterable[str] = (),
    earlier: Sequence[Earlier] = (),
    *,
    partial: bool = False,
) -> Situation:
    if state.running and state.running.reverting and not (earlier or state.running.plan):
        earlier = service.states.good_revisions(state)
    revisions = [one.revision for one in earlier if one.revision]
    packages = [*packages, *(arn for revision in revisions for arn in revision.new_packages(None))]
    seen = observe(service.aws, state, packages, revisions, partial=partial)
    if not earlier and rejected_keys(state, seen, state.applied, state.heading_for):
        earlier = service.states.good_revisions(state)
    seen = with_sources(service.aws, state, seen, [one.revision for one in earlier if one.revision])
    facts, after = gate_facts(service, state), state.declaration.after
    if after and (upstream := service.states.summary(after.endpoint)):
        facts = facts.but(upstream=upstream.soaks)
    return Situation(state, seen.but(gates=facts), service.settings.installation, earlier)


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
