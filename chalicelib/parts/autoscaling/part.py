"""Autoscaling as a part."""

from collections.abc import Iterator, Mapping, Sequence, Set
from datetime import datetime

from chalicelib.core.changes.finding import Finding
from chalicelib.core.changes.plan import Plan
from chalicelib.core.changes.steps import BaseStep
from chalicelib.core.documents.shape import RequestShapes, Shape
from chalicelib.core.errors import Fault
from chalicelib.core.resources.fingerprint import ABSENT
from chalicelib.core.resources.kinds import COMPONENT, ManagedEntry, resource_key
from chalicelib.core.resources.traffic import VariantCapacity
from chalicelib.core.values import Json
from chalicelib.parts.autoscaling import declared, detach, drift, minimums, plan
from chalicelib.parts.autoscaling.refusals import refusals
from chalicelib.parts.autoscaling.spec import (
    Detached,
    Target,
    View,
    actions,
    by_path,
    entry_of,
    in_words,
    key_of,
    moved_by,
    normal_scaling,
    policies,
    resource_id,
    scheduled_limits,
    split,
)
from chalicelib.parts.autoscaling.steps import (
    DetachScaling,
    RaiseMinimum,
    RemoveScaling,
    RestoreMinimums,
    RestoreScaling,
    SetScaling,
)
from chalicelib.parts.autoscaling.timetable import is_over
from chalicelib.parts.part import Part, Reading


class AutoScaling(Part[Target, Detached]):
    block = "AutoScaling"
    stored_as = "scaling"
    memory = Detached
    steps = (DetachScaling, RestoreScaling, SetScaling, RemoveScaling, RaiseMinimum, RestoreMinimums)
    after_verification = False

    def shape(self, request: RequestShapes) -> Shape:
        return declared.shape(request)

    def faults(self, document: Json) -> Iterator[Fault]:
        return declared.faults(document)

    def refusals(self, document: Json) -> Iterator[Fault]:
        return refusals(document)

    def declared(self, document: Json) -> dict[str, Json]:
        return {key_of(entry): normal_scaling(entry) for entry in document.get(self.block, ())}

    def entries(self, wanted: Mapping[str, Json]) -> set[ManagedEntry]:
        found = set(map(entry_of, wanted))
        for key, body in wanted.items():
            found |= {entry_of(key, "action", name) for name in actions(body)}
            found |= {entry_of(key, "policy", name) for name in policies(body)}
        return found

    def requests(self, bodies: Mapping[str, Json]) -> dict[str, Json]:
        return {path: piece for key, body in bodies.items() for path, piece in by_path(key, body).items()}

    def bodies(self, live: Mapping[str, Target]) -> dict[str, Json]:
        return {key: target.body for key, target in live.items()}

    def remember(self, memory: Detached, live: Mapping[str, Target]) -> Detached:
        saved = {key: raised.saved for key, raised in memory.raised.items()}
        return memory.but(
            scheduled_limits=scheduled_limits(memory.scheduled_limits, {**live, **saved, **memory.detached})
        )

    def findings(self, view: View) -> Iterator[Finding]:
        yield from drift.findings(view)
        yield from drift.left_detached(view)

    def at_least(self, view: View, variant: str, count: int) -> Sequence[BaseStep]:
        return minimums.at_least(view, variant, count)

    def letting_go(self) -> Sequence[BaseStep]:
        return [RestoreMinimums()]

    def taken_along(self, view: View, dropped: Set[ManagedEntry]) -> list[str]:
        return [
            f"the undeclared {noun} {name} of {in_words(key)}"
            for key, target in {**view.live.items, **view.memory.detached}.items()
            if entry_of(key) in dropped
            for kind, noun, names in (
                ("policy", "scaling policy", policies),
                ("action", "scheduled action", actions),
            )
            for name in names(target.body)
            if entry_of(key, kind, name) not in dropped
        ]

    def around(self, view: View, loading: Plan) -> Plan:
        return detach.around(view, loading)

    def plan(self, view: View, so_far: Plan) -> Plan:
        return plan.plan(view, so_far)

    def fingerprints(self, endpoint: str, hosts: Sequence[str], live: Reading[Target]) -> dict[str, str]:
        return {
            resource_key(listing, resource_id(endpoint, key)): fingerprint
            for key in hosts
            for listing, fingerprint in (
                live.items[key].fingerprints if key in live.items else {"target": ABSENT}
            ).items()
        }

    def adopt(self, live: Reading[Target], at: datetime) -> tuple[object, list[str]]:
        block = []
        for key, target in live.items.items():
            kind, name = split(key)
            current = [action for action in actions(target.body).values() if not is_over(action, at)]
            field = "InferenceComponentName" if kind == COMPONENT else "VariantName"
            block.append({field: name, **target.body, "ScheduledActions": current})
        return block, []

    def following(
        self, own: Mapping[str, Json], other: Mapping[str, Json], own_hosts: Set[str], other_hosts: Set[str]
    ) -> dict[str, Json]:
        """A target stays with its variant or component where only one of the two has that."""
        return {key: body for key, body in own.items() if key in own_hosts - other_hosts} | {
            key: body for key, body in other.items() if key not in other_hosts - own_hosts
        }

    def moves(self, live: Mapping[str, Target], memory: Detached) -> set[VariantCapacity | str]:
        return {moved_by(key, target) for key, target in {**live, **memory.detached}.items()}


AUTOSCALING = AutoScaling()
