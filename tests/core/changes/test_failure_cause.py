import pytest

from chalicelib.core.changes.failure import FailureCause


@pytest.mark.parametrize(
    ("reason", "cause"),
    [
        (
            " The primary container for production variant a did not pass the ping health check.",
            "health check",
        ),
        ("The role 'r' does not have BatchGetImage permission for the image: 'i'.", "image"),
        ("Please make sure all images included in the model exist, and that the execution role", "image"),
        ("Failed to extract model data archive for container c", "artifact"),
        ("Could not find model data at s3://b/k.", "artifact"),
        ('Could not access model data at s3://b/k. Please ensure that the role "r" exists', "role"),
        ("The account-level service limit 'ml.g5.xlarge for endpoint usage' is 0 Instances", "quota"),
        ("Unable to provision capacity due to InsufficientInstanceCapacity error.", "capacity"),
        ("Request to service failed.", None),
        (None, None),
    ],
)
def test_a_reason_is_sorted_by_its_cause(reason, cause):
    assert FailureCause.of(reason) == cause
