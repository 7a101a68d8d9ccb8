"""Reads a length of time."""

from chalicelib.core.durations import seconds_of
from sagekeeper.cli.outcome import Failure


def seconds_in(option: str, duration: str | None) -> int | None:
    if duration is None:
        return None
    if (seconds := seconds_of(duration)) is None:
        raise Failure(
            f"{option} takes a time such as 90m, 2h or 1d12h, but was given {duration!r}.", code="usage"
        )
    return seconds
