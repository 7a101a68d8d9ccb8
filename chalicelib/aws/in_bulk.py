"""The listings that show which of a large endpoint's models and packages have changed."""

from collections.abc import Collection, Iterable
from datetime import timedelta
from os.path import commonprefix

from chalicelib.aws import registry
from chalicelib.aws.client import Client
from chalicelib.aws.copies import Copies
from chalicelib.aws.sagemaker import PAGE_SIZE
from chalicelib.core.resources.fingerprint import ABSENT, time_fingerprint
from chalicelib.core.resources.packages import Version, group_arn, group_name
from chalicelib.core.values import Json, digest

_IN_ORDER = {"SortBy": "CreationTime", "SortOrder": "Ascending", "MaxResults": PAGE_SIZE}
_LAG = timedelta(minutes=1)
"""For a listing to show a new model, and for AWS's clock to differ from ours."""


def model_marks(
    client: Client, copies: Copies, loaded: Collection[str], names: Collection[str]
) -> dict[str, str]:
    """The marks of those of `names` that begin as the loaded ones do, which narrows a slow listing.

    A model cannot be edited, so one that was replaced since a stored listing is among those created since.
    """
    prefix = commonprefix(list(loaded))  # noqa: RUF071 (names are not paths)

    filters = _IN_ORDER | ({"NameContains": prefix} if prefix else {})

    def marked(models: Iterable[Json]) -> list[tuple[str, str]]:
        return [(one["ModelName"].lower(), time_fingerprint(one["CreationTime"])) for one in models]

    def page(token: str | None) -> tuple[list[tuple[str, str]], str | None]:
        items, token = client.page("ListModels", "Models", token, **filters)
        return marked(items), token

    found, began = copies.pages("models", tuple[str, str], page, prefix)
    if copies.quick or copies.continued:
        found += marked(client.each("ListModels", "Models", CreationTimeAfter=began - _LAG, **filters))
    marks = dict(found)
    return {name: marks.get(name.lower(), ABSENT) for name in names if name.startswith(prefix)}


def approved_versions(
    client: Client, copies: Copies, groups: Collection[str]
) -> dict[str, tuple[Version, ...]]:
    """For these groups of this account, by lower-cased name, from one listing of the whole registry."""

    def page(token: str | None) -> tuple[list[tuple[str, Version]], str | None]:
        versions, token = registry.approved_page(client, token)
        named = ((group_name(group_arn(one.arn) or ""), one) for one in versions)
        return [(group, one) for group, one in named if group in groups], token

    found: dict[str, list[Version]] = {group: [] for group in groups}
    for group, version in copies.pages("registry", tuple[str, Version], page, digest(sorted(groups)))[0]:
        found[group].append(version)
    return {group: tuple(sorted(versions, key=lambda one: one.number)) for group, versions in found.items()}
