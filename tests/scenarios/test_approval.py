"""Approve a model, and it deploys."""

import pytest

from tests.traffic import sent_strategy
from tests.world import MINUTE, ROLLOUT, declaration, model, tracked, two_variants, variant


def test_a_declaration_waits_for_its_first_approval_and_then_creates_the_endpoint(world):
    world.register("v1", "PendingManualApproval")
    status = world.declare(declaration())
    assert (status["waiting"], status["waiting_reason"]) == ("approval", "churn has no approved version yet")
    assert world.stays_quiet()

    world.set_approval(1, "Approved")
    world.advance(ROLLOUT)

    assert world.serves() == "v1"
    assert world.writes() == ["CreateModel", "CreateEndpointConfig", "CreateEndpoint"]
    status = world.status()
    assert (status["sync"], status["evidence"], status["waiting"]) == ("in_sync", "recorded", None)
    assert status["revision"] == status["desired_revision"] == status["rollout"]["revision"]
    assert status["serving"][0]["model_package"].endswith("churn/1")
    assert status["serving"][0]["model_data"] == "s3://models/v1.tar.gz"


def test_a_group_that_does_not_exist_yet_is_waited_for_too(world):
    assert world.declare(declaration())["waiting"] == "approval"
    world.release("v1")
    assert world.serves() == "v1"


@pytest.mark.parametrize("document", [declaration(), two_variants()], ids=["one variant", "two variants"])
@pytest.mark.parametrize("events", ["normal", "duplicate", "shuffle"])
def test_an_approval_reaches_update_endpoint_quickly_and_cheaply(world, document, events):
    world.deploy(document)
    world.register("v2", "PendingManualApproval")
    world.advance(MINUTE)
    world.fault({"events": events})
    world.forget_the_past()

    approved_at = world.box.now()
    world.set_approval(2, "Approved")
    world.advance(ROLLOUT)

    [update] = world.calls("UpdateEndpoint")
    assert (update.at - approved_at).total_seconds() <= 30
    assert len([c for c in world.calls() if c.service == "sagemaker" and c.at <= update.at]) <= 16
    assert world.writes() == ["CreateModel", "CreateEndpointConfig", "UpdateEndpoint"]
    assert {call.params["IncludedData"] for call in world.calls("DescribeModelPackage")} == {"MetadataOnly"}
    assert world.serves() == "v2"
    assert [alert.splitlines()[0][-9:] for alert in world.alerts()] == ["succeeded"]


def test_with_every_event_lost_the_next_sweep_notices_an_approval(deployed):
    deployed.fault({"events": "drop"})
    deployed.register("v2")
    assert deployed.until_called("UpdateEndpoint") <= 5 * MINUTE + 30
    deployed.advance(ROLLOUT)
    assert deployed.serves() == "v2"
    assert deployed.status()["rollout"]["status"] == "succeeded"


def test_the_status_shows_the_old_model_until_the_endpoint_is_on_the_new_config(deployed):
    deployed.register("v2")
    deployed.advance(3 * MINUTE)
    status = deployed.status()
    assert deployed.serves() == "v1"
    assert (status["rollout"]["status"], status["sync"]) == ("running", "in_sync")
    assert status["serving"][0]["model_package"].endswith("churn/1")
    assert status["revision"] != status["desired_revision"]


def test_editing_an_old_version_or_adding_an_unapproved_one_deploys_nothing(deployed):
    deployed.release("v2")
    deployed.sm.update_model_package(
        ModelPackageArn=deployed.register("v3", "Rejected"), ApprovalDescription="no"
    )
    deployed.set_approval(1, "Rejected")
    deployed.set_approval(1, "Approved")
    deployed.register("v4", "PendingManualApproval")
    assert deployed.stays_quiet()
    assert deployed.serves() == "v2"


@pytest.mark.slow
def test_the_highest_version_wins_whatever_the_order_of_approvals_and_the_number_of_pages(world):
    for number in range(1, 104):
        world.register(f"v{number}", "PendingManualApproval" if number == 5 else "Approved")
    world.fault({"empty_pages": True})
    world.deploy()
    world.set_approval(5, "Approved")
    assert world.stays_quiet()
    assert world.serves() == "v103"


@pytest.mark.slow
def test_approvals_during_a_rollout_lead_to_one_more_rollout_to_the_newest(deployed):
    for label in ("v2", "v3", "v4"):
        deployed.register(label)
        deployed.advance(MINUTE)
    deployed.advance(2 * ROLLOUT)
    assert deployed.serves() == "v4"
    assert deployed.writes().count("UpdateEndpoint") == 2


def test_a_fixed_version_ignores_later_approvals_and_waits_for_its_own(world):
    world.deploy(declaration(tracked(Version=1)))
    world.release("v2")
    assert world.serves() == "v1"
    assert world.declare(declaration(tracked(Version=3)))["waiting"] == "approval"
    world.release("v3")
    assert world.serves() == "v3"


@pytest.mark.slow
def test_one_approval_reaches_every_endpoint_that_tracks_the_group(world):
    for name in ("east", "west", "north"):
        world.deploy(declaration(name=name))
    world.release("v2")
    assert [world.serves(name=name) for name in ("east", "west", "north")] == ["v2"] * 3


def test_a_tracked_model_keeps_its_container_settings(world):
    world.deploy(declaration(tracked() | {"PrimaryContainer": {"Environment": {"WORKERS": "4"}}}))
    [container] = world.sm.describe_model(ModelName=world.model_name())["Containers"]
    assert container["Environment"] == {"WORKERS": "4"}
    assert container["ModelPackageName"].endswith("churn/1")


def test_the_last_deployment_strategy_is_kept(world):
    routing = {
        "Type": "CANARY",
        "WaitIntervalInSeconds": 30,
        "CanarySize": {"Type": "INSTANCE_COUNT", "Value": 1},
    }
    strategy = {"BlueGreenUpdatePolicy": {"TrafficRoutingConfiguration": routing}}
    world.create_model("old")
    world.create_config("first", [variant("a", "old", count=4)])
    world.sm.create_endpoint(EndpointName="churn", EndpointConfigName="first", DeploymentConfig=strategy)
    world.advance(ROLLOUT)

    world.deploy(declaration(variants=[variant(count=4)]))

    assert sent_strategy(world) == strategy["BlueGreenUpdatePolicy"]


def test_a_variant_may_use_a_model_that_somebody_else_owns(world):
    world.create_model("theirs")
    world.deploy(
        {"EndpointName": "churn", "EndpointConfig": {"ProductionVariants": [variant("a", "theirs")]}}
    )
    assert world.serves() == "theirs"
    assert "CreateModel" not in world.writes()
    assert world.status()["sync"] == "in_sync"


def test_the_longest_endpoint_name_still_gives_valid_resource_names(world):
    name = "A" * 51 + "-" + "b" * 11
    world.deploy(declaration(model("v1"), name=name))
    assert world.serves(name=name) == "v1"
    assert world.status(name)["sync"] == "in_sync"


class TestWhenTheLiveVersionIsRejected:
    @pytest.mark.slow
    def test_by_default_it_is_an_alert_and_tracking_does_not_move_backwards(self, deployed):
        deployed.release("v2")
        deployed.forget_the_past()
        deployed.set_approval(2, "Rejected")
        deployed.advance(20 * MINUTE)

        assert (deployed.serves(), deployed.writes(), deployed.kinds()) == ("v2", [], ["rejected_version"])
        [alert] = deployed.alerts()
        assert "churn/2, which is now Rejected" in alert
        assert "sagekeeper rollback churn" in alert

    @pytest.mark.slow
    def test_by_policy_it_rolls_back_and_with_nothing_approved_it_keeps_serving(self, world):
        world.deploy(declaration(OnRejection="rollback"))
        world.release("v2")
        world.set_approval(2, "Rejected")
        world.advance(ROLLOUT)
        assert (world.serves(), world.kinds(), world.status()["rollout"]["trigger"]) == (
            "v1",
            [],
            "rejection",
        )

        world.forget_the_past()
        world.set_approval(1, "Rejected")
        world.advance(20 * MINUTE)
        assert (world.serves(), world.writes(), world.kinds()) == ("v1", [], ["rejected_version"])
        assert (len(world.alerts()), len(world.alerts("<!channel> 🚨 churn: It cannot go back"))) == (2, 1)

        world.release("v3")
        assert (world.serves(), world.kinds()) == ("v3", [])

    def test_a_retreat_that_fails_is_not_followed_by_every_older_version(self, world):
        for label in ("v1", "v2-broken", "v3"):
            world.register(label)
        world.deploy(declaration(OnRejection="rollback"))
        world.forget_the_past()
        world.set_approval(3, "Rejected")
        world.advance(4 * ROLLOUT)
        assert (world.serves(), world.writes().count("UpdateEndpoint")) == ("v3", 1)

    @pytest.mark.slow
    def test_a_retreat_passes_over_a_version_that_is_already_blocked(self, world):
        world.deploy(declaration(OnRejection="rollback"))
        world.release("v2", "v3-broken")
        world.set_approval(2, "Rejected")
        world.advance(ROLLOUT)
        assert world.serves() == "v1"

    def test_an_undeclared_endpoint_that_serves_it_is_reported_with_every_event_lost(self, deployed):
        deployed.call("DELETE", "/endpoints/churn/declaration")
        deployed.advance(MINUTE)
        deployed.fault({"events": "drop"})
        deployed.set_approval(1, "Rejected")
        deployed.advance(6 * MINUTE)
        assert deployed.kinds() == ["rejected_version"]
