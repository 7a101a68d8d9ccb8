"""Creating, updating and resizing inference components, and the ways in which that ends."""

from functools import partial

from sagekeeper.sandbox.aws.account import Account
from sagekeeper.sandbox.aws.alarms import Alarms
from sagekeeper.sandbox.aws.faults import draw
from sagekeeper.sandbox.aws.sagemaker.capacity import RESIZE_SECONDS
from sagekeeper.sandbox.aws.sagemaker.component import Component
from sagekeeper.sandbox.aws.sagemaker.component_rules import base_named_in, build_of
from sagekeeper.sandbox.aws.sagemaker.components import Components
from sagekeeper.sandbox.aws.sagemaker.conventions import taken
from sagekeeper.sandbox.aws.sagemaker.deployments import DEPLOY_SECONDS, NO_CAPACITY
from sagekeeper.sandbox.aws.sagemaker.endpoints import Endpoints
from sagekeeper.sandbox.aws.sagemaker.fleet import Endpoint, Variant
from sagekeeper.sandbox.aws.sagemaker.guardrails import GuardedUpdate
from sagekeeper.sandbox.aws.sagemaker.managed_scaling import ManagedScaling
from sagekeeper.sandbox.aws.sagemaker.models import Models
from sagekeeper.sandbox.aws.sagemaker.stages import Stage
from sagekeeper.sandbox.aws.sagemaker.strategy_rules import check_rolling_copies
from sagekeeper.sandbox.aws.sagemaker.tags import Tags, requested_tags, take_tags
from sagekeeper.sandbox.aws.server_defaults import filled
from sagekeeper.sandbox.aws.wire import Json, Operations, invalid

_UNHEALTHY = "The container of the inference component did not pass the ping health check."
_NO_ROOM = "There is not enough hardware resources on the instances for this endpoint."
_NO_COPIES = "An adapter has no copies of its own, so it takes no runtime config or deployment config."


class ComponentDeployments:
    def __init__(
        self,
        account: Account,
        components: Components,
        endpoints: Endpoints,
        models: Models,
        tags: Tags,
        managed: ManagedScaling,
        alarms: Alarms,
    ) -> None:
        self._account = account
        self._components = components
        self._endpoints = endpoints
        self._models = models
        self._tags = tags
        self._managed = managed
        self._alarms = alarms
        self.operations: Operations = {
            "CreateInferenceComponent": self._create,
            "UpdateInferenceComponent": self._update,
            "UpdateInferenceComponentRuntimeConfig": lambda ask: self._resize(
                self._updatable(ask)[0], ask["DesiredRuntimeConfig"]["CopyCount"]
            ),
        }

    def _create(self, request: Json) -> Json:
        name = request["InferenceComponentName"]
        requested_tags(request)
        if self._components.records.current(name):
            raise taken("inference-component", name)
        endpoint = self._endpoints.find(request["EndpointName"], "InService")
        base = self._base(request, endpoint)
        variant = _hosting(endpoint, base.variant if base else request.get("VariantName"))
        copies = request.get("RuntimeConfig", {}).get("CopyCount", 0)
        if base is None and copies < 1:
            raise invalid("Inference components copy count an integer larger than 0")
        now, base_name = self._account.clock.epoch(), base.name if base else None
        stored = self._account.filled(request, "CreateInferenceComponent")
        build = build_of(request, variant, base_name, self._models, now).stored_as(stored)
        component = Component(name, endpoint.name, variant.name, base_name, build, copies, now, now)
        component.server_defaults = list(self._account.faults.server_defaults)
        self._components.records.put(name, component)
        self._tags.put(component.arn, take_tags(stored))
        return self._start(component, "CREATE_IN_PROGRESS")

    def _base(self, request: Json, endpoint: Endpoint) -> Component | None:
        name = base_named_in(request)
        if name is None:
            return None
        base = self._components.find(name, "adapt", "InService")
        beside = self._components.host(base) is endpoint and request.get("VariantName") in (
            None,
            base.variant,
        )
        if base.base or not beside:
            raise invalid("An adapter needs a base on its own endpoint and variant that is not an adapter.")
        if "RuntimeConfig" in request:
            raise invalid(_NO_COPIES)
        return base

    def _updatable(self, request: Json) -> tuple[Component, Variant]:
        component = self._components.find(request["InferenceComponentName"], "update", "InService")
        endpoint = self._endpoints.find(self._components.host(component).name, "InService")
        if component.base and request.keys() & {"RuntimeConfig", "DesiredRuntimeConfig", "DeploymentConfig"}:
            raise invalid(_NO_COPIES)
        return component, _hosting(endpoint, component.variant)

    def _update(self, request: Json) -> Json:
        component, variant = self._updatable(request)
        copies = request.get("RuntimeConfig", {}).get("CopyCount", component.copies)
        if request.keys() == {"InferenceComponentName", "RuntimeConfig"}:
            return self._resize(component, copies)
        build = build_of(request, variant, component.base, self._models, self._account.clock.epoch())
        if strategy := request.get("DeploymentConfig"):
            check_rolling_copies(strategy, copies)
        for check in self._components.update_checks:
            check(component)
        self._components.records.will_change(component.name)
        defaults = component.server_defaults + self._account.faults.server_defaults
        stored = filled(request, defaults, "CreateInferenceComponent", "UpdateInferenceComponent")
        component.pending, component.desired_copies = build.stored_as(stored), copies
        component.strategy, component.shown_strategy = strategy, stored.get("DeploymentConfig")
        return self._start(component, "UPDATE_IN_PROGRESS")

    def _resize(self, component: Component, copies: int) -> Json:
        self._components.records.will_change(component.name)
        component.desired_copies = copies
        self._components.enter(component, "UPDATE_RC_IN_PROGRESS")
        self._managed.follow(component)
        self._components.after(component, RESIZE_SECONDS, partial(self._finish, component))
        return {"InferenceComponentArn": component.arn}

    def _start(self, component: Component, state: str) -> Json:
        self._components.enter(component, state)
        self._managed.follow(component)
        after, fail = partial(self._components.after, component), partial(self._fail, component)
        broken = (component.pending or component.build).broken
        outcome = draw(self._account.faults.component_outcomes)
        group, loaded = component.base or component.name, (component.pending or component.build).loaded
        lost = (
            None
            if outcome
            else self._models.start(f"InferenceComponents/{group}", component.variant, [loaded])
        )
        broken = broken or bool(lost)
        end = partial(fail, lost or _UNHEALTHY) if broken else partial(self._finish, component)
        if outcome == "stuck":
            release = self._components.unless_overtaken(component, end)
            self._account.faults.on_clear.append(lambda: self._account.clock.change_after(0, release))
        elif outcome:
            after(DEPLOY_SECONDS, partial(fail, NO_CAPACITY if outcome == "no_capacity" else _NO_ROOM))
        elif component.strategy and not broken:
            show = partial(_show, component)
            GuardedUpdate(component.strategy, self._alarms, after, show, end, fail).play(
                component.desired_copies
            )
        else:
            after(DEPLOY_SECONDS, end)
        return {"InferenceComponentArn": component.arn}

    def _finish(self, component: Component) -> None:
        """Unlike an endpoint, a component keeps the reason of an earlier failure."""
        shrunk = component.desired_copies < component.copies
        component.build, component.pending = component.pending or component.build, None
        component.copies = component.desired_copies
        self._components.enter(component, "IN_SERVICE")
        if shrunk:
            self._managed.follow(component, shrink=True)

    def _fail(self, component: Component, reason: str) -> None:
        """A failed update ends in service on the old specification."""
        component.failure = reason
        if component.pending:
            component.pending, component.desired_copies = None, component.copies
        self._components.enter(component, "FAILED" if component.status == "Creating" else "IN_SERVICE")


def _show(component: Component, stage: Stage) -> None:
    component.stage = stage


def _hosting(endpoint: Endpoint, name: str | None) -> Variant:
    assert endpoint.fleet is not None
    variant = endpoint.fleet.variants.get(name or "")
    if not endpoint.fleet.hosts_components or (variant and "ModelName" in variant.spec):
        raise invalid("Inference Components are not supported in this Endpoint.")
    if variant is None:
        raise invalid(f"VariantName must name a variant of the endpoint {endpoint.name}.")
    return variant
