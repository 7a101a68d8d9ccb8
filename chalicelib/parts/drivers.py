"""Every part's driver. Only the service and the packaging import this, since it brings in AWS's clients."""

from typing import Any

from chalicelib.aws.sagemaker import CONFIGS, ENDPOINTS, INFERENCE_COMPONENTS, MODELS
from chalicelib.parts.autoscaling.driver import AutoScalingDriver
from chalicelib.parts.driver import Driver
from chalicelib.parts.monitors.driver import MonitorsDriver

DRIVERS: tuple[Driver[Any, Any], ...] = (AutoScalingDriver(), MonitorsDriver())

RESOURCE_TYPES = {
    one.kind: one
    for one in (ENDPOINTS, CONFIGS, MODELS, INFERENCE_COMPONENTS, *(t for d in DRIVERS for t in d.types))
}
"""In the order of deletion: whatever names a resource comes before it."""
