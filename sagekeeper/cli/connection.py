"""Finds the API and signs requests to it, with the user's own AWS credentials."""

import os
import re
import ssl
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

import boto3
import botocore.session
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.config import Config
from botocore.exceptions import (
    BotoCoreError,
    ClientError,
    ConnectTimeoutError,
    EndpointConnectionError,
    NoCredentialsError,
    NoRegionError,
    ProxyConnectionError,
    ReadTimeoutError,
    SSLError,
)
from botocore.httpsession import URLLib3Session
from botocore.utils import get_environ_proxies

from chalicelib.version import VERSION_HEADER
from sagekeeper.cli.api import Transport, in_doubt
from sagekeeper.cli.outcome import Failure

# Longer than API Gateway's 29 seconds, so that its own answer comes first.
TIMEOUT_SECONDS = 35

_NO_CREDENTIALS = "No AWS credentials were found. Sign in, or give --profile."
_NO_REGION = "No AWS region is set. Give --region, or set AWS_REGION."
_BUNDLE = "AWS_CA_BUNDLE, or the profile's ca_bundle,"
_REGION = re.compile(r"[a-z]+(-[a-z]+)+-[0-9]+")
_NOT_ACCEPTED = ("ExpiredToken", "InvalidClientTokenId", "SignatureDoesNotMatch", "UnrecognizedClient")


class NoStack(Failure):
    pass


@contextmanager
def plain_errors() -> Iterator[None]:
    try:
        yield
    except NoCredentialsError:
        raise Failure(_NO_CREDENTIALS) from None
    except NoRegionError:
        raise Failure(_NO_REGION) from None
    except (EndpointConnectionError, ConnectTimeoutError) as error:
        where = urlsplit(error.kwargs["endpoint_url"]).netloc
        message = f"AWS could not be reached at {where}; check the region's name and your network."
        raise Failure(message, code="unreachable") from None
    except SSLError as error:
        raise _untrusted(error) or Failure(str(error)) from None
    except ClientError as error:
        if (code := error.response.get("Error", {}).get("Code", "")).startswith(_NOT_ACCEPTED):
            # A region that the account has not turned on answers as if the credentials were wrong.
            message = f"AWS did not accept your credentials ({code}); sign in again, or check --region."
            raise Failure(message) from None
        raise Failure(str(error)) from None
    except BotoCoreError as error:
        raise Failure(str(error)) from None


def aws_session(profile: str | None, region: str | None, *, local: bool = False) -> boto3.Session:
    with plain_errors():
        core = botocore.session.Session(profile=profile)
        if local:
            # A sandbox needs no credentials, so none are asked for over the network.
            for provider in ("iam-role", "container-role"):
                core.get_component("credential_provider").remove(provider)
        session = boto3.Session(
            botocore_session=core, region_name=region or os.environ.get("AWS_REGION") or None
        )
        if session.region_name and not _REGION.fullmatch(session.region_name):
            raise Failure(f"{session.region_name!r} is not the name of an AWS region, such as us-east-1.")
        return session


def require_account(session: boto3.Session) -> boto3.Session:
    with plain_errors():
        if session.get_credentials() is None:
            raise NoCredentialsError
        if not session.region_name:
            raise NoRegionError
    return session


def describe_stack(session: boto3.Session, stack: str) -> dict[str, Any]:
    with plain_errors():
        client: Any = require_account(session).client(
            "cloudformation", config=Config(connect_timeout=5, retries={"max_attempts": 1})
        )
        try:
            found: dict[str, Any] = client.describe_stacks(StackName=stack)["Stacks"][0]
        except ClientError as error:
            if "does not exist" not in str(error):
                raise
            message = (
                f"There is no stack named {stack} in {session.region_name}. Check --region, or give --stack."
            )
            raise NoStack(message) from None
        return found


def connect(
    url: str | None, stack: str, profile: str | None, region: str | None, on_version: Callable[[str], None]
) -> Transport:
    local = url is not None and _host(url) in ("127.0.0.1", "localhost", "::1")
    session = aws_session(profile, region, local=local)
    base = (url or _url_of(session, stack)).rstrip("/")
    in_host = re.search(r"\.execute-api\.([a-z0-9-]+)\.", _host(base))
    signing_region = in_host[1] if in_host else session.region_name or ("us-east-1" if local else None)
    with plain_errors():
        credentials = session.get_credentials()
    if not local and not (credentials and signing_region):
        raise Failure(_NO_REGION if credentials else _NO_CREDENTIALS)
    verify = _ca_bundle(session) if urlsplit(base).scheme == "https" else True
    http = URLLib3Session(
        verify=verify,  # type: ignore[arg-type]  # It takes a path too, which its stubs do not know.
        timeout=TIMEOUT_SECONDS,
        proxies={} if local else get_environ_proxies(base),
    )

    def send(method: str, path: str, body: bytes | None, headers: dict[str, str]) -> tuple[int, bytes]:
        request = AWSRequest(method=method, url=base + path, data=body, headers=headers)
        if credentials:
            with plain_errors():
                SigV4Auth(credentials.get_frozen_credentials(), "execute-api", str(signing_region)).add_auth(
                    request
                )
        try:
            response = http.send(request.prepare())
        except (EndpointConnectionError, ConnectTimeoutError, ProxyConnectionError):
            raise Failure(f"The API at {base} could not be reached.", code="unreachable") from None
        except BotoCoreError as error:
            late = isinstance(error, ReadTimeoutError)
            what = f"did not answer in {TIMEOUT_SECONDS} seconds" if late else "gave no whole answer"
            lost = Failure(f"The API at {base} {what}.", code="unreachable")
            raise _untrusted(error) or in_doubt(lost, method, path, body) from None
        # An error may be the gateway's, which says nothing of the service.
        if response.status_code < 300 or VERSION_HEADER in response.headers:
            on_version(response.headers.get(VERSION_HEADER, "an older version"))
        return response.status_code, response.content

    return send


def _ca_bundle(session: boto3.Session) -> str | bool:
    """The certificates that botocore's own clients trust."""
    with plain_errors():
        bundle: str | None = session._session.get_config_variable("ca_bundle")
    if not (bundle := bundle or os.environ.get("REQUESTS_CA_BUNDLE")):
        return True
    try:
        ssl.create_default_context(cafile=bundle)
    except OSError as error:
        why = "it holds no PEM certificate" if isinstance(error, ssl.SSLError) else error.strerror
        raise Failure(f"The CA bundle {bundle} cannot be used: {why}. Set {_BUNDLE} to a PEM file.") from None
    return bundle


def _untrusted(error: BotoCoreError) -> Failure | None:
    """A certificate is checked before anything is sent."""
    if not (isinstance(error, SSLError) and "certificate verify failed" in str(error)):
        return None
    where = urlsplit(error.kwargs["endpoint_url"]).netloc
    return Failure(
        f"The certificate of {where} is not trusted, so nothing was sent. "
        f"Behind a proxy that inspects TLS, set {_BUNDLE} to its authority's PEM file.",
        code="unreachable",
    )


def _host(url: str) -> str:
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return parts.hostname
    except ValueError:
        pass
    raise Failure(
        f"{url} is not a URL. It should look like https://abc123.execute-api.us-east-1.amazonaws.com/api"
    )


def _url_of(session: boto3.Session, stack: str) -> str:
    for output in describe_stack(session, stack).get("Outputs", ()):
        if output["OutputKey"] == "EndpointURL":
            return str(output["OutputValue"])
    raise Failure(f"The stack {stack} has no EndpointURL output, so it is not sagekeeper's. Check --stack.")
