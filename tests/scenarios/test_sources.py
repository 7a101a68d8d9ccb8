"""Artifacts, image tags and packages that change under their names."""

import json

import pytest

from chalicelib.aws.client import Client
from sagekeeper.sandbox.core import Sandbox
from tests.artifacts import answer, push, upload
from tests.large import build, until_in_sync
from tests.world import (
    HOUR,
    IMAGE,
    MINUTE,
    ROLE,
    adapter,
    artifact,
    component,
    config_led,
    declaration,
    hosting,
    model,
    variant,
)

slow = pytest.mark.slow


@pytest.fixture
def sandbox():
    with Sandbox({"ArtifactBuckets": "other, mod*"}) as box:
        yield box


def remove(world, label):
    world.box.client("s3").delete_object(Bucket="models", Key=f"{label}.tar.gz")


def checked(world):
    world.post("check", 200)
    world.advance(15)
    return world.kinds()


def run(world, route, **body):
    world.post(route, **body)
    world.settle()


def adopted(world):
    world.build()
    world.declare(config_led(OnDrift="heal"))
    world.advance(5 * MINUTE)


SHAPES = {
    "package": ("v1", {}, lambda world: world.deploy(declaration(OnDrift="heal"))),
    "adopted": ("old", {}, adopted),
    "component": (
        "v1",
        {"InferenceComponentName": "chat"},
        lambda world: world.deploy(hosting({"chat": component()}, OnDrift="heal")),
    ),
    "adapter": (
        "lora",
        {"InferenceComponentName": "lora"},
        lambda world: world.deploy(hosting({"chat": component(), "lora": adapter("chat", "lora")})),
    ),
}


@pytest.mark.parametrize("shape", ["package", *(pytest.param(one, marks=slow) for one in list(SHAPES)[1:])])
def test_an_overwritten_artifact_is_found_within_an_hour_and_loaded_only_by_a_restart(world, shape):
    label, target, deploy = SHAPES[shape]
    upload(world, "v1")
    first = upload(world, label)
    deploy(world)
    assert world.status()["sync"] == "in_sync"
    world.fault({"events": "drop"})
    second = upload(world, label, "second")
    world.forget_the_past()
    world.advance(HOUR)
    [alert] = world.alerts()
    assert "stale_artifact" in alert
    assert "may serve a mix" in alert
    assert "sagekeeper rollout churn --restart" in alert
    assert world.writes() == []
    assert answer(world, **target)["etag"] == first
    run(world, "rollouts", restart=True)
    assert answer(world, **target)["etag"] == second
    assert world.status()["sync"] == "in_sync"


@pytest.mark.parametrize("shape", ["package", pytest.param("component", marks=slow)])
def test_a_moved_or_deleted_tag_is_found_at_once_by_a_check(world, shape):
    _, target, deploy = SHAPES[shape]
    first = push(world, "first")
    deploy(world)
    push(world, "second")
    assert checked(world) == ["stale_image"]
    assert answer(world, **target)["digest"] == first
    push(world, "first again", "2")
    world.box.client("ecr").batch_delete_image(repositoryName="churn", imageIds=[{"imageTag": "1"}])
    assert checked(world) == ["stale_image"]
    assert "was deleted" in world.status()["findings"][0]["message"]


def test_scaling_out_does_not_clear_the_finding(world):
    upload(world, "v1")
    world.deploy()
    upload(world, "v1", "second")
    world.set_count(2)
    world.advance(4 * MINUTE)
    assert "stale_artifact" in checked(world)


def test_a_tag_on_an_index_has_not_moved_though_sagemaker_reports_one_of_its_images(world):
    first = push(world, "first")
    push(world, "index", mediaType="application/vnd.oci.image.index.v1+json", manifests=[{"digest": first}])
    world.deploy()
    assert (answer(world)["digest"], checked(world)) == (first, [])
    push(world, "second")
    assert checked(world) == ["stale_image"]


def test_a_prefix_is_watched_unless_it_is_a_multi_model_one(world):
    upload(world, None, key="llm/weights")
    source = {"S3Uri": "s3://models/llm/", "S3DataType": "S3Prefix", "CompressionType": "None"}
    one = {"Image": IMAGE, "ModelDataSource": {"S3DataSource": source}}
    world.deploy(declaration({"ExecutionRoleArn": ROLE, "PrimaryContainer": one}))
    upload(world, None, key="llm/more")
    assert checked(world) == ["stale_artifact"]
    world.deploy(declaration(model(Mode="MultiModel", ModelDataUrl="s3://models/llm/")))
    upload(world, None, key="llm/yet-more")
    assert checked(world) == []


def test_a_denied_read_is_unwatched_and_neither_opens_nor_clears_a_finding(world):
    upload(world, "v1")
    world.deploy()
    remove(world, "v1")
    deny = {"operation": "ListObjectsV2", "effect": "deny", "times": 100}
    world.fault(deny)
    assert checked(world) == []
    assert world.status()["sync"] == "in_sync"
    assert "s3://models/v1.tar.gz" in world.status()["unwatched"][0]
    world.clear_faults()
    assert checked(world) == ["stale_artifact"]
    world.fault(deny)
    assert checked(world) == ["stale_artifact"]


@slow
def test_the_hourly_check_takes_no_look_and_writes_nothing_while_nothing_changes(world):
    upload(world, "v1")
    world.deploy()
    world.advance(10 * MINUTE)
    looked = world.status()["checked_at"]
    world.forget_the_past()
    world.advance(55 * MINUTE)
    assert len([call for call in world.box.calls if call.operation == "ListObjectsV2"]) == 1
    assert world.status()["checked_at"] == looked


def listings(world):
    return [call for call in world.box.calls if call.operation == "ListObjectsV2" and call.function]


@slow
@pytest.mark.parametrize("count", [3, 12])
def test_the_hourly_check_lists_neighbours_together_and_finds_the_one_that_changed(world, count):
    for n in range(count):
        upload(world, f"m-{n}")
    document = build(world, count, groups=0)
    until_in_sync(world)
    world.declare(document)
    world.advance(10 * MINUTE)
    looked = world.status()["checked_at"]
    world.forget_the_past()
    world.advance(55 * MINUTE)
    assert (len(listings(world)), world.status()["checked_at"]) == (1, looked)
    upload(world, "m-1", "second")
    remove(world, "m-2")
    world.advance(HOUR)
    assert world.kinds() == 2 * ["stale_artifact"]
    upload(world, "m-1")
    world.advance(HOUR)
    assert ["m-2.tar.gz was deleted" in one["message"] for one in world.status()["findings"]] == [True]


@slow
def test_neighbours_that_lie_pages_apart_or_may_not_be_listed_together_are_still_checked(world):
    for label in ("a", "b", "c"):
        upload(world, label)
    for n in range(1100):
        world.box.client("s3").put_object(Bucket="models", Key=f"b/{n}", Body=b"")
    variants = [variant(label, label) for label in "abc"]
    world.deploy(declaration(models={label: model(label) for label in "abc"}, variants=variants))
    upload(world, "c", "second")
    world.advance(HOUR)
    assert [one["path"] for one in world.status()["findings"]] == ["Models.c.Artifact"]
    upload(world, "a", "second")
    world.fault({"operation": "ListObjectsV2", "effect": "deny", "times": 1})
    world.advance(HOUR)
    assert world.kinds() == 2 * ["stale_artifact"]


@slow
@pytest.mark.parametrize("spoilt", ["artifact", "tag", None])
def test_a_rollback_that_had_to_wait_does_not_load_what_changed_meanwhile(world, spoilt):
    push(world, "first")
    for label in ("v1", "v2"):
        upload(world, label)
    world.deploy(declaration(model("v1")))
    world.declare(declaration(model("v2")))
    world.advance(MINUTE)
    world.post("rollback")
    if spoilt:
        upload(world, "v1", "second") if spoilt == "artifact" else push(world, "second")
    world.settle()
    # An image can still be named by the digest that served.
    assert world.serves() == ("v2" if spoilt == "artifact" else "v1")
    assert bool(world.alerts("cannot go back for now")) == (spoilt == "artifact")
    world.advance(20 * MINUTE)
    assert world.serves() == ("v2" if spoilt == "artifact" else "v1")


def large_with_artifacts(world, count, **policy):
    for n in range(count):
        upload(world, f"m-{n}")
    document = build(world, count, groups=0)
    until_in_sync(world)
    world.declare(document | {"Policy": policy})
    world.advance(2 * MINUTE)


@slow
def test_a_check_of_a_large_endpoint_reads_its_artifacts_afresh_and_together(world):
    large_with_artifacts(world, 45)
    upload(world, "m-44", "second")
    world.forget_the_past()
    assert [one["kind"] for one in world.post("check", 200)["findings"]] == ["stale_artifact"]
    assert len(listings(world)) == 1


@slow
@pytest.mark.parametrize("overwritten", [True, False])
@pytest.mark.parametrize("frozen", [True, False])
def test_a_heal_of_a_large_endpoint_reads_its_artifacts_before_it_starts(world, overwritten, frozen):
    large_with_artifacts(world, 10, OnDrift="heal")
    first = answer(world, InferenceComponentName="c3")["etag"]
    if frozen:
        world.call("PUT", "/endpoints/churn/freeze", {"reason": "sale", "seconds": 3 * MINUTE})
        world.sm.delete_model(ModelName="m-3")
        world.create_model("m-3", Environment={"LEVEL": "2"})
        world.advance(2 * MINUTE)
    if overwritten:
        upload(world, "m-3", "second")
    if not frozen:
        world.sm.delete_model(ModelName="m-3")
        world.create_model("m-3", Environment={"LEVEL": "2"})
    world.advance(20 * MINUTE)
    assert answer(world, InferenceComponentName="c3")["etag"] == first
    assert (bool(world.alerts("Healing waits")), world.kinds() == []) == (overwritten, not overwritten)


@slow
def test_a_heal_of_other_drift_does_not_load_what_nobody_approved(world):
    first = upload(world, "v1")
    upload(world, "other")
    world.deploy(declaration(OnDrift="heal"))
    upload(world, "v1", "second")
    world.replace_config("other")
    world.advance(20 * MINUTE)
    assert answer(world)["etag"] == first
    assert world.alerts("Healing waits")


@slow
@pytest.mark.parametrize(
    "spoil", [remove, pytest.param(lambda w, label: upload(w, label, "new"), marks=slow)]
)
def test_a_rollback_passes_over_a_revision_whose_artifact_has_changed(world, spoil):
    for label in ("v1", "v2", "v3"):
        upload(world, label)
    world.deploy()
    world.release("v2", "v3")
    spoil(world, "v2")
    run(world, "rollback")
    assert world.serves() == "v1"
    assert "the artifact s3://models/v2.tar.gz" in json.dumps(world.listed("history"))
    assert len(world.alerts("the artifact s3://models/v2.tar.gz")) == 1


@slow
@pytest.mark.parametrize("effect", ["deny", "error"])
def test_a_read_that_fails_does_not_stop_a_rollback(world, effect):
    world.deploy()
    world.release("v2")
    for operation in ("ListObjectsV2", "DescribeImages"):
        world.fault({"operation": operation, "effect": effect, "times": 1000})
    run(world, "rollback")
    assert world.serves() == "v1"


def test_a_rollback_uses_the_recorded_digest_of_a_tag_that_has_moved(world):
    first = push(world, "first")
    world.deploy(declaration(model("v1")))
    push(world, "second")
    world.deploy(declaration(model("v2")))
    run(world, "rollback")
    assert (world.serves(), answer(world)["digest"]) == ("v1", first)
    assert world.status()["sync"] == "in_sync"


def test_a_moved_tag_does_not_hide_a_rewritten_artifact_from_a_rollback(world):
    push(world, "first")
    upload(world, "v1")
    upload(world, "v2")
    world.deploy(declaration(model("v1")))
    run(world, "rollouts", models={"main": {"ModelDataUrl": artifact("v2")}})
    upload(world, "v1", "second")
    push(world, "second")
    assert "v1.tar.gz was rewritten" in world.post("rollback", 409)["error"]["message"]


@slow
def test_a_moved_tag_does_not_let_a_rollback_return_to_what_was_rolled_back(world):
    push(world, "first")
    world.deploy(declaration(model("v1")))
    run(world, "rollouts", models={"main": {"ModelDataUrl": artifact("v2")}})
    run(world, "rollback")
    push(world, "second")
    assert "is bad, since rollout 3" in world.post("rollback", 409)["error"]["message"]


def test_a_failed_move_to_an_owners_config_does_not_go_back_to_a_rewritten_artifact(world):
    upload(world, "old")
    upload(world, "new")
    world.build()
    world.declare(config_led(Verify={"Invoke": [{"Body": "1", "ExpectMatch": "old"}]}))
    world.advance(MINUTE)
    upload(world, "old", "second")
    world.create_model("new")
    world.create_config("next", [variant("a", "new")])
    run(world, "rollouts", config="next")
    assert (world.listed("rollouts")[0]["status"], world.serves()) == ("failed", "new")
    assert world.alerts("old.tar.gz was rewritten")
    world.advance(10 * MINUTE)
    assert (world.serves(), world.writes().count("UpdateEndpoint")) == ("new", 1)


@slow
def test_a_failed_verification_goes_back_to_the_recorded_digest(world):
    first, verify = push(world, "first"), {"Invoke": [{"Body": "1", "ExpectMatch": "v1.tar"}]}
    world.deploy(declaration(model("v1"), Verify=verify))
    push(world, "second")
    world.deploy(declaration(model("v2"), Verify=verify))
    assert (world.serves(), answer(world)["digest"]) == ("v1", first)
    assert world.stays_quiet()


def test_a_package_that_is_created_again_under_its_arn_is_a_finding(deployed):
    world = deployed
    world.fault({"events": "drop"})
    world.sm.delete_model_package(
        ModelPackageName="arn:aws:sagemaker:us-east-1:123456789012:model-package/churn/1"
    )
    world.sm.delete_model_package_group(ModelPackageGroupName="churn")
    world.sm.create_model_package_group(ModelPackageGroupName="churn")
    world.register("other")
    world.advance(6 * MINUTE)
    assert world.kinds() == ["stale_artifact"]
    run(world, "rollouts", restart=True)
    assert world.serves() == "other"
    assert world.kinds() == []


@pytest.mark.parametrize("watched_first", [0, pytest.param(6 * MINUTE, marks=slow)])
def test_declared_tags_are_compared_with_aws_and_set(world, watched_first):
    world.fault({"events": "drop"})
    world.build(tags=[{"Key": "theirs", "Value": "1"}])
    world.advance(watched_first)
    world.deploy(declaration(model("old"), blocks={"Tags": {"team": "growth"}}))
    assert world.tags("endpoint", "churn") == {"theirs": "1", "team": "growth"}
    world.sm.delete_tags(ResourceArn=world.endpoint()["EndpointArn"], TagKeys=["team"])
    assert checked(world) == ["changed"]
    run(world, "rollouts")
    assert world.tags("endpoint", "churn") == {"theirs": "1", "team": "growth"}
    assert world.kinds() == []


@slow
def test_a_failed_verification_says_why_it_cannot_go_back(world):
    upload(world, "v1")
    upload(world, "v2")
    world.deploy(declaration(model("v1"), Verify={"Invoke": [{"Body": "1", "ExpectMatch": "v1.tar"}]}))
    remove(world, "v1")
    run(world, "rollouts", models={"main": {"ModelDataUrl": artifact("v2")}})
    assert world.alerts("the artifact s3://models/v1.tar.gz is gone")


@slow
def test_a_rejection_passes_over_a_version_whose_artifact_has_changed(world):
    for label in ("v1", "v2", "v3"):
        upload(world, label)
    world.deploy(declaration(OnRejection="rollback"))
    world.release("v2", "v3")
    upload(world, "v2", "second")
    world.set_approval(3, "Rejected")
    world.settle()
    assert (world.serves(), len(world.alerts("churn/2 was passed over")) > 0) == ("v1", True)
    assert world.stays_quiet(10 * MINUTE)
    world.release("v3")
    assert world.serves() == "v3"


@slow
def test_a_rejection_with_nothing_good_to_go_back_to_does_not_take_a_rewritten_version(world):
    for label in ("v1", "v2"):
        upload(world, label)
    world.deploy(declaration(OnRejection="rollback"))
    world.release("v2")
    upload(world, "v1", "second")
    world.forget_the_past()
    world.set_approval(2, "Rejected")
    world.advance(20 * MINUTE)
    assert (world.serves(), world.writes(), world.kinds()) == ("v2", [], ["rejected_version"])
    assert len(world.alerts("rejected_version")) == 1


@pytest.mark.parametrize("empty_pages", [False, True])
def test_a_folder_is_found_behind_a_neighbour_that_sorts_before_it(world, empty_pages):
    upload(world, "v1")
    upload(world, None, key="adapters/fr/weights")
    french = adapter("chat", "")
    french["Specification"]["Container"]["ArtifactUrl"] = "s3://models/adapters/fr"
    world.deploy(hosting({"chat": component(), "french": french}))
    upload(world, None, key="adapters/fr-v2/weights")
    world.fault({"empty_pages": empty_pages})
    assert checked(world) == []
    upload(world, None, "second", key="adapters/fr/weights")
    assert checked(world) == ["stale_artifact"]


@pytest.mark.parametrize("operation", ["ListObjectsV2", "DescribeImages"])
def test_no_error_in_reading_a_source_ends_a_look_or_a_rollback(world, monkeypatch, operation):
    push(world, "first")
    upload(world, "v1")
    upload(world, "v2")
    world.deploy()
    world.release("v2")
    write = Client.write

    def broken(client, called, **params):
        return {}["documentation"] if called == operation else write(client, called, **params)

    monkeypatch.setattr(Client, "write", broken)
    assert checked(world) == []
    assert "KeyError" in world.status()["unwatched"][0]
    run(world, "rollback")
    assert world.serves() == "v1"


def test_under_kms_both_ways_that_the_finding_advises_clear_it(world):
    s3, place = world.box.client("s3"), {"Bucket": "models", "Key": "v1.tar.gz"}
    s3.create_bucket(Bucket="models")
    s3.put_bucket_versioning(Bucket="models", VersioningConfiguration={"Status": "Enabled"})

    def put(content):
        world.advance(2)
        return s3.put_object(**place, Body=content, ServerSideEncryption="aws:kms")["VersionId"]

    put(b"approved")
    world.deploy()
    newer = [put(b"other"), put(b"approved")]
    assert checked(world) == ["stale_artifact"]
    assert "delete the newer versions" in world.status()["findings"][0]["message"]
    for version in newer:
        s3.delete_object(**place, VersionId=version)
    assert checked(world) == []
    put(b"approved")
    assert checked(world) == ["stale_artifact"]
    run(world, "rollouts", restart=True)
    assert checked(world) == []


def test_an_https_address_names_its_key_in_percent_encoding(world):
    upload(world, "e n")
    world.deploy(declaration(model(ModelDataUrl="https://models.s3.amazonaws.com/e%20n.tar.gz")))
    assert checked(world) == []
    upload(world, "e n", "second")
    assert checked(world) == ["stale_artifact"]
