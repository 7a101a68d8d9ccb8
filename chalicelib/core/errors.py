"""The ways in which a person's request is turned down."""

from collections.abc import Iterable
from difflib import get_close_matches

from chalicelib.core.values import Value

MOST_FAULTS = 100
"""What has more is not what it was taken for, and listing them all would be slow and help nobody."""


class Fault(Value):
    path: str
    message: str

    def __str__(self) -> str:
        return f"{self.path} {self.message}".strip()


class Rejected(Exception):
    """Nothing was changed."""

    def __init__(self, code: str, message: str, faults: Iterable[Fault] = ()) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.faults = tuple(faults)


class Invalid(Rejected):
    def __init__(self, what: str, faults: Iterable[Fault]) -> None:
        faults = tuple(faults)
        count = "1 fault" if len(faults) == 1 else f"{len(faults)} faults"
        count = count if len(faults) <= MOST_FAULTS else f"more than {MOST_FAULTS} faults"
        super().__init__("invalid", f"The {what} has {count}.", faults[:MOST_FAULTS])


class NotFound(Rejected):
    def __init__(self, message: str) -> None:
        super().__init__("not_found", message)


class Conflict(Rejected):
    """The request is well formed, but the endpoint's state does not allow it."""


class TooLarge(Rejected):
    def __init__(self, message: str) -> None:
        super().__init__("too_large", message)


def suggestion(word: str, choices: Iterable[str]) -> str:
    """`; did you mean X?`, or nothing when no choice is close."""
    by_lower = {choice.lower(): choice for choice in choices}
    close = get_close_matches(word.lower()[:100], by_lower, n=1, cutoff=0.66)
    return f"; did you mean {by_lower[close[0]]}?" if close else ""
