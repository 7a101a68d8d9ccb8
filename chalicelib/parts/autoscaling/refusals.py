"""What Application Auto Scaling refuses, in an `AutoScaling` block that has the right shape."""

import math
import re
from collections.abc import Iterator
from itertools import pairwise

from chalicelib.core.documents.normal_form import COMPONENTS
from chalicelib.core.documents.shape import Caution, refused
from chalicelib.core.documents.unvalidated import entries, variants_by_name
from chalicelib.core.values import Json

_MOST_STEPS = 20
_TRACKING, _STEPS = "TargetTrackingScalingPolicyConfiguration", "StepScalingPolicyConfiguration"


def refusals(document: Json) -> Iterator[Caution]:
    for path, entry in entries(document, "AutoScaling", ""):
        variant = variants_by_name(document).get(entry.get("VariantName", ""), {})
        component = document.get(COMPONENTS, {}).get(entry.get("InferenceComponentName"), {})
        if "BaseInferenceComponentName" in component.get("Specification", {}):
            yield refused(path, "an adapter has no copies of its own to scale")
        if any(re.match(r"ml\.t\d", pool["InstanceType"]) for pool in variant.get("InstancePools", ())):
            yield refused(path, "burstable instances cannot be autoscaled")
        tracked: list[Json] = []
        for at, policy in entries(entry, "Policies", path):
            if _STEPS in policy:
                yield from _steps(f"{at}.{_STEPS}", policy[_STEPS])
            else:
                yield from _tracking(
                    f"{at}.{_TRACKING}", policy[_TRACKING], _metrics(entry, variant), tracked
                )


def _metrics(entry: Json, variant: Json) -> tuple[str, ...]:
    """How the names of the predefined metrics that fit this target begin."""
    if "InferenceComponentName" in entry:
        return ("SageMakerInferenceComponent",)
    if "ServerlessConfig" in variant:
        return ("SageMakerVariantProvisionedConcurrency",)
    if variant:
        return ("SageMakerVariantInvocations", "SageMakerVariantConcurrentRequests")
    return ("SageMakerVariant",)


def _tracking(path: str, settings: Json, fitting: tuple[str, ...], tracked: list[Json]) -> Iterator[Caution]:
    predefined = settings.get("PredefinedMetricSpecification")
    custom = settings.get("CustomizedMetricSpecification")
    if (predefined is None) == (custom is None):
        yield refused(path, "it needs one metric, either predefined or customized")
    elif predefined and not predefined["PredefinedMetricType"].startswith(fitting):
        yield refused(path, f"this target's metrics begin with {' or '.join(fitting)}")
    elif (metric := predefined or custom or {}) in tracked:
        yield refused(path, "an earlier policy tracks the same metric")
    else:
        tracked.append(metric)
    if settings["TargetValue"] <= 0:
        yield refused(f"{path}.TargetValue", "it must be above 0")


def _steps(path: str, settings: Json) -> Iterator[Caution]:
    bounds = sorted(
        (step.get("MetricIntervalLowerBound", -math.inf), step.get("MetricIntervalUpperBound", math.inf))
        for step in settings.get("StepAdjustments", ())
    )
    if "AdjustmentType" not in settings or not 1 <= len(bounds) <= _MOST_STEPS:
        yield refused(path, f"it needs an AdjustmentType and 1 to {_MOST_STEPS} StepAdjustments")
    elif any(low >= high or (low, high) == (-math.inf, math.inf) for low, high in bounds):
        yield refused(path, "each step needs a bound, and a lower bound must be below its upper bound")
    elif any(first[1] != second[0] for first, second in pairwise(bounds)):
        yield refused(path, "steps may neither overlap nor leave a gap")
