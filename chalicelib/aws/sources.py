"""Asks S3 and ECR what is at an address. It lists, and never reads a model."""

from collections.abc import Iterable
from fnmatch import fnmatchcase

from chalicelib.aws.client import Client
from chalicelib.aws.clients import Aws
from chalicelib.aws.errors import AwsError
from chalicelib.core.resources.sources import Sort, Source, Stored
from chalicelib.core.values import Json, digest

_MOST_PAGES = 10
_INDEXES = [
    "application/vnd.docker.distribution.manifest.list.v2+json",
    "application/vnd.oci.image.index.v1+json",
]


def read_sources(aws: Aws, sources: Iterable[Source]) -> dict[str, Stored]:
    """By each source's key. Never raises, and asks no more of a service that is down, so no rollback waits."""
    found: dict[str, Stored] = {}
    down: dict[Client, Stored] = {}
    for source in dict.fromkeys(sources):
        client = aws.ecr if source.sort is Sort.IMAGE else aws.s3
        try:
            found[source.key] = down.get(client) or (
                _image(client, source) if source.sort is Sort.IMAGE else _artifact(aws, source)
            )
        except AwsError as error:
            if error.code in ("NoSuchBucket", "RepositoryNotFoundException", "ImageNotFoundException"):
                found[source.key] = Stored(homeless=error.code != "ImageNotFoundException")
            else:
                found[source.key] = Stored(unwatched=str(error), passing=error.passing)
                down |= {client: found[source.key]} if error.passing else {}
    return found


def _artifact(aws: Aws, source: Source) -> Stored:
    assert source.bucket_and_key is not None
    bucket, key = source.bucket_and_key
    if not any(fnmatchcase(bucket, pattern) for pattern in aws.buckets):
        return Stored(unwatched=f"The stack's parameter ArtifactBuckets leaves out the bucket {bucket}")
    if source.sort is Sort.OBJECT:
        # Keys come in order, so the object itself is before any other that begins with its key.
        first = aws.s3.read("ListObjectsV2", Bucket=bucket, Prefix=key, MaxKeys=1).get("Contents", ())
        if not first or not (first[0]["Key"] == key or first[0]["Key"].startswith(f"{key}/")):
            return Stored()
        if first[0]["Key"] == key:
            return Stored(version=first[0]["ETag"].strip('"'), written=first[0]["LastModified"])
        key += "/"
    objects: list[Json] = []
    more: Json = {}
    for _ in range(_MOST_PAGES):
        page = aws.s3.read("ListObjectsV2", Bucket=bucket, Prefix=key, **more)
        objects += [one for one in page.get("Contents", ()) if not one["Key"].endswith("/")]
        if not page.get("IsTruncated"):
            etags = {one["Key"]: one["ETag"] for one in objects}
            written = max((one["LastModified"] for one in objects), default=None)
            return Stored(version=digest(etags) if etags else None, written=written)
        more = {"ContinuationToken": page["NextContinuationToken"]}
    return Stored(unwatched=f"It holds more than {_MOST_PAGES},000 objects")


def _image(ecr: Client, source: Source) -> Stored:
    registry, repository, tag = source.registry_repository_and_tag
    asked = {"registryId": registry, "repositoryName": repository, "imageIds": [{"imageTag": tag}]}
    [image] = ecr.read("DescribeImages", **asked)["imageDetails"]
    index = image.get("imageManifestMediaType") in _INDEXES
    return Stored(version=image["imageDigest"], written=image.get("imagePushedAt"), index=index)
