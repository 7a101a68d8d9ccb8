"""The base of every domain value."""

import hashlib
import json
from typing import Any, NewType, Self

from pydantic import BaseModel, ConfigDict

Json = dict[str, Any]
"""One of AWS's request shapes, or a part of one."""

Address = NewType("Address", str)
"""Where the store has written a document."""


def digest(value: object, length: int = 12) -> str:
    text = json.dumps(value, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(text.encode()).hexdigest()[:length]


class Slice(BaseModel):
    """An immutable piece of state, which only its own methods can change."""

    # Inputs stay out of validation errors because they may hold container environment values.
    # An alias is a field's name in the table, where that is not its name here.
    model_config = ConfigDict(
        frozen=True,
        hide_input_in_errors=True,
        defer_build=True,
        validate_by_name=True,
        serialize_by_alias=True,
    )

    def _with(self, **changes: Any) -> Self:
        if unknown := changes.keys() - type(self).model_fields.keys():
            raise TypeError(f"{type(self).__name__} has no field {', '.join(sorted(unknown))}")
        copy = self.model_copy(update=changes)
        # What a cached property worked out for the original does not hold for the copy.
        for name in copy.__dict__.keys() - type(self).model_fields.keys():
            del copy.__dict__[name]
        return copy


class Value(Slice):
    def but(self, **changes: Any) -> Self:
        """A copy with some fields replaced."""
        return self._with(**changes)


def sentences(*parts: str | None) -> str | None:
    """Joins those that are given, with a full stop between them."""
    *first, last = list(filter(None, parts)) or [""]
    return " ".join([*(f"{part.rstrip('.')}." for part in first), last]) or None
