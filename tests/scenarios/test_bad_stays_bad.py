"""What was found bad does not come back, whatever happens next, until a person asks for it."""

import pytest

from tests import large
from tests.world import (
    HOUR,
    MINUTE,
    ROLLOUT,
    adapter,
    artifact,
    component,
    declaration,
    hosting,
    model,
    tracked,
    two_variants,
    variant,
)

GOOD = {"Invoke": [{"Body": "1", "ExpectMatch": r"v\d\.tar"}]}


def run(world, route, expect=202, **body):
    world.post(route, expect, **body)
    world.settle()


def capturing(percent, **policy):
    capture = {
        "InitialSamplingPercentage": percent,
        "DestinationS3Uri": "s3://capture/churn",
        "CaptureOptions": [{"CaptureMode": "Input"}],
    }
    return declaration(config={"DataCaptureConfig": capture}, **policy)


def with_adapters(**labels):
    return hosting({"chat": component(), **{name: adapter("chat", label) for name, label in labels.items()}})


def ramp_that_loses(world, name="churn"):
    world.fault({"traffic": {"endpoint": name, "per_minute": 600}})
    world.fault({"behaviour": {"match": "other", "error_rate": 0.5}})
    world.post("rollouts", name=name, ramp={"variant": "b", "steps": [50, 100], "seconds": 600})


def test_an_edit_after_a_failed_verification_applies_to_the_version_that_serves(world):
    world.deploy(capturing(10, Verify=GOOD))
    world.release("nonsense")
    world.settle()
    world.forget_the_past()
    world.deploy(capturing(50, Verify=GOOD))
    assert (world.serves(), world.config()["DataCaptureConfig"]["InitialSamplingPercentage"]) == ("v1", 50)
    assert world.writes().count("UpdateEndpoint") == 1
    assert (world.status()["waiting"], world.status()["blocked"]) == ("blocked", ["churn/2"])


def test_a_setting_that_was_rolled_back_stays_out_of_later_edits_and_versions(deployed):
    deployed.deploy(declaration(variants=[variant(kind="ml.c5.large")]))
    run(deployed, "rollback")
    deployed.deploy(
        capturing(10)
        | {
            "EndpointConfig": capturing(10)["EndpointConfig"]
            | {"ProductionVariants": [variant(kind="ml.c5.large")]}
        }
    )
    deployed.release("v2")
    config = deployed.config()
    assert (deployed.serves(), config["ProductionVariants"][0]["InstanceType"]) == ("v2", "ml.m5.large")
    assert "DataCaptureConfig" in config
    run(deployed, "rollouts", retry=True)
    assert deployed.config()["ProductionVariants"][0]["InstanceType"] == "ml.c5.large"


def test_an_adapter_that_was_rolled_back_stays_so_when_another_is_edited(world):
    world.deploy(with_adapters(legal="l1", support="s1"))
    world.deploy(with_adapters(legal="l2", support="s1"))
    run(world, "rollback")
    world.deploy(with_adapters(legal="l2", support="s2"))
    assert (world.component_serves("legal"), world.component_serves("support")) == ("l1", "s2")
    assert world.status()["pins"] == {"models": {"legal": artifact("l1")}}
    assert [one["models"]["legal"] for one in world.listed("revisions")] == [
        artifact(n) for n in ("l1", "l1", "l2")
    ]
    run(world, "resume", 200, models=["legal"])
    assert (world.component_serves("legal"), world.status()["waiting"]) == ("l1", "blocked")


def test_an_adapter_tracks_a_group_and_goes_back_alone(world):
    world.register("v1")
    world.register("l1", group="legal")
    legal = {
        "Specification": {"BaseInferenceComponentName": "chat"},
        "Track": {"ModelPackageGroupName": "legal"},
    }
    world.deploy(hosting({"chat": component(), "legal": legal}, OnRejection="rollback"))
    world.release("l2", "l3", group="legal")
    world.release("v2")
    assert world.component_serves("legal") == "l3"
    world.set_approval(3, "Rejected", "legal")
    world.settle()
    assert world.component_serves("legal") == "l2"
    run(world, "rollback", models=["legal"])
    assert (world.component_serves("legal"), world.component_serves("chat")) == ("l1", "v2")
    assert world.status()["pins"] == {"models": {"legal": "legal/1"}}
    run(world, "rollouts", models={"legal": {"ModelDataUrl": artifact("hotfix")}})
    assert world.component_serves("legal") == "hotfix"
    run(world, "rollouts", models={"legal": 2}, retry=True)
    assert (world.component_serves("legal"), world.status()["sync"]) == ("l2", "in_sync")
    assert world.stays_quiet()


def test_a_rollback_makes_a_move_back_by_hand_stick(deployed):
    first = deployed.config_name()
    deployed.release("v2")
    deployed.sm.update_endpoint(EndpointName="churn", EndpointConfigName=first)
    deployed.advance(ROLLOUT)
    assert [one["models"]["main"] for one in deployed.listed("revisions") if one["serving"]] == ["churn/1"]
    run(deployed, "rollback")
    assert (deployed.serves(), deployed.status()["pins"]) == ("v1", {"models": {"main": "churn/1"}})
    run(deployed, "resume", 200)
    assert (deployed.serves(), deployed.status()["waiting"]) == ("v1", "blocked")


def test_a_bad_model_that_somebody_puts_back_by_hand_is_urgent(deployed):
    deployed.release("v2")
    second = deployed.config_name()
    run(deployed, "rollback")
    deployed.sm.update_endpoint(EndpointName="churn", EndpointConfigName=second)
    deployed.advance(ROLLOUT)
    assert "bad_model" in deployed.kinds()
    assert "<!channel>" in str(deployed.box.slack[-1])


def test_a_version_that_a_person_rolls_back_is_held_where_it_has_not_started(deployed):
    deployed.deploy(declaration(name="other"))
    deployed.call("PUT", "/endpoints/other/freeze", {"reason": "a launch"})
    deployed.release("v2")
    deployed.post("rollback")
    deployed.call("DELETE", "/endpoints/other/freeze")
    deployed.advance(2 * ROLLOUT)
    assert (deployed.serves(name="other"), deployed.status("other")["waiting"]) == ("v1", "held")
    assert "rolled back on churn" in deployed.status("other")["waiting_reason"]


def test_time_on_trial_is_no_soak_and_a_ramp_that_turns_back_marks_the_build(world):
    world.register("v1")
    variants = [variant("a", "fixed", 2), variant("b", "main", weight=0)]
    world.deploy(declaration(None, variants, "staging", {"fixed": model("fixed"), "main": tracked()}))
    world.deploy()
    world.declare(declaration(After={"EndpointName": "staging", "SoakSeconds": 60}))
    world.release("other")
    ramp_that_loses(world, "staging")
    world.settle("staging")
    world.advance(ROLLOUT)
    assert (world.status("staging")["rollout"]["status"], world.serves()) == ("rolled_back", "v1")
    assert "is bad" in world.post("rollouts", 409, "staging", weights={"b": 1})["error"]["message"]


def test_a_rollback_among_many_components_passes_a_version_that_was_just_rejected(world):
    world.declare(large.build(world, 12, groups=12))
    large.until_in_sync(world)
    world.release("v2", "v3", group="g0")
    world.set_approval(2, "Rejected", "g0")
    run(world, "rollback")
    world.release("v2", group="g1")
    assert (world.component_serves("c0"), world.component_serves("c1")) == ("v1", "v2")


def test_a_broken_version_of_one_component_stops_no_other(world):
    for group in "ab":
        world.register("v1", group=group)
    world.deploy(hosting({n: component(n) for n in "ab"}, {n: tracked(n) for n in "ab"}))
    world.register("v2-broken", group="a")
    world.register("v2", group="b")
    world.advance(3 * ROLLOUT)
    assert (world.component_serves("a"), world.component_serves("b")) == ("v1", "v2")


def test_a_bake_goes_back_though_the_endpoint_was_forgotten_in_mid_update(world):
    world.create_alarm("errors")
    document = declaration(Verify={"Alarms": ["errors"], "BakeSeconds": 600})
    world.deploy(document)
    world.register("v2")
    world.advance(2 * MINUTE)
    world.call("DELETE", "/endpoints/churn/declaration")
    world.declare(document)
    world.advance(6 * MINUTE)
    world.set_alarm("errors")
    world.settle()
    assert (world.serves(), world.status()["waiting"]) == ("v1", "blocked")


@pytest.mark.parametrize(
    ("tracking", "moved_to", "serves"), [("Production", "Archived", "v1"), ("Staging", "Production", "v2")]
)
def test_a_version_that_leaves_its_stage_is_as_good_as_rejected_unless_it_goes_on_to_production(
    world, tracking, moved_to, serves
):
    def stage(name):
        return {"ModelLifeCycle": {"Stage": name, "StageStatus": "Approved"}}

    world.register("v1", **stage(tracking))
    world.deploy(declaration(tracked(ModelLifeCycle={"Stage": tracking}), OnRejection="rollback"))
    second = world.register("v2", **stage(tracking))
    world.advance(ROLLOUT)
    world.sm.update_model_package(ModelPackageArn=second, **stage(moved_to))
    world.advance(2 * ROLLOUT)
    assert (world.serves(), world.kinds()) == (serves, [])


def test_the_advice_drops_only_the_pin_that_holds_a_version_back(world):
    world.deploy(two_variants())
    world.release("v2")
    run(world, "rollouts", weights={"a": 1, "b": 9})
    run(world, "rollback", models=["main"])
    world.release("v3")
    assert "sagekeeper resume churn --model main" in world.alerts("waits because")[0]
    run(world, "resume", 200, models=["main"])
    assert (world.serves(), world.live("CurrentWeight")) == ("v3", {"a": 1, "b": 9})
    run(world, "resume", 200, weights=True)
    assert world.live("CurrentWeight") == {"a": 9, "b": 1}


def test_a_way_back_goes_in_batches_where_a_second_fleet_does_not_fit(world):
    world.deploy(declaration(variants=[variant(count=7)]))
    world.release("v2")
    world.fault({"quota": {"ml.m5.large": 10}})
    run(world, "rollback")
    assert (world.serves(), world.status()["rollout"]["status"]) == ("v1", "succeeded")
    world.clear_faults()
    run(world, "rollouts", models={"main": 2}, retry=True)
    assert "RollingUpdatePolicy" not in world.calls("UpdateEndpoint")[-1].params.get("DeploymentConfig", {})


@pytest.mark.parametrize(
    "fault",
    [{"operation": "UpdateEndpoint", "effect": "throttle", "times": 10_000}, {"quota": {"ml.m5.large": 1}}],
    ids=["throttled", "no room"],
)
@pytest.mark.parametrize("asked", ["rejection", "rollback"])
def test_a_way_back_calls_for_help_and_goes_on_trying(world, fault, asked):
    world.deploy(declaration(OnRejection="rollback"))
    world.release("v2")
    world.fault(fault)
    world.post("rollback") if asked == "rollback" else world.set_approval(2, "Rejected")
    world.advance(2 * MINUTE)
    assert "<!channel>" in str(world.box.slack)
    world.advance(HOUR)
    assert (world.status()["sync"], str(world.box.slack).count("cannot go back") <= 2) == ("drifted", True)
    world.clear_faults()
    world.advance(HOUR)
    assert (world.serves(), world.status()["sync"]) == ("v1", "in_sync")


def test_a_rollback_removes_no_adapter(world):
    world.deploy(with_adapters())
    world.release("v2")
    world.deploy(with_adapters(legal="l1"))
    assert "--model" in world.post("rollback", 409)["error"]["message"]
    run(world, "rollback", models=["main"])
    assert (world.component_serves("chat"), world.component_serves("legal")) == ("v1", "l1")


def test_a_ramp_that_turns_back_gives_a_variant_that_shrank_its_instances_first(world):
    document = two_variants(a=1, b=0)
    document["EndpointConfig"]["ProductionVariants"][0]["InitialInstanceCount"] = 4
    world.deploy(document)
    world.fault({"traffic": {"endpoint": "churn", "per_minute": 600}})
    rollout = world.post("rollouts", ramp={"variant": "b", "steps": [90], "seconds": 1800})
    world.advance(5 * MINUTE)
    world.set_count(1)
    world.advance(2 * MINUTE)
    run(world, f"rollouts/{rollout['id']}/cancel", 200)
    assert world.live("CurrentInstanceCount")["a"] == 4
    assert world.alerts("a had shrunk, and is back at 4 instances")


def test_an_approval_behind_a_ramp_says_so(world):
    world.deploy(two_variants())
    ramp_that_loses(world)
    world.advance(MINUTE)
    world.register("v2")
    world.advance(20)
    assert "the ramp of variant b" in world.status()["waiting_reason"]


def test_a_bad_variant_with_no_traffic_keeps_no_other_from_going_back(world):
    world.deploy(two_variants())
    world.release("v2")
    run(world, "rollouts", weights={"a": 1, "b": 0})
    world.fault({"traffic": {"endpoint": "churn", "per_minute": 600}})
    world.fault({"behaviour": {"match": "other", "error_rate": 0.5}})
    run(world, "rollouts", ramp={"variant": "b", "steps": [20, 100], "seconds": 300})
    run(world, "rollback")
    assert (world.serves("a"), world.live("CurrentWeight")["b"]) == ("v1", 0)
