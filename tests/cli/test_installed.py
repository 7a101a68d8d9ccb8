"""The command as a user gets it: from a wheel, in another folder, over real HTTP."""

import os
import re
import socket
import subprocess
import sys
import zipfile

import pytest

from sagekeeper.project import project_root


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """Gives the arguments of subprocess's functions for a command line."""
    folder = tmp_path_factory.mktemp("wheel")
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder]
    subprocess.run(build, cwd=project_root(), check=True, capture_output=True)
    zipfile.ZipFile(next(folder.glob("*.whl"))).extractall(folder / "site")
    environ = {name: value for name, value in os.environ.items() if not name.startswith("AWS_ACCESS")}
    environ |= {"PYTHONPATH": str(folder / "site"), "PYTHONUNBUFFERED": "1"}

    def python(*arguments):
        return {"args": [sys.executable, *arguments], "cwd": folder, "env": environ, "text": True}

    found = subprocess.check_output(**python("-c", "import sagekeeper.project as p; print(p.project_root())"))
    assert found.startswith(str(folder.resolve()))
    return python


@pytest.mark.slow
def test_the_demo_tells_the_whole_story(installed):
    said = subprocess.check_output(**installed("-m", "sagekeeper", "demo"))
    for part in (
        "Waiting (approval)",
        "pricing: Rollout 2 (approval) rolled back",
        "Drift found: stale_config",
        "failed",
        "in place",
        "worse (more errors)",
        "(rollback) succeeded",
        "sagekeeper adopt search",
        "deleted",
    ):
        assert part in said
    assert said.count("InvokeEndpoint") >= 7
    answers = re.findall(r"InvokeEndpoint search → .*/search-(\w+)", said)
    assert answers == ["original", "retrained", "original"]


@pytest.mark.slow
def test_the_sandbox_serves_the_command_line(installed):
    with subprocess.Popen(
        **installed("-m", "sagekeeper", "sandbox", "--port", "0"), stdout=subprocess.PIPE
    ) as sandbox:
        try:
            url = sandbox.stdout.readline().split(" at ")[1].split(",")[0]
            example = project_root() / "examples" / "ab-test.yaml"
            said = subprocess.check_output(
                **installed("-m", "sagekeeper", "apply", example, "-y", "--url", f"{url}/api")
            )
        finally:
            sandbox.terminate()
    assert "Rollout succeeded" in said
    assert "\x1b" not in said
    assert sandbox.returncode == 0


def test_help_imports_neither_boto3_nor_moto():
    said = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "sagekeeper", "--help"], capture_output=True, text=True
    )
    assert "rollback" in said.stdout
    assert "boto" not in said.stderr
    assert "moto" not in said.stderr


def test_an_api_that_cannot_be_reached_is_one_sentence(offline):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}/api"
        assert offline(f"status --url {url}").err == f"Error: The API at {url} could not be reached.\n"


def test_missing_credentials_are_one_sentence(offline, monkeypatch):
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    assert offline("status").err == "Error: No AWS credentials were found. Sign in, or give --profile.\n"
