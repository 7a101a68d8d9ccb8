"""Findings about inference components. Those that nobody declared are checked for health and staleness."""

from collections.abc import Iterator

from chalicelib.core.changes.finding import Finding, Kind, overdue
from chalicelib.core.documents.difference import Difference, heeded
from chalicelib.core.documents.normal_form import COMPONENTS
from chalicelib.core.resources.component import Component, copies
from chalicelib.domain.declaration.revision import Revision
from chalicelib.domain.drift import models
from chalicelib.domain.situation import Situation


def findings(situation: Situation, revision: Revision | None) -> Iterator[Finding]:
    for name, live in situation.seen.components.items():
        yield from _health(situation, live)
        if (record := situation.state.serving.components.get(name)) and not live.failed and situation.steady:
            yield from models.stale(situation, record.content, revision)
            yield from models.absent(situation, record.content, revision)
    missing = {one.path for one in situation.state.drift.findings if one.kind is Kind.CHANGED}
    for name in revision.components if revision and situation.steady else ():
        if name not in situation.seen.components:
            message = f"The inference component {name} does not exist"
            yield Finding(kind=Kind.CHANGED, path=path_of(name), expected=name, message=message)
        elif revision and name in situation.state.serving.components:
            changes = situation.unlike_served(situation.expected_component(revision, name))
            yield from map(Finding.changed, [*changes, *copy_changes(situation, revision, name)])
        elif situation.seen.components[name].busy and path_of(name) in missing:
            message = f"The inference component {name} is still being created"
            yield Finding(kind=Kind.CHANGED, path=path_of(name), expected=name, message=message)


def path_of(name: str) -> str:
    return f"{COMPONENTS}.{name}"


def copy_changes(situation: Situation, revision: Revision, name: str) -> list[Difference]:
    wanted, live = copies(revision.components[name]), copies(situation.seen.components[name].body)
    if wanted in (None, live) or name in situation.scaled:
        return []
    path = f"{path_of(name)}.RuntimeConfig.CopyCount"
    return heeded(situation.ignored, [Difference(path=path, expected=wanted, actual=live)])


def _health(situation: Situation, live: Component) -> Iterator[Finding]:
    what, path = f"The inference component {live.name}", path_of(live.name)
    if live.failed:
        message = f"{what} has failed: {live.failure or 'AWS gave no reason'}"
        yield Finding(
            kind=Kind.UNHEALTHY, path=path, expected="InService", actual=live.status, message=message
        )
    elif live.busy:
        yield from overdue(situation.seen.at, path, what, live.status, live.modified, live.strategy)
