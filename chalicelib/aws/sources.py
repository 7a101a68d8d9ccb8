"""Asks S3 and ECR what is at an address. It lists, and never reads a model."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from itertools import islice
from os.path import commonprefix

from chalicelib.aws.client import Client
from chalicelib.aws.clients import Aws
from chalicelib.aws.errors import AwsError
from chalicelib.core.resources.sources import Sort, Source, Stored
from chalicelib.core.values import Json, digest

_MOST_OBJECTS = 10_000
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
                found[source.key] = Stored(place_is_gone=error.code != "ImageNotFoundException")
            else:
                found[source.key] = Stored(unwatched=str(error), passing=error.passing)
                down |= {client: found[source.key]} if error.passing else {}
        except Exception as error:  # noqa: BLE001 - no reply, however odd, may end a look or a rollback
            found[source.key] = Stored(unwatched=f"It could not be read: {error!r}")
    return found


def read_neighbours(aws: Aws, sources: Iterable[Source]) -> dict[str, Stored]:
    """Those objects that can be found several to a listing, which costs the same for one key as for a thousand.

    What it leaves out has to be read by itself: a bucket's policy may allow only narrow listings, or other
    objects may lie so thick between them that a listing reaches only one.
    """
    wanted: dict[str, dict[str, Source]] = {}
    for source in sources:
        if source.sort is Sort.OBJECT and (place := source.bucket_and_key) and _allowed(aws, place[0]):
            wanted.setdefault(place[0], {})[place[1]] = source
    found: dict[str, Stored] = {}
    for bucket, by_key in wanted.items():
        keys = sorted(by_key)
        with suppress(Exception):
            while len(keys) > 1:
                prefix = commonprefix(keys)  # noqa: RUF071 (S3's prefixes are not paths)
                page = aws.s3.read("ListObjectsV2", Bucket=bucket, Prefix=prefix, StartAfter=keys[0][:-1])
                listed = page.get("Contents", ())
                reached = {by_key[one["Key"]].key: _object(one) for one in listed if one["Key"] in by_key}
                found |= reached
                more = page.get("IsTruncated") and len(reached) > 1
                keys = [key for key in keys if more and key > listed[-1]["Key"]]
    return found


def _allowed(aws: Aws, bucket: str) -> bool:
    return any(fnmatchcase(bucket, pattern) for pattern in aws.buckets)


def _object(listed: Json) -> Stored:
    return Stored(version=listed["ETag"].strip('"'), written=listed["LastModified"])


def _artifact(aws: Aws, source: Source) -> Stored:
    assert source.bucket_and_key is not None
    bucket, key = source.bucket_and_key
    if not _allowed(aws, bucket):
        return Stored(unwatched=f"The stack's parameter ArtifactBuckets leaves out the bucket {bucket}")
    if source.sort is Sort.OBJECT:
        # Keys come in order, so the object itself is before any other that begins with its key.
        first = next(_listed(aws.s3, Bucket=bucket, Prefix=key, MaxKeys=1), None)
        if first is None or first["Key"] == key:
            return _object(first) if first else Stored()
        # It may be a folder, whose files need not come first: - and . sort before /.
        key += "/"
    objects = list(islice(_listed(aws.s3, Bucket=bucket, Prefix=key), _MOST_OBJECTS + 1))
    if len(objects) > _MOST_OBJECTS:
        return Stored(unwatched=f"It holds more than {_MOST_OBJECTS:,} objects")
    files = [one for one in objects if not one["Key"].endswith("/")]
    etags = {one["Key"]: one["ETag"] for one in files}
    written = max((one["LastModified"] for one in files), default=None)
    return Stored(version=digest(etags) if etags else None, written=written)


def _listed(s3: Client, **request: object) -> Iterator[Json]:
    """A page may be empty and still not be the last."""
    while True:
        page = s3.read("ListObjectsV2", **request)
        yield from page.get("Contents", ())
        if not page.get("IsTruncated"):
            return
        request["ContinuationToken"] = page["NextContinuationToken"]


def _image(ecr: Client, source: Source) -> Stored:
    registry, repository, tag = source.registry_repository_and_tag
    asked = {"registryId": registry, "repositoryName": repository, "imageIds": [{"imageTag": tag}]}
    [image] = ecr.read("DescribeImages", **asked)["imageDetails"]
    index = image.get("imageManifestMediaType") in _INDEXES
    return Stored(version=image["imageDigest"], written=image.get("imagePushedAt"), index=index)
