"""With `Policy.Window`, an approved version is taken only at certain times of the week."""

from collections.abc import Iterator
from datetime import UTC, datetime, time, timedelta
from zoneinfo import ZoneInfo

from chalicelib.core.values import Json
from chalicelib.gates.facts import GateFacts
from chalicelib.gates.gate import Candidate, Wait, Waiting, Window

DAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
_DAY = timedelta(days=1)


def wait(candidate: Candidate, facts: GateFacts, at: datetime) -> Wait | None:
    window = candidate.window
    if window is None or candidate.released or candidate.started:
        return None
    opens = next(start for start, end in _openings(window, at) if end > at)
    if opens <= at:
        return None
    local = opens.astimezone(ZoneInfo(window.zone))
    there = "" if window.zone == "UTC" else f" ({DAYS[local.weekday()]} {local:%H:%M} in {window.zone})"
    message = f"{candidate.name} waits for the window, until {opens:%Y-%m-%d %H:%M} UTC{there}"
    return Wait(reason=Waiting.WINDOW, message=message, until=opens)


def window_of(block: Json) -> Window:
    return Window(
        days=frozenset(map(DAYS.index, block.get("Days", DAYS))),
        opens=time_of_day(block.get("From", "00:00")),
        closes=time_of_day(block.get("Until", "24:00")),
        zone=block.get("Timezone", "UTC"),
    )


def time_of_day(text: str) -> timedelta:
    hours, minutes = map(int, text.split(":"))
    return timedelta(hours=hours, minutes=minutes)


def _openings(window: Window, at: datetime) -> Iterator[tuple[datetime, datetime]]:
    """From yesterday's on. Two weeks, since the clocks may skip the whole of a week's one opening."""
    zone = ZoneInfo(window.zone)
    closes = window.closes if window.closes > window.opens else window.closes + _DAY
    for days in range(-1, 15):
        midnight = datetime.combine(at.astimezone(zone).date() + days * _DAY, time(), zone)
        start, end = _first_shown(midnight + window.opens), _first_shown(midnight + closes)
        if midnight.weekday() in window.days and start < end:
            yield start, end


def _first_shown(local: datetime) -> datetime:
    """The moment at which the clocks there first show this time, or jump over it."""
    moment = min(local.astimezone(UTC), local.replace(fold=1).astimezone(UTC))
    while moment.astimezone(local.tzinfo).replace(tzinfo=None) < local.replace(tzinfo=None):
        moment += timedelta(minutes=1)
    return moment
