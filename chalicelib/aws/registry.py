"""Reads the model registry."""

from collections.abc import Iterable
from datetime import UTC

from chalicelib.aws.client import Client
from chalicelib.aws.errors import AwsError, Meaning
from chalicelib.aws.sagemaker import PAGE_SIZE
from chalicelib.core.resources.packages import Package, Specification, Version, artifact_of, group_arn
from chalicelib.core.resources.sources import sources_of
from chalicelib.core.values import Json

_LISTING = ("ListModelPackages", "ModelPackageSummaryList")
# Without the type, a listing that names no group has only the packages that belong to none.
_APPROVED: Json = {
    "ModelPackageType": "Versioned",
    "ModelApprovalStatus": "Approved",
    "SortBy": "CreationTime",
    "SortOrder": "Ascending",
    "MaxResults": PAGE_SIZE,
}


def approved_versions(client: Client, group: str) -> tuple[Version, ...]:
    """Lowest first. AWS cannot sort by version, so the whole list is read."""
    try:
        versions = _versions(client.each(*_LISTING, ModelPackageGroupName=group, **_APPROVED))
    except AwsError as error:
        if error.meaning is not Meaning.MISSING:
            raise
        return ()
    return tuple(sorted(versions, key=lambda version: version.number))


def approved_page(client: Client, token: str | None) -> tuple[list[Version], str | None]:
    """Of all the groups in this account."""
    summaries, token = client.page(*_LISTING, token, **_APPROVED)
    return _versions(summaries), token


def _versions(summaries: Iterable[Json]) -> list[Version]:
    return [
        Version(
            number=summary["ModelPackageVersion"],
            arn=summary["ModelPackageArn"],
            created=summary["CreationTime"].astimezone(UTC),
            stage=summary.get("ModelLifeCycle", {}).get("Stage"),
            stage_status=summary.get("ModelLifeCycle", {}).get("StageStatus"),
        )
        for summary in summaries
        if summary["ModelPackageStatus"] == "Completed" and "ModelPackageVersion" in summary
    ]


def package(client: Client, arn: str, account: str) -> Package | None:
    """A Marketplace package has no approval to lose, and another account may keep its packages closed."""
    group = group_arn(arn)
    if group is None:
        return Package(arn=arn)
    ours = arn.split(":")[4] == account
    try:
        # The whole of an encrypted model card would need kms:Decrypt.
        reply = client.find("DescribeModelPackage", ModelPackageName=arn, IncludedData="MetadataOnly")
    except AwsError as error:
        if ours or error.meaning is not Meaning.DENIED:
            raise
        return Package(arn=arn)
    if reply is None:
        return None
    # AWS has no field for the approver: whoever edits the version next takes their place.
    user = reply.get("LastModifiedBy" if "LastModifiedTime" in reply else "CreatedBy") or {}
    source = reply.get("SourceUri", "")
    containers = reply.get("InferenceSpecification", {}).get("Containers", ())
    return Package(
        arn=arn,
        just_read=True,
        copied_from=source.lower() if group_arn(source) else None,
        plain=len(containers) == 1
        and not (containers[0].get("Environment") or reply.get("AdditionalInferenceSpecifications")),
        editor=user.get("UserProfileArn") or user.get("IamIdentity", {}).get("Arn"),
        note=reply.get("ApprovalDescription"),
        group=reply.get("ModelPackageGroupName") if ours else group,
        approved=reply.get("ModelApprovalStatus") == "Approved",
        approval=reply.get("ModelApprovalStatus"),
        created=reply["CreationTime"],
        modified=reply.get("LastModifiedTime", reply["CreationTime"]),
        additional={
            one["Name"]: _specification(one) for one in reply.get("AdditionalInferenceSpecifications", ())
        },
        **dict(_specification(reply.get("InferenceSpecification", {}))),
    )


def _specification(described: Json) -> Specification:
    containers = described.get("Containers", ())
    first: Json = next(iter(containers), {})
    sources = tuple(source for one in containers for source in sources_of(one))
    return Specification(image=first.get("Image"), model_data=artifact_of(first), sources=sources)


def group_names(client: Client) -> list[str]:
    groups = client.each("ListModelPackageGroups", "ModelPackageGroupSummaryList", MaxResults=PAGE_SIZE)
    return [group["ModelPackageGroupName"] for group in groups]
