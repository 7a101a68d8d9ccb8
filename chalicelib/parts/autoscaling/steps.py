"""The steps on components, autoscaling and monitors."""

from typing import Literal

from chalicelib.core.changes.steps import BaseStep
from chalicelib.core.values import Json
from chalicelib.parts.autoscaling.spec import AlarmLink, in_words


class DetachScaling(BaseStep):
    action: Literal["detach_scaling"] = "detach_scaling"
    keys: tuple[str, ...]

    def __str__(self) -> str:
        return f"Save and detach the autoscaling of {', '.join(map(in_words, self.keys))}"


class RestoreScaling(BaseStep):
    action: Literal["restore_scaling"] = "restore_scaling"
    always: bool = True
    restores: bool = True
    part: str | None = "AutoScaling"
    keys: tuple[str, ...]
    dropping: tuple[str, ...] = ()
    """Those that end with this rollout, and so come back only if it fails."""

    def __str__(self) -> str:
        kept = ", ".join(in_words(key) for key in self.keys if key not in self.dropping)
        ended = ", ".join(map(in_words, self.dropping))
        parts = [kept and f"restore the autoscaling of {kept}", ended and f"end the autoscaling of {ended}"]
        sentence = " and ".join(filter(None, parts))
        return sentence[0].upper() + sentence[1:]


class SetScaling(BaseStep):
    """Holds only what is to change."""

    action: Literal["set_scaling"] = "set_scaling"
    key: str
    dimension: str
    target: Json = {}
    tags: dict[str, str] = {}
    policies: tuple[Json, ...] = ()
    actions: tuple[Json, ...] = ()
    links: tuple[AlarmLink, ...] = ()
    old_tags: tuple[str, ...] = ()
    old_policies: tuple[str, ...] = ()
    old_actions: tuple[str, ...] = ()
    old_links: tuple[AlarmLink, ...] = ()

    @property
    def counts(self) -> dict[str, int]:
        return {self.key.partition("/")[2]: self.target.get("MinCapacity", 0)}

    def __str__(self) -> str:
        return f"Set the autoscaling of {in_words(self.key)}"


class RemoveScaling(BaseStep):
    action: Literal["remove_scaling"] = "remove_scaling"
    key: str
    dimension: str

    def __str__(self) -> str:
        return f"Remove the autoscaling of {in_words(self.key)}"


class RaiseMinimum(BaseStep):
    action: Literal["raise_minimum"] = "raise_minimum"
    key: str
    minimum: int

    @property
    def counts(self) -> dict[str, int]:
        return {self.key.partition("/")[2]: self.minimum}

    def __str__(self) -> str:
        return f"Raise the autoscaling minimum of {in_words(self.key)} to {self.minimum}, until the ramp ends"


class RestoreMinimums(BaseStep):
    action: Literal["restore_minimums"] = "restore_minimums"
    always: bool = True
    restores: bool = True
    part: str | None = "AutoScaling"

    def __str__(self) -> str:
        return "Put the autoscaling minimums back"
