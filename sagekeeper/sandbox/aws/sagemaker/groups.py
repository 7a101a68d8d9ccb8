"""Model package groups: this account's, and those that another account shares with it."""

from collections.abc import Callable

from sagekeeper.sandbox.aws.account import HERE, Account, arn
from sagekeeper.sandbox.aws.records import Records
from sagekeeper.sandbox.aws.sagemaker.conventions import listing, resource_arn
from sagekeeper.sandbox.aws.sagemaker.tags import Tags, requested_tags, take_tags
from sagekeeper.sandbox.aws.wire import AwsError, Json, Operations, invalid


def is_foreign(name_or_arn: str) -> bool:
    return name_or_arn.startswith("arn:") and not name_or_arn.startswith(arn("sagemaker", ""))


def record_key(name_or_arn: str) -> str:
    """What belongs to another account is known only by its ARN."""
    if name_or_arn.startswith("arn:") and name_or_arn.split(":")[3:4] != [HERE.region]:
        raise invalid(f"ARN should be scoped to correct region: {HERE.region}")
    local_arn = name_or_arn.startswith("arn:") and not is_foreign(name_or_arn)
    return name_or_arn.partition("/")[2] if local_arn else name_or_arn


def denied(resource: str) -> AwsError:
    return AwsError("AccessDeniedException", f"No resource-based policy allows access to {resource}.")


class Groups:
    def __init__(self, account: Account, tags: Tags) -> None:
        self._account = account
        self._tags = tags
        self._records: Records[Json] = Records(account)
        self.before_delete: list[Callable[[Json], None]] = []
        self.operations: Operations = {
            "CreateModelPackageGroup": self._create,
            "DescribeModelPackageGroup": lambda ask: (
                self.find(ask["ModelPackageGroupName"]) | {"CreatedBy": {}}
            ),
            "ListModelPackageGroups": self._list,
            "DeleteModelPackageGroup": self._delete,
        }

    def share(self, group_arn: str) -> None:
        """Makes a group in another account, which this one may read."""
        if not self.is_shared(group_arn):
            self._add(group_arn, {"ModelPackageGroupName": group_arn.partition("/")[2]})

    def is_shared(self, group_arn: str) -> bool:
        return self._records.current(group_arn) is not None

    def check_write(self, resource: str) -> None:
        """An external caller stands in for a shared group's owner. The service may only read."""
        if is_foreign(resource) and self._account.service_is_calling:
            raise denied(resource)

    def find(self, name_or_arn: str) -> Json:
        name = record_key(name_or_arn)
        group = self._records.usable(name)
        if group is None and is_foreign(name):
            raise denied(name)
        if group is None:
            raise invalid(f"ModelPackageGroup {resource_arn('model-package-group', name)} does not exist.")
        return group

    def _create(self, request: Json) -> Json:
        name = request["ModelPackageGroupName"]
        requested_tags(request)
        group_arn = resource_arn("model-package-group", name)
        if self._records.current(name):
            raise invalid(f"Model Package Group already exists: {group_arn}")
        request = self._account.filled(request, "CreateModelPackageGroup")
        tags = take_tags(request)
        self._add(group_arn, request)
        self._tags.put(group_arn, tags)
        return {"ModelPackageGroupArn": group_arn}

    def _add(self, group_arn: str, fields: Json) -> None:
        added = {
            "ModelPackageGroupArn": group_arn,
            "ModelPackageGroupStatus": "Completed",
            "CreationTime": self._account.clock.epoch(),
        }
        self._records.put(record_key(group_arn), fields | added)

    def _list(self, request: Json) -> Json:
        shared_only = request.get("CrossAccountFilterOption") == "CrossAccount"
        groups = [
            each
            for each in self._records.all_visible()
            if is_foreign(each["ModelPackageGroupArn"]) == shared_only
        ]
        field = "ModelPackageGroupSummaryList"
        return listing(self._account, request, field, groups, "ModelPackageGroupName", "Ascending")

    def _delete(self, request: Json) -> Json:
        group = self.find(request["ModelPackageGroupName"])
        self.check_write(group["ModelPackageGroupArn"])
        for check in self.before_delete:
            check(group)
        self._records.remove(record_key(group["ModelPackageGroupArn"]))
        self._tags.forget(group["ModelPackageGroupArn"])
        return {}
