"""botocore's service models, and which operation an HTTP request asks for."""

import json
import re
from dataclasses import dataclass
from functools import cache
from urllib.parse import parse_qsl, unquote

from botocore.loaders import Loader
from botocore.model import OperationModel, ServiceModel

from sagekeeper.sandbox.aws.wire import Json, Protocol, Request

LOADER = Loader()
"""Shared by every session, since parsing the models is most of what a new client costs."""

_BY_TARGET = {
    "SageMaker": "sagemaker",
    "DynamoDB_20120810": "dynamodb",
    "AmazonSQS": "sqs",
    "AnyScaleFrontendService": "application-autoscaling",
    "AWSEvents": "events",
    "AmazonSSM": "ssm",
    "AmazonEC2ContainerRegistry_V20150921": "ecr",
    "Logs_20140328": "logs",
    "CloudTrail_20131101": "cloudtrail",
    "GraniteServiceVersion20100801": "cloudwatch",
}
SERVICES = (*_BY_TARGET.values(), "sagemaker-runtime", "sts", "s3", "sns")

_INVOCATION = re.compile(r"/endpoints/([^/]+)/([a-z-]+)")
_INVOCATIONS = {
    "invocations": "InvokeEndpoint",
    "async-invocations": "InvokeEndpointAsync",
    "invocations-response-stream": "InvokeEndpointWithResponseStream",
}
_CBOR_CALL = re.compile(r"/service/([^/]+)/operation/([^/]+)")


@dataclass(frozen=True)
class Asked:
    service: str
    operation: str
    params: Json | None
    """None when the body cannot be read."""
    protocol: Protocol = "json"


@cache
def service_model(service: str) -> ServiceModel:
    return ServiceModel(LOADER.load_service_model(service, "service-2"), service)


def operation_model(service: str, operation: str) -> OperationModel:
    return service_model(service).operation_model(operation)


def is_operation(name: str) -> bool:
    return name == "Invoke" or any(name in service_model(service).operation_names for service in SERVICES)


def identify(request: Request) -> Asked:
    signed_for = request.signed_for
    if target := request.headers.get("x-amz-target"):
        prefix, _, operation = target.rpartition(".")
        service = _BY_TARGET.get(prefix.rpartition(".")[2], signed_for or prefix)
        return Asked(service, operation, _json_params(request.body))
    if signed_for == "execute-api":
        return Asked(signed_for, "Invoke", {"Host": request.headers.get("host"), "Path": request.target})
    if signed_for == "s3":
        return _s3_call(request)
    if (call := _INVOCATION.fullmatch(request.path)) and call[2] in _INVOCATIONS:
        return Asked("sagemaker-runtime", _INVOCATIONS[call[2]], _invocation_params(call[1], request))
    if call := _CBOR_CALL.fullmatch(request.path):
        return Asked(_BY_TARGET.get(call[1], call[1]), call[2], {})
    form = dict(parse_qsl(request.query) + parse_qsl(request.body.decode(errors="replace")))
    service = "cloudwatch" if signed_for == "monitoring" else signed_for or "an unnamed service"
    if operation := form.pop("Action", ""):
        form.pop("Version", None)
        return Asked(service, operation, form, "query")
    return Asked(service, f"{request.method} {request.path}", {})


def _json_params(body: bytes) -> Json | None:
    try:
        params = json.loads(body or b"{}")
    except (ValueError, RecursionError):
        return None
    return params if isinstance(params, dict) else None


def _invocation_params(endpoint: str, request: Request) -> Json:
    params = {"EndpointName": unquote(endpoint), "Body": request.body.decode(errors="replace")}
    shape = operation_model("sagemaker-runtime", "InvokeEndpoint").input_shape
    assert shape is not None
    for name, member in shape.members.items():
        header = str(member.serialization.get("name", "")).lower()
        if member.serialization.get("location") == "header" and header in request.headers:
            params[name] = request.headers[header]
    return params


def _s3_call(request: Request) -> Asked:
    """S3 does not name its operations, so take the one whose required parts fit best."""
    bucket, _, key = unquote(request.path).removeprefix("/").partition("/")
    given = {name for name, _ in parse_qsl(request.query, keep_blank_values=True)} | set(request.headers)
    fits = [
        (-len(required), len(name), name)
        for name, method, depth, required in _s3_signatures()
        if method == request.method and depth == bool(bucket) + bool(key) and required <= given
    ]
    params = {name: value for name, value in (("Bucket", bucket), ("Key", key)) if value}
    return Asked("s3", min(fits)[2] if fits else f"{request.method} {request.path}", params, "s3")


@cache
def _s3_signatures() -> list[tuple[str, str, int, set[str]]]:
    signatures = []
    for name in service_model("s3").operation_names:
        model = operation_model("s3", name)
        path, _, query = str(model.http["requestUri"]).partition("?")
        required = {part for part, _ in parse_qsl(query, keep_blank_values=True)}
        members = model.input_shape.members if model.input_shape else {}
        for member in model.input_shape.required_members if model.input_shape else []:
            where = members[member].serialization
            if where.get("location") in ("querystring", "header"):
                required.add(where["name"] if where["location"] == "querystring" else where["name"].lower())
        signatures.append((name, model.http["method"], ("Bucket" in members) + ("{Key" in path), required))
    return signatures
