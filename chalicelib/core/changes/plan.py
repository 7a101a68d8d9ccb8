"""What a rollout would do, as data."""

from datetime import datetime

from pydantic import field_serializer

from chalicelib.core.changes.steps import BaseStep, CreateModel
from chalicelib.core.documents.difference import Difference
from chalicelib.core.values import Json, Value


class Refusal(Value):
    code: str
    message: str
    passing: bool = False
    """It may end with no change to the declaration, so that is no reason to refuse one."""


class Refused(Exception):
    """Ends the planning of a change that AWS cannot make, or that sagekeeper must not."""

    def __init__(self, code: str, message: str, *, passing: bool = False) -> None:
        super().__init__(message)
        self.refusal = Refusal(code=code, message=message, passing=passing)


class Plan(Value):
    steps: tuple[BaseStep, ...] = ()
    changes: tuple[Difference, ...] = ()
    """`actual` is what is there now, and `expected` what will be."""
    new_fleet: dict[str, int] = {}
    """The instances, by type, that each swap starts beside the running ones."""
    notes: tuple[str, ...] = ()
    not_before: datetime | None = None
    refusal: Refusal | None = None

    @field_serializer("steps")
    def _each_as_its_own_type(self, steps: tuple[BaseStep, ...]) -> list[Json]:
        return [step.model_dump(mode="json") for step in steps]

    @property
    def swaps(self) -> int:
        return sum(step.swaps for step in self.steps)

    @property
    def empty(self) -> bool:
        return not self.steps and self.refusal is None

    def __add__(self, later: "Plan") -> "Plan":
        return Plan(
            # Two components may need the same new model.
            steps=self.steps
            + tuple(s for s in later.steps if not (isinstance(s, CreateModel) and s in self.steps)),
            changes=self.changes + tuple(change for change in later.changes if change not in self.changes),
            new_fleet=self.new_fleet or later.new_fleet,
            notes=self.notes + later.notes,
            not_before=self.not_before or later.not_before,
            refusal=self.refusal or later.refusal,
        )
