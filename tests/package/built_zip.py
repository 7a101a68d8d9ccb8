"""What the zip holds, and how the sandbox runs it."""

import json
import subprocess
import sys
import zipfile

import boto3
import pytest
from botocore.loaders import Loader

from sagekeeper.packaging.service_models import SERVICES
from sagekeeper.packaging.template import functions
from sagekeeper.sandbox.core import Sandbox
from tests.world import MINUTE, ROLLOUT, World

REGIONS = ("us-east-1", "eu-central-2", "us-gov-west-1", "cn-north-1", "eusc-de-east-1", "us-iso-east-1")


@pytest.fixture(scope="module")
def task(package, tmp_path_factory):
    folder = tmp_path_factory.mktemp("task")
    with zipfile.ZipFile(package / "deployment.zip") as archive:
        archive.extractall(folder)
    return folder


def from_the_zip(task, code):
    command = [sys.executable, "-I", "-S", "-B", "-c", f"import json, sys; sys.path.insert(0, '.')\n{code}"]
    return json.loads(subprocess.check_output(command, cwd=task))


def test_the_zip_is_small_and_holds_only_the_service(package, task):
    assert (package / "deployment.zip").stat().st_size < 15_000_000
    parts = {part for path in task.rglob("*") for part in path.relative_to(task).parts}
    assert not parts & {"sagekeeper", "sandbox", "cli", "moto", "tests", "typer", "rich", "werkzeug"}


def test_every_module_is_compiled_for_the_runtime_that_the_template_names(package, task):
    [runtime] = {one["Runtime"] for one in functions(json.loads((package / "sam.json").read_text())).values()}
    tag = "cpython-" + runtime.removeprefix("python").replace(".", "")
    assert [
        p for p in task.rglob("*.py") if not (p.parent / "__pycache__" / f"{p.stem}.{tag}.pyc").exists()
    ] == []


@pytest.mark.parametrize("service", SERVICES)
def test_a_shipped_model_has_every_key_and_value_but_its_prose(task, service):
    def differences(whole, shipped, key=None):
        if isinstance(whole, dict):
            assert whole.keys() == shipped.keys()
            return {one for name in whole for one in differences(whole[name], shipped[name], name)}
        if isinstance(whole, list):
            return {one for pair in zip(whole, shipped, strict=True) for one in differences(*pair, key)}
        return set() if whole == shipped else {key}

    ours = Loader([str(task / "botocore/data")], include_default_search_paths=False)
    models = (loader.load_service_model(service, "service-2") for loader in (Loader(), ours))
    assert differences(*models) == {"documentation"}


def test_every_client_has_its_usual_address_in_every_partition(task):
    code = f"[boto3.client(name, region).meta.endpoint_url for name in {SERVICES} for region in {REGIONS}]"
    usual = [boto3.client(name, region).meta.endpoint_url for name in SERVICES for region in REGIONS]
    assert from_the_zip(task, f"import boto3; print(json.dumps({code}))") == usual


def test_time_zones_and_patterns_work_without_the_machines_help(task):
    code = """
import regex, zoneinfo
zoneinfo.reset_tzpath([])
print(json.dumps([regex.search("a", "ba", timeout=1).start(), zoneinfo.ZoneInfo("Europe/Paris").key]))
"""
    assert from_the_zip(task, code) == [1, "Europe/Paris"]


def test_a_function_cannot_import_what_the_zip_lacks(package, tmp_path):
    (tmp_path / "sam.json").write_bytes((package / "sam.json").read_bytes())
    with (
        zipfile.ZipFile(package / "deployment.zip") as whole,
        zipfile.ZipFile(tmp_path / "deployment.zip", "w") as cut,
    ):
        for name in whole.namelist():
            if not name.startswith("pydantic/"):
                cut.writestr(name, whole.read(name))
    with Sandbox(package=tmp_path) as box:
        assert box.api("GET", "/health").status == 502
        assert "No module named 'pydantic'" in str(box.errors[0])


@pytest.mark.parametrize(
    "fault",
    [
        {"operation": "UpdateEndpoint", "effect": "crash_after"},
        {"operation": "UpdateEndpoint", "effect": "lose_reply"},
        {"operation": "PutItem", "effect": "throttle", "times": 3},
        {"overlap_seed": 1, "latency_ms": 100},
    ],
)
def test_the_sandboxs_faults_reach_the_zip(package, fault):
    with Sandbox(package=package) as box:
        world = World(box)
        world.deploy()
        world.fault(fault)
        world.release("v2")
        world.advance(ROLLOUT)
        assert (world.serves(), len(world.calls("UpdateEndpoint")), box.errors) == ("v2", 1, [])


def test_a_function_has_the_templates_timeout_on_the_sandboxs_clock(package):
    with Sandbox(package=package) as box:
        box.fault({"latency_ms": MINUTE * 1000})
        began = box.now()
        assert box.api("GET", "/health").status == 504
        assert (box.now() - began).seconds == 29


def test_a_call_outside_a_functions_role_is_denied_in_aws_words(package, tmp_path):
    (tmp_path / "deployment.zip").write_bytes((package / "deployment.zip").read_bytes())
    template = (package / "sam.json").read_text()
    (tmp_path / "sam.json").write_text(
        template.replace('"sagemaker:DescribeEndpoint"', '"logs:PutLogEvents"')
    )
    with Sandbox(package=tmp_path) as box:
        reason = box.api("POST", "/endpoints/churn/check").json["unknown_reason"]
    assert "api_handler is not authorized to perform: sagemaker:DescribeEndpoint on resource: arn:" in reason
