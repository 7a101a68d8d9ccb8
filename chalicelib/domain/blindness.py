"""Decides when to say that the service cannot see, and when to say that it sees again."""

import re
from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta

from chalicelib.core.changes.history import Action, Entry
from chalicelib.core.values import Value

_PATIENCE = timedelta(minutes=9)
"""Three sweeps in a row, so that a passing fault says nothing."""

_OPERATION = re.compile(r"[A-Z][a-z]+[A-Z]\w+(?=: )")
_NAMED = 5
_LONGEST_ERROR = 400


class BlindSpot(Value):
    cause: str
    """The call that fails, or `look` for a look that fails in another way."""
    error: str
    endpoints: int
    """How many are `unknown`, or have a model that cannot be judged, because of it."""
    examples: tuple[str, ...]
    since: datetime

    @property
    def description(self) -> str:
        if not self.endpoints:
            return self.error
        more = self.endpoints - len(self.examples)
        return f"{self.error} (unknown: {', '.join(self.examples)}{f' and {more} more' if more else ''})"


class Sight(Value):
    spots: tuple[BlindSpot, ...] = ()
    told: tuple[tuple[str, ...], ...] = ()
    """The causes in each alert that stands. Those that were told together end together."""

    @property
    def blind(self) -> bool:
        return bool(self.told)


def after_sweep(
    before: Sight, listing_errors: Iterable[str], unreadable: Mapping[str, str], at: datetime
) -> tuple[Sight, list[Entry]]:
    """`unreadable` has the reason for each endpoint that could not be read. Gives the alerts that are due."""
    spots = _spots(before, listing_errors, unreadable, at)
    told = [causes for causes in before.told if spots.keys() & causes]
    ended = [cause for causes in before.told if causes not in told for cause in causes]
    untold = [spot for cause, spot in spots.items() if not any(cause in causes for causes in told)]
    calls = ", ".join("the workers' looks" if cause == "look" else cause for cause in ended)
    over = [f"No longer failing: {calls}"] if ended else []
    alerts = []
    if untold and (ended or any(at - spot.since >= _PATIENCE for spot in untold)):
        # A cause that takes over from another stands with it, so two that take turns are told once each.
        told.append((*ended, *(spot.cause for spot in untold)))
        message = "sagekeeper cannot see everything, so drift, approvals or a bad model may go unnoticed"
        alerts.append(_alert(Action.NOTICE, message, [*(spot.description for spot in untold), *over], at))
    elif ended:
        message = "Some of what could not be read can be read again" if told else "sagekeeper can see again"
        alerts.append(_alert(Action.FINDING_CLEARED, message, over, at))
    return Sight(spots=tuple(spots.values()), told=tuple(told)), alerts


def cause_of(error: str) -> str:
    match = _OPERATION.match(error)
    return match[0] if match else "look"


def _spots(
    before: Sight, listing_errors: Iterable[str], unreadable: Mapping[str, str], at: datetime
) -> dict[str, BlindSpot]:
    errors = {cause_of(error): error for error in (*unreadable.values(), *listing_errors)}
    since = {spot.cause: spot.since for spot in before.spots}
    # A look stops at its first failure, so a new cause may have been hidden behind one that has just ended.
    handed_on = min((began for cause, began in since.items() if cause not in errors), default=at)
    spots = {}
    for cause, error in sorted(errors.items()):
        names = sorted(name for name, reason in unreadable.items() if cause_of(reason) == cause)
        spots[cause] = BlindSpot(
            cause=cause,
            error=error[:_LONGEST_ERROR],
            endpoints=len(names),
            examples=tuple(names[:_NAMED]),
            since=since.get(cause, handed_on),
        )
    return spots


def _alert(action: Action, message: str, details: list[str], at: datetime) -> Entry:
    return Entry(
        at=at, action=action, message=message, details=tuple(details), next_command="sagekeeper doctor"
    )
