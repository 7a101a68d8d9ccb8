"""Runs the command that an alert suggests, in the state that suggested it."""

import pytest

from sagekeeper.sandbox.core import Sandbox
from tests.world import HOUR, ROLLOUT, config_led, declaration, two_variants


@pytest.fixture
def sandbox():
    with Sandbox({"ArtifactBuckets": "models"}) as box:
        yield box


def drifted(world):
    world.deploy()
    world.move_by_hand("hand")


def drifted_while_frozen(world):
    world.deploy()
    world.call("PUT", "/endpoints/churn/freeze", {"reason": "a sale"})
    world.move_by_hand("hand")


def a_heal_failed(world):
    world.deploy(declaration(OnDrift="heal"))
    world.fault({"operation": "UpdateEndpoint", "effect": "deny"})
    world.move_by_hand("hand")


def an_owners_config_is_stale(world):
    world.build()
    world.declare(config_led())
    world.replace_config("new")


def deleted(world):
    world.deploy()
    world.sm.delete_endpoint(EndpointName="churn")


def an_update_is_denied(world):
    world.deploy()
    world.fault({"operation": "UpdateEndpoint", "effect": "deny"})
    world.register("v2")


def left_failed(world):
    world.deploy()
    world.fault({"update_outcome": "failed"})
    world.register("v2")


def a_broken_model(world):
    world.deploy()
    world.register("v2-broken")


def rejected(*versions, **policy):
    def story(world):
        world.deploy(declaration(**policy))
        world.release("v2")
        for version in versions:
            world.set_approval(version, "Rejected")

    return story


def held(world, frozen=False):
    world.deploy()
    world.declare(declaration(OnApproval="hold"))
    if frozen:
        world.call("PUT", "/endpoints/churn/freeze", {"reason": "a sale"})
    world.register("v2")


def approved_behind_a_pin(world):
    world.deploy()
    world.release("v2")
    world.post("rollback")
    world.settle()
    world.register("v3")


def overwritten(world):
    s3 = world.box.client("s3")
    s3.create_bucket(Bucket="models")
    s3.put_object(Bucket="models", Key="v1.tar.gz", Body=b"first")
    world.advance(2)
    world.deploy()
    s3.put_object(Bucket="models", Key="v1.tar.gz", Body=b"second")
    world.post("check", 200)


def case(name, *fields, quick=False):
    return pytest.param(*fields, id=name, marks=() if quick else pytest.mark.slow)


@pytest.mark.parametrize(
    ("story", "about", "command", "then_serves"),
    [
        case("drift", drifted, "Drift found", "rollout churn", "v1", quick=True),
        case("frozen", drifted_while_frozen, "is frozen", "status churn", "hand"),
        case("failed heal", a_heal_failed, "(heal) failed", "rollout churn --retry", "v1"),
        case("config-led", an_owners_config_is_stale, "stale_config", "rollout churn", "new"),
        case("deleted", deleted, "missing_endpoint", "rollout churn", "v1"),
        case("refused", an_update_is_denied, ") failed", "rollout churn --retry", "v2"),
        case("Failed", left_failed, "delete-endpoint", "status churn", None, quick=True),
        case("broken", a_broken_model, ") failed", "logs churn", "v1"),
        case("rejected", rejected(2), "rejected_version", "rollback churn", "v1"),
        case("all rejected", rejected(1, 2), "no earlier good revision", "status churn", "v2"),
        case("going back", rejected(2, OnRejection="rollback"), "rejected_version", "status churn", "v1"),
        case("overwritten", overwritten, "stale_artifact", "rollout churn --restart", "v1"),
        case("held", held, "is held", "promote churn 2", "v2"),
        case("held, frozen", lambda world: held(world, frozen=True), "is held", "status churn", "v1"),
        case("pinned", approved_behind_a_pin, "is pinned", "resume churn", "v3"),
    ],
)
def test_the_command_that_an_alert_suggests_works(world, cli, story, about, command, then_serves):
    story(world)
    world.forget_the_past()
    world.until(lambda: world.alerts(about), 60, 2 * HOUR)
    assert {alert.rpartition("Next: sagekeeper ")[2] for alert in world.alerts(about)} == {command}

    result = cli(command)

    # Looking exits with 2 if it finds something.
    assert result.code in ((0, 2) if command.startswith("status") else (0,)), result.err
    if then_serves:
        world.advance(ROLLOUT)
        assert world.serves() == then_serves
    else:
        assert not world.alerts("--retry")


@pytest.mark.slow
def test_the_promotion_that_an_inconclusive_ramp_suggests_moves_it_on(world, cli):
    world.deploy(two_variants())
    world.post("rollouts", ramp={"variant": "b", "steps": [50], "seconds": 60})
    world.until(lambda: world.alerts("inconclusive"), 60)

    result = cli(world.alerts("inconclusive")[0].rpartition("Next: sagekeeper ")[2])

    assert (result.code, world.status()["rollout"]["status"]) == (0, "succeeded"), result.err
