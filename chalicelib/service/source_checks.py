"""The hourly check of artifacts and images. While they are unchanged it calls no SageMaker and writes nothing."""

from collections.abc import Callable, Iterable, Sequence
from datetime import datetime

from chalicelib.aws.queues import Lane
from chalicelib.aws.sources import read_neighbours, read_sources
from chalicelib.core.resources.sources import Watched
from chalicelib.core.values import digest
from chalicelib.domain.sources.uses import watched_sources
from chalicelib.domain.views.summary import Summary
from chalicelib.service.context import Service
from chalicelib.service.messages import CheckSources, Look

_SWEEP_SECONDS = 300
_TURNS = 11
"""One sweep fewer than an hour has, which leaves time for the look and its alert."""
_SOURCES_A_MESSAGE = 60


def has_its_turn(name: str, now: datetime) -> bool:
    """An endpoint's turn follows from its name and the time, so nothing is stored."""
    return int(digest(name.lower()), 16) % _TURNS == int(now.timestamp()) // _SWEEP_SECONDS % _TURNS


def ask_for_checks(service: Service, summaries: Iterable[Summary]) -> None:
    """For each sweep to call."""
    due = {
        name: summary.sources
        for summary in summaries
        if has_its_turn(name := summary.status.endpoint, service.now())
    }
    service.send(*(CheckSources(all_of=name) for name, sources in due.items() if sources is None))
    _ask(service, [(name, one) for name, sources in due.items() for one in sources or ()])


def check_sources(service: Service, message: CheckSources, has_time: Callable[[], bool]) -> None:
    if name := message.all_of:
        _ask(service, [(name, one) for one in watched_sources(service.states.load(name))])
        return
    found = read_neighbours(service.aws, [one.source for _, one in message.sources])
    changed: dict[str, list[str]] = {}
    for done, (name, one) in enumerate(message.sources):
        if not has_time():
            _ask(service, message.sources[done:])
            break
        if one.source.key not in found:
            found |= read_sources(service.aws, [one.source])
        if found[one.source.key].fingerprint != one.fingerprint:
            changed.setdefault(name, []).append(one.source.copy_key)
    looks = (Look(endpoint=name, outdated=tuple(keys)) for name, keys in changed.items())
    service.send(*looks, lane=Lane.BACKGROUND)


def _ask(service: Service, sources: Sequence[tuple[str, Watched]]) -> None:
    """In order of address, so that neighbours travel together. One at a time, since SQS limits a batch's size."""
    ours = [(name, one) for name, one in sources if not one.source.published_by_aws]
    ours.sort(key=lambda pair: pair[1].source.address)
    for start in range(0, len(ours), _SOURCES_A_MESSAGE):
        service.send(CheckSources(sources=tuple(ours[start : start + _SOURCES_A_MESSAGE])))
