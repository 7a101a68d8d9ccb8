"""What a user wants of one endpoint."""

from collections.abc import Sequence
from enum import StrEnum
from functools import cached_property
from typing import Any

from chalicelib.core.documents.normal_form import COMPONENTS, normal_config, normal_model
from chalicelib.core.resources.component import normal_component
from chalicelib.core.values import Json, Value
from chalicelib.domain.declaration.revision import Revision
from chalicelib.gates.gate import After, Window
from chalicelib.gates.window import window_of
from chalicelib.parts import PARTS


class Mode(StrEnum):
    MANAGE = "manage"
    OBSERVE = "observe"


class Track(Value):
    group: str
    version: int | None = None
    stage: str | None = None
    stage_status: str | None = None


class Declaration(Value):
    """Reads a document that was validated when it was accepted, and is never validated again."""

    document: Json

    @classmethod
    def implied(cls, name: str) -> "Declaration":
        """How an endpoint that nobody declared is watched."""
        return cls(document={"EndpointName": name, "Policy": {"Mode": Mode.OBSERVE.value}})

    @property
    def name(self) -> str:
        return str(self.document["EndpointName"])

    @property
    def config_led(self) -> bool:
        return "EndpointConfig" not in self.document

    @property
    def config(self) -> Json:
        return normal_config(self.document.get("EndpointConfig", {}))

    @cached_property
    def outline(self) -> Revision:
        """Its revision, but for the models."""
        document = self.document
        return Revision(
            config=self.config,
            models={},
            components={name: normal_component(body) for name, body in document.get(COMPONENTS, {}).items()},
            tags=self.tags,
            parts={part.stored_as: part.declared(document) for part in PARTS},
        )

    @cached_property
    def others_models(self) -> list[str]:
        """The models that it names without defining them."""
        return sorted(set(self.outline.model_keys.values()) - self.model_entries.keys())

    def component_strategy(self, name: str) -> Json | None:
        strategy: Json | None = self.document.get(COMPONENTS, {}).get(name, {}).get("DeploymentConfig")
        return strategy

    @cached_property
    def model_entries(self) -> dict[str, Json]:
        """What is declared for each key. A component with a container of its own has an entry like a model's."""
        entries = dict(self.document.get("Models", {}))
        for slot in self.outline.slots:
            if slot.has_own_container and slot.build:
                track = self.document[COMPONENTS][slot.host].get("Track")
                entries[slot.key] = slot.build | ({"Track": track} if track else {})
        return entries

    @cached_property
    def own_containers(self) -> set[str]:
        """The keys that are components' and not models'."""
        return {slot.key for slot in self.outline.slots if slot.has_own_container}

    @cached_property
    def tracks(self) -> dict[str, Track]:
        return {
            key: Track(
                group=entry["Track"]["ModelPackageGroupName"],
                version=entry["Track"].get("Version"),
                stage=entry["Track"].get("ModelLifeCycle", {}).get("Stage"),
                stage_status=entry["Track"].get("ModelLifeCycle", {}).get("StageStatus"),
            )
            for key, entry in self.model_entries.items()
            if "Track" in entry
        }

    def model(self, key: str, package: str | None = None) -> Json:
        """The model under this key; for a tracked one, as it would be with this package."""
        model = normal_model({k: v for k, v in self.model_entries[key].items() if k != "Track"})
        if package:
            model["PrimaryContainer"] = model.get("PrimaryContainer", {}) | {"ModelPackageName": package}
        return model

    @property
    def tags(self) -> dict[str, str]:
        return dict(self.document.get("Tags", {}))

    @property
    def mode(self) -> Mode:
        return Mode(self._policy("Mode", Mode.MANAGE))

    @property
    def manages(self) -> bool:
        return self.mode is Mode.MANAGE

    @property
    def heals(self) -> bool:
        return self.manages and self._policy("OnDrift") == "heal"

    @property
    def rolls_back_rejected(self) -> bool:
        return self.manages and self._policy("OnRejection") == "rollback"

    @property
    def holds_approvals(self) -> bool:
        return bool(self._policy("OnApproval") == "hold")

    @property
    def after(self) -> tuple[After, ...]:
        given = self._policy("After") or []
        return tuple(
            After(endpoint=one["EndpointName"], seconds=one.get("SoakSeconds", 0), stack=one.get("Stack"))
            for one in (given if isinstance(given, list) else [given])
        )

    @property
    def window(self) -> Window | None:
        return window_of(block) if (block := self._policy("Window")) else None

    @property
    def verify(self) -> Json:
        """A bare `Metrics` is an empty one, and `false` is none."""
        declared = self._policy("Verify", {})
        return {
            key: {} if value in (None, True) and key == "Metrics" else value
            for key, value in declared.items()
            if value is not False
        }

    @property
    def judges_traffic(self) -> bool:
        return self.manages and self._policy("Verify", {}).get("Metrics") is not False

    @property
    def strategy(self) -> Json | None:
        """None keeps the endpoint's last one, and an empty one means all at once."""
        return self.document.get("DeploymentConfig")

    @property
    def strategies(self) -> dict[str, Json]:
        """The endpoint's and its components', where they are given."""
        each = {
            f"{COMPONENTS}.{name}": self.component_strategy(name)
            for name in self.document.get(COMPONENTS, {})
        }
        return {path: one for path, one in (each | {"Endpoint": self.strategy}).items() if one is not None}

    @property
    def takes_over(self) -> bool:
        return bool(self._policy("TakeOver"))

    @property
    def ignored(self) -> Sequence[str]:
        return tuple(self._policy("Ignore", ()))

    @property
    def slack_channel(self) -> str:
        return str(self._policy("SlackChannel", "default"))

    def _policy(self, field: str, default: Any = None) -> Any:
        return self.document.get("Policy", {}).get(field, default)
