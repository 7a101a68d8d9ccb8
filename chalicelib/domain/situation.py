"""What is remembered about an endpoint and what was just seen of it, read together."""

from collections.abc import Callable, Sequence, Set
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

from chalicelib.core.changes.rollout import Pass, Scope
from chalicelib.core.documents.difference import Difference
from chalicelib.core.documents.normal_form import COMPONENTS, containers, variants
from chalicelib.core.resources.component import ComponentRecord
from chalicelib.core.resources.content import Content, named_models
from chalicelib.core.resources.endpoint import EndpointStatus, Resource
from chalicelib.core.resources.kinds import ManagedEntry
from chalicelib.core.resources.naming import INSTALLATION_TAG, Namer
from chalicelib.core.resources.packages import Package, artifact_of, describe_model, package_of
from chalicelib.core.resources.serving_record import ServingRecord
from chalicelib.core.resources.traffic import Capacity, VariantCapacity, weights, with_values
from chalicelib.core.values import Json
from chalicelib.domain.declaration.revision import NOTHING, Revision
from chalicelib.domain.desired.resolve import owners_config
from chalicelib.domain.observation import Observation
from chalicelib.domain.state.serving import GoodRevision
from chalicelib.domain.state.state import State
from chalicelib.gates import rollout_wait
from chalicelib.gates.gate import Wait
from chalicelib.parts import PARTS
from chalicelib.parts.part import Live, Memory, Part, PartView


class Earlier(NamedTuple):
    good: GoodRevision
    revision: Revision | None
    """None if its stored content is lost."""

    @property
    def weights(self) -> dict[str, float]:
        """The weights that it served with."""
        return self.good.weights or (weights(self.revision.config) if self.revision else {})


def source_of(model: Json) -> str | None:
    """Its package, or else its first artifact. Models that differ in this are never the same."""
    return package_of(model) or artifact_of(next(iter(containers(model)), {}))


@dataclass(frozen=True)
class Situation:
    state: State
    seen: Observation
    installation: str
    earlier: Sequence[Earlier] = ()
    """The good revisions in full. They are read only when there may be a rollback."""
    despite_freeze: bool = False
    """Whether a freeze is in force, and the request that is being decided may pass it."""

    def then(self, change: Callable[["Situation"], State]) -> "Situation":
        return self.with_state(change(self))

    def with_state(self, state: State) -> "Situation":
        return replace(self, state=state)

    @property
    def ignored(self) -> Sequence[str]:
        return self.state.declaration.ignored

    @property
    def taken(self) -> Sequence[str]:
        return self.state.running.taken if self.state.running else ()

    @property
    def halvings(self) -> int:
        return self.state.running.halvings if self.state.running else 0

    def wait_for(self, passes: Set[Pass], *, starting: bool = False) -> Wait | None:
        facts = self.seen.gates.but(own_freeze=self.state.controls.freeze)
        return rollout_wait(passes, facts, self.seen.at, starting=starting)

    def view(
        self, part: Part[Live, Memory], revision: Revision | None, scope: Scope | None = None
    ) -> PartView[Live, Memory]:
        state, target = self.state, revision or NOTHING
        return PartView(
            at=self.seen.at,
            endpoint=self.seen.endpoint,
            steady=self.steady,
            live=self.seen.of(part),
            memory=state.parts.memory_of(part),
            described=state.parts.described,
            ignored=self.ignored,
            wanted=target.items_of(part),
            applied=(state.applied or NOTHING).items_of(part),
            removed=self.taken_out(revision) if revision else set(),
            config=target.config,
            served_config=self.served.config if self.served else None,
            tags=target.tags,
            applied_tags=(state.applied or target).tags,
            namer=self.namer(target),
            taken=self.taken,
            must_detach=state.running.must_detach if state.running else (),
            corrects=partial(self.corrects, scope or Scope()),
        )

    @cached_property
    def scaled(self) -> set[VariantCapacity | str]:
        """The capacities of variants, and the components by name, whose counts a part moves."""
        memory_of = self.state.parts.memory_of
        return {one for part in PARTS for one in part.moves(self.seen.of(part).items, memory_of(part))}

    @cached_property
    def models_by_source(self) -> dict[str | None, list[tuple[str, Resource]]]:
        found: dict[str | None, list[tuple[str, Resource]]] = {}
        for name, model in self.seen.models.items():
            if model:
                found.setdefault(source_of(model.body), []).append((name, model))
        return found

    @cached_property
    def model_names_taken(self) -> set[str]:
        return {*self.taken, *(name for name, model in self.seen.models.items() if model)}

    @cached_property
    def loaded_as(self) -> dict[str, tuple[ServingRecord | ComponentRecord, str]]:
        """The first record, and the slot in it, of each model that is loaded."""
        return {
            name: (record, slot)
            for record in reversed(self.state.serving.loaded)
            if record.content
            for slot, name in reversed(named_models(record.content.config).items())
        }

    @cached_property
    def loaded_packages(self) -> dict[str, Package]:
        return {
            arn: one for record in reversed(self.state.serving.loaded) for arn, one in record.packages.items()
        }

    @cached_property
    def served(self) -> Content | None:
        """What was loaded, with the weights and counts that are live now."""
        record, endpoint = self.state.serving.record, self.seen.endpoint
        if not (record and record.content and endpoint):
            return None
        return record.content.but(
            config=with_values(record.content.config, endpoint.weights, endpoint.capacities)
        )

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
    def self_moving(self) -> frozenset[VariantCapacity]:
        """The capacities that are AWS's to move: by a scaler, or down to zero where that is allowed."""
        moving = {one for one in self.scaled if isinstance(one, VariantCapacity)}
        config = self.served.config if self.served else {}
        live = self.seen.endpoint.capacities if self.seen.endpoint else {}
        for _, variant in variants(config):
            place = VariantCapacity(variant["VariantName"], Capacity.INSTANCES)
            may_rest = "AsyncInferenceConfig" in config or "ModelName" not in variant
            managed = variant.get("ManagedInstanceScaling", {}).get("Status") == "ENABLED"
            if managed or (may_rest and live.get(place) == 0):
                moving.add(place)
        return frozenset(moving)

    @property
    def own_failed_creation(self) -> bool:
        return self.state.serving.creating and self.seen.tags.get(INSTALLATION_TAG) == self.installation

    @property
    def steady(self) -> bool:
        """Whether the endpoint is there to be judged: it exists, has not failed, and is not changing config."""
        endpoint = self.seen.endpoint
        return endpoint is not None and endpoint.status != EndpointStatus.FAILED and not endpoint.moving

    def expected(self, revision: Revision) -> Content:
        """What the endpoint should serve for this revision, given what the declaration ignores."""
        return self._expected(revision.endpoint_content(), self.served)

    def expected_component(self, revision: Revision, name: str) -> Content:
        record = self.state.serving.components.get(name)
        return self._expected(revision.component_content(name), record.content if record else None)

    def as_served(self, expected: Content) -> Content:
        """A config's or a component's content, with what AWS filled in on the one that serves."""
        if names := expected.config.get(COMPONENTS):
            part = self.state.serving.components.get(next(iter(names)))
            return expected.completed(part.content, part.filled) if part else expected
        record = self.state.serving.record
        if record is None or self.state.declaration.config_led:
            return expected
        return expected.completed(record.content, record.filled)

    def unlike_served(self, expected: Content) -> list[Difference]:
        """How what serves differs from this config or component. Empty if what serves is not known."""
        if names := expected.config.get(COMPONENTS):
            part = self.state.serving.components.get(next(iter(names)))
            served = part.content if part else None
        else:
            served = self.served
        return self.as_served(expected).differences(served) if served else []

    def strayed(self, revision: Revision) -> list[Content]:
        """What the endpoint and its components are known to serve in place of this revision's content."""
        pairs = [(self.expected(revision), self.served)] if self.served else []
        pairs += [
            (self.expected_component(revision, name), record.content)
            for name, record in self.state.serving.components.items()
            if name in revision.components
        ]
        return [served for expected, served in pairs if served.known and self.unlike_served(expected)]

    def taken_out(self, target: Revision) -> set[ManagedEntry]:
        """The entries that a rollout to this revision removes. One that is only waiting its turn stays."""
        state = self.state
        waiting = state.declaration.outline.entries - (state.applied or NOTHING).entries
        return set(state.parts.managed) - target.entries - waiting

    def corrects(self, scope: Scope, path: str) -> bool:
        """Whether a rollout mends this part's drift, and not only what its revision changes."""
        failed_before = self.state.parts.error_at(path) is not None
        return (
            (scope.content and not scope.everything) or scope.recreate if failed_before else scope.everything
        )

    def _expected(self, content: Content, served: Content | None) -> Content:
        loaded: dict[str, Json | None] = served.models if served else {}
        models = {n: body or loaded.get(n) or self.seen.model_body(n) for n, body in content.models.items()}
        state = self.state
        kept = content.but(models=models).keeping_ignored(served, state.declaration.ignored)
        # An approval or a request is about the model itself, so no pattern keeps the old one in its place.
        chosen = [
            key
            for key in kept.models
            if key in models and (key in state.declaration.tracks or key in state.spec.pins.models)
        ]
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
        return Namer(
            installation=self.installation,
            endpoint=self.state.name,
            user_tags=revision.tags,
            salt=self.state.salt,
        )
