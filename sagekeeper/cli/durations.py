"""Reads a length of time."""

import re

from sagekeeper.cli.outcome import Failure

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}


def seconds_in(option: str, duration: str | None) -> int | None:
    if duration is None:
        return None
    if not re.fullmatch(r"([0-9]{1,8}[smhdw])+", duration):
        raise Failure(
            f"{option} takes a time such as 90m, 2h or 1d12h, but was given {duration!r}.", code="usage"
        )
    return sum(int(number) * _SECONDS[unit] for number, unit in re.findall(r"([0-9]+)(.)", duration))
