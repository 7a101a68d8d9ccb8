"""scripts/test-aws. With --aws it reaches only a sandbox on loopback."""

import io
import os
import re
import signal
import subprocess
import sys

import pytest

from sagekeeper.beliefs.belief import Belief
from sagekeeper.beliefs.command import main
from sagekeeper.beliefs.simulated import SETTINGS
from sagekeeper.beliefs.stories.definitions import volumes
from sagekeeper.beliefs.stories.updates import updates
from sagekeeper.sandbox.server import serve

REAL = ["--aws", "--region", "us-east-1", "--role", SETTINGS.role]
REAL += ["--image", SETTINGS.image, "--artifact", SETTINGS.artifact]
ALL_HOLD = f"{len(Belief)} hold, 0 do not, and 0 could not be checked"


class Keyboard(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture
def served(account, monkeypatch):
    with serve(account, 0, running=False) as url:
        monkeypatch.setenv("AWS_ENDPOINT_URL", url)
        monkeypatch.setattr(sys, "stdin", io.StringIO("yes\n"))
        account.calls.clear()
        yield account


def operations(account):
    return [call.operation for call in account.calls]


def test_by_default_every_belief_holds_and_the_environment_is_not_used(served, monkeypatch, capsys):
    monkeypatch.setenv("AWS_PROFILE", "does-not-exist")
    assert main([]) == 0
    assert ALL_HOLD in capsys.readouterr().out
    assert served.calls == []


@pytest.mark.slow
def test_it_loads_none_of_the_service():
    program = "import sys; sys.modules['chalicelib'] = None; import sagekeeper.beliefs.__main__"
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, env=environment)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.slow
def test_a_whole_run_makes_what_it_announced_and_leaves_nothing(served, remaining, capsys):
    served.fault({"quota": {"ml.m5.large": 3}})
    assert main([*REAL, "--yes", "--env", "MODE=a=b"], served.advance) == 0
    out = capsys.readouterr().out
    assert ALL_HOLD in out
    assert "Account  123456789012 in us-east-1, at http://127.0.0.1" in out
    assert f"{operations(served).count('CreateEndpoint')} endpoints" in out
    assert f"{operations(served).count('CreateInferenceComponent')} inference components" in out
    prefix = re.search(r"begin (\S+),", out)[1]
    created = [call for call in served.calls if call.operation.startswith("Create")]
    untagged = {call.operation for call in created if prefix not in str(call.params.get("Tags"))}
    assert untagged == {"CreateModelPackage"}
    assert created[0].params["PrimaryContainer"]["Environment"] == {"MODE": "a=b"}
    assert remaining() == []


@pytest.mark.slow
def test_an_account_without_model_monitor_passes(served, capsys):
    served.fault({"model_monitor": False})
    assert main([*REAL, "--yes"], served.advance) == 0
    assert len(re.findall(r"^could not check .*may be closed", capsys.readouterr().out, re.MULTILINE)) == 2


@pytest.mark.slow
def test_one_wrong_belief_fails_the_run_and_an_unheard_of_default_is_shown(served, capsys):
    served.fault({"strict_deregistration": True})
    path = "ProductionVariants[].InferenceAmiVersion"
    value = "al2-ami-sagemaker-inference-gpu-2"
    served.fault({"server_default": {"operation": "CreateEndpointConfig", "path": path, "value": value}})
    assert main([*REAL, "--yes"], served.advance) == 1
    out = capsys.readouterr().out
    assert re.search(r"DOES NOT HOLD +An autoscaled variant can change its model.* refused: The variant", out)
    assert re.search(rf'ProductionVariants\[0\].InferenceAmiVersion +"{value}"', out)
    assert "0 could not be checked" in out


@pytest.mark.parametrize(
    ("stdin", "said"),
    [(io.StringIO("yes\n"), "Pass --yes"), (Keyboard("no\n"), "not yes"), (Keyboard(""), "not yes")],
)
def test_nothing_is_made_without_consent(served, monkeypatch, capsys, stdin, said):
    monkeypatch.setattr(sys, "stdin", stdin)
    assert main(REAL, served.advance) == 1
    assert said in capsys.readouterr().err
    assert operations(served) == ["GetCallerIdentity"]


def test_yes_at_a_terminal_starts_it(served, monkeypatch, only):
    only(volumes)
    monkeypatch.setattr(sys, "stdin", Keyboard("yes\n"))
    main(REAL, served.advance)
    assert "CreateModel" in operations(served)


@pytest.mark.parametrize(
    ("extra", "said"),
    [
        (["--role", "arn:aws:iam::999999999999:role/serving"], "--role is in account 999999999999"),
        (["--profile", "absent"], "(absent) could not be found"),
    ],
)
def test_the_wrong_credentials_make_nothing(served, capsys, extra, said):
    assert main([*REAL, "--yes", *extra], served.advance) == 1
    assert said in capsys.readouterr().err
    assert set(operations(served)) <= {"GetCallerIdentity"}


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["--aws"], "also needs --region, --role, --image, --artifact"),
        (["--yes"], "without --aws"),
        (["--aw"], "unrecognized"),
        ([*REAL, "--role", "serving"], "'serving' is not a role's ARN"),
        ([*REAL, "--artifact", "s3://models/"], "is not an S3 object"),
        ([*REAL, "--image", "nginx"], "is not an image in ECR"),
        ([*REAL, "--instance-type", "ml.t2.medium"], "is not a type that can be autoscaled"),
        ([*REAL, "--instance-type", "ml.c5.large"], "must differ"),
    ],
)
def test_wrong_options_are_named(served, capsys, arguments, said):
    with pytest.raises(SystemExit, match="2"):
        main(arguments, served.advance)
    assert said in capsys.readouterr().err
    assert served.calls == []


def signalling(account, number, times):
    """Sleeps, but is signalled instead once there is an endpoint."""
    left = [number] * times

    def sleep(seconds):
        if left and "CreateEndpoint" in operations(account):
            signal.raise_signal(left.pop())
        account.advance(seconds)

    return sleep


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_waits_for_the_endpoint_and_deletes_it(served, only, remaining, capsys, number):
    only(updates)
    assert main([*REAL, "--yes"], signalling(served, number, 1)) == 130
    assert "Everything that was made is deleted" in capsys.readouterr().out
    assert remaining() == []


def test_a_second_signal_leaves_at_once_with_the_commands_to_finish(served, only, remaining, capsys):
    only(updates)
    assert main([*REAL, "--yes"], signalling(served, signal.SIGINT, 2)) == 130
    commands = re.findall(r"^  aws (.*)", capsys.readouterr().out, re.MULTILINE)
    assert commands[0].startswith("sagemaker delete-endpoint --region us-east-1 --endpoint-name sagekeeper-")
    assert sorted(command.split()[-1] for command in commands) == sorted(remaining())
