"""Finding idle endpoints, and taking one down."""

import subprocess
from pathlib import Path

import pytest

from tests.scenarios.test_monitors import monitored
from tests.world import (
    HOUR,
    MINUTE,
    ROLLOUT,
    adapter,
    component,
    config_led,
    declaration,
    hosting,
    model,
    variant,
)

SAVED = Path("churn.retired.yaml")


@pytest.fixture(autouse=True)
def in_a_fresh_folder(write):
    pass


def endpoints(world):
    return [one["EndpointName"] for one in world.sm.list_endpoints()["Endpoints"]]


def send_traffic(world, name="churn", minutes=10):
    world.fault({"traffic": {"endpoint": name, "per_minute": 60}})
    world.advance(minutes * MINUTE)
    world.fault({"traffic": {"endpoint": name, "per_minute": 0}})
    world.advance(3 * MINUTE)


class TestUsage:
    def test_idle_endpoints_come_first_and_no_data_is_not_idle(self, cli, world):
        world.build("busy", [variant("a", "busy-old", 2), variant("b", "busy-old", kind="ml.c5.large")])
        world.build("idle")
        world.deploy(hosting({"chat": component()}) | {"EndpointName": "hosted"})
        send_traffic(world, "busy")
        items = cli("scan --usage --json").json["items"]
        assert [(one["endpoint"], one["invocations"]) for one in items[:2]] == [("idle", 0), ("hosted", None)]
        assert items[2]["invocations"] == pytest.approx(600, rel=0.2)
        assert items[2]["capacity"] == {"ml.m5.large": 2, "ml.c5.large": 1}
        assert "not known" in cli("scan --usage").out

    @pytest.mark.slow
    def test_an_asynchronous_endpoint_and_components_are_counted_by_their_own_metrics(self, cli, world):
        world.build("queued", AsyncInferenceConfig={"OutputConfig": {"S3OutputPath": "s3://out/"}})
        world.deploy(hosting({"chat": component()}))
        for name in ("queued", "churn"):
            send_traffic(world, name)
        counts = [one["invocations"] for one in cli("scan --usage --json").json["items"]]
        assert counts == pytest.approx([600, 600], rel=0.2)


@pytest.mark.slow
def test_it_takes_everything_down_and_its_file_brings_everything_back(cli, world):
    world.deploy(monitored())
    world.autoscale(1, 3)
    world.advance(5 * MINUTE)
    before, configs = (world.all_scaling(), world.schedules()), world.configs()
    world.forget_the_past()

    assert cli("retire churn --yes").code == 0
    assert (endpoints(world), world.all_scaling(), world.schedules(), world.configs()) == (
        [],
        {},
        {},
        configs,
    )
    world.advance(10 * MINUTE)
    assert (world.writes(), world.alerts("Drift"), SAVED.stat().st_mode & 0o077) == ([], [], 0)
    assert "There is no declaration" in cli("validate .").err

    assert cli(f"apply {SAVED} --yes").code == 0
    world.advance(5 * MINUTE)
    assert (world.serves(), (world.all_scaling(), world.schedules())) == ("v1", before)
    world.release("v2")
    assert world.serves() == "v2"


@pytest.mark.slow
def test_after_a_rollback_the_file_has_what_served(cli, deployed):
    deployed.release("v2")
    deployed.post("rollback")
    deployed.advance(ROLLOUT)
    assert "main comes back fixed at version 1" in cli("retire churn --yes").out
    assert (cli(f"apply {SAVED} --yes").code, deployed.serves()) == (0, "v1")


def test_run_again_after_an_interruption_it_finishes_and_keeps_the_first_file(cli, world):
    world.deploy(hosting({"chat": component(), "tuned": adapter("chat", "lora")}, {"main": model()}))

    def interrupt(call):
        if call.operation == "DeleteInferenceComponent":
            world.box.on_call.remove(interrupt)
            raise KeyboardInterrupt

    world.box.on_call.append(interrupt)
    assert "Run this again" in cli("retire churn --yes --force").err
    saved = SAVED.read_text()
    assert cli("retire churn --yes").code == cli("retire churn --yes").code == 0
    assert (endpoints(world), world.components(), SAVED.read_text()) == ([], {}, saved)
    assert "tuned" in saved


@pytest.mark.slow
def test_it_waits_for_a_rollout_and_leaves_no_scaling_behind(cli, deployed):
    deployed.autoscale()
    deployed.declare(declaration(variants=[variant(kind="ml.c5.large")]))
    deployed.until_called("UpdateEndpoint")
    assert cli("retire churn --yes").code == 0
    deployed.advance(HOUR)
    assert (endpoints(deployed), deployed.all_scaling(), deployed.alerts("detached")) == ([], {}, [])


OBJECTIONS = {
    "in the last day": lambda world: (world.build(), send_traffic(world)),
    "cannot be read": lambda world: world.deploy(hosting({"chat": component()})),
    "Terraform seems to own it": lambda world: world.build(tags=[{"Key": "terraform", "Value": "true"}]),
    "is stale": lambda world: (world.build(), world.replace_config("new"), world.advance(5 * MINUTE)),
    "It is frozen: launch": lambda world: (
        world.build(),
        world.call("PUT", "/freeze", {"reason": "launch"}),
    ),
    "config-led": lambda world: (world.build(), world.declare(config_led())),
    "Policy.After of live": lambda world: (
        world.build(),
        world.declare(declaration(name="live", After={"EndpointName": "churn"})),
    ),
}


@pytest.mark.parametrize("words", OBJECTIONS)
def test_only_force_overrides_an_objection(cli, world, words):
    OBJECTIONS[words](world)
    refused = cli("retire churn --yes")
    assert (refused.code, words in refused.err, endpoints(world), SAVED.exists()) == (
        1,
        True,
        ["churn"],
        False,
    )
    plan = cli("retire churn --dry-run --json").json
    assert (plan["error"]["code"], plan["steps"][-1]) == ("in_use", "Delete the endpoint churn")
    assert (cli("retire churn --yes --force").code, endpoints(world)) == (0, [])


def test_a_dry_run_a_no_and_a_file_in_the_way_change_nothing(cli, deployed, monkeypatch):
    assert "Delete the endpoint churn" in cli("retire churn --dry-run").out
    monkeypatch.setattr("typer.confirm", lambda *_, **__: False)
    assert (cli("retire churn").code, SAVED.exists()) == (1, False)
    SAVED.write_text("mine")
    assert "is about something else" in cli("retire churn --yes").err
    assert (deployed.serves(), deployed.status()["declared"], SAVED.read_text()) == ("v1", True, "mine")


def test_a_name_that_is_not_there_is_an_error(cli, world):
    assert "There is no endpoint named chrun in account" in cli("retire chrun --yes").err


@pytest.mark.parametrize(
    ("tags", "config", "owner"),
    [
        ({}, "terraform-20260105100000000000000001", "Terraform"),
        ({"Provisioner": "OpenTofu"}, "mine", "OpenTofu"),
        ({"services.k8s.aws/namespace": "ml"}, "mine", "Kubernetes ml"),
        ({"managed_by": "argo"}, "mine", "argo"),
        ({"Terraform": "false", "ManagedBy": "sagekeeper"}, "mine", None),
    ],
)
def test_scan_adopt_and_retire_agree_on_the_owner(cli, world, tags, config, owner):
    world.create_model("old")
    world.create_config(config, [variant("a", "old")])
    tags = [{"Key": key, "Value": value} for key, value in tags.items()]
    world.sm.create_endpoint(EndpointName="churn", EndpointConfigName=config, Tags=tags)
    world.advance(ROLLOUT + 5 * MINUTE)
    for command in ("adopt churn", "retire churn --dry-run"):
        said = cli(command).err
        assert f"{owner} seems to own it" in said if owner else "own" not in said, command
    assert cli("scan churn --json").json["items"][0]["owner"] == owner


def test_another_endpoints_file_is_not_taken_for_its_own(cli, world):
    world.build()
    assert cli("retire churn --yes --save kept.yaml").code == 0
    assert "There is no endpoint named other" in cli("retire other --yes --save kept.yaml").err
    world.declare(declaration(name="other"))
    assert "is about something else" in cli("retire other --yes --save kept.yaml").err
    assert world.status("other")["declared"]


@pytest.mark.slow
def test_it_refuses_when_a_pin_serves_and_only_the_declaration_can_be_saved(cli, deployed):
    deployed.release("v2")
    deployed.post("rollback")
    deployed.advance(ROLLOUT)
    deployed.sm.delete_endpoint_config(EndpointConfigName=deployed.config_name())
    assert "would not bring back what serves" in cli("retire churn --yes").err
    assert endpoints(deployed) == ["churn"]


@pytest.mark.parametrize("save", ["churn.retired.yaml", "old [1]*.yaml"])
def test_git_does_not_take_a_file_with_secrets(cli, world, save):
    subprocess.run(["git", "init", "-q"], check=True)
    Path("kept.yaml").touch()
    world.deploy(declaration(model(Environment={"PGPASSWORD": "hunter22"})))
    assert cli(f"retire churn --yes --force --save '{save}'").code == 0
    listed = subprocess.check_output(["git", "status", "--porcelain"], text=True)
    assert ("hunter22" in Path(save).read_text(), listed) == (True, "?? kept.yaml\n")


@pytest.mark.parametrize("gate", [{"OnApproval": "hold"}, {"After": {"EndpointName": "staging"}}])
def test_an_endpoint_comes_back_with_its_gates_its_tracking_and_all_its_tags(cli, deployed, gate):
    deployed.declare(declaration(**gate))
    deployed.sm.add_tags(
        ResourceArn=deployed.endpoint()["EndpointArn"], Tags=[{"Key": "team", "Value": "risk"}]
    )
    deployed.release("v2")
    assert cli("retire churn --yes --force").code == cli(f"apply {SAVED} --yes").code == 0
    deployed.release("v3")
    assert (deployed.serves(), deployed.tags("endpoint", "churn")["team"]) == ("v1", "risk")
    assert "churn/3" in deployed.status()["waiting_reason"]
