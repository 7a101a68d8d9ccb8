"""Findings about the models that an endpoint or a component has loaded."""

from collections.abc import Iterator

from chalicelib.core.changes.finding import Finding, Kind
from chalicelib.core.documents.difference import Difference, differences, heeded, short_name
from chalicelib.core.documents.path import Path
from chalicelib.core.resources.content import Content, named_models
from chalicelib.core.resources.packages import describe_model
from chalicelib.core.values import Json
from chalicelib.domain import door
from chalicelib.domain.declaration.revision import Revision
from chalicelib.domain.observation import Observation
from chalicelib.domain.situation import Situation
from chalicelib.domain.state.standing import Bad

_MOST_DIFFERENCES_TOLD = 5


def stale(
    situation: Situation, loaded: Content, revision: Revision | None, named: Content | None = None
) -> Iterator[Finding]:
    for name, body in loaded.models.items():
        current = situation.seen.model_body(name)
        if current is None or (named and name not in named.models):
            continue
        path = _path(name, loaded, revision)
        if body is None:
            yield inferred(Kind.STALE_MODEL, path, f"Model {name}", [current])
        elif changes := heeded(situation.ignored, list(differences(current, body, path))):
            yield replaced(Kind.STALE_MODEL, path, f"Model {name}", [current], [body], changes)


def absent(situation: Situation, content: Content, revision: Revision | None) -> Iterator[Finding]:
    for name in content.models:
        if situation.seen.model_body(name) is None:
            yield Finding.missing(Kind.MISSING_MODEL, _path(name, content, revision), "model", name)


def unwanted(situation: Situation) -> Iterator[Finding]:
    """What serves and should not: a version that was withdrawn, or something that is known to be bad."""
    state, seen = situation.state, situation.seen
    answering = {(slot.host, slot.origin) for slot in state.answering}
    for slot, _ in state.loaded_slots:
        path, bad = door.place_of(slot), state.standing.of(slot.origin)
        if slot.package and seen.withdrawn(slot.package) and situation.steady:
            yield _rejected(seen, slot.package, path)
        elif bad and (slot.host, slot.origin) in answering and not seen.withdrawn(slot.package):
            yield _bad(bad, path)
    if state.applied and not situation.strayed(state.applied):
        yield from (
            _bad(bad, "EndpointConfig") for bad in state.standing.against(state.applied) if bad.fields
        )


def _rejected(seen: Observation, package: str, path: str) -> Finding:
    found = seen.packages.get(package)
    status = (
        (found.approval or "not approved")
        if found
        else "deleted"
        if package in seen.packages
        else "not approved"
    )
    if not seen.lost_approval(package):
        status = f"at the stage {seen.off_stage[package.lower()]}"
    message = f"The endpoint serves {short_name(package)}, which is now {status}"
    return Finding(kind=Kind.REJECTED_VERSION, path=path, expected="Approved", actual=status, message=message)


def _bad(bad: Bad, path: str) -> Finding:
    message = f"The endpoint serves what is known to be bad: {bad.in_words(serving=True)}"
    return Finding(kind=Kind.BAD_MODEL, path=path, actual=bad.name, message=message, urgent=True)


def replaced(
    kind: Kind,
    path: str,
    what: str,
    current: list[Json | None],
    loaded: list[Json | None],
    changes: list[Difference],
) -> Finding:
    new, old = _described(current), _described(loaded)
    message = f"{what} was replaced under the same name, and the endpoint did not load it. "
    if new != old:
        message += f"It now names {new}, but the endpoint still serves {old}"
    else:
        message += "On the endpoint, " + "; ".join(map(str, changes[:_MOST_DIFFERENCES_TOLD]))
    told = tuple(changes[:_MOST_DIFFERENCES_TOLD])
    return Finding(kind=kind, path=path, expected=new, actual=old, message=message, differences=told)


def inferred(kind: Kind, path: str, what: str, current: list[Json | None]) -> Finding:
    new = _described(current)
    message = (
        f"{what} now names {new}, but the endpoint seems not to have loaded it. This is inferred from creation "
        "times and running images; what the endpoint did load is not known"
    )
    return Finding(kind=kind, path=path, expected=new, message=message)


def _path(name: str, content: Content, revision: Revision | None) -> Path:
    keys = revision.model_keys if revision else {}
    return Path("Models") / next(
        (keys.get(slot, n) for slot, n in named_models(content.config).items() if n == name), name
    )


def _described(models: list[Json | None]) -> str:
    return ", ".join(dict.fromkeys(map(describe_model, models))) or "no model"
