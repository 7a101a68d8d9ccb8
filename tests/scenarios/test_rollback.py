"""A rollback always works, lands only on what served well, and overloads nothing that it restores."""

import pytest

from tests.world import (
    MINUTE,
    ROLLOUT,
    artifact,
    component,
    config_led,
    declaration,
    hosting,
    model,
    tracked,
    two_variants,
    variant,
)

VERIFY = {"Invoke": [{"Body": "1"}]}


def replace_b(world, label="new"):
    world.post("rollouts", models={"other": {"ModelDataUrl": artifact(label)}})
    world.advance(ROLLOUT)


def shift(world, **weights):
    world.post("rollouts", weights=weights)
    world.advance(3 * MINUTE)


class TestByPolicy:
    @pytest.mark.slow
    @pytest.mark.parametrize("hosted", [False, True])
    def test_it_passes_over_a_version_that_nobody_promoted(self, world, hosted):
        policy = {"OnApproval": "hold", "OnRejection": "rollback", "Verify": VERIFY}
        serves = (lambda: world.component_serves("chat")) if hosted else world.serves

        def promote():
            world.post(f"rollouts/{world.status()['rollout']['id']}/promote")
            world.settle()

        world.deploy(hosting({"chat": component()}, **policy) if hosted else declaration(**policy))
        promote()
        for label in ("v2", "v3"):
            world.register(label)
            world.advance(10)
        promote()
        world.set_approval(3, "Rejected")
        world.advance(ROLLOUT)
        assert (serves(), world.status()["waiting"]) == ("v1", "held")

    def test_with_nothing_good_another_version_must_pass_the_hold(self, world):
        world.register("v1")
        world.register("v2")
        world.deploy(declaration(OnRejection="rollback"))
        world.declare(declaration(OnRejection="rollback", OnApproval="hold"))
        world.set_approval(2, "Rejected")
        world.advance(ROLLOUT)
        held = world.status()["rollout"]
        assert (world.serves(), held["status"]) == ("v2", "held")
        world.post(f"rollouts/{held['id']}/promote")
        world.advance(ROLLOUT)
        assert world.serves() == "v1"

    def test_it_goes_back_to_what_served_before_sagekeeper_though_tags_cannot_be_read(self, world):
        world.build()
        world.deploy(declaration(OnRejection="rollback"))
        world.fault({"operation": "ListTags", "effect": "deny", "times": 1000})
        world.set_approval(1, "Rejected")
        world.advance(ROLLOUT)
        assert world.serves() == "old"

    @pytest.mark.slow
    def test_it_takes_the_weights_back_too_and_they_stay(self, world):
        world.deploy(two_variants(1, 9, OnRejection="rollback"))
        world.release("v2")
        world.deploy(two_variants(9, 1, OnRejection="rollback"))
        world.set_approval(2, "Rejected")
        world.advance(2 * MINUTE)
        assert (world.serves(), world.live("CurrentWeight")) == ("v2", {"a": 1, "b": 9})
        world.advance(ROLLOUT)
        assert world.stays_quiet(6 * MINUTE)
        assert (world.serves(), world.live("CurrentWeight")) == ("v1", {"a": 1, "b": 9})


class TestWeights:
    @pytest.fixture
    def split(self, world):
        world.deploy(two_variants(90, 10))
        return world

    @pytest.mark.slow
    @pytest.mark.parametrize("by_hand", [False, True])
    def test_they_go_back_first_where_a_restored_model_would_get_more_than_it_had(self, split, by_hand):
        replace_b(split)
        if by_hand:
            split.set_weights(a=0, b=100)
            split.advance(3 * MINUTE)
        else:
            shift(split, a=0, b=100)
        split.post("rollback")
        split.advance(2 * MINUTE)
        assert (split.serves("b"), split.live("CurrentWeight")) == ("new", {"a": 90, "b": 10})
        split.advance(ROLLOUT)
        assert (split.serves("b"), split.live("CurrentWeight")) == ("other", {"a": 90, "b": 10})
        assert split.kinds() == []

    @pytest.mark.slow
    def test_the_model_goes_back_even_if_aws_refuses_the_weights(self, split):
        replace_b(split)
        shift(split, a=0, b=100)
        refusal = {"effect": "refuse", "code": "ValidationException", "message": "No.", "times": 100}
        split.fault({"operation": "UpdateEndpointWeightsAndCapacities", **refusal})
        split.post("rollback")
        split.advance(ROLLOUT)
        assert (split.serves("b"), split.live("CurrentWeight")) == ("other", {"a": 90, "b": 10})

    @pytest.mark.slow
    def test_if_nothing_else_has_changed_they_go_back_in_place_and_never_forward_again(self, split):
        shift(split, a=50, b=50)
        shift(split, a=0, b=100)
        split.forget_the_past()
        for expected in ({"a": 50, "b": 50}, {"a": 90, "b": 10}):
            split.post("rollback")
            split.advance(3 * MINUTE)
            assert split.live("CurrentWeight") == expected
        assert set(split.writes()) == {"UpdateEndpointWeightsAndCapacities"}
        assert split.post("rollback", 409)["error"]["code"] == "no_target"

    @pytest.mark.slow
    def test_weights_only_leaves_the_models(self, split):
        replace_b(split)
        assert split.post("rollback", 409, weights_only=True)["error"]["code"] == "no_target"
        shift(split, a=0, b=100)
        assert split.listed("revisions")[0]["weights"] == {"a": 0, "b": 100}
        split.post("rollback", weights_only=True)
        split.advance(ROLLOUT)
        assert (split.serves("b"), split.live("CurrentWeight")) == ("new", {"a": 90, "b": 10})

    def test_weights_only_works_on_a_config_led_endpoint(self, world):
        world.build(variants=[variant("a", "churn-old", weight=9), variant("b", "churn-old")])
        world.declare(config_led())
        shift(world, a=1, b=1)
        world.post("rollback", weights_only=True)
        world.advance(3 * MINUTE)
        assert (world.live("CurrentWeight"), world.kinds()) == ({"a": 9, "b": 1}, [])


@pytest.mark.slow
def test_a_confirmed_plan_is_refused_once_its_target_has_changed(deployed):
    deployed.release("v2")
    targets = {
        route: deployed.post(route, 200, dry_run=True)["target_revision"]
        for route in ("rollback", "rollouts", "resume")
    }
    deployed.post("rollback", 200, dry_run=True, expected_target=targets["rollback"])
    deployed.register("v3")
    deployed.advance(MINUTE)
    for route, target in targets.items():
        assert deployed.post(route, 409, expected_target=target)["error"]["code"] == "unexpected_target"
    assert deployed.status()["pins"] == {}


@pytest.mark.slow
@pytest.mark.parametrize(
    "operation",
    [
        "ListTags",
        *(
            pytest.param(name, marks=pytest.mark.slow)
            for name in (
                "DescribeAlarms",
                "ListModelPackages",
                "DescribeModelPackage",
                "DescribeModel",
                "DescribeEndpointConfig",
                "DescribeScalableTargets",
            )
        ),
    ],
)
def test_no_read_that_it_does_not_need_can_stop_it(world, operation):
    world.create_alarm("errors")
    world.deploy(declaration(Verify={"Alarms": ["errors"]}))
    world.release("v2")
    world.fault({"operation": operation, "effect": "error", "times": 1000})
    world.post("rollback")
    world.advance(ROLLOUT)
    assert world.serves() == "v1"
    world.clear_faults()
    assert world.stays_quiet(6 * MINUTE)
    assert world.status()["sync"] == "in_sync"


@pytest.mark.slow
def test_it_passes_over_a_revision_that_cannot_be_rebuilt(world):
    world.create_model("theirs")
    world.deploy(declaration(model("first")))
    world.deploy(declaration(tracked(), [variant("a", "theirs")]))
    world.deploy(declaration(model("third")))
    world.sm.delete_model(ModelName="theirs")
    world.post("rollback")
    world.advance(ROLLOUT)
    assert world.serves() == "first"


class TestWhatItMustNotUndo:
    @pytest.mark.slow
    def test_the_weights_stay_back_when_the_swap_fails_and_the_next_try_finishes_it(self, world):
        world.deploy(two_variants(90, 10, OnDrift="heal"))
        replace_b(world)
        shift(world, a=0, b=100)
        world.fault({"update_outcome": "silent_rollback"})
        world.post("rollback")
        world.until(lambda: world.alerts("failed"), 20)
        assert (world.serves("b"), world.live("CurrentWeight")) == ("new", {"a": 90, "b": 10})
        world.advance(2 * ROLLOUT)
        assert (world.serves("b"), world.live("CurrentWeight")) == ("other", {"a": 90, "b": 10})

    @pytest.mark.parametrize("body", [{}, {"weights_only": True}])
    def test_a_rejected_version_that_was_drained_gets_no_traffic_back(self, world, body):
        world.deploy(two_variants(90, 10))
        world.set_approval(1, "Rejected")
        shift(world, a=0, b=100)
        assert "no longer approved" in world.post("rollback", 409, **body)["error"]["message"]

    @pytest.mark.slow
    def test_a_model_that_never_had_traffic_gets_none_from_a_rejection(self, world):
        world.deploy(two_variants(10, 90, OnRejection="rollback"))
        world.release("v2")
        shift(world, a=100, b=0)
        replace_b(world)
        world.set_approval(2, "Rejected")
        world.until(lambda: world.live("CurrentWeight")["b"], 20)
        assert (world.serves("a"), world.serves("b")) == ("v1", "other")

    @pytest.mark.slow
    def test_a_variant_that_was_added_since_does_not_lift_the_limit_on_traffic(self, world):
        world.deploy(two_variants(10, 90, OnRejection="rollback"))
        world.release("v2")
        three = two_variants(100, 0, OnRejection="rollback")
        three["EndpointConfig"]["ProductionVariants"].append(variant("c", "other", weight=0))
        world.deploy(three)
        world.set_approval(2, "Rejected")
        world.advance(ROLLOUT + 2 * MINUTE)
        assert (world.serves(), world.live("CurrentWeight")) == ("v1", {"a": 10, "b": 90, "c": 0})

    @pytest.mark.slow
    def test_a_renamed_variant_comes_back_as_large_as_it_was(self, deployed):
        deployed.autoscale(8, 10)
        deployed.advance(ROLLOUT)
        deployed.deploy(declaration(variants=[variant("z", count=8)]), "?allow_removal=true")
        deployed.post("rollback")
        deployed.advance(ROLLOUT)
        assert deployed.live("CurrentInstanceCount") == {"a": 8}

    @pytest.mark.slow
    def test_a_named_revision_brings_its_weights_over_those_set_by_hand(self, world):
        world.deploy(two_variants(1, 1))
        world.set_weights(a=1, b=0)
        world.advance(3 * MINUTE)
        replace_b(world)
        world.post("rollback", revision=world.listed("revisions")[-1]["id"])
        world.advance(ROLLOUT)
        assert (world.live("CurrentWeight"), world.kinds()) == ({"a": 1, "b": 1}, [])
