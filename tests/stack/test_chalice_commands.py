"""Chalice's own `deploy` and `local`, which someone who knows Chalice tries first."""

import os
import shutil
import subprocess
import sysconfig

import pytest

from sagekeeper.project import project_root
from sagekeeper.sandbox.server import serve

pytestmark = pytest.mark.slow


@pytest.fixture
def chalice(tmp_path, aws):
    """Runs in a copy of the project, in a folder named like a command, and with the sandbox for AWS."""
    project = tmp_path / "local"
    for folder in (".chalice", "chalicelib"):
        shutil.copytree(project_root() / folder, project / folder)
    shutil.copy(project_root() / "app.py", project)
    program = shutil.which("chalice", path=sysconfig.get_path("scripts"))

    def run(line, cwd=project):
        with serve(aws, 0, running=False) as url:
            environ = os.environ | {"AWS_ENDPOINT_URL": url}
            return subprocess.run(
                [program, *line.split()], cwd=cwd, env=environ, capture_output=True, text=True, timeout=60
            )

    return run


def test_deploy_names_the_command_to_run_and_calls_nothing(chalice, aws, tmp_path):
    calls = []
    aws.on_call.append(calls.append)
    ran = chalice("--project-dir local deploy --stage dev", cwd=tmp_path)
    [sentence] = ran.stderr.splitlines()
    assert (ran.returncode, ran.stdout, calls) == (1, "", [])
    assert "`sagekeeper package build`" in sentence


@pytest.mark.parametrize("options", ["", "--no-autoreload"])
def test_local_names_the_command_to_run_and_ends(chalice, options):
    ran = chalice(f"local --port 0 {options}")
    [sentence] = ran.stderr.splitlines()
    assert ("`sagekeeper sandbox`" in sentence, ran.stdout) == (True, "")


def test_package_still_works_whatever_its_folder_is_called(chalice, tmp_path):
    assert chalice("package deploy").returncode == 0
    assert (tmp_path / "local" / "deploy" / "sam.json").exists()
