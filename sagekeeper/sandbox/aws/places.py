"""Which account and region a sandbox simulates."""

import re

from sagekeeper.sandbox.aws.account import ACCOUNT, HERE, REGION
from sagekeeper.sandbox.aws.catalog import LOADER


def move_to(account: str = ACCOUNT, region: str = REGION) -> None:
    """Raises ValueError for one that cannot be simulated."""
    if not re.fullmatch(r"[0-9]{12}", account):
        raise ValueError(f"{account!r} is not an account's id, which has 12 digits")
    if region != REGION and region not in _regions():
        raise ValueError(f"{region!r} is not a region of the partition aws, such as eu-west-1")
    HERE.account, HERE.region = account, region


def _regions() -> set[str]:
    [partition] = [one for one in LOADER.load_data("partitions")["partitions"] if one["id"] == "aws"]
    return set(partition["regions"]) - {"aws-global"}
