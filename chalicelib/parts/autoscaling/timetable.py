"""When scheduled actions fire. A detached target's actions are gone, so we fire them in their place."""

import re
from calendar import SATURDAY, monthrange
from datetime import UTC, datetime, timedelta, tzinfo
from itertools import takewhile
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError

from chalicelib.core.values import Json
from chalicelib.parts.autoscaling.spec import BOUNDS, Target, actions

_YEAR = timedelta(days=366)
_UNITS = {"minute": timedelta(minutes=1), "hour": timedelta(hours=1), "day": timedelta(days=1)}


def bounds_by(saved: Target, at: datetime) -> Json:
    """The limits that the target would have by now, had it stayed attached."""
    bounds = {bound: saved.body[bound] for bound in BOUNDS}
    if saved.body.get("SuspendedState", {}).get("ScheduledScalingSuspended"):
        return bounds
    fired = [
        (time, action["ScalableTargetAction"])
        for name, action in actions(saved.body).items()
        if (time := _last_firing(action, saved.action_times.get(name, saved.read_at), at))
        and time > saved.read_at
    ]
    for _, limits in sorted(fired, key=lambda firing: firing[0]):
        moved = bounds | limits
        bounds = moved if moved["MinCapacity"] <= moved["MaxCapacity"] else bounds
    return bounds


def resumed(saved: Target, name: str, at: datetime) -> Json:
    """The action as it is to be put back. One with a rate fires as soon as it is put, unless it starts later."""
    action = actions(saved.body)[name]
    first = (
        datetime.fromisoformat(action["StartTime"])
        if "StartTime" in action
        else saved.action_times.get(name, at)
    )
    if (period := _period(action)) is None or first > at:
        return action
    return action | {"StartTime": (first + ((at - first) // period + 1) * period).astimezone(UTC).isoformat()}


def is_over(action: Json, at: datetime) -> bool:
    """Whether it will never fire again, in which case AWS may refuse to create it."""
    ends = [_once(action), datetime.fromisoformat(action["EndTime"]) if "EndTime" in action else None]
    start = max(at, datetime.fromisoformat(action["StartTime"])) if "StartTime" in action else at
    return any(end and end <= start for end in ends)


def readable(action: Json) -> bool:
    """Whether its schedule has one of AWS's three forms, in a time zone that exists."""
    try:
        _zone(action)
        fields = _cron_fields(action)
        cron = len(fields) == 6 and re.fullmatch(r"((\*|\d{4}(-\d{4})?)(/[1-9]\d?)?,?)+(?<!,)", fields[-1])
        return bool(_once(action) or _period(action) or cron)
    except (KeyError, ValueError, OSError):
        return False


def _last_firing(action: Json, created: datetime, at: datetime) -> datetime | None:
    start = datetime.fromisoformat(action["StartTime"]) if "StartTime" in action else None
    until = min(at, datetime.fromisoformat(action["EndTime"])) if "EndTime" in action else at
    if period := _period(action):
        first = start or created
        time: datetime | None = first + (until - first) // period * period
    else:
        time = _once(action) or _last_cron(action, until)
    return time if time and (start or time) <= time <= until else None


def _zone(action: Json) -> tzinfo:
    return ZoneInfo(action["Timezone"]) if "Timezone" in action else UTC


def _once(action: Json) -> datetime | None:
    found = re.fullmatch(r"at\((.+)\)", action.get("Schedule", ""))
    return datetime.fromisoformat(found[1]).replace(tzinfo=_zone(action)) if found else None


def _period(action: Json) -> timedelta | None:
    found = re.fullmatch(r"rate\(([1-9]\d{0,5}) (minute|hour|day)s?\)", action["Schedule"])
    return int(found[1]) * _UNITS[found[2]] if found else None


def _cron_fields(action: Json) -> list[str]:
    found = re.fullmatch(r"cron\((.+)\)", action["Schedule"])
    return found[1].replace("?", "*").split() if found else []


def _last_cron(action: Json, until: datetime) -> datetime | None:
    minute, hour, day, month, weekday, years = _cron_fields(action)
    # cronsim has no W after a number. Such a day is a weekday, two days from that number at most.
    near = int(found[1]) if (found := re.fullmatch(r"(\d+)W", day)) else None
    day = f"{max(near - 2, 1)}-{min(near + 2, 31)}" if near else day
    # AWS counts Sunday as 1, and cron as 0. A number after # or / is not a day.
    weekday = "6" if weekday == "L" else re.sub(r"(?<![#/\d])\d", lambda day: str(int(day[0]) - 1), weekday)
    try:
        local = (until + timedelta(seconds=1)).astimezone(_zone(action))
        times = CronSim(" ".join([minute, hour, day, month, weekday]), local, reverse=True)
        # No month may have that day, so the search needs an end.
        times_since = takewhile(lambda one: near is None or one > local - _YEAR, times)
        time = next(
            (one for one in times_since if near is None or one.day == _nearest_weekday(one, near)), None
        )
    except CronSimError:
        return None
    return time if time and any(_is_year(time.year, term) for term in years.split(",")) else None


def _nearest_weekday(month: datetime, day: int) -> int | None:
    """It never lies in another month."""
    length = monthrange(month.year, month.month)[1]
    weekdays = (one for one in range(1, length + 1) if month.replace(day=one).weekday() < SATURDAY)
    return min(weekdays, key=lambda one: abs(one - day)) if day <= length else None


def _is_year(year: int, term: str) -> bool:
    span, _, step = term.partition("/")
    first, _, last = ("1970-2199" if span == "*" else span).partition("-")
    return year in range(int(first), int(last or (2199 if step else first)) + 1, int(step or 1))
