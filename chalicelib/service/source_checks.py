"""The hourly check of artifacts and images. While they are unchanged it calls no SageMaker and writes nothing."""

from collections.abc import Callable, Iterable

from chalicelib.aws.queues import Lane
from chalicelib.aws.sources import read_sources
from chalicelib.core.resources.sources import sources_fingerprint
from chalicelib.core.values import digest
from chalicelib.domain.sources.uses import readable, serving_sources
from chalicelib.service.context import Service
from chalicelib.service.messages import CheckSources

_SWEEP_SECONDS = 300
_TURNS = 11
"""One sweep fewer than an hour has, which leaves time for the look and its alert."""
_ENDPOINTS_A_MESSAGE = 50


def ask_for_checks(service: Service, endpoints: Iterable[str]) -> None:
    """For each sweep to call. An endpoint's turn follows from its name and the time, so nothing is stored."""
    turn = int(service.now().timestamp()) // _SWEEP_SECONDS % _TURNS
    due = [name for name in endpoints if int(digest(name.lower()), 16) % _TURNS == turn]
    batches = (due[i : i + _ENDPOINTS_A_MESSAGE] for i in range(0, len(due), _ENDPOINTS_A_MESSAGE))
    service.send(*(CheckSources(endpoints=tuple(batch)) for batch in batches))


def check_sources(service: Service, message: CheckSources, has_time: Callable[[], bool]) -> None:
    for done, name in enumerate(message.endpoints):
        if not has_time():
            service.send(message.but(endpoints=message.endpoints[done:]))
            return
        state = service.states.load(name)
        found = read_sources(service.aws, readable(serving_sources(state.serving), service.aws.account))
        if sources_fingerprint(found) != state.last_look.sources:
            service.hint(name, lane=Lane.BACKGROUND)
