"""Findings about inference components. Those that nobody declared are checked for health and staleness."""

from collections.abc import Iterator

from chalicelib.domain.difference import Difference
from chalicelib.domain.drifts import models
from chalicelib.domain.drifts.endpoint import overdue
from chalicelib.domain.findings import Finding, Kind
from chalicelib.domain.normal import COMPONENTS
from chalicelib.domain.parts.components import Component, copies
from chalicelib.domain.parts.scaling import COMPONENT
from chalicelib.domain.revision import Revision
from chalicelib.domain.situation import Situation


def findings(now: Situation, revision: Revision | None) -> Iterator[Finding]:
    for name, live in now.seen.components.items():
        yield from _health(now, live)
        if (record := now.state.components.get(name)) and not live.failed and now.steady:
            yield from models.stale(now, record.content, revision)
            yield from models.absent(now, record.content, revision)
            yield from models.rejected(now, record.content, revision)
    for name in revision.components if revision and now.steady else ():
        if name not in now.seen.components:
            message = f"The inference component {name} does not exist"
            yield Finding(kind=Kind.CHANGED, path=path_of(name), expected=name, message=message)
        elif revision and name in now.state.components:
            changes = now.unlike_served(now.expected_component(revision, name))
            yield from map(Finding.changed, [*changes, *copy_changes(now, revision, name)])


def path_of(name: str) -> str:
    return f"{COMPONENTS}.{name}"


def copy_changes(now: Situation, revision: Revision, name: str) -> list[Difference]:
    wanted, live = copies(revision.components[name]), copies(now.seen.components[name].body)
    if wanted in (None, live) or now.is_scaled(f"{COMPONENT}/{name}"):
        return []
    path = f"{path_of(name)}.RuntimeConfig.CopyCount"
    return models.heeded(now, [Difference(path=path, expected=wanted, actual=live)])


def _health(now: Situation, live: Component) -> Iterator[Finding]:
    what, path = f"The inference component {live.name}", path_of(live.name)
    if live.failed:
        message = f"{what} has failed: {live.failure or 'AWS gave no reason'}"
        yield Finding(
            kind=Kind.UNHEALTHY, path=path, expected="InService", actual=live.status, message=message
        )
    elif live.busy:
        yield from overdue(now, path, what, live.status, live.modified, live.strategy)
