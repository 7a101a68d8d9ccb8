"""An endpoint as DescribeEndpoint, ListEndpoints and events show it."""

import math
import re

from sagekeeper.sandbox.aws.sagemaker.conventions import float32, pick
from sagekeeper.sandbox.aws.sagemaker.fleet import Endpoint, Fleet, Variant
from sagekeeper.sandbox.aws.wire import Json

_FROM_CONFIG = (
    "AsyncInferenceConfig",
    "ExplainerConfig",
    "MetricsConfig",
    "TracingConfig",
    "CrossRegionTrafficConfig",
)


def summary(endpoint: Endpoint) -> Json:
    return {
        "EndpointName": endpoint.name,
        "EndpointArn": endpoint.arn,
        "EndpointStatus": endpoint.status,
        "CreationTime": endpoint.created_at,
        "LastModifiedTime": endpoint.modified_at,
    }


def description(endpoint: Endpoint) -> Json:
    described = summary(endpoint) | {
        "EndpointConfigName": endpoint.config_name,
        "FailureReason": endpoint.failure,
        "LastDeploymentConfig": endpoint.shown_strategy,
    }
    if fleet := endpoint.fleet:
        described |= pick(fleet.config, *_FROM_CONFIG) | {
            "ProductionVariants": [_live(variant, endpoint) for variant in fleet.production],
            "ShadowProductionVariants": [_live(variant, endpoint) for variant in fleet.shadows] or None,
            "DataCaptureConfig": _capture(fleet.config.get("DataCaptureConfig"), endpoint),
        }
    if endpoint.pending and endpoint.fleet:
        described["PendingDeploymentSummary"] = _pending(endpoint.pending, endpoint)
    return pick(described, *described)


def event_detail(endpoint: Endpoint, tags: dict[str, str]) -> Json:
    status = re.sub("(?<=.)(?=[A-Z])", "_", endpoint.status).upper()
    return description(endpoint) | {"EndpointStatus": status, "FailureReason": endpoint.failure, "Tags": tags}


def _live(variant: Variant, endpoint: Endpoint) -> Json:
    if variant.current == variant.desired:
        return variant.summary()
    return variant.summary() | {"VariantStatus": [{"Status": "Updating", "StartTime": endpoint.modified_at}]}


def _pending(fleet: Fleet, endpoint: Endpoint) -> Json:
    started = fleet.production[0].resolved_at

    def starting(variant: Variant) -> Json:
        wanted, count, weight = variant.desired.count or 0, 0, 0.0
        entry = {"Status": "Creating", "StartTime": started}
        if wanted:
            entry["StatusMessage"] = f"Launching {wanted} instance(s)."
        if stage := endpoint.stage:
            count, weight = math.ceil(stage.started * wanted), float32(stage.traffic * variant.desired.weight)
            message = f"{stage.status} for {stage.seconds} seconds, with {count} new instance(s) running."
            entry = {"Status": stage.status, "StatusMessage": message, "StartTime": endpoint.stage_started_at}
        status = {"CurrentInstanceCount": count, "CurrentWeight": weight, "VariantStatus": [entry]}
        return variant.summary() | pick(variant.spec, "InstanceType") | status

    pending = {
        "EndpointConfigName": fleet.config_name,
        "StartTime": started,
        "ProductionVariants": list(map(starting, fleet.production)),
        "ShadowProductionVariants": list(map(starting, fleet.shadows)) or None,
    }
    return pick(pending, *pending)


def _capture(config: Json | None, endpoint: Endpoint) -> Json | None:
    return config and pick(config, "EnableCapture", "DestinationS3Uri", "KmsKeyId") | {
        "CaptureStatus": "Started" if config["EnableCapture"] and not endpoint.capture_stopped else "Stopped",
        "CurrentSamplingPercentage": config.get("InitialSamplingPercentage"),
    }
