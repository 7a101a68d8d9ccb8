"""Production, after an endpoint in another stack."""

import json
from types import SimpleNamespace

import pytest

from sagekeeper.sandbox.aws.links import CALLER_HEADER
from sagekeeper.sandbox.core import Sandbox
from tests.accounts import ADDRESS, answering, other_sandbox
from tests.tables import package
from tests.world import DAY, HOUR, MINUTE, ROLLOUT, World, declaration, model, tracked, variant

AFTER = {"Stack": "staging", "EndpointName": "churn", "SoakSeconds": 600}
SWEEP = 5 * MINUTE


@pytest.fixture
def sandbox():
    with Sandbox({"UpstreamStacks": f"staging={ADDRESS}"}) as account:
        yield account


@pytest.fixture
def staging(world):
    """It says what a test tells it to, and version 1 has soaked there."""
    said = SimpleNamespace(builds={1: {}}, instead=False, asked=0, chains=[])

    def answer(_):
        said.asked += 1
        soaked = {
            "verified": True,
            "soaked_seconds": 600,
            "soaking_seconds": None,
            "soaking_since": None,
            "bad": None,
        }
        builds = [soaked | {"identity": {"arn": package(n)}} | more for n, more in said.builds.items()]
        report = {"format": 1, "place": "there", "known": True, "builds": builds, "comes_after": said.chains}
        return (200, report | {"a_later_field": 1}) if said.instead is False else said.instead

    with answering(answer) as url:
        world.fault({"upstream": {"name": "staging", "url": url}})
        world.deploy(declaration(After=[AFTER]))
        world.forget_the_past()
        yield said


def test_a_soak_that_ends_there_is_noticed_by_a_sweep_and_a_later_rollback_there_is_announced(world, staging):
    world.fault({"events": "drop"})
    world.release("v2")
    assert (world.serves(), world.status()["waiting"]) == ("v1", "soak")
    staging.builds[2] = {}
    world.advance(SWEEP + ROLLOUT)
    assert world.serves() == "v2"
    staging.builds[2] = {"bad": {"rollout": "3", "rolled_back": True}}
    world.advance(SWEEP)
    staging.instead = None
    world.advance(SWEEP)
    staging.instead = False
    world.advance(SWEEP)
    assert len(world.alerts("has turned bad in the stack staging")) == 1
    assert world.serves() == "v2"


def test_without_an_answer_a_version_waits_and_edits_and_rollbacks_go_on(world, staging):
    staging.builds |= {2: {}, 3: {}}
    world.release("v2")
    staging.instead = None
    world.register("v3")
    world.declare(declaration(variants=[variant(count=2)], After=AFTER))
    world.advance(ROLLOUT)
    assert "the stack staging cannot be reached" in world.status()["waiting_reason"]
    assert (world.serves(), world.live("CurrentInstanceCount")) == ("v2", {"a": 2})
    asked = staging.asked
    world.post("rollback")
    world.until_called("UpdateEndpoint")
    assert staging.asked == asked
    world.advance(2 * ROLLOUT)
    assert (world.serves(), len(world.alerts("New versions wait for the stack staging"))) == ("v1", 1)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("reply", "words"),
    [
        ((403, {"message": "Missing Authentication Token"}), "too old to be asked"),
        ((502, {}), "answered 502"),
        ((200, b"<html>"), "cannot read"),
        ((200, {"format": 2}), "cannot read"),
    ],
)
def test_an_answer_that_cannot_be_understood_is_no_answer(world, staging, reply, words):
    staging.instead = reply
    world.release("v2")
    assert (world.serves(), words in world.status()["waiting_reason"]) == ("v1", True)


@pytest.mark.slow
def test_a_link_that_is_cut_in_mid_rollout_changes_nothing(world, staging):
    staging.builds[2] = {}
    world.register("v2")
    world.until_called("UpdateEndpoint")
    staging.instead = None
    world.advance(2 * ROLLOUT)
    assert (world.serves(), [one["status"] for one in world.listed("rollouts")]) == ("v2", ["succeeded"] * 2)


@pytest.mark.slow
def test_a_quiet_endpoint_asks_only_at_its_daily_look(world, staging):
    world.advance(DAY + 2 * HOUR)
    staging.asked = 0
    world.advance(DAY)
    assert staging.asked == 1


def test_a_stack_that_no_parameter_names_is_warned_of(world):
    [warning] = world.plan(declaration(After=[AFTER | {"Stack": "stagng"}]))["warnings"][-1:]
    assert (warning["path"], "did you mean staging?" in warning["message"]) == ("Policy.After[0].Stack", True)


def test_what_other_stacks_are_told_holds_no_secret(world):
    secret = {"PrimaryContainer": {"Environment": {"TOKEN": "hunter2"}}}
    world.deploy(declaration(tracked() | secret))
    world.release("v2")
    world.post("rollback", reason="hunter2 leaked")
    world.advance(ROLLOUT)
    report = world.call("GET", "/standing?endpoint=churn")
    assert [(one["bad"], bool(one["soaking_since"])) for one in report["builds"]] == [
        (None, True),
        ({"rollout": "3", "rolled_back": True}, False),
    ]
    assert not any(word in json.dumps(report) for word in ("hunter2", "s3://"))
    assert world.call("GET", "/standing?endpoint=other")["known"] is False


@pytest.mark.parametrize(
    "url", ["http://192.0.2.1:4567/api", "https://127.0.0.1:1/api", "127.0.0.1", "http://[:1"]
)
def test_a_link_leads_only_to_loopback(aws, url):
    with pytest.raises(ValueError, match="on loopback"):
        aws.fault({"upstream": {"name": "staging", "url": url}})


def test_a_sandbox_admits_only_the_accounts_that_it_names_and_only_to_one_route():
    with Sandbox({"DownstreamAccounts": "222222222222"}) as box:
        asked = [
            ("222222222222", "/standing?endpoint=a"),
            ("333333333333", "/standing?endpoint=a"),
            ("222222222222", "/endpoints"),
        ]
        assert [box.api("GET", path, None, {CALLER_HEADER: by}).status for by, path in asked] == [
            200,
            403,
            403,
        ]


ROLE = "arn:aws:iam::111111111111:role/serving"
CHECKED = {"Invoke": [{"ContentType": "text/csv", "Body": "1", "ExpectMatch": "good"}]}


@pytest.mark.slow
def test_in_two_sandboxes_a_good_version_flows_and_a_bad_one_never_does(world):
    def both(seconds):
        for _ in range(seconds // 120):
            there.advance(120)
            world.advance(120)

    def approve(label):
        world.register(label, SourceUri=there.register(label))

    def crash(side, operation):
        side.fault({"operation": operation, "effect": "crash_after"})

    with other_sandbox(
        "111111111111", "eu-west-1", "--parameter", "DownstreamAccounts=123456789012"
    ) as there:
        world.fault({"upstream": {"name": "staging", "url": there.box.url}})
        # So that no copy has its original's number.
        world.register("unrelated", "Rejected")
        approve("good-1")
        there.declare(declaration(tracked() | {"ExecutionRoleArn": ROLE}, Verify=CHECKED))
        world.declare(declaration(After=AFTER))
        both(32 * MINUTE)
        assert world.serves() == "good-1"
        for side in (there, world):
            side.fault({"events": "drop"})
            crash(side, "UpdateEndpoint")
        crash(world, "AssumeRole")
        crash(world, "Invoke")
        approve("broken")
        both(40 * MINUTE)
        assert "churn/3 failed on churn in the stack staging" in world.status()["waiting_reason"]
        assert world.calls("UpdateEndpoint") == []
        approve("good-2")
        there.fault({"operation": "GetItem", "effect": "crash_before", "times": 3})
        world.fault({"operation": "Invoke", "effect": "lose_reply", "skip": 2, "times": 3})
        both(HOUR)
        assert (world.serves(), len(world.calls("UpdateEndpoint"))) == ("good-2", 1)


@pytest.mark.slow
def test_a_circle_through_two_stacks_is_reported(world):
    from sagekeeper.sandbox.server import serve

    with other_sandbox("111111111111", "us-east-1") as there, serve(world.box, 0, running=False) as here:
        for side, url, role in (
            (world, there.box.url, {}),
            (there, f"{here}/api", {"ExecutionRoleArn": ROLE}),
        ):
            side.fault({"upstream": {"name": "staging", "url": url}})
            side.register("v1")
            side.declare(declaration(tracked() | role, After=AFTER))
        for side in (world, there) * 3:
            side.advance(SWEEP)
        assert "waits in a circle" in world.status()["waiting_reason"]
        assert "waits in a circle" in there.status()["waiting_reason"]
        assert len(world.alerts("makes a circle")) == 1
        there.declare(declaration(tracked() | {"ExecutionRoleArn": ROLE}))
        world.advance(SWEEP)
        assert "circle" not in world.status()["waiting_reason"]


def test_a_sandbox_is_in_the_account_and_region_that_it_is_given():
    with Sandbox(account="222222222222", region="eu-west-1") as box:
        world = World(box)
        world.deploy(declaration(model() | {"ExecutionRoleArn": "arn:aws:iam::222222222222:role/serving"}))
        assert world.endpoint()["EndpointArn"].startswith("arn:aws:sagemaker:eu-west-1:222222222222:")
        assert (world.status()["sync"], box.errors) == ("in_sync", [])
        with pytest.raises(world.sm.exceptions.ClientError, match="scoped to correct region: eu-west-1"):
            world.sm.describe_model_package(ModelPackageName=package(1))
