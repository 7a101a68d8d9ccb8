"""What a person's rollout or rollback fixed, overriding the declaration."""

from typing import Any

from chalicelib.core.documents.difference import canonical
from chalicelib.core.resources.packages import describe_model
from chalicelib.core.resources.traffic import weights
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
    config: Revision | None = None
    """The revision whose config and components a rollback restored."""

    @property
    def summary(self) -> dict[str, Any]:
        models = {key: describe_model(pin.model) for key, pin in self.models.items()}
        pinned = {"models": models, "weights": self.weights, "config": self.config and self.config.id}
        return {kind: value for kind, value in pinned.items() if value}

    def surviving(self, old: Declaration, new: Declaration) -> "Pins":
        """The pins on whatever the new declaration leaves as it was."""
        if old.config_led != new.config_led:
            return Pins()
        same_config = canonical(old.outline.frame) == canonical(new.outline.frame)
        config = self.config if same_config else None
        return Pins(
            models={
                key: pin
                for key, pin in self.models.items()
                if _entry(old, key) == _entry(new, key) and (key in new.model_entries or config)
            },
            weights=self.weights if weights(old.config) == weights(new.config) else None,
            owners_weights=self.owners_weights,
            config=config,
        )


def _entry(declaration: Declaration, key: str) -> object:
    return key in declaration.model_entries and (declaration.model(key), declaration.tracks.get(key))
