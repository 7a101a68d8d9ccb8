"""What AWS said about one endpoint, and about everything it refers to, in one look."""

from datetime import datetime
from typing import Any

from chalicelib.core.resources.component import Component
from chalicelib.core.resources.content import Content, slots
from chalicelib.core.resources.endpoint import Endpoint, Resource
from chalicelib.core.resources.kinds import COMPONENT, VARIANT
from chalicelib.core.resources.packages import Package, Version, in_group
from chalicelib.core.values import Json, Value
from chalicelib.gates.facts import GateFacts
from chalicelib.parts.part import Live, Part, Reading


class Observation(Value):
    """None stands for a resource that AWS said does not exist. A read that failed gives no observation."""

    at: datetime
    endpoint: Endpoint | None = None
    tags: dict[str, str] = {}
    configs: dict[str, Resource | None] = {}
    models: dict[str, Resource | None] = {}
    approved: dict[str, tuple[Version, ...]] = {}
    """For each tracked group, lowest version first."""
    packages: dict[str, Package | None] = {}
    components: dict[str, Component] = {}
    parts: dict[str, Any] = {}
    """Each part's `Reading`, by its `stored_as`."""
    alarms: dict[str, str] = {}
    """The state of each alarm that `Verify` names, if it exists."""
    gates: GateFacts = GateFacts()
    unread: str | None = None
    """Why something that a rollback can do without could not be read: tags, alarms, scaling or the registry."""

    @property
    def incomplete(self) -> str | None:
        return next((reading.incomplete for reading in self.parts.values() if reading.incomplete), None)

    @property
    def hosts(self) -> list[str]:
        variants = self.endpoint.variants if self.endpoint else ()
        return [
            *(f"{VARIANT}/{one.name}" for one in variants),
            *(f"{COMPONENT}/{n}" for n in self.components),
        ]

    def of(self, part: Part[Live, Any]) -> Reading[Live]:
        return self.parts.get(part.stored_as) or Reading()

    def model_body(self, name: str) -> Json | None:
        model = self.models.get(name)
        return model.body if model else None

    def content(self, config_name: str) -> Content | None:
        """What an endpoint would load from this config now."""
        if not (config := self.configs.get(config_name)):
            return None
        names = slots(config.body).values()
        return Content(config=config.body, models={name: self.model_body(name) for name in names})

    def lost_approval(self, package: str) -> bool:
        if package not in self.packages:
            listed = [versions for group, versions in self.approved.items() if in_group(package, group)]
            return any(all(v.arn.lower() != package.lower() for v in versions) for versions in listed)
        found = self.packages[package]
        return found is None or not found.approved
