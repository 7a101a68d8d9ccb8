"""Why a rollout failed, and what `scan` and `doctor` say of artifacts and images."""

import json

import pytest
from botocore.exceptions import ClientError

from tests.scenarios.test_sources import push
from tests.world import adapter, component, declaration, hosting, model

CRASH = "RuntimeError: the model could not be loaded"


def test_a_followed_rollout_prints_the_failing_lines_and_slack_gets_only_a_link(world, cli):
    world.deploy(declaration(model()))
    followed = cli("rollout churn --artifact main=s3://models/broken.tar.gz")
    assert followed.code == 1
    assert CRASH in followed.out
    assert "Listening" not in followed.out
    world.advance(10)
    [alert] = [json.dumps(payload) for payload in world.box.slack if "Cause: health check" in payload["text"]]
    assert "log-group/$252Faws$252Fsagemaker$252FEndpoints$252Fchurn|Logs" in alert
    assert CRASH not in json.dumps(world.box.slack)
    [stream] = cli("logs churn --lines 1 --json").json["items"]
    assert stream["lines"] == [CRASH]


@pytest.mark.slow
def test_an_adapter_that_fails_is_looked_up_in_the_log_of_its_base(world, cli):
    world.deploy(hosting({"chat": component(), "other": component(), "lora": adapter("chat", "one")}))
    world.deploy(hosting({"chat": component(), "other": component(), "lora": adapter("chat", "broken")}))
    assert world.status()["rollout"]["log_group"] == "/aws/sagemaker/InferenceComponents/chat"
    [stream] = cli("logs churn --json").json["items"]
    assert stream["lines"][-1] == CRASH


@pytest.mark.slow
def test_of_many_components_those_that_started_last_are_shown(world, cli):
    components = {f"c{n}": component() for n in range(5)}
    world.deploy(hosting(components, {"main": model()}, kind="ml.g5.48xlarge"))
    models = {"main": model(), "new": model("v2")}
    world.deploy(hosting(components | {"c1": component("new")}, models, kind="ml.g5.48xlarge"))
    groups = [one["group"].rpartition("/")[2] for one in cli("logs churn --json").json["items"]]
    assert (groups[0], len(groups)) == ("c1", 5)
    shown = cli("logs churn").out
    assert (shown.count("started"), "2 more" in shown) == (3, True)
    unknown = cli("logs churn --component nope")
    assert (unknown.code, "no component named nope" in unknown.err) == (1, True)


@pytest.mark.slow
def test_an_image_that_is_missing_is_named_as_the_cause(world, cli):
    push(world, "first")
    world.deploy(declaration(model()))
    followed = cli("rollout churn --image main=123456789012.dkr.ecr.us-east-1.amazonaws.com/churn:typo")
    assert "Cause: image" in followed.out


def test_logs_of_an_endpoint_that_never_existed_is_an_error(cli):
    result = cli("logs nothing")
    assert result.code == 1
    assert "There is no endpoint named nothing" in result.err


def test_scan_infers_an_overwrite_and_a_moved_tag(world, cli):
    s3, place = world.box.client("s3"), {"Bucket": "models", "Key": "old.tar.gz"}
    s3.create_bucket(Bucket="models")
    s3.put_object(**place, Body=b"first")
    push(world, "first")
    world.build()
    assert cli("scan churn").code == 0
    s3.put_object(**place, Body=b"second")
    push(world, "second")
    [status] = cli("scan churn --json").json["items"]
    assert [finding["kind"] for finding in status["findings"]] == ["stale_artifact", "stale_image"]


def test_doctor_names_the_buckets_that_are_left_out(deployed, cli):
    deployed.fault({"operation": "ListObjectsV2", "effect": "deny", "times": 100})
    deployed.post("check", 200)
    assert "these buckets are unwatched: models." in cli("doctor").out


@pytest.mark.slow
def test_a_failure_is_explained_with_events_lost_and_logs_denied(world, cli):
    world.deploy(declaration(model()))
    world.fault({"events": "drop"})

    def deny(**_):
        raise ClientError({"Error": {"Code": "AccessDeniedException", "Message": "no"}}, "DescribeLogStreams")

    world.box.session.events.register("before-call.*.DescribeLogStreams", deny)
    followed = cli("rollout churn --artifact main=s3://models/broken.tar.gz")
    assert (followed.code, world.status()["rollout"]["cause"]) == (1, "health check")
    assert "ping health check" in followed.out
    denied = cli("logs churn")
    assert (denied.code, "DescribeLogStreams" in denied.err) == (1, True)
