"""Every new build is judged by its traffic, with nothing declared."""

import pytest

from tests.traffic import brakes, busy, failed_requests, sent_strategy
from tests.world import HOUR, MINUTE, ROLLOUT, World, adapter, component, declaration, hosting, model, variant

slow = pytest.mark.slow
LINEAR = {
    "BlueGreenUpdatePolicy": {
        "TrafficRoutingConfiguration": {
            "Type": "LINEAR",
            "LinearStepSize": {"Type": "INSTANCE_COUNT", "Value": 1},
            "WaitIntervalInSeconds": 600,
        }
    }
}
SERVERLESS = {
    "VariantName": "a",
    "ModelName": "main",
    "ServerlessConfig": {"MemorySizeInMB": 1024, "MaxConcurrency": 5},
}
ASYNC = {"AsyncInferenceConfig": {"OutputConfig": {"S3OutputPath": "s3://out/"}}}
SELDOM = {"MetricsConfig": {"EnableEnhancedMetrics": True, "MetricPublishFrequencyInSeconds": 300}}


def on(count=4, strategy=None, config=None, **policy):
    blocks = None if strategy is None else {"DeploymentConfig": strategy}
    return declaration(variants=[variant(count=count)], blocks=blocks, config=config, **policy)


def approve(world, **behaviour):
    world.fault({"behaviour": {"match": "v2", **behaviour}})
    world.register("v2")
    world.until_called("CreateModel")


def ended(world):
    world.settle()
    world.advance(5)
    return world.status()["rollout"]


def into_the_canary(world, document=None):
    busy(world, document or on())
    approve(world)
    world.advance(9 * MINUTE)


@pytest.mark.parametrize(
    ("document", "most"),
    [
        pytest.param(on(), 600, id="nothing declared"),
        pytest.param(on(strategy=LINEAR), 600, id="a linear strategy", marks=slow),
        pytest.param(on(Verify={"Metrics": None}), 600, id="declared metrics", marks=slow),
        pytest.param(on(1), 2700, id="one instance", marks=slow),
        pytest.param(on(strategy={}), 2700, id="all at once", marks=slow),
        pytest.param(on(config=SELDOM), 1650, id="metrics every five minutes", marks=slow),
    ],
)
def test_a_model_that_fails_every_request_is_turned_back_and_stays_out(world, document, most):
    busy(world, document)
    approve(world, error_rate=1)
    rollout = ended(world)
    assert (rollout["status"], rollout["evidence"][0]["verdict"], world.serves()) == (
        "rolled_back",
        "worse",
        "v1",
    )
    assert (world.writes().count("UpdateEndpoint"), brakes(world), world.alerts("<!channel>")) == (1, [], [])
    assert "more errors" in world.alerts("rolled back")[0]
    world.advance(10 * MINUTE)
    assert 0 < failed_requests(world) <= most
    assert (world.status()["waiting"], world.status()["sync"], world.serves()) == ("blocked", "in_sync", "v1")


def test_a_good_model_passes_a_canary_that_is_planned_shown_and_recorded(world):
    into_the_canary(world)
    during, rollout = world.box.now(), world.status()["rollout"]
    assert sent_strategy(world)["TrafficRoutingConfiguration"]["CanarySize"]["Value"] == 1
    assert "Both fleets run for about 17 minutes" in " ".join(rollout["notes"])
    assert (rollout["evidence"][0]["percent"], rollout["evidence"][0]["compared_with"]) == (
        25,
        "the old fleet",
    )
    assert world.until(lambda: world.endpoint()["EndpointStatus"] == "InService", 30) < 20 * MINUTE
    rollout = ended(world)
    assert (rollout["status"], rollout["evidence"][0]["verdict"], brakes(world)) == (
        "succeeded",
        "passed",
        [],
    )
    served = world.call("GET", f"/endpoints/churn/served?at={during:%Y-%m-%dT%H:%M:%SZ}")["serving"]
    assert [one["model_package"][-1] for one in served] == ["1", "2"]


@slow
def test_our_strategy_is_never_taken_for_the_users(world):
    busy(world, on())
    approve(world, latency_ms=100)
    assert "times slower" in ended(world)["evidence"][0]["why"]
    world.call("DELETE", "/endpoints/churn/declaration")
    world.deploy(on(Verify={"Metrics": False}))
    world.release("v3")
    assert (world.serves(), "DeploymentConfig" in world.calls("UpdateEndpoint")[-1].params) == ("v3", False)


@pytest.mark.parametrize(
    "how", ["rollback", pytest.param("cancel", marks=slow), pytest.param("reject", marks=slow)]
)
def test_a_person_stops_a_canary_within_ninety_seconds(world, how):
    into_the_canary(world, on(OnRejection="rollback"))
    if how == "reject":
        world.set_approval(2, "Rejected")
    else:
        world.post(
            "rollback" if how == "rollback" else "rollouts/2/cancel", 202 if how == "rollback" else 200
        )
    assert world.until(lambda: world.endpoint()["EndpointStatus"] == "RollingBack", 5) <= 90
    world.settle()
    world.advance(10 * MINUTE)
    assert (world.serves(), world.writes().count("UpdateEndpoint"), brakes(world)) == ("v1", 1, [])
    assert (world.status()["sync"], world.alerts("<!channel>")) == ("in_sync", [])


@slow
def test_a_rollback_stops_a_declared_strategy_that_has_no_traffic(world):
    world.deploy(on(strategy=LINEAR))
    approve(world)
    world.advance(9 * MINUTE)
    world.post("rollback")
    assert world.until(lambda: world.endpoint()["EndpointStatus"] == "RollingBack", 5) <= 90


@slow
@pytest.mark.parametrize("operation", ["UpdateEndpoint", "PutMetricAlarm"])
def test_an_update_that_is_refused_with_our_additions_goes_without_them(world, operation):
    busy(world, on())
    world.fault({"operation": operation, "effect": "refuse"})
    approve(world, error_rate=1)
    assert (ended(world)["status"], world.serves(), brakes(world)) == ("rolled_back", "v1", [])
    assert not any(
        "DeploymentConfig" in call.params for call in world.calls("UpdateEndpoint") if not call.error
    )


@slow
@pytest.mark.parametrize("why", ["errors", "cancel"])
def test_a_brake_that_has_no_effect_calls_a_person_and_goes_back_the_usual_way(world, why):
    into_the_canary(world)
    for operation in ("PutMetricAlarm", "SetAlarmState"):
        world.fault({"operation": operation, "effect": "deny", "times": 1000})
    if why == "errors":
        world.fault({"behaviour": {"match": "v2", "error_rate": 1}})
    else:
        world.post("rollouts/2/cancel", 200)
    assert (ended(world)["status"], world.serves(), brakes(world)) == ("rolled_back", "v1", [])
    assert len(world.alerts("cannot be stopped")) == 1


@slow
@pytest.mark.parametrize("behaviour", [{"error_rate": 1}, {"latency_ms": 30_000}])
def test_a_collapse_in_the_last_minute_with_both_fleets_is_not_passed(world, behaviour):
    busy(world, on())
    approve(world)
    world.advance(22 * MINUTE)
    world.fault({"behaviour": {"match": "v2", **behaviour}})
    assert (ended(world)["status"], world.serves()) == ("rolled_back", "v1")


@slow
def test_an_outage_of_both_fleets_turns_nothing_back(world):
    into_the_canary(world)
    world.fault({"behaviour": {"match": "tar.gz", "error_rate": 1}})
    world.advance(5 * MINUTE)
    world.fault({"behaviour": {"match": "tar.gz"}})
    assert (ended(world)["status"], world.serves()) == ("succeeded", "v2")


@slow
@pytest.mark.parametrize(
    ("document", "fails_by"),
    [
        pytest.param(declaration(variants=[SERVERLESS]), "status", id="serverless"),
        pytest.param(hosting({"chat": component(copies=2)}), "status", id="a component"),
        pytest.param(on(), "breaking_off", id="streaming"),
        pytest.param(on(config=ASYNC), "expiring", id="async"),
    ],
)
def test_every_kind_of_endpoint_is_judged(world, document, fails_by):
    busy(world, document)
    approve(world, error_rate=1, fails_by=fails_by)
    assert (ended(world)["status"], world.status()["serving"][0]["model_package"][-1]) == ("rolled_back", "1")


@slow
def test_an_adapter_is_judged_and_goes_back_alone(world):
    busy(world, hosting({"chat": component(), "legal": adapter("chat", "l1")}))
    world.fault({"behaviour": {"match": "l2", "error_rate": 1}})
    world.declare(hosting({"chat": component(), "legal": adapter("chat", "l2")}))
    assert (ended(world)["status"], world.component_serves("legal")) == ("rolled_back", "l1")


@slow
def test_an_adopted_endpoint_is_guarded_from_its_first_change(aws):
    world = World(aws)
    world.build(variants=[variant("a", "churn-old", 4)])
    aws.start_service()
    busy(world, declaration(model("old"), [variant(count=4)]))
    world.fault({"behaviour": {"match": "new", "error_rate": 1}})
    world.declare(declaration(model("new"), [variant(count=4)]))
    assert (ended(world)["status"], world.serves(), world.writes().count("UpdateEndpoint")) == (
        "rolled_back",
        "old",
        1,
    )


@pytest.mark.parametrize(
    ("idle", "error_rate", "serves"),
    [(0, 1, "v1"), pytest.param(0, 0.001, "v2", marks=slow), pytest.param(5 * HOUR, 1, "v1", marks=slow)],
)
def test_a_model_with_no_traffic_waits_for_nothing_and_is_judged_when_that_comes(
    world, idle, error_rate, serves
):
    world.deploy(on())
    approve(world, error_rate=error_rate)
    world.advance(ROLLOUT)
    assert (world.serves(), world.calls("PutMetricAlarm"), len(world.alerts("was not judged"))) == (
        "v2",
        [],
        1,
    )
    world.advance(idle)
    world.fault({"traffic": {"endpoint": "churn", "per_minute": 600}})
    world.until(lambda: "has been judged" in str(world.listed("history")[:4]), 5 * MINUTE, 70 * MINUTE)
    world.settle()
    world.forget_the_past()
    world.advance(11 * MINUTE)
    assert (world.serves(), world.calls("GetMetricData")[2:]) == (serves, [])


@slow
def test_metrics_false_turns_it_all_off(world):
    busy(world, on(Verify={"Metrics": False}))
    approve(world, error_rate=1)
    world.advance(3 * ROLLOUT)
    assert (world.serves(), world.calls("GetMetricData"), world.calls("PutMetricAlarm")) == ("v2", [], [])


@slow
def test_the_record_names_a_canary_that_was_turned_back(world):
    into_the_canary(world)
    during = world.box.now()
    world.post("rollback")
    world.settle()
    for at, versions in ((during, ["1", "2"]), (world.box.now(), ["1"])):
        served = world.call("GET", f"/endpoints/churn/served?at={at:%Y-%m-%dT%H:%M:%SZ}")["serving"]
        assert [one["model_package"][-1] for one in served] == versions


@slow
def test_our_own_brake_is_no_drift_on_an_endpoint_that_was_forgotten_meanwhile(world):
    busy(world, on())
    approve(world, error_rate=1)
    world.advance(6 * MINUTE)
    world.call("DELETE", "/endpoints/churn/declaration")
    world.advance(15 * MINUTE)
    assert (world.serves(), world.kinds(), brakes(world)) == ("v1", [], [])


@slow
def test_a_new_fleet_that_aws_could_not_take_back_is_replaced(world):
    into_the_canary(world)
    world.fault({"behaviour": {"match": "v2", "error_rate": 1}})
    world.until_called("SetAlarmState")
    world.fault({"endpoint_status": {"churn": "UpdateRollbackFailed"}})
    assert (ended(world)["status"], world.serves(), world.endpoint()["EndpointStatus"]) == (
        "rolled_back",
        "v1",
        "InService",
    )


@slow
def test_a_tripped_brake_that_could_not_be_deleted_does_not_stop_the_next_update(world):
    into_the_canary(world)
    world.fault({"operation": "DeleteAlarms", "effect": "deny"})
    world.post("rollouts/2/cancel", 200)
    world.settle()
    world.register("v3")
    world.advance(MINUTE)
    assert (ended(world)["status"], world.serves(), brakes(world)) == ("succeeded", "v3", [])


@pytest.mark.parametrize("minutes", [pytest.param(3, marks=slow), 9])
def test_a_version_that_is_rejected_in_its_canary_goes_no_further_whatever_the_policy(world, minutes):
    busy(world, on())
    approve(world)
    world.advance(minutes * MINUTE)
    world.set_approval(2, "Rejected")
    rollout = ended(world)
    assert (rollout["id"], rollout["status"], world.serves(), brakes(world)) == ("2", "cancelled", "v1", [])
    assert (world.writes().count("UpdateEndpoint"), len(world.alerts("cancelled"))) == (1, 1)
