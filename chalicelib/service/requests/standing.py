"""Answers the questions about versions: another stack's, and a person's. Both read only the table."""

from collections.abc import Iterator
from itertools import islice

from chalicelib.core.resources.fingerprint import registry_key
from chalicelib.core.resources.report import FORMAT, Chain, Report, place_of
from chalicelib.domain.state.state import State
from chalicelib.domain.views.report import standings
from chalicelib.domain.views.versions import EndpointVersions, versions_on
from chalicelib.service.context import Service

_MOST_CHAINS = 20


def report(service: Service, name: str) -> Report:
    state = service.states.load(name)
    return Report(
        format=FORMAT,
        place=_place(service, name),
        known=state.known,
        builds=standings(state, service.now(), service.records.last_sweep().finished_at)
        if state.known
        else (),
        comes_after=tuple(islice(_chains(service, state, {name.lower()}), _MOST_CHAINS)),
    )


def versions(
    service: Service, group: str, after: str, limit: int
) -> tuple[list[EndpointVersions], str | None]:
    """A page of the endpoints that follow the group, and the last one's name if there are more."""
    names = [name for name in service.states.claims.of(registry_key(group))[0] if name > after]
    found = (versions_on(service.states.load(name), group) for name in names[:limit])
    return [one for one in found if one.versions], names[limit - 1] if names[limit:] else None


def _chains(service: Service, state: State, visited: set[str]) -> Iterator[Chain]:
    """Those in other stacks are as this one last heard of them."""
    for after in state.declaration.after:
        if after.stack:
            yield from state.promotion.comes_after.get(after.key, ())
        elif after.key not in visited:
            visited.add(after.key)
            further = list(_chains(service, service.states.load(after.endpoint), visited))
            yield from ((_place(service, after.endpoint), *chain) for chain in further or [()])


def _place(service: Service, endpoint: str) -> str:
    settings = service.settings
    return place_of(settings.account, settings.region, settings.installation, endpoint)
