"""The services that moto simulates well enough. Each takes a second or so to import, so none is early."""

import json
import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from botocore.awsrequest import AWSPreparedRequest

from sagekeeper.sandbox.aws.account import HERE
from sagekeeper.sandbox.aws.catalog import service_model
from sagekeeper.sandbox.aws.wire import Json, Request, Response, not_simulated

HOSTS = {"dynamodb": "dynamodb", "ssm": "ssm", "sts": "sts", "s3": "s3", "cloudwatch": "monitoring"}

_ERROR_CODE = re.compile(rb'"__type":\s*"(?:[^"#]*#)?([^"]+)"|<Code>([^<]+)</Code>')


class MotoBackends:
    """moto's state belongs to the process, so making one of these empties the last one's."""

    def __init__(self) -> None:
        self._deferred: dict[str, list[Request]] = {}
        if "moto.core" in sys.modules:
            from moto.core.base_backend import BackendDict
            from moto.core.model_instances import reset_model_data

            BackendDict.reset()
            reset_model_data()

    def provide(self, service: str, operation: str, params: Json) -> None:
        """Makes a set-up call just before the service is next used."""
        model = service_model(service).metadata
        headers = {
            "x-amz-target": f"{model['targetPrefix']}.{operation}",
            "content-type": f"application/x-amz-json-{model['jsonVersion']}",
        }
        self._deferred.setdefault(service, []).append(
            Request("POST", "/", headers, json.dumps(params).encode())
        )

    def cloudwatch(self) -> Any:
        """moto's own store of alarms, for the changes that AWS makes without a call."""
        with no_profile():
            from moto.cloudwatch.models import cloudwatch_backends

            return cloudwatch_backends[HERE.account][HERE.region]

    def handle(self, service: str, request: Request) -> Response:
        with no_profile():
            for setup in self._deferred.pop(service, []):
                reply = _ask_moto(service, setup)
                if reply.status != 200:
                    raise RuntimeError(f"{setup.headers['x-amz-target']} failed: {reply.body.decode()}")
            return (service == "dynamodb" and _dynamodb()(request)) or _ask_moto(service, request)


def error_code(response: Response) -> str | None:
    if response.status < 400:
        return None
    code = _ERROR_CODE.search(response.body)
    return (code[1] or code[2]).decode() if code else str(response.status)


@cache
def _dynamodb() -> Callable[[Request], Response | None]:
    from sagekeeper.sandbox.aws.dynamodb import answer_directly

    return answer_directly


def _ask_moto(service: str, request: Request) -> Response:
    from moto.core.botocore_stubber import BotocoreStubber

    host = f"{HOSTS[service]}.{HERE.region}.amazonaws.com"
    # Naming the account spares moto a search of its IAM backend for the access key.
    headers: Any = {**request.headers, "host": host, "x-moto-account-id": HERE.account}
    prepared = AWSPreparedRequest(
        request.method, f"https://{host}{request.target}", headers, request.body, False
    )
    try:
        reply = BotocoreStubber().process_request(prepared)
    except NotImplementedError as error:
        raise not_simulated(f"this call to {service} ({error})") from error
    assert reply is not None
    status, reply_headers, body = reply
    return Response(
        int(status),
        body.encode() if isinstance(body, str) else bytes(body or b""),
        {name: str(value) for name, value in dict(reply_headers).items()},
    )


@contextmanager
def no_profile() -> Iterator[None]:
    """moto lists regions through a default session, which fails if the user's profile does not exist."""
    hidden = {
        name: os.environ.pop(name) for name in ("AWS_PROFILE", "AWS_DEFAULT_PROFILE") if name in os.environ
    }
    try:
        yield
    finally:
        os.environ.update(hidden)
