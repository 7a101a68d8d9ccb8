"""What a person's rollout or rollback fixed, overriding the declaration."""

from collections.abc import Container
from typing import Any

from chalicelib.core.documents.difference import canonical
from chalicelib.core.resources.packages import describe_model
from chalicelib.core.resources.traffic import Capacity, VariantCapacity, capacities, weights, with_values
from chalicelib.core.values import Json, Value
from chalicelib.domain.declaration.declaration import Declaration
from chalicelib.domain.declaration.revision import Revision


class ModelPin(Value):
    model: Json
    newest_version: int = 0
    """The highest approved version when the pin was set. Only a later one is news."""


class Pins(Value):
    models: dict[str, ModelPin] = {}
    weights: dict[str, float] | None = None
    owners_weights: dict[str, float] | None = None
    """For a config-led endpoint, its config's weights when ours were pinned. The pin ends when they change."""
    counts: dict[str, int] = {}
    """The instances that a ramp gave its variant. They last no longer than pinned weights."""
    config: Revision | None = None
    """The revision whose config and components a rollback restored."""

    @property
    def summary(self) -> dict[str, Any]:
        models = {key: describe_model(pin.model) for key, pin in self.models.items()}
        pinned = {"models": models, "weights": self.weights, "config": self.config and self.config.id}
        counts = {"counts": self.counts} if self.weights else {}
        return {kind: value for kind, value in {**pinned, **counts}.items() if value}

    def traffic_on(self, config: Json) -> Json:
        counts = {
            place: max(count, self.counts.get(place.variant, 0))
            for place, count in capacities(config).items()
            if place.capacity is Capacity.INSTANCES
        }
        return with_values(config, self.weights, counts) if self.weights else with_values(config, {}, {})

    def after_ramp(
        self, final: dict[str, float], grown: dict[str, int], owners: dict[str, float] | None
    ) -> "Pins":
        counts = (self.counts if self.weights else {}) | grown
        return self.but(weights=final, counts=counts, owners_weights=self.owners_weights or owners)

    def without(self, keys: Container[str], *, weights: bool) -> "Pins":
        rest = self.but(models={key: pin for key, pin in self.models.items() if key not in keys})
        return rest.but(weights=None, owners_weights=None, counts={}) if weights else rest

    def surviving(self, old: Declaration, new: Declaration) -> "Pins":
        """The pins on whatever the new declaration leaves as it was."""
        if old.config_led != new.config_led:
            return Pins()
        same_config = canonical(old.outline.layout) == canonical(new.outline.layout)
        config = self.config if same_config else None
        return Pins(
            models={
                key: pin
                for key, pin in self.models.items()
                if _entry(old, key) == _entry(new, key) and (key in new.model_entries or config)
            },
            weights=self.weights if weights(old.config) == weights(new.config) else None,
            owners_weights=self.owners_weights,
            counts={
                name: count
                for name, count in self.counts.items()
                if weights(old.config) == weights(new.config) and _count(old, name) == _count(new, name)
            },
            config=config,
        )


def _count(declaration: Declaration, variant: str) -> int | None:
    return capacities(declaration.config).get(VariantCapacity(variant, Capacity.INSTANCES))


def _entry(declaration: Declaration, key: str) -> object:
    return key in declaration.model_entries and (declaration.model(key), declaration.tracks.get(key))
