"""Puts the endpoint's own secrets where a declaration does not give them, or may not be compared by them."""

from collections.abc import Callable, Iterable
from typing import Any

from chalicelib.core.documents.path import Path
from chalicelib.core.documents.secrets import AS_DEPLOYED, HIDDEN, key_of, replacing, secrets_in
from chalicelib.core.errors import Fault, Invalid
from chalicelib.core.values import Json
from chalicelib.domain.declaration.declaration import Declaration

Source = Callable[[], Json]
"""Gives a document that holds the endpoint's secrets. It is asked only for what the ones before it lack."""


def filled_in(declaration: Declaration, sources: Iterable[Source], *, blind: bool = False) -> Declaration:
    """A `blind` result is the same whatever secrets were given, so nothing made of it can confirm a guess."""
    given = secrets_in(declaration.document)
    wanted = {path for path, value in given.items() if blind or value == AS_DEPLOYED}
    found: dict[str, str] = {}
    for source in sources:
        if missing := wanted - found.keys():
            found |= _found(missing, secrets_in(source()))
    message = f"is {AS_DEPLOYED}, but the endpoint has no one value for it. Give it as ${{env:NAME}}"
    if faults := [
        Fault(path=p, message=message) for p in sorted(wanted - found.keys()) if given[p] == AS_DEPLOYED
    ]:
        raise Invalid("declaration", faults)

    def value(path: Path, own: Any) -> Any:
        return found.get(path, HIDDEN) if path in wanted else own

    return Declaration(document=replacing(declaration.document, value)) if wanted else declaration


def _found(paths: set[str], known: dict[str, str]) -> dict[str, str]:
    """From the same place; or, since a model may have been renamed, the only value that the key has anywhere."""
    by_key: dict[str, set[str]] = {}
    for path, value in known.items():
        by_key.setdefault(key_of(path), set()).add(value)
    only = {key: next(iter(values)) for key, values in by_key.items() if len(values) == 1}
    return {
        path: known[path] if path in known else only[key_of(path)]
        for path in paths
        if path in known or key_of(path) in only
    }
