"""API Gateway's REST proxy in front of the API's function."""

import base64
from collections import Counter
from collections.abc import Container, Mapping
from dataclasses import dataclass
from urllib.parse import parse_qs

from sagekeeper.sandbox.aws.account import HERE, Account, user_arn
from sagekeeper.sandbox.aws.wire import Json, Request, Response, json_response
from sagekeeper.sandbox.hosting.lambdas import Handler, Lambdas
from sagekeeper.sandbox.hosting.stack import Function

STAGE = "api"

_MAX_BODY_BYTES = 6 * 1024 * 1024


@dataclass(frozen=True)
class Gateway:
    account: Account
    lambdas: Lambdas
    function: Function
    handler: Handler
    routes: Mapping[str, Container[str]]
    binary_types: Container[str]
    apart: Mapping[str, tuple[Function, Handler]]

    def handle(self, request: Request) -> Response:
        """The request's path is without the stage."""
        self.account.clock.tick()
        resource, parameters = self._route(request.path)
        if resource is None or request.method not in self.routes[resource]:
            # This is what API Gateway says of a route that it does not have.
            return json_response(403, {"message": "Missing Authentication Token"})
        if len(request.body) > _MAX_BODY_BYTES:
            return json_response(413, {"message": "Request Too Long"})
        function, handler = self.apart.get(resource, (self.function, self.handler))
        result = self.lambdas.invoke(function, handler, self._event(request, resource, parameters), Counter())
        if result.ending == "timed_out":
            return json_response(504, {"message": "Endpoint request timed out"})
        if result.ending != "returned":
            return json_response(502, {"message": "Internal server error"})
        return _response(result.value)

    def _route(self, path: str) -> tuple[str | None, dict[str, str]]:
        """A literal segment wins over a parameter. Parameters reach the function still percent-encoded."""
        given = path.removesuffix("/").split("/")
        for resource in sorted(self.routes, key=lambda route: [part[:1] == "{" for part in route.split("/")]):
            parts = resource.removesuffix("/").split("/")
            pairs = list(zip(parts, given, strict=False))
            if len(parts) == len(given) and all(
                part == text or (part[:1] == "{" and text) for part, text in pairs
            ):
                return resource, {part[1:-1]: text for part, text in pairs if part[:1] == "{"}
        return None, {}

    def _event(self, request: Request, resource: str, parameters: dict[str, str]) -> Json:
        query = parse_qs(request.query, keep_blank_values=True)
        binary = request.headers.get("content-type", "").partition(";")[0] in self.binary_types
        body = base64.b64encode(request.body) if binary else request.body
        return {
            "resource": resource,
            "path": request.path,
            "httpMethod": request.method,
            "headers": dict(request.headers),
            "multiValueHeaders": {name: [value] for name, value in request.headers.items()},
            "queryStringParameters": {name: values[-1] for name, values in query.items()} or None,
            "multiValueQueryStringParameters": query or None,
            "pathParameters": parameters or None,
            "stageVariables": None,
            "requestContext": {
                "accountId": HERE.account,
                "stage": STAGE,
                "requestId": self.account.new_id(),
                "resourcePath": resource,
                "httpMethod": request.method,
                "path": f"/{STAGE}{request.path}",
                "identity": {
                    "accountId": HERE.account,
                    "accessKey": request.access_key,
                    "userArn": user_arn(request.access_key),
                    "sourceIp": "127.0.0.1",
                },
            },
            "body": body.decode(errors="replace") or None,
            "isBase64Encoded": binary,
        }


def _response(reply: Json) -> Response:
    body = reply.get("body") or ""
    headers = {"Content-Type": "application/json"}
    repeated = {name: ", ".join(values) for name, values in reply.get("multiValueHeaders", {}).items()}
    for name, value in (reply.get("headers", {}) | repeated).items():
        headers["Content-Type" if name.lower() == "content-type" else name] = value
    content = base64.b64decode(body) if reply.get("isBase64Encoded") else body.encode()
    return Response(reply["statusCode"], content, headers)
