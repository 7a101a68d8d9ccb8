"""Puts each view behind IAM, hands it the call, and turns its errors into responses."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal
from urllib.parse import unquote

from chalice.app import Chalice, IAMAuthorizer, Request, Response

from chalicelib import wiring
from chalicelib.api import bodies
from chalicelib.api.call import Call
from chalicelib.api.errors import error_response
from chalicelib.core.documents.shape import Shape
from chalicelib.core.values import Json, Value
from chalicelib.platform import log
from chalicelib.version import VERSION, VERSION_HEADER

View = Callable[..., Value | Json | Response]

Body = Shape | Literal["declaration", "optional declaration"] | None
"""A declaration is only named, since its shape takes loading botocore's models."""

Answers = Mapping[int, Any]
"""The type of the reply for each status that is no error: a model, a union of them, or "declaration"."""


@dataclass(frozen=True)
class Route:
    method: str
    path: str
    query: Sequence[str]
    view: View
    answers: Answers
    body: Body

    def add_to(self, app: Chalice) -> None:
        def handle(**parts: str) -> Response:
            request = app.current_request
            assert request is not None
            with log.append_context_keys(
                correlation_id=request.context.get("requestId"), endpoint=parts.get("name")
            ):
                answer = self._answer(request, parts)
            response = answer if isinstance(answer, Response) else Response(answer)
            response.headers[VERSION_HEADER] = VERSION
            return response

        # With no content types listed, Chalice accepts any, such as the one that curl sends by default.
        options = {"methods": [self.method], "authorizer": IAMAuthorizer(), "content_types": []}
        app.route(self.path, name=self.view.__name__, **options)(handle)

    def _answer(self, request: Request, parts: dict[str, str]) -> Json | Response:
        try:
            call = Call(wiring.service(), request)
            call.check_query(self.query)
            if "name" in parts:
                parts["name"] = bodies.endpoint_name(unquote(parts["name"]))
            answer = self.view(call, **parts)
            return answer.model_dump(mode="json") if isinstance(answer, Value) else answer
        except Exception as error:  # noqa: BLE001 - Chalice would answer in a shape of its own.
            return error_response(error)


ROUTES: list[Route] = []


def route(
    method: str, path: str, answers: Answers, *, query: Sequence[str] = (), body: Body = None
) -> Callable[[View], View]:
    """docs/openapi.json is generated from these arguments and the view's docstring."""

    def register(view: View) -> View:
        ROUTES.append(Route(method, path, query, view, answers, body))
        return view

    return register
