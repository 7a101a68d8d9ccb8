"""moto's S3, on the sandbox's clock, and as SageMaker reads it."""

import hashlib
from dataclasses import replace
from typing import Any
from unittest.mock import patch
from urllib.parse import parse_qsl, quote, urlencode
from xml.sax.saxutils import escape

from sagekeeper.sandbox.aws.account import HERE, Account
from sagekeeper.sandbox.aws.catalog import Asked
from sagekeeper.sandbox.aws.moto_backends import MotoBackends, no_profile
from sagekeeper.sandbox.aws.wire import AwsError, Request, Response

_PAUSED = "paused-"


class S3:
    def __init__(self, account: Account, moto: MotoBackends) -> None:
        self._account, self._clock = account, account.clock
        self._moto = moto
        self._buckets: dict[str, Any] = {}
        """moto's own, once it has been called. Importing it takes a second, and most runs make no bucket."""

    def handle(self, asked: Asked, request: Request) -> Response:
        if asked.operation == "ListObjectsV2" and not self._buckets:
            raise AwsError("NoSuchBucket", "The specified bucket does not exist", 404)
        with no_profile():
            from moto.s3 import models

            self._buckets = models.s3_backends[HERE.account]["aws"].buckets
        with patch.object(models, "utcnow", lambda: self._clock.now().replace(tzinfo=None)):
            if asked.operation == "ListObjectsV2" and self._account.faults.empty_pages:
                return self._after_an_empty_page(request)
            response = self._moto.handle("s3", request)
        return self._encrypted(asked, response) if asked.operation == "PutObject" else response

    def _after_an_empty_page(self, request: Request) -> Response:
        query = dict(parse_qsl(request.query, keep_blank_values=True))
        token = query.pop("continuation-token", "")
        if not token.startswith(_PAUSED):
            more = "<IsTruncated>true</IsTruncated>"
            more += f"<NextContinuationToken>{escape(_PAUSED + token)}</NextContinuationToken>"
            return Response(
                200, f"<ListBucketResult><KeyCount>0</KeyCount>{more}</ListBucketResult>".encode()
            )
        query |= {"continuation-token": token.removeprefix(_PAUSED)} if token != _PAUSED else {}
        return self._moto.handle(
            "s3", replace(request, target=f"{request.path}?{urlencode(query, quote_via=quote)}")
        )

    def _encrypted(self, asked: Asked, response: Response) -> Response:
        """Under KMS an ETag is no hash of the content, so the same bytes get another each time."""
        if response.status != 200 or not asked.params:
            return response
        stored = self._buckets[asked.params["Bucket"]].keys[asked.params["Key"]]
        if not str(stored.encryption).startswith("aws:kms"):
            return response
        stored._etag = self._account.new_id().replace("-", "")
        headers = {name: value for name, value in response.headers.items() if name.lower() != "etag"}
        return replace(response, headers=headers | {"ETag": stored.etag})

    def etag(self, url: str, *, prefix: bool) -> str | None:
        """Empty if there is nothing at the URL, and None if its bucket does not exist."""
        name, _, key = url.removeprefix("s3://").partition("/")
        if name not in self._buckets:
            return None
        objects = self._buckets[name].keys
        names = sorted(one for one in objects if one == key or (prefix and one.startswith(key)))
        # A deleted object in a versioned bucket is a marker without an ETag.
        etags = {one: objects[one].etag.strip('"') for one in names if hasattr(objects[one], "etag")}
        if prefix and etags:
            return hashlib.sha256(repr(etags).encode()).hexdigest()[:32]
        return str(etags.get(key, ""))
