"""Model packages: the versions of a group, and unversioned ones."""

from collections import Counter

from sagekeeper.sandbox.aws.account import Account
from sagekeeper.sandbox.aws.records import Records
from sagekeeper.sandbox.aws.sagemaker.conventions import announce, listing, pick, resource_arn
from sagekeeper.sandbox.aws.sagemaker.groups import Groups, denied, is_foreign, record_key
from sagekeeper.sandbox.aws.sagemaker.tags import Tags, requested_tags, take_tags
from sagekeeper.sandbox.aws.wire import Json, Operations, invalid

_SUMMARY = (
    "ModelPackageName",
    "ModelPackageGroupName",
    "ModelPackageVersion",
    "ModelPackageArn",
    "ModelPackageDescription",
    "CreationTime",
    "ModelPackageStatus",
    "ModelApprovalStatus",
    "ModelLifeCycle",
    "ModelPackageRegistrationType",
)


class Packages:
    def __init__(self, account: Account, groups: Groups, tags: Tags) -> None:
        self._account = account
        self._groups = groups
        self._tags = tags
        self._records: Records[Json] = Records(account)
        self._last_version: Counter[tuple[str, float]] = Counter()
        self._by_token: dict[str, str] = {}
        groups.before_delete.append(self._refuse_unless_empty)
        self.operations: Operations = {
            "CreateModelPackage": self._create,
            "DescribeModelPackage": lambda ask: _public(self._find(ask["ModelPackageName"])),
            "UpdateModelPackage": self._update,
            "ListModelPackages": self._list,
            "DeleteModelPackage": self._delete,
        }

    def deployable(self, container: Json) -> list[Json]:
        """The containers behind a model's reference to a package, if it may be deployed now."""
        reference = container["ModelPackageName"]
        if is_foreign(reference) and not self._groups.is_shared(_group_arn(reference)):
            # Such a package, from the Marketplace say, can be deployed though it cannot be read.
            return [{"ModelPackageName": reference, "Marketplace": reference.count("/") == 1}]
        package = self._find(reference)
        if "ModelPackageVersion" in package and package.get("ModelApprovalStatus") != "Approved":
            raise invalid(f"The model package {package['ModelPackageArn']} is not approved for deployment.")
        specification = package.get("InferenceSpecification")
        if name := container.get("InferenceSpecificationName"):
            additional = package.get("AdditionalInferenceSpecifications", [])
            specification = next((other for other in additional if other["Name"] == name), None)
        if specification is None:
            raise invalid(
                f"The model package {package['ModelPackageArn']} has no such inference specification."
            )
        return [
            part | {"ModelPackageName": package["ModelPackageArn"]} for part in specification["Containers"]
        ]

    def _find(self, name_or_arn: str) -> Json:
        name = record_key(name_or_arn)
        package = self._records.usable(name)
        if package is None and is_foreign(name):
            if self._groups.is_shared(_group_arn(name)):
                raise invalid(f"ModelPackage {name} does not exist.")
            raise denied(name)
        if package is None:
            raise invalid(f"ModelPackage {resource_arn('model-package', name)} does not exist.")
        return package

    def _create(self, request: Json) -> Json:
        token, tags = request.pop("ClientToken", None), requested_tags(request)
        if token in self._by_token:
            return {"ModelPackageArn": self._by_token[token]}
        if ("ModelPackageName" in request) == ("ModelPackageGroupName" in request):
            raise invalid("Give exactly one of ModelPackageName and ModelPackageGroupName.")
        if "ModelPackageGroupName" in request:
            if tags:
                raise invalid("A version takes the tags of its group, and cannot have its own.")
            self._groups.check_write(request["ModelPackageGroupName"])
            request |= self._next_version(self._groups.find(request["ModelPackageGroupName"]))
        package_arn = request.get("ModelPackageArn") or resource_arn(
            "model-package", request["ModelPackageName"]
        )
        name = record_key(package_arn)
        if self._records.current(name):
            raise invalid(f"Model Package already exists: {package_arn}")
        request = self._account.filled(request, "CreateModelPackage")
        tags = take_tags(request)
        package = {"CertifyForMarketplace": False} | request
        package |= {
            "ModelPackageArn": package_arn,
            "CreationTime": self._account.clock.epoch(),
            "CreatedBy": self._user(),
            "ModelPackageStatus": "Completed",
            "ModelPackageStatusDetails": {"ValidationStatuses": [], "ImageScanStatuses": []},
        }
        self._records.put(name, package)
        if not is_foreign(package_arn):
            self._tags.put(package_arn, tags)
        if token:
            self._by_token[token] = package_arn
        self._announce(package)
        return {"ModelPackageArn": package_arn}

    def _user(self) -> Json:
        """There is no field for the approver, so any later edit takes their place."""
        caller = self._account.caller
        return {"IamIdentity": {"Arn": caller.arn}} if caller else {}

    def _next_version(self, group: Json) -> Json:
        name, group_arn = group["ModelPackageGroupName"], group["ModelPackageGroupArn"]
        self._last_version[group_arn, group["CreationTime"]] += 1
        version = self._last_version[group_arn, group["CreationTime"]]
        return {
            "ModelPackageArn": f"{group_arn.replace(':model-package-group/', ':model-package/')}/{version}",
            "ModelPackageName": f"{name}/{version}",
            "ModelPackageGroupName": name,
            "ModelPackageVersion": version,
        }

    def _update(self, request: Json) -> Json:
        package = self._find(request.pop("ModelPackageArn"))
        self._groups.check_write(package["ModelPackageArn"])
        request.pop("ClientToken", None)
        dropped = request.pop("CustomerMetadataPropertiesToRemove", [])
        if dropped or "CustomerMetadataProperties" in request:
            merged = package.get("CustomerMetadataProperties", {}) | request.get(
                "CustomerMetadataProperties", {}
            )
            request["CustomerMetadataProperties"] = {key: merged[key] for key in merged if key not in dropped}
        if added := request.pop("AdditionalInferenceSpecificationsToAdd", None):
            existing = package.get("AdditionalInferenceSpecifications", [])
            request["AdditionalInferenceSpecifications"] = existing + added
        package = (
            package
            | request
            | {"LastModifiedTime": self._account.clock.epoch(), "LastModifiedBy": self._user()}
        )
        self._records.put(record_key(package["ModelPackageArn"]), package)
        detail = package | {"UpdatedModelPackageFields": list(request)}
        self._announce(detail)
        return pick(package, "ModelPackageArn")

    def _list(self, request: Json) -> Json:
        packages = self._records.all_visible()
        kind = "Unversioned"
        if "ModelPackageGroupName" in request:
            group = self._groups.find(request["ModelPackageGroupName"])["ModelPackageGroupArn"]
            packages = [package for package in packages if _group_arn(package["ModelPackageArn"]) == group]
            # The documented default would hide a group's versions, but AWS lists them.
            kind = "Versioned"
        else:
            packages = [package for package in packages if not is_foreign(package["ModelPackageArn"])]
        kind = request.get("ModelPackageType", kind)
        summaries = [
            pick(package, *_SUMMARY)
            for package in packages
            if kind in ("Both", "Versioned" if "ModelPackageVersion" in package else "Unversioned")
            and request.get("ModelApprovalStatus") in (None, package.get("ModelApprovalStatus"))
        ]
        field = "ModelPackageSummaryList"
        result = listing(self._account, request, field, summaries, "ModelPackageName", "Ascending")
        return result | {field: list(map(_public, result[field]))}

    def _delete(self, request: Json) -> Json:
        package = self._find(request["ModelPackageName"])
        self._groups.check_write(package["ModelPackageArn"])
        self._records.remove(record_key(package["ModelPackageArn"]))
        self._tags.forget(package["ModelPackageArn"])
        detail = package | {"ModelPackageStatus": "Deleting"}
        self._announce(detail)
        return {}

    def _announce(self, detail: Json) -> None:
        """Events stay in the account that owns the package."""
        if not is_foreign(detail["ModelPackageArn"]):
            announce(self._account, "Model Package", detail["ModelPackageArn"], detail)

    def _refuse_unless_empty(self, group: Json) -> None:
        name, group_arn = group["ModelPackageGroupName"], group["ModelPackageGroupArn"]
        if any(
            _group_arn(package["ModelPackageArn"]) == group_arn for package in self._records.all_current()
        ):
            raise invalid(f"The group {name} cannot be deleted while it has model packages.")


def _group_arn(package_arn: str) -> str:
    """For an unversioned package, this is the ARN of no group."""
    return package_arn.replace(":model-package/", ":model-package-group/").rpartition("/")[0]


def _public(package: Json) -> Json:
    """A version has no name of its own."""
    versioned = "ModelPackageVersion" in package
    return {key: value for key, value in package.items() if not (versioned and key == "ModelPackageName")}
