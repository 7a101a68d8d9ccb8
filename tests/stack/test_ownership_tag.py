"""A worker may delete what has its stack's tag, so it may put that tag only on what it creates."""

import pytest

from sagekeeper.sandbox.aws.iam.needs import needs
from sagekeeper.sandbox.aws.iam.policies import allows
from tests.stack.iam import roles

THEIRS = {"ResourceArn": "arn:aws:sagemaker:us-east-1:123456789012:endpoint-config/theirs"}


@pytest.mark.parametrize(
    ("operation", "params", "key", "allowed"),
    [
        ("CreateEndpointConfig", {"EndpointConfigName": "ours"}, "sagekeeper:installation", True),
        ("AddTags", THEIRS, "team", True),
        ("AddTags", THEIRS, "sagekeeper:installation", False),
    ],
)
def test_the_tag_is_set_only_by_a_call_that_creates(operation, params, key, allowed):
    asked = needs(
        "sagemaker", operation, params | {"Tags": [{"Key": key, "Value": "sagekeeper"}]}, lambda _: {}
    )
    assert all(allows(roles(AllowRollouts="true")["urgent_worker"], need) for need in asked) is allowed
