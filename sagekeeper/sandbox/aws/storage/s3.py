"""moto's S3, on the sandbox's clock, and as SageMaker reads it."""

import hashlib
from typing import Any
from unittest.mock import patch

from sagekeeper.sandbox.aws.account import ACCOUNT
from sagekeeper.sandbox.aws.catalog import Asked
from sagekeeper.sandbox.aws.moto_backends import MotoBackends, no_profile
from sagekeeper.sandbox.aws.wire import AwsError, Request, Response
from sagekeeper.sandbox.clock import Clock


class S3:
    def __init__(self, clock: Clock, moto: MotoBackends) -> None:
        self._clock = clock
        self._moto = moto
        self._buckets: dict[str, Any] = {}
        """moto's own, once it has been called. Importing it takes a second, and most runs make no bucket."""

    def handle(self, asked: Asked, request: Request) -> Response:
        if asked.operation == "ListObjectsV2" and not self._buckets:
            raise AwsError("NoSuchBucket", "The specified bucket does not exist", 404)
        with no_profile():
            from moto.s3 import models

            self._buckets = models.s3_backends[ACCOUNT]["aws"].buckets
        with patch.object(models, "utcnow", lambda: self._clock.now().replace(tzinfo=None)):
            return self._moto.handle("s3", request)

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
