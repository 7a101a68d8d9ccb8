"""Gives the domain AWS's request shapes, from the botocore that is installed."""

from functools import cache
from typing import Any

import botocore.session

from chalicelib.core.documents.shape import Shape

_SAME_AS = {"long": "integer", "double": "float", "blob": "string"}


@cache
def request_shape(service: str, operation: str) -> Shape:
    return _converted(_model(service).operation_model(operation).input_shape)


def request_fields(service: str, operation: str) -> list[str]:
    return list(_model(service).operation_model(operation).input_shape.members)


@cache
def _model(service: str) -> Any:
    return botocore.session.get_session().get_service_model(service)


def _converted(shape: Any) -> Shape:
    kind, limits = _SAME_AS.get(shape.type_name, shape.type_name), shape.metadata
    item = shape.member if kind == "list" else shape.value if kind == "map" else None
    return Shape(
        type=kind,
        members={name: _converted(m) for name, m in shape.members.items()} if kind == "structure" else {},
        required=frozenset(limits.get("required", ())),
        item=_converted(item) if item else None,
        key=_converted(shape.key) if kind == "map" else None,
        enum=tuple(limits.get("enum", ())),
        min=limits.get("min"),
        max=limits.get("max"),
        pattern=limits.get("pattern"),
    )
