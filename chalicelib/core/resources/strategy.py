"""What AWS's deployment strategies hold, and allow."""

from chalicelib.core.values import Json

SMALLEST_SHARE = {"CanarySize": 0, "LinearStepSize": 10, "MaximumBatchSize": 5}


LARGEST_SHARE = 50
"""Percentages of a variant's instances."""


def alarms_of(strategy: Json) -> list[str]:
    alarms = strategy.get("AutoRollbackConfiguration", {}).get("Alarms", ())
    return [alarm.get("AlarmName", "") for alarm in alarms]
