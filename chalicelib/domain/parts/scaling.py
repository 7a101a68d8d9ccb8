"""Application Auto Scaling: a scalable target with its policies, their alarms and its scheduled actions.

A target's key is `variant/NAME` or `inference-component/NAME`.
"""

from datetime import UTC, datetime
from typing import Any

from chalicelib.domain.dials import Capacity, Dial
from chalicelib.domain.normal import tidy, variants
from chalicelib.domain.values import Json, Value

VARIANT, COMPONENT = "variant", "inference-component"
BOUNDS = ("MinCapacity", "MaxCapacity")
SUSPENSIONS = ("DynamicScalingInSuspended", "DynamicScalingOutSuspended", "ScheduledScalingSuspended")

INSTANCES = "sagemaker:variant:DesiredInstanceCount"
CONCURRENCY = "sagemaker:variant:DesiredProvisionedConcurrency"
COPIES = "sagemaker:inference-component:DesiredCopyCount"
_CAPACITY_OF = {INSTANCES: Capacity.INSTANCES, CONCURRENCY: Capacity.PROVISIONED}

_IDENTITY = {"ServiceNamespace", "ResourceId", "ScalableDimension", "CreationTime"}


class AlarmLink(Value):
    """One of the user's alarms fires a step policy, from one of its three lists of actions."""

    alarm: str
    policy: str
    actions: str = "AlarmActions"


class Target(Value):
    """As it is live, or as it was saved before being detached."""

    dimension: str
    arn: str | None = None
    created: datetime
    body: Json
    """In normal form. Policies, actions and tags are there only if it was read whole."""
    links: tuple[AlarmLink, ...] = ()
    action_times: dict[str, datetime] = {}
    """When each scheduled action was created, which is what a rate counts from."""
    marks: dict[str, str] = {}
    read_at: datetime


def key_of(entry: Json) -> str:
    if "InferenceComponentName" in entry:
        return f"{COMPONENT}/{entry['InferenceComponentName']}"
    return f"{VARIANT}/{entry['VariantName']}"


def split(key: str) -> tuple[str, str]:
    kind, _, name = key.partition("/")
    return kind, name


def resource_id(endpoint: str, key: str) -> str:
    return key if split(key)[0] == COMPONENT else f"endpoint/{endpoint}/{key}"


def path_of(key: str) -> str:
    return f"AutoScaling[{split(key)[1]}]"


def in_words(key: str) -> str:
    kind, name = split(key)
    return f"{'variant' if kind == VARIANT else 'component'} {name}"


def dimension_for(key: str, config: Json) -> str | None:
    """None if the config has no such variant."""
    kind, name = split(key)
    if kind == COMPONENT:
        return COPIES
    found = next((variant for _, variant in variants(config) if variant["VariantName"] == name), None)
    if found is None:
        return None
    return CONCURRENCY if "ServerlessConfig" in found else INSTANCES


def scaled_dials(targets: dict[str, Target]) -> set[Dial]:
    """The capacities of variants that these targets move."""
    return {
        Dial(split(key)[1], _CAPACITY_OF[t.dimension]) for key, t in targets.items() if t.dimension != COPIES
    }


def normal_scaling(entry: Json) -> Json:
    """AWS ignores a RoleARN for SageMaker and answers with its service-linked role, so that is left out."""
    body = {bound: entry[bound] for bound in BOUNDS}
    body["SuspendedState"] = {flag: True for flag in SUSPENSIONS if entry.get("SuspendedState", {}).get(flag)}
    body["Tags"] = entry.get("Tags")
    body["Policies"] = [_normal_policy(policy) for policy in entry.get("Policies", ())]
    body["ScheduledActions"] = [_normal_action(action) for action in entry.get("ScheduledActions", ())]
    return dict(tidy(body))


def policies(body: Json) -> dict[str, Json]:
    return {policy["PolicyName"]: policy for policy in body.get("Policies", ())}


def actions(body: Json) -> dict[str, Json]:
    return {action["ScheduledActionName"]: action for action in body.get("ScheduledActions", ())}


def by_path(key: str, body: Json) -> dict[str, Json]:
    """Its policies and scheduled actions, as AWS is sent them."""
    path = path_of(key)
    found = {f"{path}.ScheduledActions[{name}]": action for name, action in actions(body).items()}
    for name, policy in policies(body).items():
        found[f"{path}.Policies[{name}]"] = {k: v for k, v in policy.items() if k != "AlarmNames"}
    return found


def _normal_policy(policy: Json) -> Json:
    body = {
        field: value for field, value in policy.items() if field not in {*_IDENTITY, "PolicyARN", "Alarms"}
    }
    tracking = "TargetTrackingScalingPolicyConfiguration" in body
    body.setdefault("PolicyType", "TargetTrackingScaling" if tracking else "StepScaling")
    if not tracking and "Alarms" in policy:
        # A target-tracking policy's alarms are AWS's own, and come and go with it.
        body["AlarmNames"] = [alarm["AlarmName"] for alarm in policy["Alarms"]]
    return body


def _normal_action(action: Json) -> Json:
    return {
        field: _utc(value) if field in ("StartTime", "EndTime") else value
        for field, value in action.items()
        if field not in {*_IDENTITY, "ScheduledActionARN"}
    }


def _utc(value: Any) -> str:
    time = datetime.fromisoformat(value) if isinstance(value, str) else value
    return str((time if time.tzinfo else time.replace(tzinfo=UTC)).astimezone(UTC).isoformat())


def scheduled_limits(before: dict[str, int], targets: dict[str, Target]) -> dict[str, int]:
    """The live limits that a scheduled action set. They stay its doing after it is changed or deleted."""
    found = {}
    for key, target in targets.items():
        for bound in BOUNDS:
            given = [
                action.get("ScalableTargetAction", {}).get(bound) for action in actions(target.body).values()
            ]
            if target.body[bound] in (*given, before.get(f"{key} {bound}")):
                found[f"{key} {bound}"] = target.body[bound]
    return found


def merged(saved: Target, live: Target) -> Target:
    """A half restored target as it is now, with all that it still lacks from its saved copy."""
    lists = {"Policies": policies, "ScheduledActions": actions}
    body = live.body | {
        field: list((named(saved.body) | named(live.body)).values()) for field, named in lists.items()
    }
    return live.but(
        body=body | {"Tags": saved.body.get("Tags", {}) | live.body.get("Tags", {})},
        links=(*saved.links, *(link for link in live.links if link not in saved.links)),
        action_times=live.action_times | saved.action_times,
    )
