"""Holds, promotion between endpoints, freezes, mutes, and the limit on the blast."""

import pytest

from tests.world import HOUR, MINUTE, ROLLOUT, declaration, tracked, two_variants, variant


def newest(world, name="churn"):
    return world.status(name)["rollout"]


class TestHold:
    @pytest.fixture
    def held(self, deployed):
        deployed.declare(declaration(OnApproval="hold"))
        deployed.release("v2")
        return deployed

    @pytest.mark.slow
    def test_an_approval_is_announced_with_its_plan_and_deploys_when_promoted(self, held):
        [alert] = held.alerts()
        assert all(
            part in alert for part in ("churn/1 → churn/2", "Step 3: Move", "sagekeeper promote churn 2")
        )
        assert (held.writes(), held.status()["waiting"], newest(held)["status"]) == ([], "held", "held")

        held.deploy(declaration(variants=[variant(count=2)], OnApproval="hold"))
        assert (held.serves(), held.live("CurrentInstanceCount")) == ("v1", {"a": 2})

        assert held.post("rollouts/2/promote", reason="looks good")["status"] == "queued"
        held.advance(ROLLOUT)
        assert (held.serves(), held.call("GET", "/endpoints/churn/rollouts/2")["status"]) == (
            "v2",
            "succeeded",
        )
        assert held.post("rollouts/2/promote", 409)["error"]["code"] == "not_held"

    def test_a_cancelled_version_is_dropped_for_good_and_the_next_is_held(self, held):
        assert held.post("rollouts/2/cancel", 200)["status"] == "cancelled"
        held.declare(declaration())
        held.set_approval(2, "Approved")
        assert (held.stays_quiet(), held.status()["waiting"]) == (True, None)
        held.release("v3")
        assert held.serves() == "v3"

    def test_a_newer_approval_supersedes_it(self, held):
        held.release("v3")
        assert [(r["status"], r["models"]) for r in held.listed("rollouts")[:2]] == [
            ("held", {"main": "churn/3"}),
            ("superseded", {"main": "churn/2"}),
        ]

    @pytest.mark.parametrize("when", ["before", "after"])
    def test_a_version_that_has_lost_its_approval_is_not_deployed(self, held, when):
        held.fault({"events": "drop"})
        if when == "after":
            held.post("rollouts/2/promote")
        held.set_approval(2, "Rejected")
        if when == "before":
            assert "no longer approved" in held.post("rollouts/2/promote", 409)["error"]["message"]
        held.advance(ROLLOUT)
        assert (held.writes(), newest(held)["status"]) == ([], "cancelled")

    def test_slack_hears_when_it_is_no_longer_there_to_promote(self, held):
        held.set_approval(2, "Rejected")
        held.advance(MINUTE)
        assert "churn/2 is no longer approved" in held.alerts("cancelled")[0]

    @pytest.mark.slow
    @pytest.mark.parametrize("when", ["before", "after"])
    def test_a_promotion_that_meets_a_firing_alarm_leaves_it_held(self, held, when):
        held.create_alarm("errors")
        held.declare(declaration(OnApproval="hold", Verify={"Alarms": ["errors"]}))
        if when == "after":
            held.post("rollouts/2/promote")
        held.set_alarm("errors")
        if when == "before":
            assert held.post("rollouts/2/promote", 409)["error"]["code"] == "alarm"
        held.advance(ROLLOUT)
        held.set_alarm("errors", "OK")
        held.advance(2 * ROLLOUT)
        assert (held.writes(), newest(held)["status"]) == ([], "held")


class TestCancel:
    def test_a_queued_request_takes_its_pins_with_it_and_a_sent_update_is_too_late(self, world):
        world.deploy(two_variants())
        world.register("v2")
        world.advance(MINUTE)
        queued = world.post("rollouts", weights={"a": 1}, models={"main": 1})
        assert world.post("rollouts/2/cancel", 409)["error"]["code"] == "too_late"
        world.post(f"rollouts/{queued['id']}/cancel", 200)
        world.advance(2 * ROLLOUT)
        assert (world.serves(), world.live("CurrentWeight"), world.status()["pins"]) == (
            "v2",
            {"a": 9, "b": 1},
            {},
        )

    def test_a_declarations_rollout_does_not_start_again_until_it_is_retried(self, deployed):
        deployed.declare(declaration(variants=[variant(kind="ml.c5.large")]))
        deployed.until_called("CreateEndpointConfig")
        deployed.post("rollouts/2/cancel", 200)
        deployed.advance(ROLLOUT)
        assert (deployed.calls("UpdateEndpoint"), deployed.status()["waiting"]) == ([], "blocked")
        deployed.post("rollouts", retry=True)
        deployed.advance(MINUTE)
        assert len(deployed.calls("UpdateEndpoint")) == 1


class TestPromotion:
    @pytest.fixture
    def staged(self, world):
        world.deploy(declaration(name="staging", Verify={"Invoke": [{"Body": "1", "ExpectMatch": r"v\d"}]}))
        world.declare(declaration(After={"EndpointName": "staging", "SoakSeconds": 900}))
        assert world.status()["waiting"] == "soak"
        world.advance(15 * MINUTE + ROLLOUT)
        assert world.serves() == "v1"
        world.forget_the_past()
        return world

    @pytest.mark.slow
    @pytest.mark.parametrize("events", ["normal", "drop"])
    def test_a_version_arrives_when_it_has_soaked_and_not_before(self, staged, events):
        staged.fault({"events": events})
        staged.register("v2")
        staged.until(lambda: "is soaking on staging until" in (staged.status()["waiting_reason"] or ""), 30)
        assert 840 <= staged.until(lambda: len(staged.calls("UpdateEndpoint")) == 2, 30) <= 960

    @pytest.mark.slow
    def test_a_version_that_failed_there_never_arrives_and_drift_there_stops_the_clock(self, staged):
        staged.release("nonsense", "v3")
        staged.advance(ROLLOUT)
        staged.set_count(2, name="staging")
        staged.advance(30 * MINUTE)
        assert (staged.serves(), staged.status()["waiting"]) == ("v1", "soak")
        staged.post("rollouts", name="staging")
        staged.advance(15 * MINUTE + 2 * ROLLOUT)
        assert staged.serves() == "v3"

    @pytest.mark.slow
    @pytest.mark.parametrize("policy", [{"OnApproval": "hold"}, {}], ids=["held", "blocked"])
    def test_a_soak_behind_an_older_version_that_waits_is_shown_and_ends_on_time(self, staged, policy):
        verify = {"Invoke": [{"Body": "1", "ExpectMatch": "v[13]"}]}
        after = {"EndpointName": "staging", "SoakSeconds": 900}
        staged.declare(declaration(After=after, Verify=verify, **policy))
        staged.register("v2")
        staged.advance(15 * MINUTE + 3 * ROLLOUT)
        staged.release("v3")
        status = staged.status()
        assert (status["waiting"] != "soak", "churn/3 is soaking" in status["waiting_reason"]) == (True, True)
        staged.advance(15 * MINUTE)
        assert newest(staged)["models"] == {"main": "churn/3"}

    def test_a_cycle_is_refused(self, world):
        world.declare(declaration(name="a", After={"EndpointName": "b"}))
        world.declare(declaration(name="b", After={"EndpointName": "c"}))
        [fault] = world.declare(declaration(name="c", After={"EndpointName": "a"}), 400)["error"]["details"]
        assert fault["message"].endswith("c after a after b after c")

    def test_a_life_cycle_stage_does_the_same_through_the_registry(self, world):
        stage = {"Stage": "Production", "StageStatus": "Approved"}
        world.register("v1", ModelLifeCycle=stage)
        second = world.register("v2", ModelLifeCycle=stage | {"Stage": "QA"})
        world.deploy(declaration(tracked(ModelLifeCycle=stage)))
        assert (world.serves(), "not yet at the stage Production" in world.status()["waiting_reason"]) == (
            "v1",
            True,
        )
        world.fault({"events": "drop"})
        world.sm.update_model_package(ModelPackageArn=second, ModelLifeCycle=stage)
        world.advance(2 * ROLLOUT)
        assert (world.serves(), world.status()["waiting"]) == ("v2", None)


class TestFreeze:
    @pytest.mark.slow
    @pytest.mark.parametrize("path", ["/freeze", "/endpoints/churn/freeze"])
    def test_approvals_and_heals_wait_requests_are_refused_and_lifting_shows_what_deploys(self, world, path):
        world.deploy(declaration(OnDrift="heal"))
        world.call("PUT", path, {"reason": "Black Friday"})
        world.forget_the_past()
        world.set_count(3)
        world.release("v2")
        status = world.status()
        assert (world.writes(), status["waiting"], status["freeze"]["reason"]) == (
            [],
            "frozen",
            "Black Friday",
        )
        assert "Black Friday" in world.post("rollouts", 409)["error"]["message"]

        [released] = world.call("DELETE", path)["items"]
        assert "churn/1 → churn/2" in released["changes"][0]
        world.advance(ROLLOUT + 2 * MINUTE)
        assert (world.serves(), world.kinds()) == ("v2", [])

    def test_of_two_the_status_shows_the_one_that_lasts_longer(self, deployed):
        deployed.call("PUT", "/endpoints/churn/freeze", {"reason": "short", "seconds": 60})
        deployed.call("PUT", "/freeze", {"reason": "long", "seconds": HOUR})
        assert deployed.status()["freeze"]["reason"] == "long"

    def test_it_ends_by_itself(self, deployed):
        deployed.call("PUT", "/freeze", {"reason": "a launch", "seconds": 1800})
        deployed.register("v2")
        assert 1800 <= deployed.until(lambda: deployed.calls("UpdateEndpoint"), 30) <= 1860
        assert deployed.call("GET", "/freeze") == {"freeze": None}

    @pytest.mark.slow
    def test_rollback_and_the_restoring_of_autoscaling_still_work(self, deployed):
        deployed.autoscale()
        before = deployed.all_scaling()
        deployed.declare(declaration(variants=[variant(kind="ml.c5.large")]))
        deployed.until_called("UpdateEndpoint")
        deployed.call("PUT", "/freeze", {"reason": "an incident"})
        deployed.post("rollback")
        deployed.settle()
        assert (deployed.config()["ProductionVariants"][0]["InstanceType"], deployed.all_scaling()) == (
            "ml.m5.large",
            before,
        )
        assert deployed.writes().count("UpdateEndpoint") == 2

    def test_it_stops_an_approval_whose_update_has_not_been_sent(self, deployed):
        deployed.register("v2")
        deployed.until_called("CreateModel")
        deployed.call("PUT", "/freeze", {"reason": "just in time"})
        deployed.advance(ROLLOUT)
        assert (deployed.calls("UpdateEndpoint"), deployed.status()["waiting"]) == ([], "frozen")

    @pytest.mark.parametrize(
        "body", [{}, {"reason": ""}, {"reason": "x", "until": "soon"}, {"reason": "x", "until": "2001-01-01"}]
    )
    def test_a_wrong_one_is_refused(self, world, body):
        assert len(world.call("PUT", "/freeze", body, 400)["error"]["details"]) == 1


@pytest.mark.slow
def test_a_mute_keeps_drift_out_of_slack_and_says_at_its_end_what_is_still_open(deployed):
    deployed.call("PUT", "/endpoints/churn/mute", {"seconds": HOUR})
    deployed.set_count(3)
    deployed.release("v2")
    assert (deployed.kinds(), deployed.alerts("Drift"), len(deployed.alerts("Rollout"))) == (
        ["changed"],
        [],
        1,
    )
    deployed.advance(HOUR)
    assert (len(deployed.alerts("Drift")), deployed.status()["muted_until"]) == (1, None)


@pytest.mark.slow
def test_of_forty_endpoints_a_broken_version_reaches_at_most_five_and_a_good_one_reaches_all(world):
    names = [f"e{number}" for number in range(40)]
    package = world.register("v1")
    world.sm.create_model(
        ModelName="v1",
        ExecutionRoleArn=tracked()["ExecutionRoleArn"],
        Containers=[{"ModelPackageName": package}],
    )
    world.create_config("v1", [variant("a", "v1")])
    for name in names:
        world.sm.create_endpoint(EndpointName=name, EndpointConfigName="v1")
    world.fault({"events": "drop"})
    world.advance(7 * MINUTE)
    for name in names:
        world.declare(declaration(name=name))
    world.clear_faults()

    world.register("v2-broken")
    world.advance(2 * ROLLOUT)
    waiting = [status["waiting"] for status in world.call("GET", "/endpoints")["items"]]
    assert (world.writes().count("UpdateEndpoint"), waiting.count("blocked"), waiting.count("held")) == (
        5,
        5,
        35,
    )
    assert sum(alert.count("is now held") for alert in world.alerts()) == 1
    assert world.alerts("sagekeeper promote") == []

    world.register("v3")
    busiest = 0
    while world.writes().count("UpdateEndpoint") < 45:
        world.advance(2 * MINUTE)
        busiest = max(busiest, len(world.sm.list_endpoints(StatusEquals="Updating")["Endpoints"]))
        assert busiest <= 5
        assert world.box.now().hour < 13
    world.advance(ROLLOUT)
    assert (busiest, {world.serves(name=name) for name in names}) == (5, {"v3"})
