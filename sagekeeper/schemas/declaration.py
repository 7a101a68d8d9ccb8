"""The JSON Schema of a declaration file, for editors."""

from itertools import count

from chalicelib.core.documents.shape import Shape
from chalicelib.core.values import Json
from chalicelib.service.declaration_shape import declaration_shape
from sagekeeper.schemas.json_schema import Translator

_SHARED = {
    "Variable": {"type": "string", "pattern": r"\$\{env:[^}]*\}"},
    "AnyInstanceType": {"type": "string", "pattern": r"^ml\.[a-z0-9-]+\.[a-z0-9-]+$"},
}
_AS_TYPED = ["string", "number", "boolean"]


class _ForFiles(Translator):
    """Also allows `${env:NAME}`, unquoted text and new instance types. Writes each block and enum once."""

    def __init__(self) -> None:
        self.definitions: Json = dict(_SHARED)

    def schema(self, shape: Shape, name: str = "") -> Json:
        result = super().schema(shape, name)
        if shape.type == "structure":
            return self._defined(name, result)
        if shape.type in ("map", "list"):
            return result
        if shape.enum:
            newer = [_reference("AnyInstanceType")] if shape.enum[0].startswith("ml.") else []
            return self._defined(name, {"anyOf": [result, *newer, _reference("Variable")]})
        if shape.type == "string":
            # An empty value in Environment or Tags is empty text.
            result["type"] = [*_AS_TYPED, "null"] if name.endswith("Entry") else _AS_TYPED
        return {"anyOf": [result, _reference("Variable")]}

    def _defined(self, name: str, schema: Json) -> Json:
        names = (f"{name}{number}" if number > 1 else name for number in count(1))
        return _reference(next(one for one in names if self.definitions.setdefault(one, schema) == schema))


def declaration_schema() -> Json:
    translator = _ForFiles()
    declaration = translator.schema(declaration_shape(), "Declaration")
    return {
        # The newest draft that the YAML and JSON editors all understand.
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "sagekeeper declaration",
        "description": "What is wanted of one SageMaker endpoint, or a list of such declarations.",
        "if": {"type": ["array", "null"]},
        "then": {"items": declaration},
        "else": declaration,
        "definitions": dict(sorted(translator.definitions.items())),
    }


def _reference(name: str) -> Json:
    return {"$ref": f"#/definitions/{name}"}
