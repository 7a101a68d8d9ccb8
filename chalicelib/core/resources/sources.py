"""What a container is loaded from: artifacts in S3, an image's tag, a package. Each can change under its name."""

import re
from collections.abc import Iterator
from datetime import datetime
from enum import StrEnum
from functools import lru_cache
from urllib.parse import unquote

from pydantic import Field

from chalicelib.core.resources.aws_images import AWS_IMAGE_ACCOUNTS
from chalicelib.core.values import Json, Value, digest

_IN_S3 = (
    re.compile(r"s3://([^/]+)/?(.*)"),
    re.compile(r"https://s3[.-][^/]*amazonaws\.com[^/]*/([^/]+)/(.*)"),
    re.compile(r"https://([^/]+)\.s3[.-][^/]*amazonaws\.com[^/]*/(.*)"),
)
_TAGGED = re.compile(r"((\d{12})\.dkr[.-]ecr[^/]+/([^:@]+))(?::([^@]+))?")


class Sort(StrEnum):
    OBJECT = "object"
    PREFIX = "prefix"
    IMAGE = "image"
    PACKAGE = "package"


class Source(Value):
    sort: Sort
    address: str

    @property
    def key(self) -> str:
        """Short, since every good revision lists all of its sources."""
        return _key(self.sort, self.address)

    @property
    def noun(self) -> str:
        """Its name in a finding's path."""
        return {Sort.IMAGE: "Image", Sort.PACKAGE: "Package"}.get(self.sort, "Artifact")

    @property
    def copy_key(self) -> str:
        """Its name among a large endpoint's copies."""
        return f"source/{self.key}"

    @property
    def bucket_and_key(self) -> tuple[str, str] | None:
        parts = next(filter(None, (form.fullmatch(self.address) for form in _IN_S3)), None)
        if parts is None:
            return None
        return parts[1], unquote(parts[2]) if self.address.startswith("https:") else parts[2]

    @property
    def registry_repository_and_tag(self) -> tuple[str, str, str]:
        parts = _TAGGED.fullmatch(self.address)
        assert parts is not None
        return parts[2], parts[3], parts[4] or "latest"

    def at_digest(self, image_digest: str) -> str:
        return _TAGGED.sub(rf"\1@{image_digest}", self.address)

    @property
    def published_by_aws(self) -> bool:
        """AWS publishes its own images again under the same tags."""
        return self.sort is Sort.IMAGE and self.registry_repository_and_tag[0] in AWS_IMAGE_ACCOUNTS


class Stored(Value):
    """What is at a source's address now."""

    version: str | None = None
    """An ETag, a digest, or a hash of a listing. None if there is nothing."""
    written: datetime | None = None
    index: bool = False
    """It lists an image for each platform, and SageMaker may report the digest of one of those instead."""
    place_is_gone: bool = Field(default=False, alias="homeless")
    """Its whole bucket or repository does not exist."""
    unwatched: str | None = None
    """Why it could not be read."""
    passing: bool = False
    """Whether that reason will go away by itself."""

    @property
    def fingerprint(self) -> str:
        return digest([self.version, bool(self.unwatched)], 8)


class Watched(Value):
    source: Source
    fingerprint: str | None = None
    """Of what the last look found there."""


UNKNOWN_VERSION = "?"
"""Stands for what was loaded from a source that had already changed when it was first read."""


class Loads(Value):
    """The version of each source that a fleet or a component loaded."""

    proof: str = ""
    """Something in AWS's description that changes only when they are loaded again, where there is such a thing."""
    versions: dict[str, str] = {}
    """By each source's key."""
    unsure: tuple[str, ...] = ()
    """The addresses of which it cannot be told whether they were written before or after they were loaded."""


def sources_of(container: Json) -> Iterator[Source]:
    """Leaves out what cannot drift: an image named by digest, and a multi-model prefix, which is meant to change."""
    if package := container.get("ModelPackageName"):
        yield Source(sort=Sort.PACKAGE, address=package)
    if _TAGGED.fullmatch(container.get("Image", "")):
        yield Source(sort=Sort.IMAGE, address=container["Image"])
    given = list(container.get("AdditionalModelDataSources", ()))
    if container.get("Mode") != "MultiModel":
        url = container.get("ModelDataUrl") or container.get("ArtifactUrl")
        # A component's URL may be that of a folder, and has no field to say so.
        plain = {"S3Uri": url, "S3DataType": "S3Prefix" if str(url).endswith("/") else "S3Object"}
        given.insert(0, {"S3DataSource": plain} if url else container.get("ModelDataSource", {}))
    for data in filter(None, (one.get("S3DataSource") for one in given)):
        sort = Sort.PREFIX if data.get("S3DataType") == "S3Prefix" else Sort.OBJECT
        if (source := Source(sort=sort, address=data.get("S3Uri", ""))).bucket_and_key:
            yield source


@lru_cache(maxsize=8192)
def _key(sort: Sort, address: str) -> str:
    return digest([sort, address])
