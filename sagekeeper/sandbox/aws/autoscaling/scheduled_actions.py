"""Scheduled actions, which move a target's bounds when they fall due."""

from collections.abc import Iterator
from datetime import datetime
from functools import partial

from sagekeeper.sandbox.aws.account import Account
from sagekeeper.sandbox.aws.autoscaling.activities import Activities
from sagekeeper.sandbox.aws.autoscaling.conventions import listing, new_arn, not_found, own_key, target_key
from sagekeeper.sandbox.aws.autoscaling.scalables import Scalables
from sagekeeper.sandbox.aws.autoscaling.targets import Targets
from sagekeeper.sandbox.aws.autoscaling.timetable import due_times
from sagekeeper.sandbox.aws.records import Records
from sagekeeper.sandbox.aws.sagemaker.conventions import pick
from sagekeeper.sandbox.aws.wire import AwsError, Json, Operations, invalid

_PAGE_SIZE = 50
_MAX_PER_TARGET = 200
# An update that leaves out StartTime or EndTime erases it.
_KEPT = ("ScheduledActionARN", "CreationTime", "Schedule", "Timezone", "ScalableTargetAction")


class ScheduledActions:
    def __init__(
        self, account: Account, targets: Targets, scalables: Scalables, activities: Activities
    ) -> None:
        self._account = account
        self._targets = targets
        self._scalables = scalables
        self._activities = activities
        self._records: Records[Json] = Records(account)
        targets.on_remove.append(self._drop_all)
        self.operations: Operations = {
            "PutScheduledAction": self._put,
            "DescribeScheduledActions": self._describe,
            "DeleteScheduledAction": self._delete,
        }

    def _put(self, request: Json) -> Json:
        target = self._targets.find(request)
        existing = self._records.current(own_key(request))
        action = pick(existing or {}, *_KEPT) | request
        if "Schedule" not in action or not action.get("ScalableTargetAction"):
            raise invalid("A scheduled action needs a Schedule and a ScalableTargetAction with a capacity.")
        floor, bounds = self._scalables.find(target).floor, action["ScalableTargetAction"]
        minimum = bounds.get("MinCapacity", floor)
        if not floor <= minimum <= bounds.get("MaxCapacity", minimum):
            raise invalid(f"MinCapacity must be at least {floor}, and no more than MaxCapacity.")
        times = due_times(action, self._account.clock.now())
        action = self._account.filled(action, "PutScheduledAction")
        if existing is None:
            if len(self._on(target)) >= _MAX_PER_TARGET:
                raise AwsError("LimitExceededException", f"A target can have {_MAX_PER_TARGET} actions.")
            name = f"scheduledActionName/{request['ScheduledActionName']}"
            action["ScheduledActionARN"] = new_arn(self._account, "scheduledAction", request, name)
            action["CreationTime"] = self._account.clock.epoch()
        self._records.put(own_key(action), action)
        self._await_next(action, times)
        return {}

    def _describe(self, request: Json) -> Json:
        actions = self._records.all_visible()
        return listing(self._account, request, "ScheduledActions", actions, "ScheduledActionName", _PAGE_SIZE)

    def _delete(self, request: Json) -> Json:
        if self._records.usable(own_key(request)) is None:
            raise not_found(f"scheduled action named {request['ScheduledActionName']} found", request)
        self._records.remove(own_key(request))
        return {}

    def _on(self, target: Json) -> list[Json]:
        return [action for action in self._records.all_current() if target_key(action) == target_key(target)]

    def _drop_all(self, target: Json) -> None:
        for action in self._on(target):
            self._records.remove(own_key(action))

    def _await_next(self, action: Json, times: Iterator[datetime]) -> None:
        if due := next(times, None):
            wait = max(0, (due - self._account.clock.now()).total_seconds())
            self._account.clock.change_after(wait, partial(self._fire, action, times))

    def _fire(self, action: Json, times: Iterator[datetime]) -> None:
        """No call is made, so the trail shows nothing of the new bounds."""
        if self._records.current(own_key(action)) is not action:
            return
        target = self._targets.find(action) | action["ScalableTargetAction"]
        suspended = target["SuspendedState"]["ScheduledScalingSuspended"]
        if not suspended and target["MinCapacity"] <= target["MaxCapacity"]:
            self._targets.records.put(target_key(target), target)
            self._activities.move_inside_bounds(target)
        self._await_next(action, times)
