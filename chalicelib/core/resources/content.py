"""A config, or a component, with the models that it names, compared by what they hold and not by name."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import deepcopy
from functools import cached_property
from typing import Any

from chalicelib.core.documents.difference import Difference, differences, keeping_ignored
from chalicelib.core.documents.filled import Filled, added, completed, includes
from chalicelib.core.documents.normal_form import COMPONENTS, specifications, variants
from chalicelib.core.documents.path import ROOT, Path
from chalicelib.core.resources.packages import describe_model
from chalicelib.core.resources.traffic import weights, with_values, without_weights_and_counts
from chalicelib.core.values import Json, Value


def named_models(config: Json) -> dict[str, str]:
    """Every place where a config names a model, by path."""
    return {path: holder[field] for path, holder, field in _places(config)}


def renamed(config: Json, rename: Callable[[str, str], Any]) -> Json:
    """A copy in which each model name is replaced by `rename(path, name)`."""
    config = deepcopy(config)
    for path, holder, field in _places(config):
        holder[field] = rename(path, holder[field])
    return config


class Content(Value):
    config: Json
    """An endpoint's config, or `{"InferenceComponents": {name: component}}`."""
    models: dict[str, Json | None]
    """By the name that the config uses. None where the model's content is not known."""

    @property
    def known(self) -> bool:
        return None not in self.models.values()

    @property
    def _root(self) -> Path:
        return ROOT if COMPONENTS in self.config else Path("EndpointConfig")

    @cached_property
    def _slots(self) -> dict[str, str]:
        return named_models(self.config)

    def model_at(self, slot: str) -> Json | None:
        return self.models.get(self._slots.get(slot, ""))

    def differences(self, actual: "Content") -> list[Difference]:
        """Leaves out weights and counts, and models whose content is not known on either side."""
        found: list[Difference] = []
        if self.config != actual.config:
            found += differences(_frame(self, actual), _frame(actual, self), self._root)
        # Several variants may name one model, whose differences are then told once.
        told: dict[str, list[Difference]] = {}
        for slot, name in self._slots.items():
            expected, loaded = self.models.get(name), actual.model_at(slot)
            if expected is not None and loaded is not None:
                for one in differences(expected, loaded, Path("Models") / name):
                    if one not in told.setdefault(one.path, []):
                        told[one.path].append(one)
                        found.append(one)
        return found

    def added_in(self, reply: "Content") -> Filled:
        """The fields that only the reply has. A model's are under its slot, since its name may change."""
        found = added(self.config, reply.config, self._root)
        for slot in named_models(self.config):
            if (model := self.model_at(slot)) is not None:
                found |= added(model, reply.model_at(slot), Path(slot))
        return found

    def completed(self, reply: "Content | None", filled: Filled | None) -> "Content":
        """This content as AWS would describe it."""
        if not (reply and filled):
            return self
        models = dict(self.models)
        for slot, name in named_models(self.config).items():
            models[name] = models.get(name) and completed(
                models[name], reply.model_at(slot), filled, Path(slot)
            )
        return Content(config=completed(self.config, reply.config, filled, self._root), models=models)

    def as_described(self, config: Json | None, models: Mapping[str, Json | None]) -> "Content":
        """This content with each reply in place of its request, provided that it holds all that was sent."""

        def reply_to(sent: Any, reply: Json | None) -> Any:
            return reply if sent is not None and reply is not None and includes(reply, sent) else sent

        # AWS is not sent every weight, and the live ones are what count.
        config = config and with_values(config, weights(self.config), {})
        return Content(
            config=reply_to(self.config, config),
            models={name: reply_to(model, models.get(name)) for name, model in self.models.items()},
        )

    def keeping_ignored(self, actual: "Content | None", patterns: Sequence[str]) -> "Content":
        """This content, but with what `actual` has at every ignored path."""
        if actual is None or not patterns:
            return self
        mine = named_models(self.config)
        # A model that comes along with an ignored variant must not be taken for one of ours.
        theirs = renamed(actual.config, lambda slot, name: mine.get(slot, name))
        config = keeping_ignored(self.config, theirs, self._root, patterns)
        models: dict[str, Json | None] = {}
        for slot, name in named_models(config).items():
            own, loaded = self.models.get(name) if slot in mine else None, actual.model_at(slot)
            both = own is not None and loaded is not None
            merged = keeping_ignored(own, loaded, Path("Models") / name, patterns) if both else own or loaded
            models.setdefault(name, merged)
        return Content(config=config, models=models)


def _frame(content: Content, other: Content) -> Json:
    """What both have is compared by its model's content. What only this one has is shown whole."""
    shared, paired = named_models(other.config), dict(variants(other.config))

    def told(slot: str, name: str) -> str:
        model = content.models.get(name)
        return "a model" if slot in shared else describe_model(model) if model else name

    frame = without_weights_and_counts(content.config)
    for (path, bare), (_, whole) in zip(variants(frame), variants(content.config), strict=True):
        if path not in paired:
            bare.update(whole)
    return renamed(frame, told)


def _places(config: Json) -> Iterator[tuple[str, Json, str]]:
    for path, variant in variants(config):
        if "ModelName" in variant:
            yield f"{path}.ModelName", variant, "ModelName"
        for pool in variant.get("InstancePools", ()):
            if "ModelNameOverride" in pool:
                yield (
                    f"{path}.InstancePools[{pool['InstanceType']}].ModelNameOverride",
                    pool,
                    "ModelNameOverride",
                )
    for name, component in config.get(COMPONENTS, {}).items():
        for path, spec in specifications(component):
            if "ModelName" in spec:
                yield f"{COMPONENTS}.{name}.{path}.ModelName", spec, "ModelName"
