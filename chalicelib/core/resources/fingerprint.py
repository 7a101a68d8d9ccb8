"""What a list call shows of a resource. While that stays the same, the sweep need not read it."""

from collections.abc import Iterable
from datetime import datetime

from chalicelib.core.resources.kinds import resource_key
from chalicelib.core.resources.packages import group_name
from chalicelib.core.values import digest

ABSENT = ""


APPROVED = "approved"


def time_fingerprint(*times: datetime, status: str = "") -> str:
    return " ".join([*(f"{time.timestamp():.3f}" for time in times), status]).strip()


def member_fingerprint(name: str, status: str, modified: datetime) -> str:
    return f"{name} {time_fingerprint(modified, status=status)}"


def list_fingerprint(fingerprints: Iterable[str]) -> str:
    ordered = sorted(fingerprints)
    return digest(ordered) if ordered else ABSENT


def registry_key(group: str) -> str:
    """How events about a group find its endpoints, whether they name it or give its ARN."""
    return resource_key("registry", group_name(group))
