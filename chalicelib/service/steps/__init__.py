"""Carries out steps: the endpoint's and its components' here, and a part's through its driver."""

from chalicelib.service.steps import components, endpoints, ramp, resources, trial, verification
from chalicelib.service.steps.progress import perform

__all__ = ["components", "endpoints", "perform", "ramp", "resources", "trial", "verification"]
