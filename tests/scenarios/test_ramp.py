"""Traffic moves in steps, with the instances for each, and turns back on evidence."""

import pytest

from tests.world import HOUR, MINUTE, component, config_led, declaration, hosting, model, tracked, variant

IN_PLACE = "UpdateEndpointWeightsAndCapacities"
TRAFFIC = {"traffic": {"endpoint": "churn", "per_minute": 600}}
START = {"a": 1, "b": 0}
slow = pytest.mark.slow


def ab(a=1, b=0, **policy):
    variants = [variant("a", "old", 6, a), variant("b", "main", 1, b)]
    return declaration(models={"main": tracked(), "old": model("old")}, variants=variants, **policy)


def ramp(world, steps=(50, 100), seconds=180, expect=202, **more):
    return world.post("rollouts", expect, ramp={"variant": "b", "steps": steps, "seconds": seconds}, **more)


def rollout(world, started):
    return world.call("GET", f"/endpoints/churn/rollouts/{started['id']}")


def ended(world, started):
    world.until(lambda: rollout(world, started)["finished_at"], 60, 2 * HOUR)
    return rollout(world, started)


def weights(world):
    return world.live("CurrentWeight")


def minimums(world):
    return {key[0][-1]: target["MinCapacity"] for key, target in world.all_scaling().items()}


def half_way(world, **more):
    started = ramp(world, **more)
    world.until(lambda: weights(world)["b"] == 50, 30)
    return started


@pytest.fixture
def serving(world):
    world.deploy(ab(OnDrift="heal"))
    world.fault(TRAFFIC)
    world.forget_the_past()
    return world


@pytest.fixture
def scaled(serving):
    serving.autoscale(2, 10, "a")
    serving.autoscale(1, 10, "b")
    return serving


@slow
def test_a_good_model_gets_its_instances_before_each_share_and_keeps_both(serving):
    assert "variant b has 6 instance(s)" in ramp(serving, expect=200, dry_run=True)["notes"][0]
    done = ended(serving, ramp(serving))

    sent = [call.params["DesiredWeightsAndCapacities"][-1] for call in serving.calls(IN_PLACE)]
    assert [one.get("DesiredInstanceCount") or one["DesiredWeight"] for one in sent] == [3, 50, 6, 100]
    assert (done["status"], serving.writes()) == ("succeeded", [IN_PLACE] * 4)
    assert [(one["percent"], one["verdict"]) for one in done["evidence"]] == [(50, "passed"), (100, "passed")]
    assert serving.stays_quiet(6 * MINUTE) or serving.alerts("b at 50%, passed")
    assert (serving.writes(), serving.kinds()) == ([], [])
    assert serving.status()["pins"] == {"weights": {"a": 0, "b": 100}, "counts": {"b": 6}}

    assert ended(serving, serving.post("rollback"))["status"] == "succeeded"
    assert (weights(serving), serving.live("CurrentInstanceCount")) == (START, {"a": 6, "b": 6})


@slow
def test_a_failing_model_turns_back_within_five_minutes_and_the_minimums_come_back(scaled):
    scaled.fault({"behaviour": {"match": "v1", "error_rate": 0.5}})
    started = half_way(scaled, seconds=600)
    assert (minimums(scaled), scaled.live("CurrentInstanceCount")) == ({"a": 6, "b": 3}, {"a": 6, "b": 3})

    assert scaled.until(lambda: scaled.live("DesiredWeight") == START, 30) <= 5 * MINUTE
    assert ended(scaled, started)["status"] == "rolled_back"
    scaled.advance(10)
    assert "b at 50%, worse (more errors)" in scaled.alerts("rolled back")[0]
    assert (weights(scaled), minimums(scaled), scaled.status()["pins"]) == (START, {"a": 2, "b": 1}, {})
    assert set(scaled.writes()) == {IN_PLACE, "RegisterScalableTarget"}


def test_what_cannot_ramp_is_refused_with_the_reason(scaled):
    scaled.autoscale(1, 4, "b")
    assert "allows 4" in str(ramp(scaled, expect=409))
    assert "above the one before" in str(ramp(scaled, (50, 10), expect=400))
    assert "at most 99.99" in str(ramp(scaled, (99.99999999,), expect=400))
    assert "cannot go with a ramp" in str(ramp(scaled, expect=400, weights={"a": 1}))
    [warning] = scaled.post("rollouts", 200, weights={"a": 0, "b": 1}, dry_run=True)["notes"]
    assert "100% of the traffic on 1 instance(s), and that share has taken about 6" in warning
    scaled.set_approval(1, "Rejected")
    assert "no longer approved" in str(ramp(scaled, (10,), expect=409))


@slow
def test_components_cannot_ramp(world):
    world.deploy(hosting({"chat": component()}))
    reply = world.post("rollouts", 409, ramp={"variant": "gpu", "steps": [50]})
    assert "weights move nothing" in str(reply)


@slow
@pytest.mark.parametrize("fault", [{"traffic": {"endpoint": "churn", "per_minute": 1}}, "denied"])
def test_without_evidence_it_stays_and_says_so_once_until_it_is_promoted(serving, fault):
    denied = {"operation": "GetMetricData", "effect": "deny", "times": 999}
    serving.fault(denied if fault == "denied" else fault)
    started = half_way(serving, steps=(50,))
    serving.post(f"rollouts/{started['id']}/promote", 409)
    serving.advance(12 * MINUTE)
    assert (len(serving.alerts("inconclusive")), rollout(serving, started)["status"]) == (1, "running")

    serving.post(f"rollouts/{started['id']}/promote")
    done = ended(serving, started)
    assert (done["status"], done["evidence"][0]["verdict"]) == ("succeeded", "promoted")


@slow
def test_a_freeze_pauses_it_and_an_approval_waits_behind_it(serving):
    started = half_way(serving)
    serving.register("v2")
    serving.call("PUT", "/endpoints/churn/freeze", {"reason": "sale"})
    serving.advance(8 * MINUTE)
    assert (weights(serving)["b"], serving.live("CurrentInstanceCount")["b"]) == (50, 3)
    serving.call("DELETE", "/endpoints/churn/freeze")
    serving.post("rollouts", 409, weights={"b": 1})

    assert (ended(serving, started)["status"], serving.serves("b")) == ("succeeded", "v1")
    serving.settle()
    assert (serving.serves("b"), weights(serving)["b"], serving.kinds()) == ("v2", 100, [])
    assert serving.live("CurrentInstanceCount") == {"a": 6, "b": 6}


def waiting_for_instances(world):
    """At 50%, which has passed, with no quota for the next step."""
    world.fault({"quota": {"ml.m5.large": 10}})
    started = half_way(world)
    world.until(lambda: minimums(world)["b"] == 6, 30)
    return started


@slow
@pytest.mark.parametrize("autoscaled", [True, False])
def test_an_alarm_between_two_steps_stops_the_next_share(world, autoscaled):
    world.create_alarm("errors")
    world.set_alarm("errors", "OK")
    world.deploy(ab(Verify={"Alarms": ["errors"], "BakeSeconds": 30}))
    world.fault(TRAFFIC)
    if autoscaled:
        world.autoscale(1, 10, "b")
    started = half_way(world)
    world.until(lambda: world.live("DesiredInstanceCount")["b"] == 6, 10)
    world.set_alarm("errors")

    done = ended(world, started)
    sent = [call.params["DesiredWeightsAndCapacities"][-1] for call in world.calls(IN_PLACE)]
    assert [one["DesiredWeight"] for one in sent if "DesiredWeight" in one] == [50, 0]
    assert (done["status"], "errors fired" in done["error"]) == ("rolled_back", True)


@slow
def test_a_model_that_breaks_while_instances_are_awaited_turns_back(scaled):
    started = waiting_for_instances(scaled)
    scaled.fault({"behaviour": {"match": "v1", "error_rate": 0.5}})
    scaled.advance(7 * MINUTE)
    done = rollout(scaled, started)
    assert (done["status"], weights(scaled)) == ("rolled_back", START)
    assert [(one["percent"], one["verdict"]) for one in done["evidence"]] == [(50, "worse")]


@slow
def test_a_maximum_that_is_lowered_meanwhile_ends_it_without_a_wait(scaled):
    started = half_way(scaled)
    scaled.autoscale(3, 4, "b")
    scaled.advance(8 * MINUTE)
    done = rollout(scaled, started)
    assert (done["status"], weights(scaled)) == ("failed", START)
    assert "MaxCapacity is now 4" in done["error"]


@slow
def test_a_minimum_that_cannot_be_put_back_does_not_hide_that_the_traffic_is_back(scaled):
    scaled.fault({"behaviour": {"match": "v1", "error_rate": 0.5}})
    started = half_way(scaled)
    scaled.fault({"operation": "RegisterScalableTarget", "effect": "deny", "times": 999})
    done = ended(scaled, started)
    scaled.advance(10)
    assert (done["status"], "minimums back failed" in done["error"]) == ("rolled_back", True)
    assert "The traffic is back" in scaled.alerts("rolled back")[0]

    scaled.clear_faults()
    scaled.until(lambda: minimums(scaled) == {"a": 2, "b": 1}, 60)


@slow
def test_a_way_back_that_is_refused_says_so_and_blames_nobody_else(serving):
    serving.fault({"behaviour": {"match": "v1", "error_rate": 0.5}})
    started = half_way(serving)
    serving.fault({"operation": IN_PLACE, "effect": "deny"})
    done = ended(serving, started)
    assert (done["status"], "not authorized" in done["error"]) == ("failed", True)
    assert "Somebody else" not in done["error"]


HALF = {"a": 50, "b": 50}
ENDINGS = {
    "cancel": (lambda w, number: w.post(f"rollouts/{number}/cancel", 200), "cancelled", START),
    "rollback": (lambda w, _: w.post("rollback"), "superseded", START),
    "rejection": (lambda w, _: w.set_approval(1, "Rejected"), "cancelled", START),
    "new weights": (lambda w, _: w.declare(ab(3, 1)), "cancelled", {"a": 3, "b": 1}),
    "observe": (lambda w, _: w.declare(ab(Mode="observe")), "cancelled", HALF),
    "forget": (lambda w, _: w.call("DELETE", "/endpoints/churn/declaration"), "cancelled", HALF),
    "by hand": (lambda w, _: (w.declare(ab()), w.set_weights(a=7, b=3)), "failed", {"a": 7, "b": 3}),
}


@slow
@pytest.mark.parametrize(("act", "status", "left"), ENDINGS.values(), ids=ENDINGS)
def test_however_it_is_stopped_the_minimums_come_back(scaled, act, status, left):
    started = half_way(scaled, seconds=3600)
    act(scaled, started["id"])
    scaled.advance(5 * MINUTE)
    assert (rollout(scaled, started)["status"], weights(scaled)) == (status, left)
    assert (minimums(scaled), scaled.serves("b")) == ({"a": 2, "b": 1}, "v1")


@slow
def test_a_cancel_just_after_the_call_still_goes_back_and_gives_the_instances_up(serving):
    started = ramp(serving)
    serving.until(lambda: serving.live("DesiredWeight")["b"] == 50)
    serving.post(f"rollouts/{started['id']}/cancel", 200)
    assert ended(serving, started)["status"] == "cancelled"
    assert (weights(serving), serving.live("CurrentInstanceCount")) == (START, {"a": 6, "b": 1})


@slow
def test_a_config_led_endpoint_ramps_keeps_its_instances_and_rolls_back(world):
    world.create_model("new")
    world.build(variants=[variant("a", "churn-old", 4), variant("b", "new", 1, 0)])
    world.declare(config_led(OnDrift="heal"))
    world.fault(TRAFFIC)
    world.advance(5 * MINUTE)
    done = ended(world, ramp(world, (100,)))
    assert (done["status"], done["evidence"][0]["compared_with"]) == ("succeeded", "before")
    world.advance(6 * MINUTE)
    assert (weights(world)["b"], world.live("CurrentInstanceCount")["b"], world.kinds()) == (100, 4, [])

    ended(world, world.post("rollback", weights_only=True))
    assert (weights(world), world.kinds()) == (START, [])


SERVERLESS = {
    "VariantName": "a",
    "ModelName": "main",
    "ServerlessConfig": {"MemorySizeInMB": 2048, "MaxConcurrency": 5},
}
ASYNC = {"AsyncInferenceConfig": {"OutputConfig": {"S3OutputPath": "s3://out/"}}}
SHADOW = {"ShadowProductionVariants": [variant("s", "main")]}
KINDS = {
    "instances": declaration,
    "serverless": lambda **policy: declaration(variants=[SERVERLESS], **policy),
    "async": lambda **policy: declaration(config=ASYNC, **policy),
    "component": lambda **policy: hosting({"chat": component()}, **policy),
    "shadow": lambda **policy: declaration(
        models={"main": tracked(), "old": model("old")},
        variants=[variant("a", "old")],
        config=SHADOW,
        **policy,
    ),
}


@slow
@pytest.mark.parametrize("kind", ["instances", *(pytest.param(k, marks=slow) for k in list(KINDS)[1:])])
def test_a_bake_takes_back_a_version_that_fails_more_often(world, kind):
    world.fault(TRAFFIC | {"behaviour": {"match": "v2", "error_rate": 0.05}})
    world.deploy(KINDS[kind](Verify={"Metrics": {}, "BakeSeconds": 120}))
    world.register("v2")
    world.settle()
    done = world.listed("rollouts")[0]
    assert (done["status"], done["evidence"][-1]["why"]) == ("rolled_back", "more errors")
    assert done["evidence"][-1]["measured"]["error_rate"] == pytest.approx(0.05, rel=0.3)


@slow
def test_an_inconclusive_bake_neither_soaks_nor_warns_others_nor_holds_the_next_version_up(deployed):
    deployed.declare(declaration(Verify={"Metrics": {}, "BakeSeconds": 60}))
    deployed.declare(declaration(name="next", After={"EndpointName": "churn"}))
    deployed.release("v2")
    deployed.advance(6 * MINUTE)
    assert (len(deployed.alerts("inconclusive")), deployed.status("next")["waiting"]) == (1, "soak")

    deployed.fault(TRAFFIC)
    deployed.register("v3")
    deployed.settle()
    assert [one["status"] for one in deployed.listed("rollouts")[:2]] == ["succeeded", "superseded"]
    assert (deployed.serves(), deployed.alerts("held on every")) == ("v3", [])


@slow
def test_a_plan_to_cancel_shows_the_way_back_and_changes_nothing(serving):
    started = half_way(serving)
    plan = serving.post(f"rollouts/{started['id']}/cancel", 200, dry_run=True)
    assert "Set the traffic to a 100%, b 0%, in place" in [step["description"] for step in plan["steps"]]
    assert ended(serving, started)["status"] == "succeeded"
