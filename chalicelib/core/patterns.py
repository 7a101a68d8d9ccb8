"""Users' regular expressions, which must not be able to hang a worker."""

import re
from importlib import import_module
from typing import Any

MATCH_SECONDS = 2
_LONGEST = 1024
_MOST_REPEATS = 100_000


def fault_in(pattern: str) -> str | None:
    """Why this pattern cannot be used, if it cannot."""
    if len(pattern) > _LONGEST:
        return f"it is longer than {_LONGEST:,} characters"
    # Only `regex` can stop a match. It is slow to import, and few invocations need it.
    import regex  # type: ignore[import-untyped]

    try:
        re.compile(pattern)
        if _unrolled(import_module("re._parser").parse(pattern)) > _MOST_REPEATS:
            return f"it asks for more than {_MOST_REPEATS:,} repetitions"
        regex.compile(pattern)
    except (re.error, regex.error) as error:
        # Its own message may quote the pattern, which may hold a secret.
        return "it has a fault" + ("" if error.pos is None else f" at character {error.pos + 1}")
    except (ValueError, OverflowError, RecursionError) as error:
        return str(error)
    return None


def is_found(pattern: str, text: str) -> bool:
    """Raises TimeoutError if that takes too long to tell, and ValueError for a pattern with a fault."""
    import regex

    if fault := fault_in(pattern):
        raise ValueError(fault)
    return regex.search(pattern, text, timeout=MATCH_SECONDS) is not None


def _unrolled(node: Any) -> int:
    """`regex` makes a copy for each required repetition, so nested counts could fill the memory."""
    match node:
        case (operation, (int(least), _, body)) if str(operation).endswith("_REPEAT"):
            return max(least, 1) * max(_unrolled(body), 1)
        case tuple() | list():
            return sum(map(_unrolled, node))
    return _unrolled(node.data) if hasattr(node, "data") else 0
