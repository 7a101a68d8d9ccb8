"""Whether CloudTrail sends events, which it does only while a trail is logging."""

from chalicelib.aws.client import Client
from chalicelib.aws.errors import AwsError


def is_logging(cloudtrail: Client) -> bool:
    """False if that cannot be told."""
    try:
        with cloudtrail.within(3):
            trails = cloudtrail.read("DescribeTrails")["trailList"]
            return any(cloudtrail.read("GetTrailStatus", Name=one["TrailARN"])["IsLogging"] for one in trails)
    except AwsError:
        return False
