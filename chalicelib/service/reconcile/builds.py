"""Reads what the door has to know of builds that do not serve yet: their packages, artifacts and images."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from chalicelib.aws import registry
from chalicelib.aws.clients import Aws
from chalicelib.aws.copies import FEW
from chalicelib.aws.errors import AwsError, Meaning
from chalicelib.aws.sources import read_neighbours, read_sources
from chalicelib.core.errors import Rejected
from chalicelib.core.resources.slots import Slot, sources_in
from chalicelib.core.resources.sources import Source
from chalicelib.domain.declaration.revision import NOTHING, Revision
from chalicelib.domain.desired.resolve import wanted_slots
from chalicelib.domain.observation import Observation
from chalicelib.domain.rollouts.rollback.target import RuledOut
from chalicelib.domain.situation import Situation
from chalicelib.domain.sources.uses import readable
from chalicelib.domain.state.state import State
from chalicelib.service.reconcile.reader import Reader

_MOST_SOURCES_A_LOOK = 2 * FEW
"""The rest are read in later looks, and in any case just before they are loaded."""


def with_what_is_wanted(reader: Reader, state: State, seen: Observation) -> Observation:
    """A way back waits for none of this."""
    if seen.unread or any(one.scope.going_back for one in state.rollouts.open):
        return seen
    if arns := [
        slot.package
        for slot in wanted_slots(state, seen)
        if slot.package and slot.package not in seen.packages
    ]:
        with reader.dispensable():
            seen = seen.but(packages=seen.packages | reader.packages(arns, dict(seen.approved)))
        seen = seen.but(unread=str(reader.errors[0]) if reader.errors else None)
    slots = sorted(wanted_slots(state, seen), key=lambda slot: slot.origin in state.standing.approved)
    unread = [source for source in _sources(slots, seen) if source.key not in seen.sources]
    found = read_sources(reader.aws, unread[:_MOST_SOURCES_A_LOOK])
    return seen.but(sources=seen.sources | {key: one for key, one in found.items() if not one.passing})


def read_afresh(aws: Aws, slots: Sequence[Slot], seen: Observation, *, going_back: bool) -> Observation:
    """Raises AwsError if that fails for now, unless it is for a way back."""
    packages = dict(seen.packages)
    arns = list(dict.fromkeys(slot.package for slot in slots if slot.package))
    # Of very many, the look's listing of the registry has said enough.
    for arn in arns if len(arns) <= _MOST_SOURCES_A_LOOK else ():
        try:
            packages[arn] = registry.package(aws.sagemaker, arn, aws.account)
        except AwsError:
            if not going_back:
                raise
            break
    seen = seen.but(packages=packages)
    sources = _sources(slots, seen)
    found = read_neighbours(aws, sources) if len(sources) > FEW else {}
    found |= read_sources(aws, [source for source in sources if source.key not in found])
    for stored in found.values():
        if stored.passing and not going_back:
            raise AwsError(Meaning.THROTTLED, "Checking what it would load", str(stored.unwatched))
    return seen.but(sources=seen.sources | {key: one.but(passing=False) for key, one in found.items()})


def with_landing_read(
    aws: Aws, situation: Situation, aim: Callable[[Situation], Revision | None]
) -> Situation:
    """Reads only what a way back would restore; and if that rules it out, what the next would."""
    read = {(slot.host, slot.origin) for slot, _ in situation.state.loaded_slots}
    while True:
        try:
            target = aim(situation)
        except (RuledOut, Rejected):
            return situation
        slots = [
            slot for slot in (target or NOTHING).slots if slot.build and (slot.host, slot.origin) not in read
        ]
        if not slots:
            return situation
        read |= {(slot.host, slot.origin) for slot in slots}
        situation = replace(situation, seen=read_afresh(aws, slots, situation.seen, going_back=True))


def _sources(slots: Iterable[Slot], seen: Observation) -> list[Source]:
    return readable(source for slot in slots for source in sources_in(slot.build, seen.packages))
