"""Tells one revision from another in a few words."""

from chalicelib.domain.declaration.revision import Revision

_MOST_TOLD = 5


def differs(old: Revision | None, now: Revision | None) -> tuple[str, ...]:
    """What going back to the old one would change."""
    told = [one.as_change() for one in old.differences(now)] if old and now else []
    more = len(told) - _MOST_TOLD
    return (*told[:_MOST_TOLD], *([f"and {more} more"] if more > 0 else []))
