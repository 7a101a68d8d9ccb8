"""Options that are given as NAME=VALUE, any number of times."""

from sagekeeper.cli.outcome import Failure


def pairs(option: str, given: list[str] | None, *, may_be_empty: bool = False) -> dict[str, str]:
    found: dict[str, str] = {}
    for pair in given or ():
        key, equals, value = pair.partition("=")
        if not (key and equals and (value or may_be_empty)):
            raise Failure(f"{option} takes NAME=VALUE, but was given {pair!r}.")
        if found.setdefault(key, value) != value:
            raise Failure(f"{option} gives {key} twice.")
    return found
