"""Reads a length of time, such as 90m, 1w or 1d12h."""

import re

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}


def seconds_of(text: str) -> int | None:
    if not re.fullmatch(r"([0-9]{1,8}[smhdw]){1,5}", text):
        return None
    return sum(int(number) * _SECONDS[unit] for number, unit in re.findall(r"([0-9]+)(.)", text))
