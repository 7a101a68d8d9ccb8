"""ECR's repositories, tags and manifests. There are no layers."""

import hashlib
import json
import re
from dataclasses import dataclass, field

from sagekeeper.sandbox.aws.account import HERE, arn
from sagekeeper.sandbox.aws.wire import AwsError, Json, Operations
from sagekeeper.sandbox.clock import Clock

_URI = re.compile(r"(\d{12})\.dkr\.ecr\.[^/]+/([^:@]+)(?::([^@]+))?(?:@(.+))?")
_DOCKER = "application/vnd.docker.distribution.manifest.v2+json"


@dataclass
class _Repository:
    images: dict[str, Json] = field(default_factory=dict)
    tags: dict[str, str] = field(default_factory=dict)

    def digest(self, image_id: Json) -> str | None:
        digest = image_id.get("imageDigest") or self.tags.get(image_id.get("imageTag", ""))
        return digest if digest in self.images else None


class Ecr:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._repositories: dict[tuple[str, str], _Repository] = {}
        self.operations: Operations = {
            "CreateRepository": self._create,
            "DeleteRepository": self._delete,
            "PutImage": self._put,
            "DescribeImages": self._describe,
            "BatchGetImage": self._get,
            "BatchDeleteImage": self._delete_images,
        }

    def digest(self, uri: str) -> str | None:
        """Empty if there is no such image, and None if its repository does not exist."""
        parts = _URI.fullmatch(uri)
        if not parts or not (repository := self._repositories.get((parts[1], parts[2]))):
            return None
        if not (digest := repository.digest({"imageTag": parts[3] or "latest", "imageDigest": parts[4]})):
            return ""
        # Of an index for several platforms, SageMaker may well report the image that it chose.
        listed = json.loads(repository.images[digest]["imageManifest"]).get("manifests") or [{}]
        return str(listed[0].get("digest", digest))

    def _find(self, request: Json) -> _Repository:
        registry, name = _place(request)
        if (registry, name) not in self._repositories:
            message = f"The repository with name '{name}' does not exist in the registry with id '{registry}'"
            raise AwsError("RepositoryNotFoundException", message)
        return self._repositories[registry, name]

    def _create(self, request: Json) -> Json:
        registry, name = _place(request)
        if (registry, name) in self._repositories:
            raise AwsError("RepositoryAlreadyExistsException", f"The repository '{name}' already exists")
        self._repositories[registry, name] = _Repository()
        uri = f"{registry}.dkr.ecr.{HERE.region}.amazonaws.com/{name}"
        described = {"repositoryArn": arn("ecr", f"repository/{name}"), "repositoryUri": uri}
        return {"repository": described | _named(request)}

    def _delete(self, request: Json) -> Json:
        if self._find(request).images and not request.get("force"):
            raise AwsError("RepositoryNotEmptyException", "The repository still contains images")
        del self._repositories[_place(request)]
        return {"repository": _named(request)}

    def _put(self, request: Json) -> Json:
        repository, manifest, tag = self._find(request), request["imageManifest"], request.get("imageTag")
        try:
            kind = json.loads(manifest).get("mediaType") or request.get("imageManifestMediaType", _DOCKER)
        except (ValueError, AttributeError):
            raise AwsError("InvalidParameterException", "The manifest is not a JSON object") from None
        digest = f"sha256:{hashlib.sha256(manifest.encode()).hexdigest()}"
        if digest in repository.images and (tag is None or repository.tags.get(tag) == digest):
            raise AwsError("ImageAlreadyExistsException", f"Image with digest '{digest}' already exists")
        image = {"imageManifest": manifest, "imageManifestMediaType": kind}
        repository.images.setdefault(digest, image | {"imagePushedAt": self._clock.epoch()})
        repository.tags |= {tag: digest} if tag else {}
        return {"image": _named(request) | image | {"imageId": {"imageDigest": digest, "imageTag": tag}}}

    def _describe(self, request: Json) -> Json:
        repository, details = self._find(request), []
        for image_id in request.get("imageIds") or [{"imageDigest": one} for one in repository.images]:
            if not (digest := repository.digest(image_id)):
                raise AwsError("ImageNotFoundException", f"The image with imageId {image_id} does not exist")
            image = {name: one for name, one in repository.images[digest].items() if name != "imageManifest"}
            tags = [tag for tag, tagged in repository.tags.items() if tagged == digest]
            details.append(_named(request) | image | {"imageDigest": digest, "imageTags": tags})
        return {"imageDetails": details}

    def _get(self, request: Json) -> Json:
        repository = self._find(request)
        images = [
            _named(request)
            | {name: one for name, one in repository.images[digest].items() if name != "imagePushedAt"}
            | {"imageId": image_id | {"imageDigest": digest}}
            for image_id in request["imageIds"]
            if (digest := repository.digest(image_id))
        ]
        return {"images": images, "failures": _failures(repository, request)}

    def _delete_images(self, request: Json) -> Json:
        """An image goes with its last tag."""
        repository, deleted = self._find(request), []
        failures = _failures(repository, request)
        for image_id in request["imageIds"]:
            if digest := repository.digest(image_id):
                repository.tags = {
                    tag: tagged
                    for tag, tagged in repository.tags.items()
                    if tagged != digest or tag != image_id.get("imageTag", tag)
                }
                if digest not in repository.tags.values():
                    del repository.images[digest]
                deleted.append(image_id | {"imageDigest": digest})
        return {"imageIds": deleted, "failures": failures}


def _place(request: Json) -> tuple[str, str]:
    return request.get("registryId", HERE.account), request["repositoryName"]


def _named(request: Json) -> Json:
    return dict(zip(("registryId", "repositoryName"), _place(request), strict=True))


def _failures(repository: _Repository, request: Json) -> list[Json]:
    return [
        {"imageId": one, "failureCode": "ImageNotFound", "failureReason": "Requested image not found"}
        for one in request["imageIds"]
        if not repository.digest(one)
    ]
