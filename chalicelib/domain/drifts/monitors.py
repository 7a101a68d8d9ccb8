"""Findings about monitoring schedules. One that nobody declared is reported only when it cannot work."""

from collections.abc import Iterator

from chalicelib.domain.difference import differences
from chalicelib.domain.drifts.endpoint import overdue
from chalicelib.domain.findings import Finding, Kind
from chalicelib.domain.parts.monitors import Monitor, recurs
from chalicelib.domain.revision import Revision
from chalicelib.domain.situation import Situation


def findings(now: Situation, revision: Revision | None) -> Iterator[Finding]:
    declared = revision.monitors if revision else {}
    if not now.steady or now.seen.incomplete:
        return
    for name, live in now.seen.monitors.items():
        yield from _health(now, live)
        if revision and f"monitor {name}" in now.taken_out(revision):
            yield Finding.left_over(path_of(name), f"The monitoring schedule {name}")
        if name in declared and live.status == "Stopped" and recurs(declared[name]):
            message = f"The monitoring schedule {name} is stopped"
            path = f"{path_of(name)}.Status"
            yield Finding(
                kind=Kind.CHANGED, path=path, expected="Scheduled", actual=live.status, message=message
            )
    for name, wanted in declared.items():
        found = now.seen.monitors.get(name)
        if found and found.body:
            expected = now.state.described.expected(path_of(name), wanted, found.body)
            yield from map(Finding.changed, differences(expected, found.body, path_of(name)))
        elif now.seen.monitors_closed:
            message = f"The monitoring schedule {name} cannot be read: {now.seen.monitors_closed}"
            yield Finding(kind=Kind.UNHEALTHY, path=path_of(name), expected=name, message=message)
        else:
            message = f"The monitoring schedule {name} does not exist"
            yield Finding(kind=Kind.CHANGED, path=path_of(name), expected=name, message=message)


def path_of(name: str) -> str:
    return f"Monitoring.{name}"


def _health(now: Situation, live: Monitor) -> Iterator[Finding]:
    what, path = f"The monitoring schedule {live.name}", path_of(live.name)
    if live.status == "Failed":
        message = f"{what} has failed: {live.failure or 'AWS gave no reason'}"
        yield Finding(
            kind=Kind.UNHEALTHY, path=f"{path}.Status", expected="Scheduled", actual="Failed", message=message
        )
    elif live.status == "Pending":
        yield from overdue(now, path, what, live.status, live.modified)
    elif live.status == "Scheduled" and now.seen.endpoint and not now.seen.endpoint.capturing:
        message = f"{what} has nothing to analyse, because the endpoint is not capturing data"
        yield Finding(
            kind=Kind.UNHEALTHY,
            path=f"{path}.DataCapture",
            expected="Started",
            actual="Stopped",
            message=message,
        )
