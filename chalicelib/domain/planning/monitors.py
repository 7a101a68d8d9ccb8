"""Makes declared monitoring schedules so, and removes those that were taken out of the declaration."""

from chalicelib.domain.difference import Difference, differences, ignores, keeping_ignored
from chalicelib.domain.drifts.monitors import path_of
from chalicelib.domain.part_steps import DeleteMonitor, PutMonitor, StartMonitor
from chalicelib.domain.parts.monitors import recurs
from chalicelib.domain.plan import Plan, Step
from chalicelib.domain.revision import Revision
from chalicelib.domain.rollout import Ask
from chalicelib.domain.situation import Situation


def plan(now: Situation, target: Revision, ask: Ask) -> Plan:
    result, unread = Plan(), bool(now.seen.incomplete)
    for entry in sorted(now.taken_out(target)):
        kind, _, name = entry.partition(" ")
        if kind == "monitor" and (name in now.seen.monitors or unread):
            step = DeleteMonitor(name=name, part=path_of(name))
            result += Plan(steps=(step,), changes=(Difference(path=path_of(name), actual=name),))
    before = now.state.applied.monitors if now.state.applied and now.seen.endpoint else {}
    for name, wanted in target.monitors.items():
        if before.get(name) != wanted or now.corrects(ask, path_of(name)):
            result += _one(now, target, name, ask)
    return result


def _one(now: Situation, target: Revision, name: str, ask: Ask) -> Plan:
    path, patterns, live = path_of(name), now.state.declaration.ignored, now.seen.monitors.get(name)
    current = live.body if live else None
    wanted = (
        keeping_ignored(target.monitors[name], current, path, patterns) if current else target.monitors[name]
    )
    expected = now.state.described.expected(path, wanted, current)
    found = list(differences(expected, current, path)) if current else [Difference(path=path, expected=name)]
    steps: list[Step] = []
    revive = live is not None and now.corrects(ask, path) and not ignores(patterns, f"{path}.Status")
    if found or (revive and live and live.status == "Failed"):
        namer, definition = now.namer(target), None
        if "JobDefinition" in wanted:
            definition = namer.name(
                name, {wanted["MonitoringType"]: wanted["JobDefinition"]}, now.state.run.taken
            )
        exists = live is not None
        steps.append(
            PutMonitor(
                name=name, body=wanted, definition=definition, exists=exists, tags=namer.tags, part=path
            )
        )
    if revive and live and live.status == "Stopped" and recurs(wanted):
        steps.append(StartMonitor(name=name, part=path))
    return Plan(steps=tuple(steps), changes=tuple(found))
