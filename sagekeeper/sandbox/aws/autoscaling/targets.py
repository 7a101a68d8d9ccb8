"""Scalable targets. Whatever hangs on one goes with it."""

from collections.abc import Callable

from sagekeeper.sandbox.aws.account import HERE, Account, arn
from sagekeeper.sandbox.aws.autoscaling.activities import Activities
from sagekeeper.sandbox.aws.autoscaling.conventions import IDENTITY, ROLE, listing, not_found, target_key
from sagekeeper.sandbox.aws.autoscaling.scalables import Scalables
from sagekeeper.sandbox.aws.autoscaling.target_tags import with_tags
from sagekeeper.sandbox.aws.records import Records
from sagekeeper.sandbox.aws.sagemaker.conventions import pick
from sagekeeper.sandbox.aws.wire import AwsError, Json, Operations, invalid

_FLAGS = ("DynamicScalingInSuspended", "DynamicScalingOutSuspended", "ScheduledScalingSuspended")
_PAGE_SIZE = 50
_MAX_PER_DIMENSION = 500


class Targets:
    def __init__(
        self, account: Account, records: Records[Json], scalables: Scalables, activities: Activities
    ) -> None:
        self._account = account
        self._scalables = scalables
        self._activities = activities
        self.records = records
        self.on_remove: list[Callable[[Json], None]] = []
        self.operations: Operations = {
            "RegisterScalableTarget": self._register,
            "DescribeScalableTargets": self._describe,
            "DeregisterScalableTarget": self._deregister,
        }

    def find(self, request: Json) -> Json:
        target = self.records.usable(target_key(request))
        if target is None or target["ResourceId"] != request["ResourceId"]:
            raise not_found("scalable target registered", request)
        return target

    def remove(self, target: Json) -> None:
        for hook in self.on_remove:
            hook(target)
        self.records.remove(target_key(target))

    def _register(self, request: Json) -> Json:
        floor = self._scalables.ready(request).floor
        existing = self.records.current(target_key(request))
        if existing and request.get("Tags"):
            raise invalid("The scalable target already exists, so its tags must be changed with TagResource.")
        target = (existing or self._new(request)) | pick(request, "MinCapacity", "MaxCapacity")
        target["SuspendedState"] = target["SuspendedState"] | request.get("SuspendedState", {})
        if not floor <= target["MinCapacity"] <= target["MaxCapacity"]:
            raise invalid(f"MinCapacity must be at least {floor}, and no more than MaxCapacity.")
        self.records.put(target_key(target), target)
        self._activities.move_inside_bounds(target)
        return pick(target, "ScalableTargetARN")

    def _new(self, request: Json) -> Json:
        if not {"MinCapacity", "MaxCapacity"} <= request.keys():
            raise invalid("A new scalable target needs MinCapacity and MaxCapacity.")
        dimensions = [target["ScalableDimension"] for target in self.records.all_current()]
        if dimensions.count(request["ScalableDimension"]) >= _MAX_PER_DIMENSION:
            raise AwsError("LimitExceededException", f"There can be {_MAX_PER_DIMENSION} targets of a type.")
        principal = "sagemaker.application-autoscaling.amazonaws.com"
        # AWS puts its own role in place of any that is sent.
        stored = self._account.filled(pick(request, "SuspendedState", "Tags"), "RegisterScalableTarget")
        role = f"arn:aws:iam::{HERE.account}:role/aws-service-role/{principal}/{ROLE}"
        target: Json = pick(request, *IDENTITY) | {
            "RoleARN": stored.get("RoleARN", role),
            "CreationTime": self._account.clock.epoch(),
            "SuspendedState": dict.fromkeys(_FLAGS, False) | stored.get("SuspendedState", {}),
            "ScalableTargetARN": arn("application-autoscaling", f"scalable-target/{self._account.new_id()}"),
            "Tags": {},
        }
        return with_tags(target, request.get("Tags", {})) | pick(stored, "Tags")

    def _describe(self, request: Json) -> Json:
        targets = [
            {field: value for field, value in target.items() if field != "Tags"}
            for target in self.records.all_visible()
        ]
        return listing(self._account, request, "ScalableTargets", targets, "ResourceId", _PAGE_SIZE)

    def _deregister(self, request: Json) -> Json:
        self.remove(self.find(request))
        return {}
