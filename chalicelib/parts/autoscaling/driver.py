"""Autoscaling in AWS."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

from chalicelib.aws.clients import Aws
from chalicelib.aws.copies import Copies
from chalicelib.core.changes.outcome import Later, Outcome
from chalicelib.core.changes.steps import BaseStep
from chalicelib.core.resources.kinds import COMPONENT, Grant, ManagedEntry, ResourceKey, resource_key
from chalicelib.core.values import digest
from chalicelib.parts.autoscaling import perform
from chalicelib.parts.autoscaling.part import AUTOSCALING
from chalicelib.parts.autoscaling.raised import raise_minimum
from chalicelib.parts.autoscaling.read import LISTINGS, NAMESPACE, item_fingerprint, targets
from chalicelib.parts.autoscaling.restore import restore
from chalicelib.parts.autoscaling.spec import Detached, Target, entry_of, resource_id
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
        if aws.copies:
            return Reading(self._changed_only(aws, aws.copies, endpoint, hosts, whole))
        return Reading(
            targets(aws.autoscaling, endpoint, hosts, aws.clock.now(), lambda key: whole(entry_of(key)))
        )

    def _changed_only(
        self,
        aws: Aws,
        copies: Copies,
        endpoint: str,
        hosts: Sequence[str],
        whole: Callable[[ManagedEntry], bool],
    ) -> dict[str, Target]:
        """For a large endpoint, the account's listings show which targets to read again."""

        def listed(kind: str) -> dict[str, list[str]]:
            found: dict[str, list[str]] = {}
            for owner, mark in copies.pages(kind, tuple[str, str], partial(self.list_page, aws, kind))[0]:
                found.setdefault(owner, []).append(mark)
            return found

        def read(key: str) -> dict[str, Target]:
            return targets(aws.autoscaling, endpoint, [key], aws.clock.now(), lambda _: whole(entry_of(key)))

        registered, found = listed("target"), dict[str, Target]()
        ids = {key: one for key in hosts if (one := resource_id(endpoint, key)) in registered}
        details = [listed("policies"), listed("actions")] if any(whole(entry_of(key)) for key in ids) else []
        for key, one in ids.items():
            marks = [sorted(each.get(one, ())) for each in (registered, *details * whole(entry_of(key)))]
            mark = digest([marks, copies.stamps.get(key) if whole(entry_of(key)) else None])
            copied = copies.described(f"scaling/{key}", dict[str, Target], partial(read, key), mark)
            found |= {host: target.but(read_at=aws.clock.now()) for host, target in copied.items()}
        return found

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
