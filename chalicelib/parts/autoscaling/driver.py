"""Autoscaling in AWS."""

from collections.abc import Callable, Mapping, Sequence

from chalicelib.aws.clients import Aws
from chalicelib.core.changes.outcome import Later, Outcome
from chalicelib.core.changes.steps import BaseStep
from chalicelib.core.resources.kinds import COMPONENT, Grant, ManagedEntry, ResourceKey, resource_key
from chalicelib.parts.autoscaling import perform
from chalicelib.parts.autoscaling.part import AUTOSCALING
from chalicelib.parts.autoscaling.raised import raise_minimum
from chalicelib.parts.autoscaling.read import LISTINGS, NAMESPACE, item_fingerprint, targets
from chalicelib.parts.autoscaling.restore import restore
from chalicelib.parts.autoscaling.spec import Detached, Target, entry_of
from chalicelib.parts.autoscaling.steps import (
    DetachScaling,
    RaiseMinimum,
    RemoveScaling,
    RestoreMinimums,
    RestoreScaling,
    SetScaling,
)
from chalicelib.parts.driver import Attempt, Driver
from chalicelib.parts.part import Reading

_SERVICE = "application-autoscaling"
_PRINCIPAL = "sagemaker.application-autoscaling.amazonaws.com"
_ROLE = f"role/aws-service-role/{_PRINCIPAL}/AWSServiceRoleForApplicationAutoScaling_SageMakerEndpoint"
_TARGETS = "scalable-target/*"


class AutoScalingDriver(Driver[Target, Detached]):
    part = AUTOSCALING
    listings = tuple(LISTINGS)
    service = _SERVICE
    calls = (
        "RegisterScalableTarget",
        "DeregisterScalableTarget",
        "PutScalingPolicy",
        "DeleteScalingPolicy",
        "PutScheduledAction",
        "DeleteScheduledAction",
    )
    reads = (
        Grant(_SERVICE, tuple(listing.operation for listing in LISTINGS.values())),
        Grant(_SERVICE, ("ListTagsForResource",), _TARGETS),
    )
    writes = (
        Grant(_SERVICE, calls, _TARGETS, {f"{_SERVICE}:service-namespace": "sagemaker"}),
        # These two have no namespace to put a condition on.
        Grant(_SERVICE, ("TagResource", "UntagResource"), _TARGETS),
        # The user's alarms, whatever their names, are pointed at step policies that had to be made again.
        # Auto Scaling tries both calls with no alarm's name before it registers a target, so a narrower grant
        # could leave detached scaling with no way back.
        Grant("cloudwatch", ("PutMetricAlarm", "DeleteAlarms")),
        Grant("iam", ("CreateServiceLinkedRole",), _ROLE, {"iam:AWSServiceName": _PRINCIPAL}),
    )

    def read(
        self, aws: Aws, endpoint: str, hosts: Sequence[str], whole: Callable[[ManagedEntry], bool]
    ) -> Reading[Target]:
        return Reading(
            targets(aws.autoscaling, endpoint, hosts, aws.clock.now(), lambda key: whole(entry_of(key)))
        )

    def list_page(
        self, aws: Aws, listing: str, token: str | None
    ) -> tuple[list[tuple[str, str]], str | None]:
        operation, field, size = LISTINGS[listing]
        items, token = aws.autoscaling.page(operation, field, token, MaxResults=size, **NAMESPACE)
        return [(item["ResourceId"], item_fingerprint(item)) for item in items], token

    def concerned(self, fields: Mapping[str, str]) -> ResourceKey | None:
        kind, _, rest = fields.get("resourceid", "").partition("/")
        if kind == "endpoint" and rest:
            return ResourceKey(f"endpoint/{rest.partition('/')[0]}")
        return resource_key("component", rest) if kind == COMPONENT else None

    def perform(self, step: BaseStep, attempt: Attempt[Detached]) -> Outcome:
        match step:
            case DetachScaling():
                return perform.detach(step, attempt)
            case RestoreScaling():
                return perform.reattach(step, attempt)
            case RaiseMinimum():
                return raise_minimum(step, attempt)
            case RestoreMinimums():
                return perform.put_back(attempt)
            case SetScaling():
                return perform.put(step, attempt)
            case RemoveScaling():
                return perform.remove(step, attempt)
        raise TypeError(step.action)

    def recover(self, attempt: Attempt[Detached]) -> Later | None:
        return restore(attempt)
