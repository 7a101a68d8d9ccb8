"""Answers questions about the past: what an endpoint served, and what happened to them all."""

from datetime import datetime
from itertools import islice

from chalicelib.core.changes.history import Entry
from chalicelib.service.context import Service
from chalicelib.store.timeline import Pointer, moment

_LONGEST_PAGE = 200
"""Each endpoint on a page takes two reads, and API Gateway waits for 29 seconds."""


def entries_since(
    service: Service, since: datetime, cursor: str | None, limit: int
) -> tuple[list[tuple[str, Entry]], Pointer | None]:
    """Newest first, each with its endpoint's name; and where the next page starts."""
    states, limit = service.states, min(limit, _LONGEST_PAGE)
    pointers = list(islice(states.timeline.pointers(since, cursor, limit + 1), limit + 1))
    page, found = pointers[:limit], {}
    for name in dict.fromkeys(pointer.endpoint for pointer in page):
        state, numbers = states.history(name), [one.number for one in page if one.endpoint == name]
        for entry in states.journals.entries(state, min(numbers), max(numbers)):
            found[Pointer(moment(entry.at), name, entry.number)] = (state.name, entry)
    return [found[pointer] for pointer in page if pointer in found], next(iter(pointers[limit:]), None)
