"""Whether two packages, perhaps in two registries, are one build. Their numbers say nothing about that."""

from collections.abc import Mapping

from chalicelib.core.resources.packages import Package, group_arn
from chalicelib.core.resources.sources import UNKNOWN_VERSION, Sort
from chalicelib.core.values import Value, digest


class Identity(Value):
    """All but the ARNs are hashes, and none is of an environment value. None means that it is not known."""

    arn: str
    copied_from: str | None = None
    addresses: str | None = None
    """Of its images and artifacts."""
    images: str | None = None
    """Of their digests."""
    artifacts: str | None = None
    """Of their ETags."""
    plain: bool = False
    """Images and artifacts are all that it loads: it has no environment, and no second specification."""


def identity_of(arn: str, package: Package | None, versions: Mapping[str, str | None]) -> Identity:
    """`versions` has the ETag or digest of each source, by its key."""
    if package is None or not (package.image or package.model_data):
        return Identity(arn=arn.lower(), copied_from=package.copied_from if package else None)
    # AWS builds its own images for each region, and again under the same tags, so their digests say nothing.
    images = [
        None if one.published_by_aws else versions.get(one.key)
        for one in package.sources
        if one.sort is Sort.IMAGE
    ]
    # An image that is named by its digest is no source, since it cannot change.
    images += [package.image.partition("@")[2]] if package.image and "@" in package.image else []
    artifacts = [versions.get(one.key) for one in package.sources if one.sort is not Sort.IMAGE]
    return Identity(
        arn=arn.lower(),
        copied_from=package.copied_from,
        addresses=digest([package.image, package.model_data, *(one.address for one in package.sources)]),
        images=_if_all_known(images),
        artifacts=_if_all_known(artifacts),
        plain=package.plain,
    )


def is_same_build(one: Identity, other: Identity) -> bool:
    """Any sign that they differ outweighs every sign that they do not."""
    same_addresses = _agree(one.addresses, other.addresses)
    # A copy of an object can have another ETag, so only those of one address can be held against each other.
    if _differ(one.images, other.images) or (same_addresses and _differ(one.artifacts, other.artifacts)):
        return False
    if one.arn == other.arn:
        return not _differ(one.addresses, other.addresses)
    if group_arn(one.arn) == group_arn(other.arn):
        return False
    if {one.arn, one.copied_from} & {other.arn, other.copied_from} - {None}:
        return True
    same_bytes = _agree(one.images, other.images) and _agree(one.artifacts, other.artifacts)
    return one.plain and other.plain and (same_addresses or same_bytes)


def _if_all_known(versions: list[str | None]) -> str | None:
    return digest(versions) if versions and not {None, UNKNOWN_VERSION} & set(versions) else None


def _agree(one: str | None, other: str | None) -> bool:
    return one is not None and one == other


def _differ(one: str | None, other: str | None) -> bool:
    return None not in (one, other) and one != other
