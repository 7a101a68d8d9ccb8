"""A revision is good only once it has passed."""

import pytest

from tests.world import MINUTE, ROLE, ROLLOUT, component, declaration, hosting, model, tracked, two_variants

VERIFY = {
    "Invoke": [{"ContentType": "text/csv", "Body": "1,2,3", "ExpectMatch": r"v\d\.tar"}],
    "Alarms": ["errors"],
    "BakeSeconds": 240,
}


@pytest.fixture
def verified(world):
    world.create_alarm("errors")
    world.deploy(declaration(Verify=VERIFY))
    world.forget_the_past()
    return world


def until_baking(world):
    world.until(lambda: (world.status()["rollout"]["steps"] or [{}])[-1].get("status") == "running", 45)


def outcome(world):
    return world.status()["rollout"]["status"]


def good(world):
    return [revision["models"]["main"] for revision in world.listed("revisions")]


@pytest.mark.slow
def test_a_version_is_invoked_and_baked_before_it_is_good_even_across_a_crash(verified):
    verified.register("v2")
    until_baking(verified)
    assert (verified.serves(), good(verified), verified.alerts("succeeded")) == ("v2", ["churn/1"], [])
    verified.fault({"operation": "DescribeAlarms", "effect": "crash_after"})
    verified.settle()
    rollout = verified.status()["rollout"]
    assert (rollout["status"], good(verified), len(verified.calls("InvokeEndpoint"))) == (
        "succeeded",
        ["churn/2", "churn/1"],
        1,
    )
    assert (
        verified.calls("DescribeAlarms")[-1].at - verified.calls("InvokeEndpoint")[0].at
    ).total_seconds() >= 240


@pytest.mark.slow
@pytest.mark.parametrize("trouble", ["wrong answer", "alarm"])
def test_a_failure_rolls_back_blocks_and_says_why(verified, trouble):
    verified.register("nonsense" if trouble == "wrong answer" else "v2")
    if trouble == "alarm":
        until_baking(verified)
        verified.set_alarm("errors")
    verified.settle()

    status = verified.status()
    assert (verified.serves(), outcome(verified), status["waiting"], status["sync"]) == (
        "v1",
        "rolled_back",
        "blocked",
        "in_sync",
    )
    [alert] = verified.alerts("rolled back")
    assert ("errors fired" if trouble == "alarm" else "ExpectMatch is not found") in alert
    assert "no rollback is needed: churn/1" in alert
    assert (good(verified), len(verified.alerts()), verified.stays_quiet()) == (["churn/1"], 1, True)

    verified.set_alarm("errors", "OK")
    verified.register("v3")
    verified.settle()
    assert (verified.serves(), outcome(verified)) == ("v3", "succeeded")


@pytest.mark.slow
def test_a_rollback_that_itself_fails_is_loud_shows_as_drift_and_is_tried_again(verified):
    verified.fault({"update_outcome": "silent_rollback", "skip": 1})
    verified.register("nonsense")
    verified.until(lambda: verified.alerts("failed too"), 20)
    assert (verified.serves(), "bad_model" in verified.kinds(), good(verified)) == (
        "nonsense",
        True,
        ["churn/1"],
    )
    verified.advance(2 * MINUTE)
    verified.settle()
    assert (verified.serves(), verified.kinds()) == ("v1", [])


@pytest.mark.slow
@pytest.mark.parametrize("trouble", ["does not exist", "is already firing"])
def test_an_alarm_that_is_missing_or_firing_stops_the_rollout_before_it_starts(verified, trouble):
    verified.set_alarm("errors") if "firing" in trouble else verified.cloudwatch.delete_alarms(
        AlarmNames=["errors"]
    )
    verified.release("v2")
    assert (verified.writes(), len(verified.alerts()), trouble in verified.alerts()[0]) == ([], 1, True)
    assert ("by itself" in verified.alerts()[0], "--retry" in verified.alerts()[0]) == (True, False)
    verified.create_alarm("errors")
    verified.set_alarm("errors", "OK")
    verified.advance(2 * ROLLOUT)
    assert verified.serves() == "v2"


@pytest.mark.slow
def test_a_persons_rollback_ends_the_bake(verified):
    verified.register("v2")
    until_baking(verified)
    verified.post("rollback")
    verified.advance(MINUTE)
    assert verified.writes().count("UpdateEndpoint") == 2
    verified.settle()
    assert (verified.serves(), good(verified), len(verified.calls("InvokeEndpoint"))) == (
        "v1",
        ["churn/1"],
        1,
    )


@pytest.mark.slow
def test_a_rejection_ends_the_bake_where_the_policy_is_to_roll_back(verified):
    verified.declare(declaration(Verify=VERIFY | {"BakeSeconds": 3600}, OnRejection="rollback"))
    verified.register("v2")
    until_baking(verified)
    verified.set_approval(2, "Rejected")
    verified.advance(ROLLOUT)
    assert (verified.serves(), good(verified), verified.alerts("(approval) succeeded")) == (
        "v1",
        ["churn/1"],
        [],
    )


def test_a_first_version_that_fails_has_nowhere_to_go_back_to_and_is_never_good(world):
    world.register("nonsense")
    world.deploy(declaration(Verify={"Invoke": VERIFY["Invoke"]}))
    assert (outcome(world), world.status()["waiting"], good(world), world.stays_quiet()) == (
        "failed",
        "blocked",
        [],
        True,
    )
    world.declare(declaration(Verify={"Invoke": [{"Body": "1"}]}))
    world.post("rollouts", retry=True)
    world.settle()
    assert (outcome(world), good(world), world.writes()) == ("succeeded", ["churn/1"], ["InvokeEndpoint"])


def test_only_the_changed_variant_is_invoked_unless_the_entry_names_one(world):
    world.deploy(two_variants(Verify={"Invoke": [{"Body": "1"}, {"Body": "2", "TargetVariant": "b"}]}))
    world.forget_the_past()
    world.release("v2")
    assert [call.params["TargetVariant"] for call in world.calls("InvokeEndpoint")] == ["a", "b"]


@pytest.mark.slow
def test_a_component_is_verified_and_rolled_back_alone_and_one_at_zero_is_not_invoked(world):
    components = {"chat": component(), "idle": component(copies=0), "embed": component("fixed")}
    verify = {"Invoke": [{"Body": "1", "ExpectMatch": "v1|fixed"}]}
    world.deploy(hosting(components, {"main": tracked(), "fixed": model("fixed")}, Verify=verify))
    world.forget_the_past()
    world.register("v2")
    world.settle()
    assert [call.params["InferenceComponentName"] for call in world.calls("InvokeEndpoint")] == ["chat"]
    assert (world.component_serves("chat"), outcome(world), world.kinds()) == ("v1", "rolled_back", [])


def test_a_log_alarm_is_watched_like_any_other(world):
    query = {
        "QueryString": "filter level = 'error'",
        "LogGroupIdentifiers": ["/aws/sagemaker/Endpoints/churn"],
        "ScheduledQueryRoleARN": ROLE,
        "ScheduleConfiguration": {"ScheduleExpression": "rate(1 minute)", "StartTimeOffset": 60},
        "AggregationExpression": "count(*)",
    }
    world.cloudwatch.put_log_alarm(
        AlarmName="tracebacks",
        ScheduledQueryConfiguration=query,
        QueryResultsToEvaluate=1,
        QueryResultsToAlarm=1,
        Threshold=1,
        ComparisonOperator="GreaterThanThreshold",
    )
    world.set_alarm("tracebacks", "OK")
    world.deploy(declaration(Verify={"Alarms": ["tracebacks"], "BakeSeconds": 300}))
    world.release("v2")
    assert world.serves() == "v2"
    world.set_alarm("tracebacks")
    world.settle()
    assert world.serves() == "v1"
