"""Model packages and their versions in the registry."""

import re
from collections.abc import Iterable
from datetime import datetime

from pydantic import Field

from chalicelib.core.documents.difference import short_name
from chalicelib.core.documents.normal_form import containers
from chalicelib.core.resources.sources import Source
from chalicelib.core.values import Json, Value, digest

_VERSIONED = re.compile(r"(arn:[^:]+:sagemaker:[^:]*:\d+):model-package/([^/]+)/(\d+)")


class Version(Value):
    """An approved version, as a group's listing gives it."""

    number: int
    arn: str
    stage: str | None = None
    stage_status: str | None = None
    created: datetime | None = None
    """A group that is made again counts from 1 again, so an ARN alone does not identify a version."""


class Specification(Value):
    """What a model loads from a package."""

    image: str | None = None
    model_data: str | None = None
    sources: tuple[Source, ...] = ()


class Package(Specification):
    """Its own fields are those of its default specification."""

    arn: str
    group: str | None = None
    """The name, or for another account the ARN, by which its versions are listed."""
    approved: bool = True
    approval: str | None = None
    created: datetime | None = None
    """None if it cannot be read."""
    modified: datetime | None = None
    """Its approval is no later than this."""
    editor: str | None = Field(default=None, exclude=True)
    note: str | None = Field(default=None, exclude=True)
    """These two change with its approval, so they are not kept."""
    just_read: bool = Field(default=False, exclude=True)
    additional: dict[str, Specification] = {}
    copied_from: str | None = None
    """The version that its `SourceUri` names, in lower case."""
    plain: bool = False
    """It has one container, with no environment, and no additional specification."""

    def to_keep(self) -> "Package":
        return self.but(editor=None, note=None, just_read=False)

    def specification_for(self, container: Json) -> Specification:
        name = container.get("InferenceSpecificationName")
        return self.additional.get(name, Specification()) if name else self


def package_of(model: Json | None) -> str | None:
    return next((c["ModelPackageName"] for c in containers(model or {}) if "ModelPackageName" in c), None)


def version_number(arn: str) -> int | None:
    match = _VERSIONED.fullmatch(arn)
    return int(match[3]) if match else None


def group_arn(package: str) -> str | None:
    match = _VERSIONED.fullmatch(package)
    return f"{match[1]}:model-package-group/{match[2]}" if match else None


def group_name(group: str) -> str:
    """Lower-cased, because AWS lower-cases some ARNs and not others."""
    return group.rpartition("/")[2].lower()


def in_group(package: str, group: str) -> bool:
    arn = group_arn(package) or ""
    return arn.lower() == group.lower() if group.startswith("arn:") else group_name(arn) == group.lower()


def group_fingerprint(versions: Iterable[Version]) -> str:
    return digest(sorted(version.model_dump_json() for version in versions))


def artifact_of(container: Json) -> str | None:
    source = container.get("ModelDataSource", {}).get("S3DataSource", {})
    url: str | None = container.get("ModelDataUrl") or container.get("ArtifactUrl") or source.get("S3Uri")
    return url


def describe_model(model: Json | None) -> str:
    """What a person would call this model: its package, or else its image and artifact."""
    if model is None:
        return "an unknown model"
    if package := package_of(model):
        return short_name(package)
    return " + ".join(
        " with ".join(filter(None, [container.get("Image"), artifact_of(container)]))
        for container in containers(model)
    )
