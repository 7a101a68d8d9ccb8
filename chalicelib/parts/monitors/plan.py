"""Makes declared monitoring schedules so, and removes those that were taken out of the declaration."""

from chalicelib.core.changes.plan import Plan
from chalicelib.core.changes.steps import BaseStep
from chalicelib.core.documents.difference import Difference, differences, keeping_ignored
from chalicelib.core.documents.path import ignores
from chalicelib.parts.monitors.spec import View, entry_of, path_of, recurs
from chalicelib.parts.monitors.steps import DeleteMonitor, PutMonitor, StartMonitor


def plan(view: View) -> Plan:
    result, unread = Plan(), bool(view.live.incomplete)
    for entry in sorted(view.removed):
        if entry == entry_of(name := entry.name) and (name in view.live.items or unread):
            step = DeleteMonitor(name=name, part=path_of(name))
            result += Plan(steps=(step,), changes=(Difference(path=path_of(name), actual=name),))
    before = view.applied if view.endpoint else {}
    for name, wanted in view.wanted.items():
        if before.get(name) != wanted or view.corrects(path_of(name)):
            result += _one(view, name)
    return result


def _one(view: View, name: str) -> Plan:
    path, patterns, live = (
        path_of(name),
        view.ignored,
        view.live.items.get(name),
    )
    current = live.body if live else None
    wanted = keeping_ignored(view.wanted[name], current, path, patterns) if current else view.wanted[name]
    expected = view.described.expected(path, wanted, current)
    found = list(differences(expected, current, path)) if current else [Difference(path=path, expected=name)]
    steps: list[BaseStep] = []
    revive = live is not None and view.corrects(path) and not ignores(patterns, f"{path}.Status")
    if found or (revive and live and live.status == "Failed"):
        namer, definition = view.namer, None
        if "JobDefinition" in wanted:
            definition = namer.name(name, {wanted["MonitoringType"]: wanted["JobDefinition"]}, view.taken)
        exists = live is not None
        steps.append(
            PutMonitor(
                name=name, body=wanted, definition=definition, exists=exists, tags=namer.tags, part=path
            )
        )
    if revive and live and live.status == "Stopped" and recurs(wanted):
        steps.append(StartMonitor(name=name, part=path))
    return Plan(steps=tuple(steps), changes=tuple(found))
