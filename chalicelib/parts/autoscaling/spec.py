"""Application Auto Scaling: a scalable target with its policies, their alarms and its scheduled actions.

A target's key is `variant/NAME` or `inference-component/NAME`.
"""

from collections.abc import Container
from datetime import UTC, datetime
from typing import Any, ClassVar

from pydantic import Field

from chalicelib.core.documents.normal_form import tidy, variants
from chalicelib.core.documents.path import Path
from chalicelib.core.resources.kinds import COMPONENT, VARIANT, ManagedEntry
from chalicelib.core.resources.traffic import Capacity, VariantCapacity
from chalicelib.core.values import Json, Value
from chalicelib.parts.part import PartMemory, PartView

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
    fingerprints: dict[str, str] = Field(default={}, alias="marks")
    read_at: datetime


class Raised(Value):
    """A target as it was before a ramp raised its minimum."""

    saved: Target
    minimums: tuple[int, ...] = ()
    """Each that we have set, or were about to."""

    def is_ours(self, live: Target) -> bool:
        """The saved minimum counts too, since a read may be stale."""
        return live.body["MinCapacity"] in (self.saved.body["MinCapacity"], *self.minimums)


class Detached(PartMemory):
    detached: dict[str, Target] = {}
    """What we took off and have not put back. A saved copy is never overwritten."""
    raised: dict[str, Raised] = {}
    restore_error: str | None = None
    restore_faults: int = 0
    scheduled_limits: dict[str, int] = {}

    large: ClassVar[tuple[str, ...]] = ("detached", "raised")

    @property
    def pending(self) -> bool:
        return bool(self.detached or self.raised)

    @property
    def stuck(self) -> bool:
        return bool(self.pending and self.restore_error)

    def lowered(self, key: str) -> "Detached":
        return self.but(raised={other: raised for other, raised in self.raised.items() if other != key})

    def without(self, keys: Container[str]) -> "Detached":
        return self.but(detached={key: saved for key, saved in self.detached.items() if key not in keys})


View = PartView[Target, Detached]


def entry_of(key: str, kind: str = "scaling", name: str | None = None) -> ManagedEntry:
    """A target's, or that of its "policy" or "action" of this name."""
    return ManagedEntry(kind, f"{key} {name}" if name else key)


def key_of(entry: Json) -> str:
    if "InferenceComponentName" in entry:
        return f"{COMPONENT}/{entry['InferenceComponentName']}"
    return f"{VARIANT}/{entry['VariantName']}"


def split(key: str) -> tuple[str, str]:
    kind, _, name = key.partition("/")
    return kind, name


def resource_id(endpoint: str, key: str) -> str:
    return key if split(key)[0] == COMPONENT else f"endpoint/{endpoint}/{key}"


def path_of(key: str) -> Path:
    return Path("AutoScaling").item(split(key)[1])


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


def moved_by(key: str, target: Target) -> VariantCapacity | str:
    """A variant's capacity, or the name of a component."""
    name = split(key)[1]
    return name if target.dimension == COPIES else VariantCapacity(name, _CAPACITY_OF[target.dimension])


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
