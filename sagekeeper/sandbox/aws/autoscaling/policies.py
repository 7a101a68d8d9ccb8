"""Scaling policies, and their ties to CloudWatch alarms."""

from functools import partial

from sagekeeper.sandbox.aws.account import Account
from sagekeeper.sandbox.aws.alarms import Alarms, Breach, reference
from sagekeeper.sandbox.aws.autoscaling.activities import Activities
from sagekeeper.sandbox.aws.autoscaling.conventions import listing, new_arn, not_found, own_key, target_key
from sagekeeper.sandbox.aws.autoscaling.policy_rules import TRACKING, adjusted, check_policy, metric_of
from sagekeeper.sandbox.aws.autoscaling.targets import Targets
from sagekeeper.sandbox.aws.records import Records
from sagekeeper.sandbox.aws.sagemaker.conventions import pick
from sagekeeper.sandbox.aws.wire import AwsError, Json, Operations, invalid

_PAGE_SIZE = 10
_MAX_PER_TARGET = 50
_SCALE_IN_SHARE = 0.9


class Policies:
    def __init__(self, account: Account, targets: Targets, activities: Activities, alarms: Alarms) -> None:
        self._account = account
        self._targets = targets
        self._activities = activities
        self._alarms = alarms
        self._records: Records[Json] = Records(account)
        targets.on_remove.append(self._drop_all)
        alarms.on_breach.append(lambda breach: account.clock.change_after(0, partial(self._fire, breach)))
        self.operations: Operations = {
            "PutScalingPolicy": self._put,
            "DescribeScalingPolicies": self._describe,
            "DeleteScalingPolicy": self._delete,
        }

    def _put(self, request: Json) -> Json:
        target = self._targets.find(request)
        existing = self._records.current(own_key(request))
        siblings = [policy for policy in self._on(target) if policy is not existing]
        policy = pick(existing or {}, "PolicyType", "PolicyARN", "CreationTime") | request
        if existing and policy["PolicyType"] != existing["PolicyType"]:
            raise invalid("The type of an existing policy cannot be changed.")
        check_policy(policy, siblings)
        if len(siblings) >= _MAX_PER_TARGET:
            raise AwsError("LimitExceededException", f"A target can have {_MAX_PER_TARGET} policies.")
        policy = self._account.filled(policy, "PutScalingPolicy")
        if existing:
            self._delete_own_alarms(existing)
        else:
            name = f"policyName/{request['PolicyName']}"
            policy["PolicyARN"] = new_arn(self._account, "scalingPolicy", request, name)
            policy["CreationTime"] = self._account.clock.epoch()
        policy["Alarms"] = self._create_own_alarms(policy) if TRACKING in request else []
        self._records.put(own_key(policy), policy)
        return pick(policy, "PolicyARN", "Alarms")

    def _describe(self, request: Json) -> Json:
        policies = self._records.all_visible()
        result = listing(self._account, request, "ScalingPolicies", policies, "PolicyName", _PAGE_SIZE)
        return result | {"ScalingPolicies": list(map(self._with_alarms, result["ScalingPolicies"]))}

    def _with_alarms(self, policy: Json) -> Json:
        if TRACKING in policy:
            return policy
        return policy | {"Alarms": list(map(reference, self._alarms.pointing_at(policy["PolicyARN"])))}

    def _delete(self, request: Json) -> Json:
        policy = self._records.usable(own_key(request))
        if policy is None:
            raise not_found(f"scaling policy named {request['PolicyName']} found", request)
        self._remove(policy)
        return {}

    def _on(self, target: Json) -> list[Json]:
        return [policy for policy in self._records.all_current() if target_key(policy) == target_key(target)]

    def _drop_all(self, target: Json) -> None:
        for policy in self._on(target):
            self._remove(policy)

    def _remove(self, policy: Json) -> None:
        """A user's alarm stays, but loses its action, and nothing puts that back."""
        self._delete_own_alarms(policy)
        self._alarms.unlink(policy["PolicyARN"])
        self._records.remove(own_key(policy))

    def _create_own_alarms(self, policy: Json) -> list[Json]:
        value = policy[TRACKING]["TargetValue"]
        thresholds = {"High": value}
        if not policy[TRACKING].get("DisableScaleIn"):
            thresholds["Low"] = value * _SCALE_IN_SHARE
        created = []
        for side, threshold in thresholds.items():
            name = f"TargetTracking-{policy['ResourceId']}-Alarm{side}-{self._account.new_id()}"
            self._alarms.create(name, policy["PolicyARN"], metric_of(policy), threshold, above=side == "High")
            created.append(reference(name))
        return created

    def _delete_own_alarms(self, policy: Json) -> None:
        self._alarms.delete([alarm["AlarmName"] for alarm in policy["Alarms"]])

    def _fire(self, breach: Breach) -> None:
        for policy in self._records.all_current():
            if policy["PolicyARN"] in breach.actions:
                self._activities.scale(self._targets.find(policy), partial(self._wanted, policy, breach))

    def _wanted(self, policy: Json, breach: Breach, size: int) -> int:
        wanted = adjusted(policy, size, above=breach.above)
        flag = "DynamicScalingOutSuspended" if wanted > size else "DynamicScalingInSuspended"
        return size if self._targets.find(policy)["SuspendedState"][flag] else wanted
