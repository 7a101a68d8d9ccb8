"""The gates where they meet each other, and meet faults."""

from functools import partial

import pytest

from sagekeeper.sandbox.core import Sandbox
from tests.world import HOUR, MINUTE, ROLLOUT, component, declaration, hosting, model, two_variants, variant

INVOKE = {"Invoke": [{"Body": "1"}]}
BAKE = INVOKE | {"BakeSeconds": 900}
AFTER = {"EndpointName": "staging", "SoakSeconds": 300}


def newest(world, name="churn"):
    return world.status(name)["rollout"]


def until_baking(world, name="churn"):
    world.until(lambda: "Baking" in ((newest(world, name)["steps"] or [{}])[-1].get("note") or ""), 60)


def freeze(world):
    world.call("PUT", "/freeze", {"reason": "a launch"})


class TestAFreeze:
    def test_a_rejection_is_rolled_back_and_the_edit_still_waits(self, world):
        world.deploy(declaration(OnRejection="rollback"))
        world.release("v2")
        freeze(world)
        world.declare(declaration(variants=[variant(kind="ml.c5.large")], OnRejection="rollback"))
        world.set_approval(2, "Rejected")
        world.advance(ROLLOUT)
        kind = world.config()["ProductionVariants"][0]["InstanceType"]
        assert (world.serves(), kind, world.status()["waiting"]) == ("v1", "ml.m5.large", "frozen")

    @pytest.mark.parametrize("asked", ["apply", "request"])
    def test_it_stops_what_a_person_asked_for_until_it_is_lifted(self, world, asked):
        world.deploy(declaration(model()))
        world.forget_the_past()
        world.declare(declaration(model("v2"))) if asked == "apply" else world.post("rollouts", restart=True)
        world.until_called("CreateEndpointConfig")
        freeze(world)
        world.advance(ROLLOUT)
        assert (world.calls("UpdateEndpoint"), world.status()["waiting"]) == ([], "frozen")
        world.call("DELETE", "/freeze")
        world.advance(ROLLOUT)
        assert (newest(world)["id"], newest(world)["status"]) == ("2", "succeeded")
        assert len(world.calls("UpdateEndpoint")) == 1


class TestTheLimit:
    NAMES = ("one", "two", "three")

    @pytest.fixture
    def sandbox(self):
        with Sandbox({"MaxAutomaticRollouts": "1"}) as box:
            yield box

    @pytest.fixture
    def fleet(self, world):
        world.register("v1")
        for name in self.NAMES:
            world.declare(declaration(name=name, OnRejection="rollback"))
        world.advance(ROLLOUT)
        world.forget_the_past()
        return world

    def with_status(self, world, status):
        return [name for name in self.NAMES if newest(world, name)["status"] == status]

    @pytest.mark.slow
    @pytest.mark.parametrize("edit", [{"SlackChannel": "ml"}, {"blocks": {"Tags": {"team": "ml"}}}])
    def test_an_edit_does_not_carry_an_approval_past_it(self, fleet, edit):
        freeze(fleet)
        fleet.register("v2")
        fleet.advance(10)
        for name in self.NAMES:
            fleet.declare(declaration(name=name, OnRejection="rollback", **edit))
        fleet.call("DELETE", "/freeze")
        fleet.advance(2 * MINUTE)
        assert len(fleet.calls("UpdateEndpoint")) == 1

    @pytest.mark.slow
    def test_cancelled_rollouts_give_up_their_place_and_their_turn(self, fleet):
        fleet.register("v2")
        fleet.until(lambda: len(self.with_status(fleet, "queued")) == 2)
        [running], [first, last] = self.with_status(fleet, "running"), self.with_status(fleet, "queued")
        for name in (first, running):
            fleet.post("rollouts/2/cancel", 200, name)
        fleet.advance(30)
        assert self.with_status(fleet, "running") == [last]

    @pytest.mark.slow
    def test_a_rejection_needs_no_place_and_an_overdue_rollout_gives_its_up(self, fleet):
        fleet.release("v2", "v2-again")
        fleet.advance(4 * ROLLOUT)
        fleet.fault({"update_outcome": "stuck"})
        fleet.register("v4")
        fleet.advance(MINUTE)
        waiting = self.with_status(fleet, "queued")
        before = fleet.serves(name=waiting[0])
        fleet.set_approval(3, "Rejected")
        fleet.advance(ROLLOUT)
        assert before == "v2-again"
        assert {fleet.serves(name=name) for name in waiting} <= {"v1", "v2"}
        fleet.advance(2 * HOUR + 3 * ROLLOUT)
        assert {fleet.serves(name=name) for name in waiting} == {"v4"}


class TestABake:
    @pytest.mark.slow
    def test_it_ends_when_another_tool_moves_the_endpoint_back(self, world):
        world.deploy(declaration())
        before = world.config_name()
        world.declare(declaration(Verify=BAKE))
        world.register("v2")
        until_baking(world)
        world.sm.update_endpoint(EndpointName="churn", EndpointConfigName=before)
        world.advance(40)
        assert (newest(world)["status"], before in newest(world)["error"]) == ("failed", True)
        world.advance(ROLLOUT)
        assert [one["models"]["main"] for one in world.listed("revisions")] == ["churn/1"]
        assert (world.serves(), world.kinds(), world.status()["waiting"]) == ("v1", [], "blocked")

    @pytest.mark.slow
    def test_it_ends_when_another_tool_changes_the_component(self, world):
        world.deploy(hosting({"chat": component()}))
        spec = world.sm.describe_inference_component(InferenceComponentName="chat")["Specification"]
        world.declare(hosting({"chat": component()}, Verify=BAKE))
        world.register("v2")
        until_baking(world)
        world.sm.update_inference_component(InferenceComponentName="chat", Specification=spec)
        world.advance(40)
        assert "changed the component chat" in newest(world)["error"]

    @pytest.mark.slow
    def test_undoing_the_weights_ends_it_and_the_version_is_then_verified(self, world):
        world.deploy(two_variants())
        world.deploy(two_variants(1, 1))
        world.declare(two_variants(1, 1, Verify=BAKE))
        world.register("v2")
        until_baking(world)
        world.post("rollback", weights_only=True)
        world.advance(3 * MINUTE)
        assert world.live("CurrentWeight") == {"a": 9, "b": 1}
        assert "churn/2" not in [one["models"]["main"] for one in world.listed("revisions")]
        world.settle()
        assert world.listed("revisions")[0]["models"]["main"] == "churn/2"


class TestASoak:
    def stage(self, world, staging):
        world.register("v1")
        world.declare(declaration(OnRejection="alert"))
        world.deploy(staging | {"EndpointName": "staging"})
        world.declare(declaration(After=AFTER))

    @pytest.mark.slow
    def test_a_component_without_copies_verifies_nothing_until_it_has_some(self, world):
        self.stage(world, hosting({"chat": component(copies=0)}, Verify=INVOKE))
        world.forget_the_past()
        world.release("v2")
        world.advance(2 * ROLLOUT)
        assert (world.serves(), world.status()["waiting"]) == ("v1", "soak")
        assert "Nothing was verified on chat" in world.alerts("succeeded")[0]
        world.declare(hosting({"chat": component()}, Verify=INVOKE) | {"EndpointName": "staging"})
        world.advance(3 * ROLLOUT)
        assert (world.serves(), len(world.calls("InvokeEndpoint"))) == ("v2", 1)

    @pytest.mark.slow
    @pytest.mark.parametrize("how", ["observe", "forget"])
    def test_a_bake_that_was_cut_short_has_not_passed(self, world, how):
        self.stage(world, declaration(Verify=INVOKE))
        world.declare(declaration(name="staging", Verify=BAKE))
        world.register("v2")
        until_baking(world, "staging")
        if how == "observe":
            world.declare(declaration(name="staging", Mode="observe"))
        else:
            world.call("DELETE", "/endpoints/staging/declaration")
        world.advance(3 * ROLLOUT)
        assert (world.serves(name="staging"), world.serves()) == ("v2", "v1")
        world.declare(declaration(name="staging", Verify=INVOKE))
        world.advance(2 * ROLLOUT)
        assert world.serves() == "v2"

    @pytest.mark.slow
    @pytest.mark.parametrize("shape", [declaration, partial(hosting, {"chat": component()})])
    def test_it_stops_when_the_next_version_takes_over_and_not_after_that_ones_bake(self, world, shape):
        self.stage(world, shape(Verify=BAKE))
        world.advance(ROLLOUT)
        world.declare(declaration(After=AFTER | {"SoakSeconds": 480}))
        world.register("v2")
        world.advance(MINUTE)
        until_baking(world, "staging")
        world.register("v3")
        world.advance(HOUR + ROLLOUT)
        updates = [one for one in world.calls("UpdateEndpoint") if one.params["EndpointName"] == "churn"]
        assert (world.serves(), len(updates)) == ("v3", 1)

    @pytest.mark.slow
    def test_one_that_has_ended_outlasts_a_failed_read(self, world):
        self.stage(world, declaration())
        world.declare(declaration(After=AFTER, OnApproval="hold"))
        world.release("v2")
        world.advance(ROLLOUT)
        held = newest(world)
        world.forget_the_past()
        world.fault({"operation": "DescribeEndpoint", "effect": "throttle", "times": 6})
        assert world.post("check", 200, "staging")["sync"] == "unknown"
        world.advance(3)
        world.post("check", 200)
        world.advance(ROLLOUT)
        assert (held["status"], newest(world), world.alerts()) == ("held", held, [])


class TestWhoIsToBlame:
    @pytest.mark.slow
    @pytest.mark.parametrize("effect", ["throttle", "error", "deny"])
    def test_our_own_trouble_in_invoking_makes_no_version_suspect(self, world, effect):
        world.register("v1")
        world.declare(declaration(name="other"))
        world.deploy(declaration(Verify=INVOKE))
        world.call("PUT", "/endpoints/other/freeze", {"reason": "later"})
        world.fault({"operation": "InvokeEndpoint", "effect": effect, "times": 4})
        world.register("v2")
        world.settle()
        assert world.serves() == "v2"
        assert world.status("other")["waiting"] == "frozen"
        assert newest(world, "other")["status"] != "held"

    @pytest.mark.slow
    def test_a_quota_is_tried_again_with_another_strategy(self, world):
        document = declaration(variants=[variant(count=4)])
        world.deploy(document)
        world.fault({"quota": {"ml.m5.large": 5}})
        world.release("v2")
        assert world.status()["waiting"] == "blocked"
        rolling = {"MaximumBatchSize": {"Type": "INSTANCE_COUNT", "Value": 1}, "WaitIntervalInSeconds": 0}
        world.deploy(document | {"DeploymentConfig": {"RollingUpdatePolicy": rolling}})
        assert world.serves() == "v2"

    @pytest.mark.slow
    @pytest.mark.parametrize(("failures", "tries", "serves"), [(2, 3, "v2"), (9, 4, "v1")])
    def test_a_lack_of_capacity_is_tried_again_with_one_alert(self, deployed, failures, tries, serves):
        deployed.fault({"update_outcome": "no_capacity", "times": failures})
        deployed.register("v2")
        deployed.advance(3 * HOUR if failures == 2 else 9 * HOUR)
        assert (len(deployed.calls("UpdateEndpoint")), deployed.serves()) == (tries, serves)
        assert len(deployed.alerts("InsufficientInstanceCapacity")) == len(deployed.alerts(") failed")) == 1


def test_a_users_text_is_never_taken_for_one_of_our_words(world):
    scaling = {"VariantName": "a", "MinCapacity": 1, "MaxCapacity": 2, "Tags": {"state": "attached"}}
    world.deploy(declaration(blocks={"AutoScaling": [scaling]}))
    [target] = world.scaling.describe_scalable_targets(ServiceNamespace="sagemaker")["ScalableTargets"]
    world.scaling.tag_resource(ResourceARN=target["ScalableTargetARN"], Tags={"state": "detached"})
    world.post("check", 200)
    world.advance(MINUTE)
    assert (len(world.alerts("Drift found")), world.alerts("<!channel>")) == (1, [])
    plan = world.plan(declaration(blocks={"AutoScaling": [scaling], "Tags": {"Environment": "prod"}}))
    assert {"path": "Tags.Environment", "before": None, "after": "prod"} in plan["changes"]


class TestComponentsThatShareAModel:
    def both(self, world):
        return [world.component_serves(name) for name in ("chat", "embed")]

    def deploy(self, world, **policy):
        world.deploy(hosting({"chat": component(), "embed": component()}, **policy))
        world.forget_the_past()

    @pytest.mark.slow
    def test_a_rejection_half_way_is_rolled_back_through_a_freeze(self, world):
        self.deploy(world, OnRejection="rollback")
        world.register("v2")
        world.until_called("UpdateInferenceComponent")
        freeze(world)
        world.set_approval(2, "Rejected")
        world.advance(3 * ROLLOUT)
        assert self.both(world) == ["v1", "v1"]

    @pytest.mark.slow
    def test_one_that_arrived_goes_back_if_its_sibling_fails_before_it_is_verified(self, world):
        self.deploy(world, Verify=INVOKE)
        world.fault({"component_outcome": "failed", "skip": 1})
        world.register("v2")
        world.until_called("UpdateInferenceComponent")
        freeze(world)
        world.advance(4 * ROLLOUT)
        assert (self.both(world), newest(world)["status"]) == (["v1", "v1"], "rolled_back")


@pytest.mark.slow
def test_a_bake_whose_alarm_has_no_data_has_not_passed_until_one_has(world):
    world.create_alarm("errors")
    world.set_alarm("errors", "OK")
    watch = {"Alarms": ["errors"], "BakeSeconds": 60}
    TestASoak().stage(world, declaration(Verify=watch))
    world.set_alarm("errors", "INSUFFICIENT_DATA")
    world.release("v2")
    world.advance(2 * ROLLOUT)
    assert (world.serves(), len(world.alerts("had no data"))) == ("v1", 1)
    assert "has not been verified" in world.status("staging")["waiting_reason"]
    world.set_alarm("errors", "OK")
    world.advance(3 * ROLLOUT)
    assert world.serves() == "v2"


@pytest.mark.slow
def test_verification_that_is_declared_during_an_update_is_made_after_it(deployed):
    deployed.register("v2")
    deployed.until_called("UpdateEndpoint")
    deployed.declare(declaration(Verify=INVOKE))
    deployed.advance(ROLLOUT)
    assert len(deployed.calls("InvokeEndpoint")) == 1


class TestALackOfCapacity:
    @pytest.mark.slow
    def test_a_rollback_keeps_trying_for_hours(self, deployed):
        deployed.release("v2")
        deployed.fault({"update_outcome": "no_capacity", "times": 4})
        deployed.post("rollback")
        deployed.advance(150 * MINUTE)
        assert (deployed.serves(), len(deployed.alerts("<!channel>"))) == ("v1", 1)

    @pytest.mark.slow
    def test_the_next_try_can_be_cancelled(self, deployed):
        deployed.fault({"update_outcome": "no_capacity"})
        deployed.release("v2")
        deployed.post("rollouts/2/cancel", 200)
        assert deployed.stays_quiet(30 * MINUTE)

    @pytest.mark.slow
    def test_the_next_try_is_held_if_the_version_has_failed_elsewhere_since_its_promotion(self, deployed):
        deployed.deploy(declaration(name="other", Verify={"Invoke": [{"Body": "1", "ExpectMatch": "v1"}]}))
        deployed.call("PUT", "/endpoints/other/freeze", {"reason": "later"})
        deployed.declare(declaration(OnApproval="hold"))
        deployed.release("v2")
        deployed.fault({"update_outcome": "no_capacity"})
        deployed.post("rollouts/2/promote")
        deployed.advance(MINUTE)
        deployed.call("DELETE", "/endpoints/other/freeze")
        deployed.advance(45 * MINUTE)
        assert (deployed.serves(), deployed.status()["waiting"]) == ("v1", "held")
