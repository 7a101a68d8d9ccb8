"""What Model Monitor refuses, in a `Monitoring` block that has the right shape."""

import re
from collections.abc import Iterator

from chalicelib.core.documents.shape import Caution, refused
from chalicelib.core.documents.unvalidated import entries
from chalicelib.core.values import Json

_OFFSET = re.compile(r"(-?)P(?=.)(?:(\d+)D)?(?:T(\d+)H)?")
_ENDS = ("DataAnalysisStartTime", "DataAnalysisEndTime")


def refusals(document: Json) -> Iterator[Caution]:
    for path, monitor in entries(document, "Monitoring", ""):
        timing, at = monitor["ScheduleConfig"], f"{path}.ScheduleConfig"
        every = re.match(r"cron\(0 (\d+)(?:/(\d+))?", timing["ScheduleExpression"])
        if every and not (int(every[1]) <= 23 and 1 <= int(every[2] or 1) <= 24):
            yield refused(f"{at}.ScheduleExpression", "the hour must be 0 to 23, and the period 1 to 24")
        ends = [_hours(timing[field]) for field in _ENDS if field in timing]
        if len(ends) == 1 or (timing["ScheduleExpression"] == "NOW" and not ends):
            yield refused(at, f"it needs both {' and '.join(_ENDS)}")
        elif ends and (ends[0] is None or ends[1] is None or not 0 < ends[1] - ends[0] <= 24):
            yield refused(at, "the analysis must span 1 to 24 hours, between offsets such as -PT1H and -PT0H")


def _hours(offset: str) -> int | None:
    parts = _OFFSET.fullmatch(offset)
    return (int(parts[2] or 0) * 24 + int(parts[3] or 0)) * (-1 if parts[1] else 1) if parts else None
