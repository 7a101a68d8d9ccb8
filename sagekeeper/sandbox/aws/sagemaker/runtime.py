"""InvokeEndpoint, which answers with what is really loaded."""

import json
from collections.abc import Callable
from dataclasses import replace

from sagekeeper.sandbox.aws.account import HERE
from sagekeeper.sandbox.aws.sagemaker.component import Component
from sagekeeper.sandbox.aws.sagemaker.components import Components
from sagekeeper.sandbox.aws.sagemaker.endpoints import Endpoints
from sagekeeper.sandbox.aws.sagemaker.fleet import Endpoint, Fleet, Variant
from sagekeeper.sandbox.aws.sagemaker.models import Loaded
from sagekeeper.sandbox.aws.wire import AwsError, Json, Operations, Response

NOT_SERVING = ("Creating", "Deleting", "Failed", "OutOfService")


class Runtime:
    def __init__(self, endpoints: Endpoints, components: Components) -> None:
        self._endpoints = endpoints
        self._components = components
        self.on_answer: list[Callable[[Endpoint, Variant | Component], None]] = []
        self.operations: Operations = {"InvokeEndpoint": self._invoke}

    @staticmethod
    def response(answer: Json) -> Response:
        headers = {"Content-Type": "application/json", "x-Amzn-Invoked-Production-Variant": answer["variant"]}
        return Response(200, json.dumps(answer).encode(), headers)

    def _invoke(self, request: Json) -> Json:
        name = request["EndpointName"]
        endpoint = self._endpoints.records.current(name)
        # Unlike the other calls, this one needs the name in the case in which it was created.
        if endpoint is None or endpoint.name != name or not endpoint.fleet or endpoint.status in NOT_SERVING:
            raise _refused(f"Endpoint {name} of account {HERE.account} not found.")
        if component := request.get("InferenceComponentName"):
            return self._invoke_component(endpoint, component, request.get("TargetVariant"))
        if endpoint.fleet.hosts_components:
            raise _refused(f"Endpoint {name} needs an InferenceComponentName.")
        endpoint.invocations += 1
        fleet = endpoint.stranded if endpoint.stranded and endpoint.invocations % 2 else endpoint.fleet
        if endpoint.pending and endpoint.stage and endpoint.stage.takes(endpoint.invocations):
            fleet = endpoint.pending
        variant = (
            _targeted(fleet, request["TargetVariant"]) if "TargetVariant" in request else _by_weight(fleet)
        )
        for listener in self.on_answer:
            listener(endpoint, variant)
        return _answer(variant.name, variant.containers[0])

    def _invoke_component(self, endpoint: Endpoint, name: str, variant: str | None) -> Json:
        serving = {
            each.name: each
            for each in self._components.on(endpoint)
            if each.status in ("InService", "Updating")
        }
        component = serving.get(name)
        if component is None or variant not in (None, component.variant):
            raise _refused(f"Inference component {name} is not in service on endpoint {endpoint.name}.")
        holder = serving[component.base] if component.base else component
        if not holder.copies:
            raise _refused(f"Inference component {name} has no capacity to process this request.")
        loaded = _next_copy(holder)
        if component.base:
            own = component.build.loaded
            loaded = replace(loaded, model_data=own.model_data, etag=own.etag)
        for listener in self.on_answer:
            listener(endpoint, component)
        return _answer(component.variant, loaded)


def _next_copy(component: Component) -> Loaded:
    component.invocations += 1
    if component.pending and component.stage and component.stage.takes(component.invocations):
        return component.pending.loaded
    return component.build.loaded


def _answer(variant: str, loaded: Loaded) -> Json:
    return {
        "variant": variant,
        "image": loaded.image,
        "model_data": loaded.model_data,
        "model_package": loaded.model_package,
        **({"etag": loaded.etag} if loaded.etag else {}),
        **({"digest": loaded.digest} if loaded.digest else {}),
    }


def _targeted(fleet: Fleet, name: str) -> Variant:
    for variant in fleet.production:
        if variant.name == name:
            return variant
    raise _refused(f"Variant {name} not found for the request.")


def _by_weight(fleet: Fleet) -> Variant:
    """Takes turns rather than chances, so that ten calls at 9 to 1 split exactly so."""
    weighted = [variant for variant in fleet.production if variant.current.weight] or fleet.production
    for variant in weighted:
        variant.credit += variant.current.weight
    chosen = max(weighted, key=lambda variant: variant.credit)
    chosen.credit -= sum(variant.current.weight for variant in weighted)
    return chosen


def _refused(message: str) -> AwsError:
    return AwsError("ValidationError", message)
