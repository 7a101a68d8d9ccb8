"""The clients of the services that hold users' resources."""

from dataclasses import dataclass, field

from chalicelib.aws.client import Client
from chalicelib.aws.copies import Copies
from chalicelib.platform import Clock


@dataclass(frozen=True)
class Aws:
    """The services that hold users' resources."""

    account: str
    clock: Clock
    sagemaker: Client
    autoscaling: Client
    cloudwatch: Client
    runtime: Client
    s3: Client
    ecr: Client
    cloudtrail: Client
    buckets: tuple[str, ...] = field(kw_only=True)
    """Patterns for the buckets that may be listed."""
    copies: Copies | None = field(default=None, kw_only=True)
    """During a look at a large endpoint."""
