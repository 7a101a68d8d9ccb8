"""Monitoring schedules as a part."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime

from chalicelib.core.changes.finding import Finding
from chalicelib.core.changes.plan import Plan
from chalicelib.core.documents.shape import RequestShapes, Shape
from chalicelib.core.errors import Fault
from chalicelib.core.resources.fingerprint import list_fingerprint, member_fingerprint
from chalicelib.core.resources.kinds import ManagedEntry, resource_key
from chalicelib.core.values import Json
from chalicelib.parts.monitors import declared, drift, plan
from chalicelib.parts.monitors.refusals import refusals
from chalicelib.parts.monitors.spec import Definitions, Monitor, View, entry_of, normal_monitor, path_of
from chalicelib.parts.monitors.steps import DeleteMonitor, PutMonitor, StartMonitor
from chalicelib.parts.part import Part, Reading


class Monitors(Part[Monitor, Definitions]):
    block = "Monitoring"
    stored_as = "monitors"
    memory = Definitions
    steps = (PutMonitor, StartMonitor, DeleteMonitor)
    after_verification = True

    def shape(self, request: RequestShapes) -> Shape:
        return declared.shape(request)

    def faults(self, document: Json) -> Iterator[Fault]:
        return declared.faults(document)

    def refusals(self, document: Json) -> Iterator[Fault]:
        return refusals(document)

    def declared(self, document: Json) -> dict[str, Json]:
        return {name: normal_monitor(body) for name, body in document.get(self.block, {}).items()}

    def entries(self, wanted: Mapping[str, Json]) -> set[ManagedEntry]:
        return set(map(entry_of, wanted))

    def requests(self, bodies: Mapping[str, Json]) -> dict[str, Json]:
        return {path_of(name): body for name, body in bodies.items()}

    def bodies(self, live: Mapping[str, Monitor]) -> dict[str, Json]:
        return {name: one.body for name, one in live.items() if one.body}

    def remember(self, memory: Definitions, live: Mapping[str, Monitor]) -> Definitions:
        return Definitions(definitions=tuple(one.definition for one in live.values() if one.definition))

    def findings(self, view: View) -> Iterator[Finding]:
        return drift.findings(view)

    def plan(self, view: View, so_far: Plan) -> Plan:
        return plan.plan(view)

    def fingerprints(self, endpoint: str, hosts: Sequence[str], live: Reading[Monitor]) -> dict[str, str]:
        """One covers all of the endpoint's schedules, so that a new one shows too."""
        if live.closed or live.incomplete:
            return {}
        each = (member_fingerprint(one.name, one.status, one.modified) for one in live.items.values())
        return {resource_key("schedules", endpoint): list_fingerprint(each)}

    def adopt(self, live: Reading[Monitor], at: datetime) -> tuple[object, list[str]]:
        stopped = [name for name, one in live.items.items() if one.status == "Stopped"]
        warnings = [f"The monitoring schedule {name} is stopped, and is left out." for name in stopped]
        if live.incomplete:
            warnings.append(
                f"Its monitoring schedules could not be read, and are left out. {live.incomplete}"
            )
        return {name: one.body for name, one in live.items.items() if name not in stopped}, warnings

    def uses(self, wanted: Mapping[str, Json], memory: Definitions) -> set[str]:
        return {*memory.definitions, *(resource_key("schedule", name) for name in wanted)}

    def tagged(self, wanted: Mapping[str, Json], live: Mapping[str, Monitor]) -> list[str]:
        return [one.arn for name, one in live.items() if name in wanted]


MONITORS = Monitors()
