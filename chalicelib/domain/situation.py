"""What is remembered about an endpoint and what was just seen of it, read together."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from chalicelib.domain.content import Content
from chalicelib.domain.dials import Capacity, Dial, turned
from chalicelib.domain.difference import Difference
from chalicelib.domain.gates import Freeze, in_force
from chalicelib.domain.good_revisions import Earlier
from chalicelib.domain.naming import INSTALLATION_TAG, Namer
from chalicelib.domain.normal import COMPONENTS, variants
from chalicelib.domain.observation import EndpointStatus, Observation
from chalicelib.domain.packages import describe_model
from chalicelib.domain.parts.scaling import scaled_dials
from chalicelib.domain.resolve import owners_config
from chalicelib.domain.revision import Revision
from chalicelib.domain.rollout import Ask
from chalicelib.domain.state import State
from chalicelib.domain.values import Json


@dataclass(frozen=True)
class Situation:
    state: State
    seen: Observation
    installation: str
    earlier: Sequence[Earlier] = ()
    """The good revisions in full. They are read only when there may be a rollback."""

    def with_state(self, state: State) -> "Situation":
        return replace(self, state=state)

    @cached_property
    def served(self) -> Content | None:
        """What was loaded, with the weights and counts that are live now."""
        record, endpoint = self.state.record, self.seen.endpoint
        if not (record and record.content and endpoint):
            return None
        return record.content.but(config=turned(record.content.config, endpoint.weights, endpoint.capacities))

    @cached_property
    def named(self) -> Content | None:
        """What the endpoint would load if it read its config again."""
        return self.seen.content(self.config_name or "")

    @property
    def config_name(self) -> str | None:
        if self.state.declaration.config_led:
            return owners_config(self.state, self.seen)
        return self.seen.endpoint.config if self.seen.endpoint else None

    @cached_property
    def self_moving(self) -> frozenset[Dial]:
        """The capacities that are AWS's to move: by a scaler, or down to zero where that is allowed."""
        dials = scaled_dials(self.seen.scaling | self.state.detached)
        config = self.served.config if self.served else {}
        live = self.seen.endpoint.capacities if self.seen.endpoint else {}
        for _, variant in variants(config):
            dial = Dial(variant["VariantName"], Capacity.INSTANCES)
            may_rest = "AsyncInferenceConfig" in config or "ModelName" not in variant
            managed = variant.get("ManagedInstanceScaling", {}).get("Status") == "ENABLED"
            if managed or (may_rest and live.get(dial) == 0):
                dials.add(dial)
        return frozenset(dials)

    @property
    def own_failed_creation(self) -> bool:
        return self.state.creating and self.seen.tags.get(INSTALLATION_TAG) == self.installation

    @property
    def steady(self) -> bool:
        """Whether the endpoint is there to be judged: it exists, has not failed, and is not changing config."""
        endpoint = self.seen.endpoint
        return endpoint is not None and endpoint.status != EndpointStatus.FAILED and not endpoint.moving

    @property
    def freeze(self) -> Freeze | None:
        return in_force(self.seen.at, self.state.freeze, self.seen.gates.freeze)

    def is_scaled(self, key: str) -> bool:
        return key in self.seen.scaling or key in self.state.detached

    def expected(self, revision: Revision) -> Content:
        """What the endpoint should serve for this revision, given what the declaration ignores."""
        return self._expected(revision.endpoint_content(), self.served)

    def expected_component(self, revision: Revision, name: str) -> Content:
        record = self.state.components.get(name)
        return self._expected(revision.component_content(name), record.content if record else None)

    def as_served(self, expected: Content) -> Content:
        """A config's or a component's content, with what AWS filled in on the one that serves."""
        if names := expected.config.get(COMPONENTS):
            part = self.state.components.get(next(iter(names)))
            return expected.completed(part.content, part.filled) if part else expected
        record = self.state.record
        if record is None or self.state.declaration.config_led:
            return expected
        return expected.completed(record.content, record.filled)

    def unlike_served(self, expected: Content) -> list[Difference]:
        """How what serves differs from this config or component. Empty if what serves is not known."""
        if names := expected.config.get(COMPONENTS):
            part = self.state.components.get(next(iter(names)))
            served = part.content if part else None
        else:
            served = self.served
        return self.as_served(expected).differences(served) if served else []

    def strayed(self, revision: Revision) -> list[Content]:
        """What the endpoint and its components are known to serve in place of this revision's content."""
        pairs = [(self.expected(revision), self.served)] if self.served else []
        pairs += [
            (self.expected_component(revision, name), record.content)
            for name, record in self.state.components.items()
            if name in revision.components
        ]
        return [served for expected, served in pairs if served.known and self.unlike_served(expected)]

    def taken_out(self, target: Revision) -> set[str]:
        """The entries that a rollout to this revision removes. One that is only waiting its turn stays."""
        state = self.state
        waiting = state.declaration.outline.entries - (state.applied.entries if state.applied else set())
        return set(state.managed) - target.entries - waiting

    def corrects(self, ask: Ask, path: str) -> bool:
        """Whether a rollout mends this part's drift, and not only what its revision changes."""
        failed_before = self.state.part_error(path) is not None
        return (ask.content and not ask.everything) or ask.recreate if failed_before else ask.everything

    def _expected(self, content: Content, served: Content | None) -> Content:
        loaded: dict[str, Json | None] = served.models if served else {}
        models = {n: body or loaded.get(n) or self.seen.model_body(n) for n, body in content.models.items()}
        state = self.state
        kept = content.but(models=models).keeping_ignored(served, state.declaration.ignored)
        # An approval or a request is about the model itself, so no pattern keeps the old one in its place.
        chosen = (
            (state.declaration.tracks.keys() | state.pins.models.keys()) & kept.models.keys() & models.keys()
        )
        before = state.applied.models if state.applied else {}
        new = {
            key: models[key]
            for key in chosen
            if describe_model(models[key]) != describe_model(before.get(key))
        }
        lost = {
            key: model
            for key, model in new.items()
            if describe_model(model) != describe_model(kept.models[key])
        }
        return kept.but(models=kept.models | lost)

    def namer(self, revision: Revision) -> Namer:
        return Namer(installation=self.installation, endpoint=self.state.name, user_tags=revision.tags)
