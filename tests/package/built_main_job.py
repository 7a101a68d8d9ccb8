"""What users install the service for, from the zip that they deploy and under the template's roles."""

import json
import re
import shutil
import subprocess
import zipfile

import pytest
import yaml

from tests.package.remote import remote_sandbox
from tests.world import HOUR, MINUTE, ROLLOUT, World, declaration, tracking_policy, variant

READ_ONLY = ("AllowRollouts=false", "AllowCleanup=false", "ExecutionRoleArns=")


def with_artifacts(box, *labels):
    world, s3, ecr = World(box), box.client("s3"), box.client("ecr")
    s3.create_bucket(Bucket="models")
    for label in labels:
        s3.put_object(Bucket="models", Key=f"{label}.tar.gz", Body=label.encode())
    ecr.create_repository(repositoryName="churn")
    ecr.put_image(repositoryName="churn", imageTag="1", imageManifest='{"layers": ["first"]}')
    return world


def main_job(command, package, folder):
    """Gives the calls that the service made."""
    with remote_sandbox(command, package, folder, "CleanupGraceHours=1", "ArtifactBuckets=models") as box:
        world = with_artifacts(box, "v1", "broken", "v2")
        world.register("v1")
        world.create_alarm("errors")
        world.set_alarm("errors", "OK")
        checks = {"Invoke": [{"Body": "1"}], "Alarms": ["errors"], "BakeSeconds": 30}
        (folder / "churn.yaml").write_text(yaml.safe_dump(declaration(Verify=checks)))
        box.run("apply churn.yaml --yes --no-wait")
        world.advance(ROLLOUT)
        assert world.status()["rollout"]["status"] == "succeeded"
        world.scaling.put_scaling_policy(**world.autoscale(), **tracking_policy())

        world.release("broken", "v2")
        assert world.serves() == "v2"

        box.client("s3").put_object(Bucket="models", Key="v2.tar.gz", Body=b"last night's")
        world.advance(HOUR)
        assert len(world.alerts("stale_artifact")) == 1

        world.post("rollback", reason="v2 was overwritten")
        world.advance(ROLLOUT)
        assert world.serves() == "v1"

        world.fault({"trail": False})
        world.set_weights(a=2)
        world.advance(2 * MINUTE)
        world.move_by_hand("v2")
        world.advance(20 * MINUTE)
        assert world.status()["findings"][0]["by"]["call"] == "UpdateEndpoint"
        world.post("rollouts")
        world.advance(ROLLOUT)

        for status in ("OutOfService", "InService"):
            world.fault({"endpoint_status": {"churn": status}})
            world.advance(6 * MINUTE)

        before = world.configs()
        world.advance(HOUR + 10 * MINUTE)
        deleted = world.clean_up()["deleted"]
        assert deleted
        assert world.configs() < before
        assert (world.serves(), world.status()["sync"]) == ("v1", "in_sync")
        return [call for call in box.calls if call.caller == "service"]


def test_the_main_job_works_and_uses_every_client_that_ships(installed_command, package, tmp_path):
    calls = main_job(installed_command, package, tmp_path)
    with zipfile.ZipFile(package / "deployment.zip") as archive:
        shipped = set(re.findall(r"botocore/data/([^/\s]+)/", " ".join(archive.namelist())))
    # Only a stack with an upstream assumes a role, which built_upstream.py has it do.
    assert {call.service for call in calls if not call.error} == shipped - {"sts"}


@pytest.mark.parametrize("action", ["sagemaker:UpdateEndpoint", "iam:PassRole", "s3:ListBucket"])
def test_the_main_job_fails_on_a_template_that_lacks_one_permission(
    installed_command, package, tmp_path, action
):
    shutil.copytree(package, tmp_path / "lacking")
    template = (package / "sam.json").read_text()
    assert f'"{action}"' in template
    (tmp_path / "lacking/sam.json").write_text(template.replace(f'"{action}"', '"logs:PutLogEvents"'))
    with pytest.raises(AssertionError):
        main_job(installed_command, tmp_path / "lacking", tmp_path)


def test_the_first_hour_on_a_new_stack_only_reads(installed_command, package, tmp_path):
    with remote_sandbox(installed_command, package, tmp_path, *READ_ONLY, "ArtifactBuckets=models") as box:
        world = with_artifacts(box, "old")
        world.build()
        assert "in sync" in box.run("scan")
        box.run("adopt --all --out fleet")
        world.advance(5 * MINUTE)
        assert "AllowRollouts=true" in box.run("doctor")
        world.call("POST", "/health/slack", expect=202)
        box.run("apply fleet --yes")
        world.advance(MINUTE)
        assert len(world.alerts("This is a test")) == 1
        assert json.loads(box.run("status churn --json"))["unwatched"] == []
        assert "observe mode" in box.run("rollout churn --restart --no-wait", expect=1)
        assert world.writes() == []


def test_the_first_hour_ends_on_a_managed_endpoint_that_can_go_back(installed_command, package, tmp_path):
    with remote_sandbox(installed_command, package, tmp_path, "ArtifactBuckets=models") as box:
        world = with_artifacts(box, "old", "new")
        world.build(variants=[variant("a", "churn-old", 2)])
        box.run("adopt --all --out fleet")
        box.run("apply fleet --yes")
        file = tmp_path / "fleet/churn.yaml"
        file.write_text(
            file.read_text().replace("Mode: observe", "Mode: manage").replace("old.tar", "new.tar")
        )
        box.run("plan fleet", expect=2)
        box.run("apply fleet --yes --no-wait")
        world.advance(ROLLOUT)
        assert world.serves() == "new"
        box.run("rollback churn --no-wait")
        world.advance(ROLLOUT)
        assert world.serves() == "old"


def test_the_demo_tells_its_whole_story(installed_command, package, tmp_path):
    command = [installed_command, "demo", "--package", package]
    said = subprocess.check_output(command, cwd=tmp_path, text=True, timeout=600)
    assert "stale_artifact" in said
    assert "To try it with your own files" in said
