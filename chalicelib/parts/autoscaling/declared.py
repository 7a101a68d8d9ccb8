"""The `AutoScaling` block of a declaration."""

import re
from collections.abc import Iterator
from typing import Any

from chalicelib.core.documents.shape import NAME, RequestShapes, Shape
from chalicelib.core.documents.unvalidated import block, entries, variant_reference_faults, variants_by_name
from chalicelib.core.errors import Fault
from chalicelib.core.resources.component import MOST_COMPONENTS
from chalicelib.core.values import Json
from chalicelib.parts.autoscaling.timetable import readable


def shape(request: RequestShapes) -> Shape:
    def of(operation: str) -> Shape:
        return request("application-autoscaling", operation).without(
            "ServiceNamespace", "ResourceId", "ScalableDimension"
        )

    policy = of("PutScalingPolicy").plus(
        AlarmNames=Shape("list", item=Shape("string", min=1, max=255), max=100)
    )
    action = of("PutScheduledAction").requiring("Schedule", "ScalableTargetAction")
    target = (
        of("RegisterScalableTarget")
        .requiring("MinCapacity", "MaxCapacity")
        .plus(VariantName=NAME, InferenceComponentName=NAME)
        .plus(
            Policies=Shape("list", item=policy, max=50), ScheduledActions=Shape("list", item=action, max=200)
        )
    )
    return Shape("list", item=target, max=MOST_COMPONENTS + 20)


def faults(document: Json) -> Iterator[Fault]:
    variants = variants_by_name(document)
    seen: list[Any] = []
    for path, entry in entries(document, "AutoScaling", ""):
        scales = [
            (field, entry[field]) for field in ("VariantName", "InferenceComponentName") if field in entry
        ]
        if len(scales) != 1:
            yield Fault(path=path, message="needs exactly one of VariantName and InferenceComponentName")
        elif scales in seen:
            yield Fault(path=f"{path}.{scales[0][0]}", message="is already scaled by an earlier entry")
        elif "VariantName" in entry and "EndpointConfig" in document:
            yield from variant_reference_faults(entry, path, list(variants), "a variant")
            yield from _scalable(path, entry, variants.get(str(entry["VariantName"]), {}), document)
        seen.append(scales)
        low, high = entry.get("MinCapacity"), entry.get("MaxCapacity")
        if isinstance(low, int) and isinstance(high, int) and not 0 <= low <= high:
            yield Fault(path=f"{path}.MinCapacity", message="must be between 0 and MaxCapacity")
        yield from _policies(path, entry)


def _scalable(path: str, entry: Json, variant: Json, document: Json) -> Iterator[Fault]:
    if re.match(r"ml\.t\d", str(variant.get("InstanceType"))):
        yield Fault(
            path=f"{path}.VariantName", message="has a burstable instance type, which AWS cannot autoscale"
        )
    may_rest = "AsyncInferenceConfig" in block(document, "EndpointConfig") or "ServerlessConfig" in variant
    if "ModelName" not in variant or may_rest:
        return
    message = "must be at least 1 for a real-time variant"
    if entry.get("MinCapacity") == 0:
        yield Fault(path=f"{path}.MinCapacity", message=message)
    for at, action in entries(entry, "ScheduledActions", path):
        for bound, value in block(action, "ScalableTargetAction").items():
            if value == 0:
                yield Fault(path=f"{at}.ScalableTargetAction.{bound}", message=message)


def _policies(path: str, entry: Json) -> Iterator[Fault]:
    for field, name in (("Policies", "PolicyName"), ("ScheduledActions", "ScheduledActionName")):
        names: list[Any] = []
        for at, item in entries(entry, field, path):
            if name in item and item[name] in names:
                yield Fault(path=f"{at}.{name}", message="is given twice")
            names.append(item.get(name))
    for at, policy in entries(entry, "Policies", path):
        kinds = [
            kind
            for kind in ("StepScaling", "TargetTrackingScaling")
            if f"{kind}PolicyConfiguration" in policy
        ]
        if len(kinds) != 1 or policy.get("PolicyType", kinds[0]) != kinds[0]:
            message = (
                "needs either a StepScalingPolicyConfiguration or a TargetTrackingScalingPolicyConfiguration"
            )
            yield Fault(path=at, message=f"{message}, as its PolicyType says")
        elif "AlarmNames" in policy and kinds != ["StepScaling"]:
            yield Fault(
                path=f"{at}.AlarmNames", message="is only for a step policy: AWS makes this one's alarms"
            )
    for at, action in entries(entry, "ScheduledActions", path):
        texts = all(isinstance(action.get(field, ""), str) for field in ("Schedule", "Timezone"))
        if "Schedule" in action and texts and not readable(action):
            message = "must be at(…), rate(…) or cron(…) with six fields, in a Timezone that exists"
            yield Fault(path=f"{at}.Schedule", message=message)
