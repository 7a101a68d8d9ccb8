"""CreateEndpoint and UpdateEndpoint, and the ways in which they end."""

from collections import Counter
from functools import partial

from sagekeeper.sandbox.aws.account import Account
from sagekeeper.sandbox.aws.alarms import Alarms
from sagekeeper.sandbox.aws.faults import Outcome, draw
from sagekeeper.sandbox.aws.sagemaker.configs import Configs
from sagekeeper.sandbox.aws.sagemaker.conventions import taken
from sagekeeper.sandbox.aws.sagemaker.endpoints import Endpoints
from sagekeeper.sandbox.aws.sagemaker.fleet import Endpoint, Fleet
from sagekeeper.sandbox.aws.sagemaker.guardrails import GuardedUpdate
from sagekeeper.sandbox.aws.sagemaker.models import Models
from sagekeeper.sandbox.aws.sagemaker.stages import batch_size
from sagekeeper.sandbox.aws.sagemaker.strategy_rules import check_guardrails, check_strategy, chosen_strategy
from sagekeeper.sandbox.aws.sagemaker.tags import Tags, requested_tags, take_tags
from sagekeeper.sandbox.aws.sagemaker.update_rules import check_conversion, retain
from sagekeeper.sandbox.aws.wire import Json, Operations, invalid

DEPLOY_SECONDS = 360
ROLLBACK_SECONDS = 90
NO_CAPACITY = "Unable to provision requested ML compute capacity due to InsufficientInstanceCapacity error."

_REASONS: dict[Outcome, str | None] = {
    "rolling_back": "The new fleet did not become healthy, and the update was rolled back.",
    "failed": "The instances for the endpoint could not be provisioned.",
    "silent_rollback": None,
    "internal_error": "Request to service failed. Try again, and contact support if it goes on failing.",
    "invalid_role": "The execution role ARN is invalid. Check that SageMaker may assume it.",
    "no_capacity": NO_CAPACITY,
    "update_rollback_failed": "The update failed, and so did its rollback.",
}


class Deployments:
    def __init__(
        self,
        account: Account,
        endpoints: Endpoints,
        configs: Configs,
        models: Models,
        tags: Tags,
        alarms: Alarms,
    ) -> None:
        self._account = account
        self._endpoints = endpoints
        self._configs = configs
        self._models = models
        self._tags = tags
        self._alarms = alarms
        self.operations: Operations = {"CreateEndpoint": self._create, "UpdateEndpoint": self._update}

    def _create(self, request: Json) -> Json:
        name = request["EndpointName"]
        requested_tags(request)
        if self._endpoints.records.current(name):
            raise taken("endpoint", name)
        fleet = self._load(request["EndpointConfigName"])
        strategy = chosen_strategy(request, None)
        check_strategy(strategy or {})
        self._endpoints.check_quota(fleet.instances())
        now = self._account.clock.epoch()
        endpoint = Endpoint(name, fleet.config_name, "Creating", now, now)
        self._endpoints.records.put(name, endpoint)
        stored = self._account.filled(request, "CreateEndpoint")
        self._tags.put(endpoint.arn, take_tags(stored))
        endpoint.shown_strategy = stored.get("DeploymentConfig") or None
        return self._start(endpoint, "Creating", fleet, strategy)

    def _update(self, request: Json) -> Json:
        endpoint = self._endpoints.find(request["EndpointName"], "InService", "UpdateRollbackFailed")
        old, new = endpoint.fleet, self._load(request["EndpointConfigName"])
        assert old is not None
        # AWS reads the config that it is leaving too, and names that one if it is gone.
        self._configs.find(endpoint.config_name)
        if new.config_name.lower() == endpoint.config_name.lower():
            raise invalid(f'Cannot update endpoint "{endpoint.arn}" with the config that it already uses.')
        check_conversion(old, new)
        retain(request, old, new)
        if strategy := chosen_strategy(request, endpoint.strategy):
            check_guardrails(strategy, old, new)
        for check in self._endpoints.update_checks:
            check(endpoint, new)
        self._endpoints.check_quota(_extra_instances(old, new, strategy))
        self._endpoints.records.will_change(endpoint.name)
        if not request.get("RetainDeploymentConfig"):
            stored = self._account.filled(request, "CreateEndpoint", "UpdateEndpoint")
            endpoint.shown_strategy = stored.get("DeploymentConfig") or None
        return self._start(endpoint, "Updating", new, strategy)

    def _load(self, config_name: str) -> Fleet:
        return Fleet.load(self._configs.find(config_name), self._models, self._account.clock.epoch())

    def _start(self, endpoint: Endpoint, status: str, fleet: Fleet, strategy: Json | None) -> Json:
        endpoint.pending, endpoint.strategy = fleet, strategy
        self._endpoints.enter(endpoint, status, deploying=True)
        outcome = draw(self._account.faults.outcomes)
        if outcome == "stuck":
            finish = self._endpoints.unless_overtaken(endpoint, partial(self._finish, endpoint, fleet))
            self._account.faults.on_clear.append(lambda: self._account.clock.change_after(0, finish))
        elif outcome:
            self._endpoints.after(
                DEPLOY_SECONDS, endpoint, partial(self._fail, endpoint, _REASONS[outcome], outcome)
            )
        elif lost := self._start_containers(endpoint, fleet):
            self._endpoints.after(DEPLOY_SECONDS, endpoint, partial(self._fail, endpoint, lost))
        elif strategy and endpoint.fleet and _is_guarded(endpoint.fleet, fleet) and not fleet.unhealthy:
            GuardedUpdate(
                strategy,
                self._alarms,
                after=lambda seconds, action: self._endpoints.after(seconds, endpoint, action),
                show=partial(self._endpoints.show_stage, endpoint),
                finish=partial(self._finish, endpoint, fleet),
                roll_back=lambda reason: self._fail(endpoint, reason, "rolling_back"),
            ).play(fleet.largest_count)
        else:
            self._endpoints.after(DEPLOY_SECONDS, endpoint, partial(self._finish, endpoint, fleet))
        return {"EndpointArn": endpoint.arn}

    def _start_containers(self, endpoint: Endpoint, fleet: Fleet) -> str | None:
        group = f"Endpoints/{endpoint.name}"
        reasons = [self._models.start(group, name, one.containers) for name, one in fleet.variants.items()]
        return next(filter(None, reasons), None)

    def _finish(self, endpoint: Endpoint, fleet: Fleet) -> None:
        if unhealthy := fleet.unhealthy:
            reason = f"The primary container for production variant {unhealthy[0]} did not pass the ping"
            self._fail(endpoint, f"{reason} health check.")
            return
        endpoint.fleet, endpoint.config_name = fleet, fleet.config_name
        endpoint.pending = endpoint.stranded = endpoint.failure = None
        self._endpoints.enter(endpoint, "InService", deploying=True)

    def _fail(self, endpoint: Endpoint, reason: str | None, outcome: Outcome | None = None) -> None:
        """A failed update normally ends in service on the old config, which looks much like success."""
        abandoned, endpoint.pending, endpoint.failure = endpoint.pending, None, reason
        if endpoint.fleet is None or outcome == "failed":
            endpoint.fleet, status = None, "Failed"
        elif outcome == "update_rollback_failed":
            endpoint.stranded, status = abandoned, "UpdateRollbackFailed"
        elif endpoint.stranded:
            status = "UpdateRollbackFailed"
        else:
            status = "RollingBack" if outcome == "rolling_back" else "InService"
        self._endpoints.enter(endpoint, status, deploying=True)
        if status == "RollingBack":
            self._endpoints.after(
                ROLLBACK_SECONDS, endpoint, lambda: self._endpoints.enter(endpoint, "InService")
            )


def _is_guarded(old: Fleet, new: Fleet) -> bool:
    return not (old.ignores_guardrails or new.ignores_guardrails)


def _extra_instances(old: Fleet, new: Fleet, strategy: Json | None) -> Counter[str]:
    """A rolling update releases old instances as it goes, so it needs room for only one batch more."""
    rolling = (strategy or {}).get("RollingUpdatePolicy")
    if not (rolling and _is_guarded(old, new)):
        return new.instances()
    batch, held = batch_size(rolling["MaximumBatchSize"], new.largest_count), old.instances()
    return Counter(
        {kind: min(count, max(0, count - held[kind]) + batch) for kind, count in new.instances().items()}
    )
