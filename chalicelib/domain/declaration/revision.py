"""A declaration with nothing left open: exactly what would be deployed."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from typing import Any

from pydantic import SerializerFunctionWrapHandler, model_serializer, model_validator

from chalicelib.core.documents.difference import canonical
from chalicelib.core.documents.normal_form import COMPONENTS, variants
from chalicelib.core.documents.path import within
from chalicelib.core.resources.component import component_content, copies, without_copies
from chalicelib.core.resources.content import Content, named_models, renamed
from chalicelib.core.resources.kinds import COMPONENT, VARIANT, ManagedEntry, component_entry
from chalicelib.core.resources.packages import describe_model, package_of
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
    tags: dict[str, str] = {}
    parts: dict[str, dict[str, Json]] = {}
    """The items of each part that has any, by its `stored_as`."""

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
        return digest([self.combination_id, self.settings_id])

    @cached_property
    def frame(self) -> Json:
        """The config and the components, without their settings."""
        components = {name: without_copies(body) for name, body in self.components.items()}
        return without_weights_and_counts(self.config) | {COMPONENTS: components}

    @cached_property
    def model_keys(self) -> dict[str, str]:
        return named_models(self.config | {COMPONENTS: self.components})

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
        """Like `combination_id`, but blind to the content of our own models."""
        return digest(canonical(renamed(self.frame, lambda _, key: key in self.models or key)))

    @cached_property
    def settings_id(self) -> str:
        counts = sorted(capacities(self.config).items()), {n: copies(c) for n, c in self.components.items()}
        parts = [self.items_of(p) for p in PARTS if self.items_of(p) or p.stored_as in _IN_EVERY_ID]
        return digest([weights(self.config), counts, self.tags, *map(canonical, parts)])

    @cached_property
    def model_ids(self) -> set[str]:
        """Every way in which a block can name one of these models."""
        return {one for model in self.models.values() for one in (content_id(model), origin_id(model))}

    @property
    def summary(self) -> dict[str, str]:
        return {
            key: describe_model(self.models[key]) if key in self.models else f"the existing model {key}"
            for key in self.model_keys.values()
        }

    @cached_property
    def entries(self) -> set[ManagedEntry]:
        return set(map(component_entry, self.components)).union(*(p.entries(self.items_of(p)) for p in PARTS))

    def attaches_to(self, host: str) -> bool:
        """Whether a part, such as autoscaling, has an item for this variant or component."""
        return any(host in items for items in self.parts.values())

    def keys_on(self, name: str) -> list[str]:
        """The keys of the models that this variant or component loads."""
        places = [path for path, v in variants(self.config) if v["VariantName"] == name]
        keys = [
            key for slot, key in named_models(self.config).items() if any(within(slot, one) for one in places)
        ]
        return [*keys, *named_models({COMPONENTS: {name: self.components.get(name, {})}}).values()]

    def packages_on(self, name: str) -> set[str]:
        """In lower case, as are `packages`."""
        return {arn.lower() for key in self.keys_on(name) if (arn := package_of(self.models.get(key)))}

    @cached_property
    def packages(self) -> set[str]:
        return {arn.lower() for arn in self.new_packages(None)}

    def new_packages(self, before: "Revision | None") -> tuple[str, ...]:
        old = {origin_id(model) for model in before.models.values()} if before else set()
        return tuple(
            sorted({arn for m in self.models.values() if (arn := package_of(m)) and arn.lower() not in old})
        )

    def endpoint_content(self) -> Content:
        return Content(
            config=self.config, models={k: self.models.get(k) for k in named_models(self.config).values()}
        )

    def component_content(self, name: str) -> Content:
        return component_content(name, self.components[name], self.models)

    def with_settings_of(self, other: "Revision", *, no_fewer: bool = False) -> "Revision":
        """This combination with the other's settings, wherever they mean the same in both."""
        components = {
            name: without_copies(body)
            | {k: v for k, v in other.components[name].items() if k == "RuntimeConfig"}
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
                count = components.get(name, {}).get("RuntimeConfig")
                components[name] = layout[COMPONENTS][name] | ({"RuntimeConfig": count} if count else {})
        return self.but(config=config, components=components, models=models)

    def without_components(self, names: Iterable[str]) -> "Revision":
        gone = set(names)
        rest = self.but(components={name: body for name, body in self.components.items() if name not in gone})
        used = set(rest.model_keys.values())
        return rest.but(models={key: model for key, model in self.models.items() if key in used})

    @property
    def _hosts(self) -> set[str]:
        variants = {f"{VARIANT}/{name}" for name in weights(self.config)}
        return variants | {f"{COMPONENT}/{name}" for name in self.components}

    def _loaded_id(self, frame: Json) -> str:
        return digest(canonical(renamed(frame, lambda _, key: self.models.get(key, key))))


NOTHING = Revision(config={}, models={})


def content_id(model: Json) -> str:
    return digest(canonical(model))


def origin_id(model: Json) -> str:
    """Names a model by its package where it has one, whatever settings go with it."""
    return (package_of(model) or content_id(model)).lower()


def _keyer(content: Content, keys: Mapping[str, str], models: dict[str, Json]) -> Callable[[str, str], str]:
    """Gives each model a key, and adds it to `models`."""

    def key_for(slot: str, name: str) -> str:
        model = content.models.get(name)
        if model is None:
            return name
        choices = (keys.get(slot, name), name, f"{name[:50]}-{content_id(model)}")
        return next(key for key in choices if models.setdefault(key, model) == model)

    return key_for
