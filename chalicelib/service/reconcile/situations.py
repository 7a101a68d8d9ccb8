"""Joins what AWS says of an endpoint to what the rest of the installation allows it."""

from collections.abc import Container, Sequence
from contextlib import suppress
from dataclasses import replace

from chalicelib.aws.copies import FEW, Cache, Copies
from chalicelib.aws.errors import AwsError, OutOfTime
from chalicelib.aws.sagemaker import MODELS
from chalicelib.domain.declaration.revision import Revision
from chalicelib.domain.review.record import record_facts
from chalicelib.domain.rollouts.rollback import automatic
from chalicelib.domain.situation import Earlier, Situation
from chalicelib.domain.state.state import State
from chalicelib.gates.facts import GateFacts, Shared
from chalicelib.platform import log
from chalicelib.service.context import Service
from chalicelib.service.reconcile.builds import with_landing_read, with_what_is_wanted
from chalicelib.service.reconcile.observe import observe
from chalicelib.service.reconcile.reader import Reader
from chalicelib.service.reconcile.traffic import with_traffic
from chalicelib.service.reconcile.upstreams import with_upstreams


def situation_of(
    service: Service, state: State, earlier: Sequence[Earlier] = (), *, partial: bool = False, copies: Copies
) -> Situation:
    facts = gate_facts(service, state)
    try:
        revisions = [one.revision for one in earlier if one.revision]
        seen, reader = observe(service.aws, state, revisions, partial=partial, copies=copies)
        seen = with_upstreams(service, reader, state, seen.but(gates=facts), going_back=bool(earlier))
        if not earlier:
            seen = with_what_is_wanted(reader, state, seen)
            if service.settings.allow_rollouts:
                seen = with_traffic(service.aws, state, seen, asked=copies.quick)
    except AwsError as error:
        _keep(service, state, copies, finished=False)
        if isinstance(error, OutOfTime) and copies.in_use:
            why = f"It is large, and is still being read ({copies.count:,} resources so far). Ask again soon."
            raise OutOfTime(state.name, why) from None
        raise
    _keep(service, state, copies, finished=not seen.unread)
    situation = Situation(state, seen, service.settings.installation, earlier)
    running = state.running
    turning = running and running.reverting and not running.plan
    if earlier or not (turning or automatic.is_due(state, seen, state.heading_for)):
        return situation
    situation = replace(situation, earlier=service.states.good_revisions(state))
    return with_landing_read(service.aws, _with_others_models(reader, situation), _automatic_target)


def _with_others_models(reader: Reader, situation: Situation) -> Situation:
    """A good revision may name a model that is somebody else's, and that nothing uses now."""
    slots = (slot for one in situation.earlier if one.revision for slot in one.revision.slots)
    models = dict(situation.seen.models)
    with suppress(AwsError):
        for name in {slot.key for slot in slots if slot.build is None} - models.keys():
            models[name] = reader.resource(MODELS, name, None)
    return replace(situation, seen=situation.seen.but(models=models))


def _automatic_target(situation: Situation) -> Revision | None:
    landing = automatic.aim(situation.then(record_facts))
    return landing.target if landing else None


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
