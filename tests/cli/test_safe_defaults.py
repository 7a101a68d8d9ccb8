"""With no option given, nothing is leaked or lost, and the exit status tells the truth."""

import time
from pathlib import Path

import pytest
import yaml

from sagekeeper.cli.commit import commit_in
from tests.world import MINUTE, ROLLOUT, declaration, model, two_variants, variant

SECRETS = {
    "PGPASSWORD": "pg-word",
    "DB_PASS": "db-word",
    "PIN": "48151623",
    "DSN": "host=db password=dsn-word",
}


def test_an_adopted_file_holds_no_secret_and_deploys_with_them_all(cli, world, write):
    environment = SECRETS | {"HF_TASK": "summarization"}
    world.create_model("theirs", "old", Environment=environment)
    world.build(variants=[variant("a", "theirs")])
    adopted = cli("adopt churn --out endpoints")
    text = Path("endpoints/churn.yaml").read_text()
    assert [value for value in environment.values() if value in text + adopted.out + adopted.err] == [
        "summarization"
    ]
    assert (
        environment.items()
        <= cli("adopt churn --json")
        .json["items"][0]["Models"]["main"]["PrimaryContainer"]["Environment"]
        .items()
    )

    write(text := text.replace("Mode: observe", "Mode: manage"))
    assert (cli("apply churn.yaml --yes").code, cli("plan churn.yaml").code, world.writes()) == (0, 0, [])
    assert cli(f"apply {write(text.replace('old.tar', 'new.tar'))} --yes").code == 0
    container = world.sm.describe_model(ModelName=world.model_name())["PrimaryContainer"]
    assert (world.serves(), container["Environment"]) == ("new", environment)


def test_a_viewer_still_gets_a_plan_of_a_file_with_secrets(offline, world, write):
    def as_viewer(method, path, body, headers):
        reply = None if "/declaration" in path else world.box.api(method, path, body, headers)
        return (reply.status, reply.body) if reply else (403, b'{"Message": "not authorized"}')

    document = declaration(model(Environment=SECRETS))
    world.deploy(document)
    result = offline(f"plan {write(document)} --markdown", transport=as_viewer)
    assert (result.code, "were not compared" in result.out) == (0, True)


@pytest.mark.parametrize(("typed", "code"), [("${env:TOKEN}", 1), ("${env:TOKEN:-}", 0)])
def test_an_empty_variable_is_a_fault_unless_that_is_meant(offline, write, monkeypatch, typed, code):
    monkeypatch.setenv("TOKEN", "")
    assert offline(f"validate {write(declaration(model(Environment={'TOKEN': typed})))}").code == code


_TO_ZERO = {
    "ScheduledActionName": "night",
    "Schedule": "cron(0 2 * * ? *)",
    "ScalableTargetAction": {"MinCapacity": 0},
}
_SERVERLESS = {
    "VariantName": "a",
    "ModelName": "main",
    "ServerlessConfig": {"MemorySizeInMB": 1500, "MaxConcurrency": 1},
}


@pytest.mark.parametrize(
    ("document", "said"),
    [
        (declaration(variants=[_SERVERLESS]), "multiple of 1024"),
        (
            declaration(
                blocks={
                    "AutoScaling": [
                        {
                            "VariantName": "a",
                            "MinCapacity": 1,
                            "MaxCapacity": 2,
                            "ScheduledActions": [_TO_ZERO],
                        }
                    ]
                }
            ),
            "at least 1",
        ),
    ],
)
def test_validate_fails_on_what_aws_will_refuse(offline, write, document, said):
    result = offline(f"validate {write(document)}")
    assert (result.code, said in result.err, result.out) == (1, True, "")


@pytest.mark.parametrize("aliases", [10, 0])
def test_a_huge_file_gets_a_quick_and_short_refusal(offline, write, aliases):
    keys = "".join(f"  k{number}: 1\n" for number in range(50_000))
    file, began = write(f"- &a\n{keys}" + "- *a\n" * aliases), time.process_time()
    result = offline(f"validate {file}")
    assert (result.code, len(result.err) < 10_000) == (1, True)
    assert time.process_time() - began < 5


def test_apply_answers_for_what_it_changed(cli, world, write, monkeypatch):
    monkeypatch.setenv("GITHUB_SHA", "abc123")
    world.deploy()
    world.deploy(declaration(model(), name="other"))
    world.release("broken")
    world.settle()
    write(declaration(), "all/churn.yaml")
    write(declaration(model("v2"), name="other"), "all/other.yaml")
    result = cli("apply all --yes")
    assert (result.code, "churn needs attention" in result.err) == (0, True)
    assert "abc123" in world.status("other")["rollout"]["reason"]

    cli("freeze --reason sale")
    write(declaration(model("v3"), name="other"), "all/other.yaml")
    assert cli("apply all --yes").code == 2
    write(declaration(model("v3"), [variant(count=2)], name="other"), "all/other.yaml")
    assert cli("apply all --yes --despite-freeze --reason load").code == 0
    assert (world.serves(name="other"), world.live("CurrentInstanceCount", "other")) == ("v2", {"a": 2})


def test_apply_is_refused_with_the_new_plan_if_that_changes_while_it_asks(cli, deployed, write, monkeypatch):
    monkeypatch.setattr("typer.confirm", lambda *_, **__: bool(deployed.register("v2")))
    result = cli(f"apply {write(declaration(variants=[variant(count=2)]))}")
    assert (result.code, "churn/1 → churn/2" in result.out.partition("This is the plan now")[2]) == (1, True)
    assert deployed.call("GET", "/endpoints/churn/declaration") == declaration()


@pytest.mark.parametrize(
    ("environ", "reason"),
    [
        ({}, None),
        ({"GIT_COMMIT": "abc"}, "Commit abc"),
        ({"CI_COMMIT_SHA": "abc"}, "Commit abc"),
        (
            {"GITHUB_SHA": "abc", "GITHUB_SERVER_URL": "https://git.example", "GITHUB_REPOSITORY": "ml/x"},
            "Commit https://git.example/ml/x/commit/abc",
        ),
    ],
)
def test_in_a_pipeline_the_reason_is_the_commit(environ, reason):
    assert commit_in(environ) == reason


def test_adopting_everything_leaves_another_tool_its_config(cli, world):
    world.build(tags=[{"Key": "ManagedBy", "Value": "terraform"}])
    world.build("mine")
    assert ["EndpointConfig" in one for one in cli("adopt --all --json").json["items"]] == [False, True]


def test_a_retired_endpoint_stays_retired_until_its_saved_file_is_applied(cli, deployed, write):
    write(declaration(), "all/churn.yaml")
    assert cli("retire churn --yes --force").code == 0
    assert "was retired" in cli("apply all --yes").err
    deployed.advance(ROLLOUT)
    assert deployed.sm.list_endpoints()["Endpoints"] == []
    assert (cli("apply churn.retired.yaml --yes").code, deployed.serves()) == (0, "v1")


@pytest.mark.parametrize(
    "kept", [0, 20, 200, None], ids=["empty", "in the heading", "cut short", "whole but old"]
)
def test_a_file_from_an_earlier_attempt_is_checked_against_what_serves(cli, world, write, monkeypatch, kept):
    def interrupted(*_):
        raise KeyboardInterrupt

    world.build()
    with monkeypatch.context() as patch:
        patch.setattr("sagekeeper.cli.retiring.retirement.take_down", interrupted)
        assert cli("retire churn --yes --force").code == 1
    file = Path("churn.retired.yaml")
    file.write_bytes(file.read_bytes()[:kept])
    world.move_by_hand("new")
    world.advance(ROLLOUT)
    assert cli("retire churn --yes --force").code == 0
    assert yaml.safe_load(file.read_text())["Models"] == {"main": model("new")}
    assert (file.stat().st_mode & 0o777, [one.name for one in Path().iterdir()]) == (0o600, [file.name])


@pytest.mark.slow
def test_the_saved_file_keeps_tracking_and_not_the_minimum_that_a_ramp_raised(cli, world, write):
    document = two_variants()
    document["EndpointConfig"]["ProductionVariants"][0]["InitialInstanceCount"] = 6
    world.deploy(document)
    world.autoscale(1, 10, "b")
    world.post("rollouts", ramp={"variant": "b", "steps": [50, 100]})
    world.until(lambda: world.limits()[0] > 1, 30, 10 * MINUTE)
    assert cli("retire churn --yes --force").code == 0
    saved = yaml.safe_load(Path("churn.retired.yaml").read_text())
    assert saved["AutoScaling"][0]["MinCapacity"] == 1
    assert any("Track" in one for one in saved["Models"].values())


def adopted_with_a_secret(cli, world, write, mode="manage"):
    world.create_model("theirs", "old", Environment={"TOKEN": "first"})
    world.build(variants=[variant("a", "theirs")])
    text = cli("adopt churn").out.replace("Mode: observe", f"Mode: {mode}")
    assert cli(f"apply {write(text, 'all/churn.yaml')} --yes").code == 0
    return text


def rotate_by_hand(world):
    world.create_model("rotated", "old", Environment={"TOKEN": "second"})
    world.create_config("rotated", [variant("a", "rotated")])
    world.sm.update_endpoint(EndpointName="churn", EndpointConfigName="rotated")
    world.advance(ROLLOUT)


def test_a_secret_that_its_owner_rotated_while_it_was_observed_is_not_put_back(cli, world, write):
    text = adopted_with_a_secret(cli, world, write, "observe")
    rotate_by_hand(world)
    assert cli(f"apply {write(text.replace('Mode: observe', 'Mode: manage'))} --yes").code == 0
    assert (world.model_name(), world.writes()) == ("rotated", [])


def test_a_pipelines_log_gets_no_line_that_a_container_wrote(cli, deployed, write, monkeypatch):
    monkeypatch.setenv("GITHUB_SHA", "abc123")
    result = cli(f"apply {write(declaration(model('broken')))} --yes")
    assert (result.code, "RuntimeError" in result.out, "sagekeeper logs churn" in result.out) == (
        1,
        False,
        True,
    )


@pytest.mark.parametrize("key", ["main", "renamed"])
def test_an_edit_does_not_put_back_a_secret_that_was_rotated_by_hand(cli, world, write, key):
    text = adopted_with_a_secret(cli, world, write).replace("main", key)
    cli(f"apply {write(text)} --yes")
    rotate_by_hand(world)
    assert cli(f"apply {write(text.replace('ml.m5', 'ml.c5'))} --yes").code == 0
    served = world.sm.describe_model(ModelName=world.model_name())
    assert served["PrimaryContainer"]["Environment"] == {"TOKEN": "second"}


def test_a_retired_endpoints_placeholders_do_not_stop_its_folder(cli, world, write):
    adopted_with_a_secret(cli, world, write)
    assert cli("retire churn --yes --force").code == 0
    write(declaration(model(), name="other"), "all/other.yaml")
    result = cli("apply all --yes")
    assert (result.code, "was retired" in result.err, world.serves(name="other")) == (0, True, "v1")


@pytest.mark.parametrize("text", ["(hidden)", "(As Deployed)", "(as deployed) "])
def test_what_only_looks_like_the_placeholder_overwrites_no_secret(cli, write, text):
    result = cli(f"plan {write(declaration(model(Environment={'TOKEN': text})))}")
    assert (result.code, "write (as deployed)" in result.err) == (1, True)


def test_a_fault_in_a_pattern_quotes_none_of_it(offline, write):
    result = offline(
        f"validate {write(declaration(Verify={'Invoke': [{'Body': '1', 'ExpectMatch': '(?P<s3cr-et>)'}]}))}"
    )
    assert (result.code, "s3cr" in result.err, "at character 5" in result.err) == (1, False, True)
