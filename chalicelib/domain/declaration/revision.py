"""A declaration with nothing left open: exactly what would be deployed."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from functools import cached_property
from itertools import chain, count
from typing import Any

from pydantic import Field, SerializerFunctionWrapHandler, model_serializer, model_validator

from chalicelib.core.documents.difference import Difference, canonical, differences, keeping_ignored, nodes
from chalicelib.core.documents.normal_form import COMPONENTS
from chalicelib.core.documents.path import ROOT
from chalicelib.core.documents.secrets import masked, secrets_in
from chalicelib.core.resources.component import base_of, component_content, copies, without_copies
from chalicelib.core.resources.content import Content, named_models, renamed
from chalicelib.core.resources.kinds import COMPONENT, VARIANT, ManagedEntry, component_entry
from chalicelib.core.resources.packages import describe_model, package_of
from chalicelib.core.resources.slots import Slot, origin_of, slots_of, with_own_containers
from chalicelib.core.resources.traffic import capacities, weights, with_traffic_of, without_weights_and_counts
from chalicelib.core.values import Json, Value, digest
from chalicelib.parts import PARTS
from chalicelib.parts.part import Part

# An id is public, so a later part counts towards it only where it is used.
_IN_EVERY_ID = ("scaling", "monitors")


class Revision(Value):
    """Its *combination* is what needs models to be loaded. Its *settings* are the rest, which change in place:
    weights, counts, tags and parts.
    """

    config: Json
    """Names each model by its key in `models`, or else by the name that somebody else gave it."""
    models: dict[str, Json]
    components: dict[str, Json] = {}
    versions: dict[str, str] = {}
    """For each adapter that has its artifact from a package, that package."""
    tags: dict[str, str] = {}
    parts: dict[str, dict[str, Json]] = {}
    """The items of each part that has any, by its `stored_as`."""
    salt: str = Field(default="", repr=False, exclude_if=lambda salt: not salt)
    """Keeps the id of a revision with secrets from confirming a guess at them."""

    @model_validator(mode="before")
    @classmethod
    def _gather_parts(cls, given: Any) -> Any:
        """In the table each part is a field of its own."""
        if not isinstance(given, dict):
            return given
        parts = {part.stored_as: given.get(part.stored_as) for part in PARTS} | given.get("parts", {})
        return given | {"parts": {name: items for name, items in parts.items() if items}}

    @model_serializer(mode="wrap")
    def _spread_parts(self, dump: SerializerFunctionWrapHandler) -> Json:
        fields: Json = dump(self)
        parts = fields.pop("parts")
        return fields | {part.stored_as: parts.get(part.stored_as, {}) for part in PARTS}

    def items_of(self, part: Part[Any, Any]) -> dict[str, Json]:
        return self.parts.get(part.stored_as, {})

    @cached_property
    def id(self) -> str:
        return digest([self.combination_id, self.settings_id, *filter(None, [self.secrets and self.salt])])

    @cached_property
    def secrets(self) -> set[str]:
        return set(
            secrets_in([list(self.models.values()), list(self.components.values()), self.parts]).values()
        )

    @cached_property
    def frame(self) -> Json:
        """The config and the components, without their settings."""
        components = {name: without_copies(body) for name, body in self.components.items()}
        return without_weights_and_counts(self.config) | {COMPONENTS: components}

    @cached_property
    def model_keys(self) -> dict[str, str]:
        return named_models(self.config | {COMPONENTS: self.components})

    @cached_property
    def slots(self) -> list[Slot]:
        whole = Content.model_construct(
            config=self.config | {COMPONENTS: self.components}, models=dict(self.models)
        )
        return list(slots_of(whole, {}, self.versions))

    @cached_property
    def slot_keys(self) -> dict[str, str]:
        """Each slot's key, by its path."""
        return {slot.path: slot.key for slot in self.slots}

    @cached_property
    def builds(self) -> dict[str, Json]:
        """By key. A model that is somebody else's is only a name here."""
        return {slot.key: slot.build for slot in self.slots if slot.build}

    @cached_property
    def origins(self) -> set[str]:
        return set(map(origin_of, self.builds.values()))

    @cached_property
    def layout(self) -> Json:
        """The frame without the builds that components define themselves."""
        own = {slot.host for slot in self.slots if slot.has_own_container}
        bodies = self.frame[COMPONENTS].items()
        return self.frame | {
            COMPONENTS: {n: with_own_containers(b, None) if n in own else b for n, b in bodies}
        }

    @cached_property
    def fields(self) -> dict[str, Any]:
        """All that it takes loading to change, by path."""
        config = {field: value for field, value in self.frame.items() if field != COMPONENTS}
        return dict(
            nodes({"EndpointConfig": config, COMPONENTS: self.frame[COMPONENTS], "Models": self.models})
        )

    @cached_property
    def combination_id(self) -> str:
        return self._loaded_id(self.frame)

    @cached_property
    def fleet_id(self) -> str:
        """Like `combination_id`, for the endpoint without its components."""
        return self._loaded_id(without_weights_and_counts(self.config))

    @cached_property
    def parts_id(self) -> str:
        """Like `id`, for all but the endpoint's own config and models."""
        return self.but(config={}).id

    @cached_property
    def config_id(self) -> str:
        """Like `combination_id`, but blind to the content of our own builds."""
        return digest(canonical(renamed(self.layout, lambda _, key: key in self.models or key)))

    @cached_property
    def settings_id(self) -> str:
        counts = sorted(capacities(self.config).items()), {n: copies(c) for n, c in self.components.items()}
        parts = [self.items_of(p) for p in PARTS if self.items_of(p) or p.stored_as in _IN_EVERY_ID]
        return digest([weights(self.config), counts, self.tags, *map(canonical, parts)])

    @cached_property
    def model_ids(self) -> set[str]:
        """Every way in which a block can name one of these models."""
        return self.origins | set(map(content_id, self.builds.values()))

    @property
    def summary(self) -> dict[str, str]:
        return {
            s.key: describe_model(s.build) if s.build else f"the existing model {s.key}" for s in self.slots
        }

    @cached_property
    def entries(self) -> set[ManagedEntry]:
        return set(map(component_entry, self.components)).union(*(p.entries(self.items_of(p)) for p in PARTS))

    def attaches_to(self, host: str) -> bool:
        """Whether a part, such as autoscaling, has an item for this variant or component."""
        return any(host in items for items in self.parts.values())

    def slots_on(self, host: str) -> list[Slot]:
        return self._by_host.get(host, [])

    def holds(self, slot: Slot) -> bool:
        """Whether that variant or component has this very build here too."""
        return any((one.origin, one.build) == (slot.origin, slot.build) for one in self.slots_on(slot.host))

    def origins_on(self, *hosts: str) -> set[str]:
        return {slot.origin for host in hosts for slot in self.slots_on(host) if slot.build}

    def build_for(self, slot: Slot) -> Json | None:
        """What it has in the place of another revision's slot, or failing that under the same key."""
        return self.builds.get(self.slot_keys.get(slot.path, slot.key))

    @cached_property
    def packages(self) -> set[str]:
        return {arn.lower() for arn in self.new_packages(None)}

    def new_packages(self, before: "Revision | None") -> tuple[str, ...]:
        old = before.origins if before else set()
        return tuple(sorted({slot.package for slot in self.slots if slot.package and slot.origin not in old}))

    def endpoint_content(self) -> Content:
        return Content(
            config=self.config, models={k: self.models.get(k) for k in named_models(self.config).values()}
        )

    def component_content(self, name: str) -> Content:
        return component_content(name, self.components[name], self.models)

    def differences(self, other: "Revision") -> list[Difference]:
        """What it takes to get here from the other."""
        mine, theirs = (
            {"Models": one.models, "EndpointConfig": one.config, COMPONENTS: one.components, "Tags": one.tags}
            | {part.block: one.items_of(part) for part in PARTS}
            for one in (self, other)
        )
        return list(differences(mine, theirs))

    def hosts_unlike(self, other: "Revision") -> set[str]:
        """Its components and variants that it takes loading to get to from the other. A fleet loads as a whole."""
        changed = {
            name
            for name in self.components
            if name not in other.components
            or self.component_content(name).differences(other.component_content(name))
        }
        return changed | (weights(self.config).keys() if self.fleet_id != other.fleet_id else set())

    def with_builds(self, builds: Mapping[str, Json]) -> "Revision":
        """With these in the slots that have their keys."""
        models, components, versions = dict(self.models), dict(self.components), dict(self.versions)
        for slot in (slot for slot in self.slots if slot.key in builds):
            build = builds[slot.key]
            if not slot.has_own_container:
                models[slot.key] = build
                continue
            components[slot.host] = with_own_containers(components[slot.host], build)
            versions.pop(slot.host, None)
            if package := package_of(build):
                versions[slot.host] = package
        return self.but(models=models, components=components, versions=versions)

    def with_hosts_of(self, other: "Revision", hosts: Set[str]) -> "Revision":
        """With the other's components by these names, or without them; and for any variant, its whole fleet."""
        names = hosts & (self.components.keys() | other.components.keys())
        kept = sorted(names & other.components.keys())
        fleet = [other.endpoint_content()] if hosts - names else []
        merged = self.with_contents([*fleet, *map(other.component_content, kept)], other.model_keys)
        return merged.but(
            components=merged.components
            | {n: merged.components[n] | _copies_of(other.components[n]) for n in kept},
            versions=merged.versions
            | {name: other.versions[name] for name in kept if name in other.versions},
        ).without_components(names - set(kept))

    def with_fields_of(self, other: "Revision", paths: Sequence[str]) -> "Revision":
        mine, theirs = (
            {"EndpointConfig": one.config, COMPONENTS: one.components, "Models": one.models}
            for one in (self, other)
        )
        merged = keeping_ignored(mine, theirs, ROOT, paths)
        config, components, models = (merged.get(block, {}) for block in mine)
        return self.but(config=config, components=components, models=models)

    def with_settings_of(self, other: "Revision", *, no_fewer: bool = False) -> "Revision":
        """This combination with the other's settings, wherever they mean the same in both."""
        components = {
            name: without_copies(body) | _copies_of(other.components[name])
            if name in other.components
            else body
            for name, body in self.components.items()
        }
        parts = {
            part.stored_as: part.following(
                self.items_of(part), other.items_of(part), self._hosts, other._hosts
            )
            for part in PARTS
        }
        return self.but(
            config=with_traffic_of(self.config, other.config, no_fewer=no_fewer),
            components=components,
            tags=other.tags,
            parts={name: items for name, items in parts.items() if items},
        )

    def with_contents(self, contents: Iterable[Content], keys: Mapping[str, str] | None = None) -> "Revision":
        """This revision with these contents in place of its config, or of its components by those names.

        Their models get the `keys` for their slots where those are free. One that is not known stays a name.
        """
        contents = list(contents)
        if not contents:
            return self
        config, components, models = self.config, dict(self.components), dict(self.models)
        users = Counter(self.model_keys.values())
        models = {key: model for key, model in models.items() if users[key]}
        for content in contents:
            names = content.config.get(COMPONENTS, {}).keys()
            old = {COMPONENTS: {n: components[n] for n in names if n in components}} if names else config
            for key in named_models(old).values():
                users[key] -= 1
                if not users[key]:
                    models.pop(key, None)
            layout = renamed(content.config, _keyer(content, keys or {}, models))
            users.update(named_models(layout).values())
            config = config if names else layout
            for name in names:
                components[name] = layout[COMPONENTS][name] | _copies_of(components.get(name, {}))
        same = {n: arn for n, arn in self.versions.items() if components[n] == self.components[n]}
        return self.but(config=config, components=components, models=models, versions=same)

    def without_components(self, names: Iterable[str]) -> "Revision":
        """Their adapters go too."""
        gone = set(names)
        gone |= {name for name, body in self.components.items() if base_of(body) in gone}
        rest = self.but(components={name: body for name, body in self.components.items() if name not in gone})
        used = set(rest.model_keys.values())
        return rest.but(
            models={key: model for key, model in self.models.items() if key in used},
            versions={name: arn for name, arn in self.versions.items() if name not in gone},
        )

    @cached_property
    def _by_host(self) -> dict[str, list[Slot]]:
        found: dict[str, list[Slot]] = {}
        for slot in self.slots:
            found.setdefault(slot.host, []).append(slot)
        return found

    @property
    def _hosts(self) -> set[str]:
        variants = {f"{VARIANT}/{name}" for name in weights(self.config)}
        return variants | {f"{COMPONENT}/{name}" for name in self.components}

    def _loaded_id(self, frame: Json) -> str:
        return digest(canonical(renamed(frame, lambda _, key: self.models.get(key, key))))


NOTHING = Revision(config={}, models={})


def content_id(model: Json) -> str:
    return digest(canonical(model))


def _copies_of(component: Json) -> Json:
    return {field: value for field, value in component.items() if field == "RuntimeConfig"}


def _keyer(content: Content, keys: Mapping[str, str], models: dict[str, Json]) -> Callable[[str, str], str]:
    """Gives each model a key, and adds it to `models`."""

    def key_for(slot: str, name: str) -> str:
        model = content.models.get(name)
        if model is None:
            return name
        stem = f"{name[:50]}-{content_id(masked(model))}"
        choices = chain((keys.get(slot, name), name, stem), (f"{stem[:58]}-{number}" for number in count(2)))
        return next(key for key in choices if models.setdefault(key, model) == model)

    return key_for
