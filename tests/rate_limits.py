"""How much of SageMaker's published rate limits some calls used."""

from bisect import bisect_right
from datetime import timedelta

from sagekeeper.sandbox.aws.rates import PER_SECOND


def busiest_share(calls):
    """The largest share of any limit in any 60 seconds, wherever they begin."""
    shares = [0]
    for operation, limit in PER_SECOND.items():
        times = [call.at for call in calls if call.operation == operation]
        counts = (bisect_right(times, at + timedelta(seconds=60)) - first for first, at in enumerate(times))
        shares.append(max(counts, default=0) / 60 / limit)
    return max(shares)
