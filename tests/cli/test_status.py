"""What status and the dry runs of unfreeze and cancel say."""

import pytest

from sagekeeper.cli.ranking import severity
from tests.traffic import busy
from tests.world import MINUTE, ROLLOUT, declaration, variant


def test_a_failed_rollout_ranks_below_an_outage_and_above_drift():
    def status(name, kind=None, rollout=None, sync="in_sync", waiting=None):
        findings, rollout = [{"kind": kind}] if kind else [], rollout and {"status": rollout}
        return {"endpoint": name, "findings": findings, "rollout": rollout, "sync": sync, "waiting": waiting}

    fleet = [
        status("h", "unhealthy"),
        status("g", "changed", "rolled_back"),
        status("f", rollout="failed"),
        status("e", "stale_config"),
        status("d", "of_a_later_release"),
        status("c", sync="unknown"),
        status("b", waiting="held"),
        status("a", rollout="succeeded"),
    ]
    by_name = sorted(fleet, key=lambda one: one["endpoint"])
    assert sorted(by_name, key=severity) == fleet


def test_both_freezes_show_and_a_dry_run_lifts_neither(deployed, cli):
    assert "only spaces" in cli("freeze churn --reason '  '").err
    cli("freeze churn --reason audit --for 1d")
    deployed.release("v2")
    assert "churn/2" in cli("unfreeze churn --dry-run").out
    cli("freeze --all --reason sale")
    assert "release nothing" in cli("unfreeze churn --dry-run").out
    assert "release nothing" in cli("unfreeze --all --dry-run").out
    said = cli("status churn").out
    assert ("unfreeze churn" in said, "unfreeze --all" in said) == (True, True)


def test_a_dry_run_cancels_nothing(deployed, cli):
    deployed.declare(declaration(OnApproval="hold"))
    deployed.release("v2")
    assert "Rollout 2 is dropped" in cli("cancel churn --dry-run").out
    assert deployed.status()["rollout"]["status"] == "held"


@pytest.mark.slow
def test_a_resume_names_the_blocked_version_and_a_command_that_deploys_it(deployed, cli):
    deployed.release("v2")
    cli("rollback churn")
    assert "Blocked: churn/2" in cli("resume churn --dry-run").out
    command = cli("resume churn").out.partition("all the same: sagekeeper ")[2].splitlines()[0]
    cli(command + " --no-wait")
    deployed.advance(2 * MINUTE)
    assert "The new fleet of a is Creating" in cli("status churn").out
    deployed.advance(ROLLOUT)
    assert deployed.serves() == "v2"


def test_no_retry_is_suggested_for_an_endpoint_that_would_refuse_it(deployed, cli):
    deployed.fault({"update_outcome": "update_rollback_failed"})
    deployed.release("v2")
    said = cli("status churn").out
    assert ("Waiting (blocked)" in said, "all the same" in said) == (True, False)


def test_a_stale_config_shows_the_fields_that_differ_beside_its_model(world, cli):
    world.build()
    world.post("check", 200)
    world.replace_config("new", kind="ml.c5.xlarge")
    assert 'InstanceType: loaded "ml.m5.large", now "ml.c5.xlarge"' in cli("check churn").out


def test_check_is_2_while_an_alarm_without_data_leaves_what_serves_unverified(deployed, cli):
    deployed.create_alarm("errors")
    deployed.declare(declaration(Verify={"Alarms": ["errors"], "BakeSeconds": 60}))
    deployed.release("v2")
    deployed.settle()
    result = cli("check churn")
    assert (deployed.serves(), result.code, "has not been verified" in result.out) == ("v2", 2, True)


def test_versions_is_2_only_while_a_version_waits(deployed, cli):
    assert cli("versions churn").code == 0
    deployed.declare(declaration(OnApproval="hold"))
    deployed.register("v2")
    deployed.advance(MINUTE)
    assert cli("versions churn").code == 2


def test_during_a_canary_the_commands_say_what_is_so(world, cli):
    busy(world, declaration(variants=[variant(count=4)]))
    world.register("v2")
    world.advance(7 * MINUTE)
    for request in ("resume", "rollout"):
        assert cli(f"{request} churn --dry-run --json").json["steps"] == []
    assert cli("rollout churn --restart --dry-run --json").json["fleet_swaps"] == 1

    cli("rollout churn --no-wait")
    assert "Rollout 2 is still running" in cli("cancel churn").out
    status = cli("status churn")
    assert (status.code, "Rollout 2 (approval): running" in status.out) == (2, True)

    assert "passed over" in cli("cancel churn --dry-run").out
    assert cli("cancel churn --no-wait").code == 0
    world.settle()
    world.advance(MINUTE)
    for said in (cli("versions churn").out, world.alerts("Rollout 2 (approval) cancelled")[0]):
        assert "sagekeeper rollout churn --model main=2" in said
