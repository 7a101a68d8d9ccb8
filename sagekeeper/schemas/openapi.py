"""Generates docs/openapi.json: `python -m sagekeeper.schemas.openapi > docs/openapi.json`."""

import json
import re
from typing import Any

from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema

from chalicelib.api import bodies, call
from chalicelib.api.replies import ErrorReply
from chalicelib.api.routes import ROUTES
from chalicelib.api.routing import Route
from chalicelib.core.documents.shape import NAME, Shape
from chalicelib.core.values import Json
from chalicelib.service.declaration_shape import declaration_shape
from chalicelib.version import VERSION
from sagekeeper.schemas.json_schema import Translator

_ABOUT = (
    "Keeps Amazon SageMaker endpoints serving what was declared for them. Later releases may add fields to "
    "replies and values to their enums. A request that gets an error has changed nothing, except that a 500 may have."
)
_SCHEMAS = "#/components/schemas/"
_DECLARATION = {"$ref": f"{_SCHEMAS}Declaration"}
_SUCCESSES = {200: "Done", 202: "Accepted; the work goes on"}
_ERRORS = {
    400: "The request is invalid",
    404: "There is no such endpoint, declaration or rollout",
    409: "The present state does not allow it; the code says why",
    413: "The body is too large",
    500: "An error of sagekeeper's own",
    503: "AWS could not be read, or too much changed at once; try again",
}
_IAM = {
    "type": "apiKey",
    "name": "Authorization",
    "in": "header",
    "description": "AWS Signature Version 4, for the service execute-api",
    "x-amazon-apigateway-authtype": "awsSigv4",
}

_schema = Translator().schema

_NEEDED = {("/endpoints/{name}/served", "at"), ("/history", "since")}

_PARAMETERS: dict[str, Json] = {
    "name": {"description": "The endpoint", "schema": _schema(NAME)},
    "endpoint": {"description": "The endpoint", "required": True, "schema": _schema(NAME)},
    "group": {"description": "A package group's name or ARN", "required": True, "schema": {"type": "string"}},
    "rollout_id": {"description": "The rollout's id", "schema": {"type": "string"}},
    "limit": {
        "description": "The most items on a page",
        "schema": _schema(Shape("integer", min=1, max=call.HIGHEST_LIMIT)) | {"default": call.DEFAULT_LIMIT},
    },
    "cursor": {"description": "The cursor of the page before", "schema": {"type": "string"}},
    "dry_run": {"description": "Answer, and change nothing", "schema": {"type": "boolean", "default": False}},
    **{
        name: {
            "description": "A time, in UTC unless it says otherwise; or how long ago, such as 2h",
            "schema": {"type": "string"},
        }
        for name in ("at", "since")
    },
    **{
        name: {"description": about, "schema": {"type": "boolean", "default": False}}
        for name, about in {
            "bring_back": "Create the endpoint though it was retired",
            "despite_freeze": "Let this edit through a freeze, and nothing that waits. It needs a reason.",
            "retiring": "The endpoint is about to be deleted, and must not be created again",
        }.items()
    },
    **{
        name: {"description": about, "schema": _schema(bodies.OPTIONS.members[name])}
        for name, about in {
            "expected_plan": "Refuse unless this is still the plan_id",
            "reason": "Why, for the history",
        }.items()
    },
    "allow_removal": {
        "description": "Allow taking down what is serving",
        "schema": {"type": "boolean", "default": False},
    },
    "Idempotency-Key": {
        "description": "Makes a repetition answer with the first request's rollout",
        "schema": _schema(Shape("string", min=1, max=call.LONGEST_KEY)),
    },
}


class _Replies(GenerateJsonSchema):
    def field_is_required(self, field: Any, total: bool) -> bool:
        """A reply has every field, even one that is at its default, unless the field says when it is left out."""
        return "serialization_exclude_if" not in field

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def default_schema(self, schema: Any) -> Json:
        return self.generate_inner(schema["schema"])


def openapi() -> Json:
    kinds = dict.fromkeys([ErrorReply, *(kind for route in ROUTES for kind in route.answers.values())])
    found, models = TypeAdapter.json_schemas(
        [(kind, "serialization", TypeAdapter(kind)) for kind in kinds if kind != "declaration"],
        ref_template=_SCHEMAS + "{model}",
        schema_generator=_Replies,
    )
    replies = {"declaration": _DECLARATION, **{kind: schema for (kind, _), schema in found.items()}}
    paths: Json = {}
    for route in ROUTES:
        paths.setdefault(route.path, {})[route.method.lower()] = _operation(route, replies)
    url = {"default": "http://127.0.0.1:4566/api", "description": "The stack's EndpointURL, or the sandbox"}
    return {
        "openapi": "3.1.0",
        "info": {"title": "sagekeeper", "version": VERSION, "description": _ABOUT},
        "servers": [{"url": "{url}", "variables": {"url": url}}],
        "security": [{"iam": []}],
        "paths": paths,
        "components": {
            "securitySchemes": {"iam": _IAM},
            "responses": {
                "Denied": {"description": "API Gateway's own answer to a caller whom IAM does not allow"},
                **{f"Error{code}": _described(why, replies[ErrorReply]) for code, why in _ERRORS.items()},
            },
            "schemas": {"Declaration": _declaration(), **models["$defs"]},
        },
    }


def _operation(route: Route, replies: dict[Any, Json]) -> Json:
    places = dict.fromkeys(re.findall(r"\{(\w+)\}", route.path), "path") | dict.fromkeys(route.query, "query")
    if route.body in (bodies.ROLLOUT, bodies.ROLLBACK, bodies.RESUME):
        places["Idempotency-Key"] = "header"
    impossible = {404: "name" not in places, 413: route.body is None}
    responses = {
        **{code: _described(_SUCCESSES[code], replies[kind]) for code, kind in route.answers.items()},
        **{code: _response(f"Error{code}") for code in _ERRORS if not impossible.get(code)},
        403: _response("Denied"),
    }
    return {
        "operationId": route.view.__name__,
        "summary": route.view.__doc__,
        "parameters": [
            {
                "name": name,
                "in": place,
                "required": place == "path" or (route.path, name) in _NEEDED,
                **_PARAMETERS[name],
            }
            for name, place in places.items()
        ],
        **({"requestBody": _body(route.body)} if route.body else {}),
        "responses": {str(code): responses[code] for code in sorted(responses)},
    }


def _body(body: Shape | str) -> Json:
    if isinstance(body, str):
        return {"required": body == "declaration", **_described("The declaration", _DECLARATION)}
    schema = _schema(body)
    if body is bodies.ROLLOUT:
        choices = [_schema(choice) for choice in bodies.model_choices()]
        schema["properties"]["models"]["additionalProperties"] = {"oneOf": choices}
    required = bool(body.required) or body is bodies.MUTE
    return {"required": required, **_described("A null stands for a field that is left out", schema)}


def _declaration() -> Json:
    """Only the top level: what is inside the blocks changes with each release of botocore."""
    schema = _schema(declaration_shape())
    for name, field in schema["properties"].items():
        if field["type"] in ("object", "array"):
            schema["properties"][name] = _outline(field)
    return {"description": "`sagekeeper schema` prints the fields inside each block.", **schema}


def _outline(schema: Json) -> Json:
    """Generators of clients drop every route that uses an array with no `items`."""
    return {"type": schema["type"], **({"items": _outline(schema["items"])} if "items" in schema else {})}


def _described(description: str, schema: Json) -> Json:
    return {"description": description, "content": {"application/json": {"schema": schema}}}


def _response(name: str) -> Json:
    return {"$ref": f"#/components/responses/{name}"}


if __name__ == "__main__":
    print(json.dumps(openapi(), indent=2))
