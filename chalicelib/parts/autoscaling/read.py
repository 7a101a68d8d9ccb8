"""Reads and writes Application Auto Scaling."""

from collections.abc import Callable, Iterable
from datetime import datetime
from typing import NamedTuple

from chalicelib.aws.client import Client
from chalicelib.core.resources.fingerprint import list_fingerprint
from chalicelib.core.values import Json, digest
from chalicelib.parts.autoscaling.spec import BOUNDS, Target, normal_scaling, resource_id

NAMESPACE = {"ServiceNamespace": "sagemaker"}

_IDS_A_CALL = 50


class Listing(NamedTuple):
    operation: str
    field: str
    page_size: int

    def read(self, client: Client, **filters: object) -> list[Json]:
        return list(
            client.each(self.operation, self.field, **NAMESPACE, MaxResults=self.page_size, **filters)
        )


LISTINGS = {
    "target": Listing("DescribeScalableTargets", "ScalableTargets", 50),
    "policies": Listing("DescribeScalingPolicies", "ScalingPolicies", 10),
    "actions": Listing("DescribeScheduledActions", "ScheduledActions", 50),
}


def identity(endpoint: str, key: str, dimension: str) -> Json:
    return {**NAMESPACE, "ResourceId": resource_id(endpoint, key), "ScalableDimension": dimension}


def item_fingerprint(item: Json) -> str:
    return digest({field: str(value) for field, value in item.items() if field != "PredictedCapacity"})


def targets(
    client: Client, endpoint: str, keys: Iterable[str], at: datetime, whole: Callable[[str], bool]
) -> dict[str, Target]:
    """Those that are registered. Policies, actions and tags are read only for the ones wanted whole."""
    by_id = {resource_id(endpoint, key): key for key in keys}
    ids, found = list(by_id), {}
    for start in range(0, len(ids), _IDS_A_CALL):
        for summary in LISTINGS["target"].read(client, ResourceIds=ids[start : start + _IDS_A_CALL]):
            key = by_id[summary["ResourceId"]]
            found[key] = _target(client, summary, at, whole(key))
    return found


def policy_arns(client: Client, target: Json) -> dict[str, str]:
    found = LISTINGS["policies"].read(client, ResourceId=target["ResourceId"])
    return {policy["PolicyName"]: policy["PolicyARN"] for policy in found}


def _target(client: Client, summary: Json, at: datetime, whole: bool) -> Target:
    entry = {field: summary[field] for field in (*BOUNDS, "SuspendedState") if field in summary}
    fingerprints, arn = (
        {"target": list_fingerprint([item_fingerprint(summary)])},
        summary.get("ScalableTargetARN"),
    )
    if whole:
        for kind, field in (("policies", "Policies"), ("actions", "ScheduledActions")):
            entry[field] = LISTINGS[kind].read(client, ResourceId=summary["ResourceId"])
            fingerprints[kind] = list_fingerprint(map(item_fingerprint, entry[field]))
        tags = client.read("ListTagsForResource", ResourceARN=arn).get("Tags", {}) if arn else {}
        entry["Tags"] = {key: value for key, value in tags.items() if not key.startswith("aws:")}
    return Target(
        dimension=summary["ScalableDimension"],
        arn=arn,
        created=summary["CreationTime"],
        body=normal_scaling(entry),
        action_times={a["ScheduledActionName"]: a["CreationTime"] for a in entry.get("ScheduledActions", ())},
        fingerprints=fingerprints,
        read_at=at,
    )
