"""Joins what AWS says of an endpoint to what the rest of the installation allows it."""

from collections.abc import Iterable, Sequence

from chalicelib.domain.gates import Gates
from chalicelib.domain.good_revisions import Earlier
from chalicelib.domain.retreat import rejected_keys
from chalicelib.domain.situation import Situation
from chalicelib.domain.state import State
from chalicelib.service.context import Service
from chalicelib.service.observe import observe


def situation(
    service: Service,
    state: State,
    packages: Iterable[str] = (),
    earlier: Sequence[Earlier] = (),
    *,
    partial: bool = False,
) -> Situation:
    revisions = [one.revision for one in earlier if one.revision]
    packages = [*packages, *(arn for revision in revisions for arn in revision.new_packages(None))]
    seen = observe(service.aws, state, packages, revisions, partial=partial)
    if not earlier and rejected_keys(state, seen, state.applied, state.target):
        earlier = service.states.good_revisions(state)
    declaration, gates = state.declaration, Gates(granted=service.settings.allow_rollouts)
    if declaration.manages:
        gates = shared_gates(service)
    if declaration.after and (upstream := service.states.summary(declaration.after.endpoint)):
        gates = gates.but(upstream=upstream.soaks)
    return Situation(state, seen.but(gates=gates), service.settings.installation, earlier)


def shared_gates(service: Service) -> Gates:
    fleet = service.fleet.load()
    return Gates(granted=service.settings.allow_rollouts, freeze=fleet.freeze, suspects=fleet.suspects)
