import io

import pytest

from tests.world import HOUR, MINUTE, declaration, model, two_variants, variant


def test_plan_apply_and_plan_again(cli, world, write):
    world.register("v1")
    file = write(declaration())

    planned = cli(f"plan {file}")
    assert (planned.code, world.writes()) == (2, [])
    assert "Starts 1 x ml.m5.large" in planned.out

    applied = cli(f"apply {file} --yes")
    assert (applied.code, world.serves()) == (0, "v1")
    assert "✓ Create the endpoint" in applied.out

    assert [cli(f"plan {file}").code, cli(f"apply {file}").code, cli("status churn").code] == [0, 0, 0]


def test_apply_asks_first_and_stores_nothing_without_an_answer(cli, world, write, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO(""))
    result = cli(f"apply {write(declaration(model()))}")
    assert (result.code, world.call("GET", "/endpoints")["items"]) == (1, [])
    assert "--yes" in result.err


def test_one_refused_file_keeps_all_from_being_applied_and_its_fault_has_a_line(cli, world, write):
    write(declaration(model()), "all/a.yaml")
    write("EndpointName: b\nRegion: eu-west-1\n", "all/b.yaml")
    result = cli("apply all --yes")
    assert (result.code, world.call("GET", "/endpoints")["items"]) == (1, [])
    assert "all/b.yaml:2: Region is eu-west-1, but this service runs in us-east-1" in result.err


def test_removing_a_variant_needs_the_flag(cli, world, write):
    world.deploy(two_variants())
    file = write(declaration())
    assert "--allow-removal" in cli(f"apply {file} --yes").err
    assert cli(f"apply {file} --yes --allow-removal --json").json["items"][0]["sync"] == "in_sync"
    assert list(world.live("CurrentWeight")) == ["a"]


def test_a_failed_rollout_is_1_and_what_it_blocked_is_2(cli, deployed, write):
    file = write(declaration(model("broken")))
    failed = cli(f"apply {file} --yes")
    assert (failed.code, "health check" in failed.out) == (1, True)
    assert [cli(line).code for line in ("status churn", "status", f"plan {file}", f"apply {file}")] == [2] * 4


def test_check_is_2_for_drift_and_1_for_unknown(cli, deployed):
    deployed.replace_config("new", gap=0)
    drifted = cli("check churn --json")
    assert (drifted.code, drifted.json["findings"][0]["kind"]) == (2, "stale_config")
    deployed.fault({"operation": "DescribeEndpoint", "effect": "deny"})
    assert cli("check").code == 1


def test_waiting_for_a_first_approval_is_pending_and_no_error(cli, write):
    assert cli(f"apply {write(declaration())} --yes").code == 0
    status = cli("status churn")
    assert (status.code, "has no approved version yet" in status.out) == (2, True)


@pytest.mark.slow
def test_rollout_rollback_resume_history_and_forget(cli, world):
    world.deploy(declaration(model("v1"), [variant("a"), variant("b")]))
    line = "rollout churn --artifact main=s3://models/v2.tar.gz --weight a=3"
    assert (cli(f"{line} --dry-run").code, world.serves()) == (2, "v1")
    assert (cli(f"{line} --json").json["status"], world.serves()) == ("succeeded", "v2")

    assert (cli("rollback churn --reason '[red]\x1b[2Jworse'").code, world.serves()) == (0, "v1")
    assert r"Reason: [red]\x1b[2Jworse" in cli("history churn").out
    assert "blocked" in cli("history churn --revisions").out

    assert (cli("resume churn").code, world.live("CurrentWeight")) == (0, {"a": 1, "b": 1})
    assert cli("rollout churn --restart --no-wait --json").json["status"] == "queued"
    assert (cli("forget churn").code, world.status()["declared"]) == (0, False)


def test_cleanup_shows_what_stays_and_why(cli, deployed):
    assert "no survey yet" in cli("cleanup --last").out
    deployed.release("v2-broken")
    deployed.advance(HOUR - 20 * MINUTE)
    assert "grace period" in cli("cleanup").out
    deployed.fault({"operation": "ListModels", "effect": "deny", "times": 9})
    assert "nothing was deleted" in cli("cleanup").err


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("frobnicate", "No such command"),
        ("rollout", "Missing argument"),
        ("status --jsno", "No such option"),
        ("rollout churn --model main", "takes NAME=VALUE"),
        ("rollout churn --model main=latest", "a version number or a package ARN"),
        ("rollout churn --weight a=nan", "takes a number"),
        ("rollout churn --model main=1 --image main=x", "both --model and --image"),
        ("status --url nonsense", "is not a URL"),
        ("status --profile nobody", "nobody"),
        ("validate nowhere.yaml", "nowhere.yaml: No such file"),
    ],
)
def test_a_mistake_is_one_message_and_exit_status_1(offline, line, words):
    result = offline(line)
    assert (result.code, result.out) == (1, "")
    assert words in result.err


def test_with_json_an_error_is_json_too(cli):
    assert cli("status nope --json").json["error"]["code"] == "not_found"


@pytest.mark.slow
def test_promote_cancel_freeze_unfreeze_and_mute(cli, deployed):
    deployed.declare(declaration(OnApproval="hold"))
    deployed.release("v2")
    assert "sagekeeper promote churn" in cli("status churn").out
    assert [cli("cancel churn").code, cli("promote churn").code] == [0, 1]
    deployed.release("v3")
    assert (cli("promote churn").code, deployed.serves()) == (0, "v3")

    assert "frozen until 2026-01-06" in cli("freeze --reason launch --for 1d").out
    assert "launch" in cli("rollout churn --restart").err
    deployed.deploy(declaration(variants=[variant(count=2)]))
    assert "InitialInstanceCount: 1 → 2" in cli("unfreeze --all").out

    assert "is muted until" in cli("mute churn --for 2h").out
    assert (cli("mute churn --off").code, cli("mute churn --for soon").code, cli("mute churn").code) == (
        0,
        1,
        1,
    )


def test_unfreeze_says_what_stays_frozen(cli, deployed):
    assert cli("unfreeze churn").out == "churn was not frozen.\n"
    cli("freeze --reason everything")
    said = cli("unfreeze churn").out
    assert ("lifted" in said, "stays frozen" in said, "unfreeze --all" in said) == (False, True, True)
    cli("freeze churn --reason mine")
    said = cli("unfreeze").out
    assert ("lifted" in said, "stays frozen" in said, "unfreeze churn" in said) == (True, True, True)
