"""Sorts AWS's reason for a failed deployment by its cause. Only its words tell."""

import re
from enum import StrEnum


class FailureCause(StrEnum):
    CAPACITY = "capacity"
    QUOTA = "quota"
    ARTIFACT = "artifact"
    IMAGE = "image"
    ROLE = "role"
    HEALTH_CHECK = "health check"

    @classmethod
    def of(cls, reason: str | None) -> "FailureCause | None":
        """The order counts: the reasons about an artifact or an image mention the role too."""
        return next((cause for cause in cls if re.search(_CAUSES[cause][0], reason or "", re.I)), None)

    @property
    def explained(self) -> str:
        return f"Cause: {self}. {_CAUSES[self][1]}"


_CAUSES = {
    FailureCause.CAPACITY: (
        r"InsufficientInstanceCapacity|not enough hardware resources",
        "There was no room for it, and the model is not at fault.",
    ),
    FailureCause.QUOTA: (
        r"ResourceLimitExceeded|service limit",
        "Ask for more in Service Quotas. An update needs room for the old and the new instances at once.",
    ),
    FailureCause.ARTIFACT: (
        r"Failed to (download|extract) model data|Could not find model data",
        "Check that it exists, is a valid archive, and can be reached with the execution role.",
    ),
    FailureCause.IMAGE: (
        r"all images included in the model|permission for the image|repository of your image"
        r"|ECR image .* is invalid|manifest media type",
        "Check that it exists in this region, has a Docker manifest, and may be pulled by the execution role.",
    ),
    FailureCause.ROLE: (
        r"Could not access model data|execution role|iam:PassRole|assume (the )?role",
        "Check that the execution role exists, that SageMaker may assume it, and what it may read.",
    ),
    FailureCause.HEALTH_CHECK: (
        r"health check|model process exited|container (failed|exited|did not)",
        "The container started and did not answer /ping. Its log says why.",
    ),
}


def log_group(endpoint: str, component: str | None = None) -> str:
    """An adapter writes to its base's group."""
    return (
        f"/aws/sagemaker/InferenceComponents/{component}"
        if component
        else f"/aws/sagemaker/Endpoints/{endpoint}"
    )
