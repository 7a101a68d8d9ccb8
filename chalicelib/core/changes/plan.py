"""What a rollout would do, as data."""

from collections import defaultdict
from collections.abc import Sequence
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
        return Plan.joined([self, later])

    @staticmethod
    def joined(plans: Sequence["Plan"]) -> "Plan":
        """One after the other. Two components may need the same new model, which is created and told once."""
        steps, changes = list[BaseStep](), list[Difference]()
        created, told = defaultdict[str, list[BaseStep]](list), defaultdict[str, list[Difference]](list)
        for plan in plans:
            steps += [s for s in plan.steps if not (isinstance(s, CreateModel) and s in created[s.name])]
            changes += [change for change in plan.changes if change not in told[change.path]]
            for step in plan.steps:
                if isinstance(step, CreateModel):
                    created[step.name].append(step)
            for change in plan.changes:
                told[change.path].append(change)
        return Plan(
            steps=tuple(steps),
            changes=tuple(changes),
            new_fleet=next((plan.new_fleet for plan in plans if plan.new_fleet), {}),
            notes=tuple(note for plan in plans for note in plan.notes),
            not_before=next((plan.not_before for plan in plans if plan.not_before), None),
            refusal=next((plan.refusal for plan in plans if plan.refusal), None),
        )
