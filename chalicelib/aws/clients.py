"""The clients of the services that hold users' resources."""

from dataclasses import dataclass

from chalicelib.aws.client import Client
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
