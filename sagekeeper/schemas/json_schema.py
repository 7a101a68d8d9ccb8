"""Says in JSON Schema what a Shape allows. It errs towards accepting, since `validate` has the last word."""

import re
import warnings
from dataclasses import replace

from chalicelib.core.documents.shape import Shape
from chalicelib.core.values import Json

_TYPES = {
    "structure": "object",
    "map": "object",
    "list": "array",
    "string": "string",
    "timestamp": "string",
    "boolean": "boolean",
    "integer": "integer",
    "float": "number",
}
_BOUNDS = {
    "map": ("minProperties", "maxProperties"),
    "list": ("minItems", "maxItems"),
    "string": ("minLength", "maxLength"),
}

# AWS's patterns are Java's, and editors read them as JavaScript's. These escapes mean the same in both.
_PORTABLE = re.compile(r"(?:[^\\]|\\[dsSnrtu^$\\.*+?()\[\]{}|/-])*")


class Translator:
    """Describes clean JSON, as the API takes it."""

    def schema(self, shape: Shape, name: str = "") -> Json:
        """`name` is that of the field which has this shape."""
        if shape.or_list_of:
            one, many = self.schema(replace(shape, or_list_of=0), name), self.schema(shape.as_list, name)
            return {"if": {"type": "array"}, "then": many, "else": one}
        if shape.chosen_by:
            return self._chosen(shape, shape.chosen_by, name)
        result: Json = {"type": _TYPES[shape.type]}
        bounds = zip(_BOUNDS.get(shape.type, ("minimum", "maximum")), (shape.min, shape.max), strict=True)
        result |= {keyword: bound for keyword, bound in bounds if bound is not None}
        if shape.type == "structure":
            result["properties"] = {field: self.schema(one, field) for field, one in shape.members.items()}
            result["additionalProperties"] = False
        if shape.required:
            result["required"] = sorted(shape.required)
        if shape.key:
            result["propertyNames"] = Translator().schema(shape.key)
        if shape.item:
            result["additionalProperties" if shape.key else "items"] = self.schema(shape.item, f"{name}Entry")
        if shape.type == "timestamp":
            result["description"] = "A time such as 2030-01-31T08:00:00Z"
        if shape.enum:
            result["enum"] = list(shape.enum)
        elif shape.pattern and _portable(shape.pattern):
            result["pattern"] = f"^(?:{shape.pattern})$"
        return result

    def _chosen(self, shape: Shape, field: str, name: str) -> Json:
        result = self.schema(replace(shape, chosen_by=None), name)
        for value, choice in shape.choices.items():
            condition = {"properties": {field: {"const": value}}, "required": [field]}
            result = {"if": condition, "then": self.schema(choice, name), "else": result}
        return result


def _portable(pattern: str) -> bool:
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        try:
            re.compile(pattern)
        except (re.error, FutureWarning):
            return False
    return _PORTABLE.fullmatch(pattern) is not None
