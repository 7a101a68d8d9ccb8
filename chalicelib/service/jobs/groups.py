"""Lists the approved versions of the groups that endpoints follow, in as few calls as it can."""

from collections.abc import Iterable
from typing import Self

from pydantic import BaseModel

from chalicelib.aws import registry
from chalicelib.aws.client import Client
from chalicelib.core.resources.fingerprint import APPROVED
from chalicelib.core.resources.kinds import resource_key
from chalicelib.core.resources.packages import Version, group_arn, group_fingerprint, group_name


class WholeRegistry(BaseModel):
    """One listing of every approved version in the account, a page at a time.

    An old version can be approved or rejected, and AWS cannot filter by the time of a change, so nothing less will do.
    """

    groups: list[str]
    """The followed groups that it covers, as endpoints name them. It shows none of another account's."""
    versions: dict[str, list[Version]]
    token: str | None = None
    pages: int = 0

    @classmethod
    def covering(cls, groups: Iterable[str], account: str, region: str) -> Self:
        own = [
            one for one in groups if not one.startswith("arn:") or one.split(":")[3:5] == [region, account]
        ]
        return cls(groups=own, versions={group_name(group): [] for group in own})

    def cheaper_than_each(self, pages: int) -> bool:
        return pages < len(self.groups)

    def read_page(self, client: Client, account: str) -> None:
        versions, self.token = registry.approved_page(client, self.token)
        self.pages += 1
        for version in versions:
            name = group_name(group_arn(version.arn) or "")
            if name in self.versions and version.arn.split(":")[4] == account:
                self.versions[name].append(version)

    def fingerprints(self) -> dict[str, str]:
        found: dict[str, str] = {}
        for group in self.groups:
            found |= fingerprints_of_group(group, self.versions[group_name(group)])
        return found


def fingerprints_of_group(group: str, versions: Iterable[Version]) -> dict[str, str]:
    distinct = {version.arn: version for version in versions}
    packages: dict[str, str] = {resource_key("package", arn): APPROVED for arn in distinct}
    return {resource_key("group", group): group_fingerprint(distinct.values()), **packages}
