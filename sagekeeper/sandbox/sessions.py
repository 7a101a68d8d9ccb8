"""boto3 sessions whose every request is answered in this process."""

import io
import os
from collections.abc import Callable, Iterator
from typing import Any
from urllib.parse import urlsplit

import boto3
import botocore.session
from botocore import UNSIGNED
from botocore.awsrequest import AWSPreparedRequest, AWSResponse
from botocore.config import Config
from botocore.exceptions import ReadTimeoutError

from sagekeeper.sandbox.aws.account import HERE
from sagekeeper.sandbox.aws.catalog import LOADER
from sagekeeper.sandbox.aws.faults import ReplyLost
from sagekeeper.sandbox.aws.wire import Request, Response
from sagekeeper.sandbox.shortcuts import shorten

_SETTINGS = {
    "config_file": os.devnull,
    "credentials_file": os.devnull,
    "ignore_configured_endpoint_urls": True,
}
_MAX_BACKOFF_SECONDS = 20


class _Body(io.BytesIO):
    def stream(self, **_: Any) -> Iterator[bytes]:
        yield self.read()


class _Session(botocore.session.Session):
    """Reads no AWS_* variable and no profile, and waits between retries on the simulated clock."""

    def __init__(self, access_key: str, sleep: Callable[[float], None]) -> None:
        variables: dict[str, Any] = dict(self.SESSION_VARIABLES)
        super().__init__(
            {name: (None, None, _SETTINGS.get(name, variables[name][2]), None) for name in variables}
        )
        self._access_key = access_key
        self._sleep = sleep
        self.register("before-sign", self._name_the_signer)
        self.register_component("data_loader", LOADER)
        self.set_default_client_config(Config(signature_version=UNSIGNED, s3={"addressing_style": "path"}))

    def create_client(self, *args: Any, **kwargs: Any) -> Any:
        client: Any = super().create_client(*args, **kwargs)
        shorten(client, self._authorization)
        endpoint, events = client._endpoint, client.meta.events
        prefix = f"needs-retry.{client.meta.service_model.service_id.hyphenize()}"

        def retry_without_waiting(
            attempts: int, operation: Any, request: Any, response: Any = None, error: Any = None
        ) -> bool:
            answers = events.emit(
                f"{prefix}.{operation.name}",
                response=response,
                endpoint=endpoint,
                operation=operation,
                attempts=attempts,
                caught_exception=error,
                request_dict=request,
            )
            if next((delay for _, delay in answers if delay is not None), False) is False:
                return False
            # botocore draws its delay at random. Half its usual ceiling keeps runs repeatable.
            self._sleep(min(2 ** (attempts - 1), _MAX_BACKOFF_SECONDS) / 2)
            return True

        endpoint._needs_retry = retry_without_waiting
        return client

    def _authorization(self, service: str) -> str:
        """The sandbox reads who signed and for which service. It checks no signature, so none is worked out."""
        return f"AWS4-HMAC-SHA256 Credential={self._access_key}/00000000/{HERE.region}/{service}/aws4_request"

    def _name_the_signer(self, **details: Any) -> None:
        details["request"].headers["Authorization"] = self._authorization(details["signing_name"])


def local_session(
    access_key: str, answer: Callable[[Request], Response], sleep: Callable[[float], None]
) -> boto3.Session:
    def send(**details: Any) -> Any:
        request = details["request"]
        try:
            response = answer(_plain(request))
        except ReplyLost:
            raise ReadTimeoutError(endpoint_url=request.url) from None
        headers: Any = response.headers
        return AWSResponse(request.url, response.status, headers, _Body(response.body))

    core = _Session(access_key, sleep)
    core.register("before-send", send)
    session = boto3.Session(access_key, "not-a-secret", region_name=HERE.region, botocore_session=core)
    # Every boto3 session adds the same folder to its loader.
    LOADER.search_paths[:] = dict.fromkeys(LOADER.search_paths)
    return session


def _plain(request: AWSPreparedRequest) -> Request:
    url = urlsplit(request.url)
    body: Any = request.body or b""
    body = body.read() if hasattr(body, "read") else body
    sent: Any = request.headers
    return Request(
        request.method,
        (url.path or "/") + (f"?{url.query}" if url.query else ""),
        {name.lower(): value.decode() if isinstance(value, bytes) else value for name, value in sent.items()},
        body.encode() if isinstance(body, str) else bytes(body),
    )
