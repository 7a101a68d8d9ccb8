"""Puts the endpoint's own secrets where a declaration does not give them, or may not be compared by them."""

from collections.abc import Callable, Set
from typing import Any

from chalicelib.core.documents.path import Path
from chalicelib.core.documents.secrets import AS_DEPLOYED, HIDDEN, key_of, replacing, secrets_in
from chalicelib.core.errors import Fault, Invalid
from chalicelib.core.values import Json
from chalicelib.domain.declaration.declaration import Declaration


def filled_in(
    declaration: Declaration, live: Callable[[], Json], stored: Json, *, blind: bool = False
) -> Declaration:
    """A `blind` result is the same whatever secrets were given, so nothing made of it can confirm a guess."""
    given = secrets_in(declaration.document)
    placeholders = {path for path, value in given.items() if value == AS_DEPLOYED}
    declared = secrets_in(stored)
    found = _found(given.keys() - placeholders, declared) if blind else {}
    if missing := (given.keys() if blind else placeholders) - found.keys():
        found |= _found(missing, secrets_in(live()), declared)

    unknown = f"is {AS_DEPLOYED}, but the endpoint has no one value for it. Give it as ${{env:NAME}}"
    faults = [Fault(path=path, message=unknown) for path in sorted(placeholders - found.keys())]
    faults += [
        Fault(
            path=path,
            message=f"would be sent as this very text. To keep the endpoint's value, write {AS_DEPLOYED}",
        )
        for path, value in given.items()
        if path not in placeholders and value.strip().lower() in (AS_DEPLOYED, HIDDEN)
    ]
    if faults:
        raise Invalid("declaration", faults)

    def value(path: Path, own: Any) -> Any:
        return found.get(path, HIDDEN) if blind or path in placeholders else own

    return Declaration(document=replacing(declaration.document, value)) if given else declaration


def _found(paths: Set[str], *sources: dict[str, str]) -> dict[str, str]:
    """From the same place; or, since a model may have been renamed, the only value that the key has anywhere.

    The first source that has it counts.
    """
    found: dict[str, str] = {}
    for known in reversed(sources):
        by_key: dict[str, set[str]] = {}
        for path, value in known.items():
            by_key.setdefault(key_of(path), set()).add(value)
        only = {key: next(iter(values)) for key, values in by_key.items() if len(values) == 1}
        found |= {path: only[key_of(path)] for path in paths if key_of(path) in only}
    for known in reversed(sources):
        found |= {path: known[path] for path in paths & known.keys()}
    return found
