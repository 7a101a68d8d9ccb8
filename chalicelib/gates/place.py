"""Only so many automatic rollouts run at once, so that a bad version cannot reach every endpoint together."""

from collections.abc import Set
from datetime import datetime
from enum import Enum, auto

from chalicelib.core.changes.rollout import Pass
from chalicelib.gates.facts import GateFacts, Shared
from chalicelib.gates.gate import Wait

IN_LINE = "Its rollout waits for a place: as many automatic ones are running as MaxAutomaticRollouts allows."

_LONGEST_LINE = 1000
"""The sweep finds any that do not fit."""


class Need(Enum):
    NONE = auto()
    WAITING = auto()
    HOLDING = auto()


def wait(passes: Set[Pass], facts: GateFacts, at: datetime) -> Wait | None:
    running = facts.shared.running
    if Pass.PLACE in passes or facts.endpoint in running:
        return None
    return Wait(reason=None, message=IN_LINE) if len(running) >= facts.places else None


def taking(shared: Shared, judged_by: GateFacts, at: datetime) -> Shared:
    """With a place for the endpoint, unless the last has gone or a package has failed since it was judged."""
    name = judged_by.endpoint
    if shared.suspects.keys() - judged_by.shared.suspects.keys() or wait(
        frozenset(), judged_by.but(shared=shared), at
    ):
        return following(shared, name, Need.WAITING)
    return following(shared.but(running=shared.running | {name: at}), name, Need.HOLDING)


def following(shared: Shared, name: str, need: Need) -> Shared:
    """Each endpoint says what it needs after every pass, so no way of ending can leave a place or a turn behind."""
    running = {other: at for other, at in shared.running.items() if other != name or need is Need.HOLDING}
    line = tuple(other for other in shared.line if other != name or need is Need.WAITING)
    if need is Need.WAITING and name not in line:
        line = (*line, name)[:_LONGEST_LINE]
    return shared.but(running=running, line=line)


def next_in_line(shared: Shared, places: int) -> tuple[str, ...]:
    return shared.line[: max(places - len(shared.running), 0)]
