"""doctor, policy and package, through the command line."""

import dataclasses
import json
from types import SimpleNamespace

import pytest

from chalicelib.platform import Platform
from sagekeeper.cli.main import run
from sagekeeper.cli.shell import Shell
from sagekeeper.sandbox.core import Sandbox
from sagekeeper.sandbox.server import serve
from tests.scenarios.test_monitors import monitored
from tests.stack.audit import Audit, is_write
from tests.stack.iam import actions
from tests.world import MINUTE, component, hosting, step_policy


@pytest.fixture
def doctor(capsys, monkeypatch):
    """Goes over HTTP, and finds the API as a user's would. Gives the exit status and the checks by name."""

    def examine(box, *options):
        with serve(box, 0, running=False) as url:
            monkeypatch.setenv("AWS_ENDPOINT_URL", url)
            code = run(["doctor", "--json", *(o.format(url) for o in options)], Shell(wait=box.advance))
        checks = {check["name"]: check for check in json.loads(capsys.readouterr().out)["items"]}
        assert all(check["fix"] for check in checks.values() if check["status"] in ("failed", "warning"))
        return code, checks

    return examine


def not_ok(checks):
    return {name: check["status"] for name, check in checks.items() if check["status"] != "ok"}


def test_a_sound_installation_passes_and_only_sends_a_test_message_on_request(sandbox, doctor):
    sandbox.advance(6 * MINUTE)
    code, checks = doctor(sandbox)
    assert list(checks) == [
        "stack",
        "version",
        "rollouts",
        "cleanup",
        "sweep",
        "slack",
        "trail",
        "dead_letters",
    ]
    assert (code, not_ok(checks), sandbox.slack) == (0, {}, [])
    code, checks = doctor(sandbox, "--slack")
    assert (code, "accepted" in checks["slack"]["message"], len(sandbox.slack)) == (0, True, 1)


@pytest.mark.parametrize(
    ("parameters", "named"),
    [({"AllowRollouts": "false"}, "AllowRollouts=true"), ({"ExecutionRoleArns": ""}, "ExecutionRoleArns")],
)
def test_missing_grants_and_a_missing_trail_are_warnings(doctor, parameters, named):
    with Sandbox({"AllowCleanup": "false", **parameters}) as box:
        box.fault({"trail": False})
        code, checks = doctor(box)
    assert (code, not_ok(checks)) == (0, dict.fromkeys(["rollouts", "cleanup", "sweep", "trail"], "warning"))
    assert named in checks["rollouts"]["fix"]
    assert "5 minutes" in checks["trail"]["message"]


@pytest.mark.parametrize("worked_for", [0, 6 * MINUTE])
def test_a_stalled_service_fails_on_the_sweep_and_its_dead_letters(sandbox, doctor, worked_for):
    sandbox.advance(worked_for)
    sandbox.fault({"operation": "Query", "effect": "deny", "times": 999})
    sandbox.advance(30 * MINUTE)
    sandbox.clear_faults()
    code, checks = doctor(sandbox)
    assert (code, not_ok(checks)) == (1, {"sweep": "failed", "dead_letters": "failed"})
    assert "purge-queue --queue-url https://sqs" in checks["dead_letters"]["fix"]


def test_a_sweep_that_cannot_list_is_a_warning_and_then_a_failure(sandbox, doctor):
    sandbox.fault({"operation": "ListEndpoints", "effect": "deny", "times": 999})
    sandbox.advance(6 * MINUTE)
    assert not_ok(doctor(sandbox)[1]) == {"sweep": "warning"}
    sandbox.advance(10 * MINUTE)
    code, checks = doctor(sandbox)
    assert (code, not_ok(checks)) == (1, {"sweep": "failed"})
    assert "ListEndpoints" in checks["sweep"]["message"]


def test_a_webhook_that_slack_refuses_fails_with_slacks_answer(sandbox, doctor):
    sandbox.fault({"slack_status": 404})
    code, checks = doctor(sandbox, "--slack")
    assert (code, "404" in checks["slack"]["message"]) == (1, True)
    assert "--name /sagekeeper/slack/default" in checks["slack"]["fix"]


def test_with_a_url_it_says_what_it_did_not_check(sandbox, doctor):
    sandbox.advance(6 * MINUTE)
    code, checks = doctor(sandbox, "--url", "{}/api")
    assert (code, not_ok(checks)) == (0, dict.fromkeys(["stack", "trail", "dead_letters"], "skipped"))


def test_a_wrong_stack_and_a_silent_api_are_failures(aws, doctor):
    code, checks = doctor(aws, "--stack", "other")
    assert (code, "no stack named other" in checks["stack"]["message"]) == (1, True)
    code, checks = doctor(aws)
    assert (code, checks["version"]["status"], checks["dead_letters"]["status"]) == (1, "failed", "ok")


def test_the_printed_policy_only_reads_and_is_enough_for_scan_and_adopt(world, capsys):
    scaling = [{"VariantName": "a", "MinCapacity": 1, "MaxCapacity": 2, "Policies": [step_policy()]}]
    world.deploy(monitored(blocks={"AutoScaling": scaling}))
    world.deploy(hosting({"llm": component()}) | {"EndpointName": "host"})
    assert run(["policy"], Shell()) == 0
    policy = json.loads(capsys.readouterr().out)
    audit = Audit({"user": policy})
    world.box.on_call.append(lambda call: call.function or audit(dataclasses.replace(call, function="user")))
    platform = Platform(
        session=world.box.session, clock=SimpleNamespace(now=world.box.now, sleep=world.advance)
    )
    assert [run(line, Shell(platform=platform)) for line in (["scan"], ["adopt", "--all"])] == [0, 0]
    assert audit.used > {"sagemaker:DescribeInferenceComponent", "sagemaker:DescribeMonitoringSchedule"}
    assert (audit.refused, list(filter(is_write, actions(policy)))) == (set(), [])


def test_a_folder_that_cannot_be_made_is_one_sentence(tmp_path, capsys):
    (tmp_path / "file").touch()
    assert run(["package", str(tmp_path / "file")], Shell()) == 1
    assert capsys.readouterr().err == f"Error: {tmp_path / 'file'} cannot be written: File exists.\n"


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("--package nowhere", "nowhere/sam.json cannot be read"),
        ("--parameter AllowRollout=false", "has no parameter AllowRollout"),
        ("--parameter AllowRollouts=no", "must be one of true, false"),
        ("--parameter ExecutionRoleArns=serving", "must be role ARNs"),
        ("--parameter MaxAutomaticRollouts=1.5", "must be a whole number"),
        ("--parameter AllowRollouts", "takes NAME=VALUE"),
    ],
)
def test_a_sandbox_that_cannot_start_says_why(capsys, line, said):
    assert run(["sandbox", *line.split()], Shell()) == 1
    assert said in capsys.readouterr().err
