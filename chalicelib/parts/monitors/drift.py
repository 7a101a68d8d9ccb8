"""Findings about monitoring schedules. One that nobody declared is reported only when it cannot work."""

from collections.abc import Iterator

from chalicelib.core.changes.finding import Finding, Kind, overdue
from chalicelib.core.documents.difference import differences
from chalicelib.parts.monitors.spec import Monitor, View, entry_of, path_of, recurs


def findings(view: View) -> Iterator[Finding]:
    declared = view.wanted
    if not view.steady or view.live.incomplete:
        return
    for name, live in view.live.items.items():
        yield from _health(view, live)
        if entry_of(name) in view.removed:
            yield Finding.left_over(path_of(name), f"The monitoring schedule {name}")
        if name in declared and live.status == "Stopped" and recurs(declared[name]):
            message = f"The monitoring schedule {name} is stopped"
            path = f"{path_of(name)}.Status"
            yield Finding(
                kind=Kind.CHANGED, path=path, expected="Scheduled", actual=live.status, message=message
            )
    for name, wanted in declared.items():
        found = view.live.items.get(name)
        if found and found.body:
            expected = view.described.expected(path_of(name), wanted, found.body)
            yield from map(Finding.changed, differences(expected, found.body, path_of(name)))
        elif view.live.closed:
            message = f"The monitoring schedule {name} cannot be read: {view.live.closed}"
            yield Finding(kind=Kind.UNHEALTHY, path=path_of(name), expected=name, message=message)
        else:
            message = f"The monitoring schedule {name} does not exist"
            yield Finding(kind=Kind.CHANGED, path=path_of(name), expected=name, message=message)


def _health(view: View, live: Monitor) -> Iterator[Finding]:
    what, path = f"The monitoring schedule {live.name}", path_of(live.name)
    if live.status == "Failed":
        message = f"{what} has failed: {live.failure or 'AWS gave no reason'}"
        yield Finding(
            kind=Kind.UNHEALTHY, path=f"{path}.Status", expected="Scheduled", actual="Failed", message=message
        )
    elif live.status == "Pending":
        yield from overdue(view.at, path, what, live.status, live.modified)
    elif live.status == "Scheduled" and view.endpoint and not view.endpoint.capturing:
        message = f"{what} has nothing to analyse, because the endpoint is not capturing data"
        yield Finding(
            kind=Kind.UNHEALTHY,
            path=f"{path}.DataCapture",
            expected="Started",
            actual="Stopped",
            message=message,
        )
