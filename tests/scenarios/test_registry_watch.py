"""The sweep's watch on many groups, with every event lost."""

import pytest

from tests.world import MINUTE, ROLLOUT, declaration, tracked

FOREIGN = "arn:aws:sagemaker:us-east-1:210987654321:model-package-group/fraud"


def groups_listed_in_a_sweep(world):
    """None stands for a page of the whole registry."""
    assert world.stays_quiet(5 * MINUTE)
    assert world.calls("DescribeEndpoint") == []
    return [call.params.get("ModelPackageGroupName") for call in world.calls("ListModelPackages")]


@pytest.fixture
def pair(world):
    for name, group in (("churn", "Churn"), ("fraud", "fraud")):
        world.register("v1", group=group)
        world.register("v2", "PendingManualApproval", group=group)
        world.declare(declaration(tracked(group), name=name))
    world.advance(2 * ROLLOUT)
    world.fault({"events": "drop"})
    return world


@pytest.mark.slow
def test_one_listing_shows_a_lost_approval_of_an_old_version_and_a_lost_rejection(pair):
    assert groups_listed_in_a_sweep(pair) == [None]
    pair.set_approval(2, "Approved", "Churn")
    pair.set_approval(1, "Rejected", "fraud")
    pair.advance(5 * MINUTE + 10)
    assert (pair.endpoint()["EndpointStatus"], pair.kinds("fraud")) == ("Updating", ["rejected_version"])


@pytest.mark.slow
def test_a_registry_that_is_mostly_not_followed_is_listed_by_group(pair):
    for _ in range(200):
        pair.register("other", group="experiments")
    assert groups_listed_in_a_sweep(pair) == [None, None, "Churn", "fraud"]
    assert groups_listed_in_a_sweep(pair) == ["Churn", "fraud"]


@pytest.mark.slow
def test_another_accounts_group_of_the_same_name_keeps_its_own_list(pair):
    pair.fault({"shared_group": FOREIGN})
    pair.register("theirs", group=FOREIGN)
    pair.declare(declaration(tracked(FOREIGN), name="shared"))
    pair.advance(3 * ROLLOUT)
    assert (groups_listed_in_a_sweep(pair), pair.serves(name="shared")) == ([None, FOREIGN], "theirs")
