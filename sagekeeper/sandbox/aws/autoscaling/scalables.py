"""The SageMaker resource behind a target, in each of the three dimensions."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from sagekeeper.sandbox.aws import trail
from sagekeeper.sandbox.aws.account import HERE, Account
from sagekeeper.sandbox.aws.autoscaling.conventions import CONCURRENCY, COPIES, INSTANCES, ROLE
from sagekeeper.sandbox.aws.sagemaker.config_rules import instance_types
from sagekeeper.sandbox.aws.sagemaker.fleet import Endpoint
from sagekeeper.sandbox.aws.sagemaker.service import SageMaker
from sagekeeper.sandbox.aws.wire import AwsError, Json, invalid, not_simulated

_VARIANT = re.compile("endpoint/([^/]+)/variant/([^/]+)")
_COMPONENT = re.compile("inference-component/([^/]+)")


@dataclass(frozen=True)
class Scalable:
    endpoint: Endpoint
    size: int
    floor: int
    """The least that a target's minimum may be."""
    obstacle: str | None
    """Why it cannot be scaled just now."""
    resize: Callable[[int], None]


class Scalables:
    def __init__(self, account: Account, sagemaker: SageMaker) -> None:
        self._account = account
        self._sagemaker = sagemaker

    def find(self, target: Json) -> Scalable:
        dimension, namespace = target["ScalableDimension"], target["ServiceNamespace"]
        if namespace != "sagemaker" or dimension not in (INSTANCES, CONCURRENCY, COPIES):
            raise not_simulated(f"scaling {dimension} in the namespace {namespace}")
        return self._component(target) if dimension == COPIES else self._variant(target)

    def ready(self, target: Json) -> Scalable:
        scalable = self.find(target)
        if scalable.obstacle:
            raise invalid(scalable.obstacle)
        self._sagemaker.capacity.resizable(scalable.endpoint)
        return scalable

    def _variant(self, target: Json) -> Scalable:
        names = _VARIANT.fullmatch(target["ResourceId"])
        endpoint = self._sagemaker.endpoints.records.usable(names[1]) if names else None
        if names is None or endpoint is None or endpoint.name != names[1]:
            raise _absent(target)
        fleet = endpoint.fleet
        if fleet is None:
            raise invalid(str(_obstacle("Endpoint", endpoint.name, endpoint.status)))
        variant = fleet.variants.get(names[2])
        if variant is None:
            raise _absent(target)
        if fleet.serverless != (target["ScalableDimension"] == CONCURRENCY):
            raise invalid(f"Variant {variant.name} cannot be scaled by {target['ScalableDimension']}.")
        if any(re.match(r"ml\.t\d", kind) for kind in instance_types(variant.spec)):
            raise invalid(f"Variant {variant.name} has burstable instances, which cannot be autoscaled.")
        serverless = variant.current.serverless

        def resize(size: int) -> None:
            change: Json = {"DesiredInstanceCount": size}
            if serverless:
                change = {"ServerlessUpdateConfig": {"ProvisionedConcurrency": size}}
            changes = [{"VariantName": variant.name, **change}]
            request = {"EndpointName": endpoint.name, "DesiredWeightsAndCapacities": changes}
            self._call("UpdateEndpointWeightsAndCapacities", request)

        return Scalable(
            endpoint,
            serverless.get("ProvisionedConcurrency", 0) if serverless else variant.current.count or 0,
            0 if fleet.asynchronous or fleet.serverless else 1,
            _obstacle("Endpoint", endpoint.name, endpoint.status),
            resize,
        )

    def _component(self, target: Json) -> Scalable:
        name = _COMPONENT.fullmatch(target["ResourceId"])
        component = self._sagemaker.components.records.usable(name[1]) if name else None
        if name is None or component is None or component.name != name[1]:
            raise _absent(target)
        if component.base:
            raise invalid(f"The adapter {component.name} has no copies of its own to scale.")
        endpoint = self._sagemaker.components.host(component)

        def resize(size: int) -> None:
            request = {"InferenceComponentName": component.name, "DesiredRuntimeConfig": {"CopyCount": size}}
            self._call("UpdateInferenceComponentRuntimeConfig", request)

        obstacle = _obstacle("Inference component", component.name, component.status) or _obstacle(
            "Endpoint", endpoint.name, endpoint.status
        )
        return Scalable(endpoint, component.copies, 0, obstacle, resize)

    def _call(self, operation: str, request: Json) -> None:
        """The autoscaler makes the same calls as a person, and they show in the trail."""
        result = self._sagemaker.operations[operation](request)
        scaler = f"arn:aws:sts::{HERE.account}:assumed-role/{ROLE}/AutoScaling"
        trail.record(
            self._account,
            scaler,
            "application-autoscaling.amazonaws.com",
            "sagemaker",
            operation,
            request,
            result,
        )


def _absent(target: Json) -> AwsError:
    return invalid(f"The resource {target['ResourceId']} does not exist.")


def _obstacle(kind: str, name: str, status: str) -> str | None:
    if status == "InService":
        return None
    return (
        f"{kind} {name} is {status}. The status should be in 'InService' to register it as a scalable target."
    )
