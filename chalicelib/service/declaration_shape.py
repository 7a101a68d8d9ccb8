"""The shape of a declaration, from the botocore that is installed."""

from functools import cache

from chalicelib.aws.shapes import request_shape
from chalicelib.core.documents.shape import Shape
from chalicelib.domain.declaration.schema import shape_of_declaration


@cache
def declaration_shape() -> Shape:
    return shape_of_declaration(request_shape)
