"""What AWS said about one endpoint, and about everything it refers to, in one look."""

from datetime import datetime
from typing import Any

from chalicelib.core.resources.component import Component
from chalicelib.core.resources.content import Content, named_models
from chalicelib.core.resources.endpoint import Endpoint, Resource
from chalicelib.core.resources.kinds import COMPONENT, VARIANT
from chalicelib.core.resources.packages import Package, Version, in_group
from chalicelib.core.resources.sources import Sort, Source, Stored
from chalicelib.core.values import Json, Value, digest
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
    component_owners: dict[str, str] = {}
    """For each declared component whose name is taken, the other endpoint that has it."""
    parts: dict[str, Any] = {}
    """Each part's `Reading`, by its `stored_as`."""
    alarms: dict[str, str] = {}
    """The state of each alarm that `Verify` names, if it exists."""
    sources: dict[str, Stored] = {}
    """What S3 and ECR hold, by each source's key."""
    off_stage: dict[str, str] = {}
    """The versions that have left the life-cycle stage which is tracked, each with its stage now."""
    traffic: dict[str, float] = {}
    """The requests a minute that each variant or component has lately had, where a plan may need that."""
    gates: GateFacts = GateFacts()
    unread: str | None = None
    """Why something that a rollback can do without could not be read: tags, alarms, scaling or the registry."""

    @property
    def incomplete(self) -> str | None:
        unread = (stored.unwatched for stored in self.sources.values() if stored.passing)
        return next((one.incomplete for one in self.parts.values() if one.incomplete), next(unread, None))

    def stored(self, source: Source) -> Stored | None:
        """None if it was not asked for. A deleted package is a rejected version, so it is not judged here."""
        if source.sort is not Sort.PACKAGE:
            return self.sources.get(source.key)
        package = self.packages.get(source.address)
        # One that has nothing to load yet may be given its specification later.
        if not (package and package.created and (package.image or package.model_data or package.additional)):
            return None
        content = [package.image, package.model_data, *(one.address for one in package.sources)]
        return Stored(version=digest(content), written=package.created)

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
        names = named_models(config.body).values()
        return Content(config=config.body, models={name: self.model_body(name) for name in names})

    def lost_approval(self, package: str) -> bool:
        if package not in self.packages:
            listed = [versions for group, versions in self.approved.items() if in_group(package, group)]
            return any(all(v.arn.lower() != package.lower() for v in versions) for versions in listed)
        found = self.packages[package]
        return found is None or not found.approved

    def withdrawn(self, package: str | None) -> str | None:
        """What has become of a package that should no longer serve, in words that follow its name."""
        if package and self.lost_approval(package):
            return "was deleted" if self.packages.get(package, True) is None else "is no longer approved"
        stage = self.off_stage.get((package or "").lower())
        return stage and f"has moved to the stage {stage}"
