"""Files for several accounts and regions, and commands that say where they are."""

import pytest

from sagekeeper.project import project_root
from tests.world import declaration, model

HERE, THERE = {"Account": "123456789012"}, {"Account": "222222222222", "Region": "eu-west-1"}


def test_here_applies_the_files_for_this_place_and_lists_the_rest(cli, world, write):
    write(declaration(model("dev")) | HERE, "fleet/dev.yaml")
    write(
        declaration(model("prod", Environment={"TOKEN": "${env:ONLY_IN_PRODUCTION}"})) | THERE,
        "fleet/prod.yaml",
    )
    done = cli("apply fleet --here --yes")
    assert (done.code, world.serves()) == (0, "dev")
    assert "fleet/prod.yaml: churn is for account 222222222222, eu-west-1" in done.out
    assert cli("plan fleet --here --json").json["elsewhere"][0]["account"] == "222222222222"


def test_without_the_flag_nothing_is_applied_and_the_flag_is_named(cli, world, write):
    write(declaration(model()) | HERE, "fleet/dev.yaml")
    write(declaration(model()) | THERE, "fleet/prod.yaml")
    assert cli("validate fleet").code == 0
    assert "add --here" in cli("apply fleet --yes").err
    assert world.call("GET", "/endpoints")["items"] == []


@pytest.mark.parametrize("other", [{}, HERE, {"Region": "us-east-1"}])
def test_a_name_cannot_be_used_twice_in_places_that_may_be_the_same(offline, write, other):
    write(declaration() | HERE, "fleet/a.yaml")
    write(declaration() | other, "fleet/b.yaml")
    assert "already declares" in offline("validate fleet").err


def test_a_mistyped_account_is_a_fault_and_not_somewhere_else(cli, write):
    assert "Account must match" in cli(f"plan {write(declaration() | {'Account': '12345'})} --here").err


def test_after_makes_a_cycle_only_within_one_place(offline, write):
    write(declaration(name="a", After={"EndpointName": "b"}) | HERE, "fleet/a.yaml")
    write(declaration(name="b", After={"EndpointName": "a"}) | THERE, "fleet/b.yaml")
    assert offline("validate fleet").code == 0


def test_commands_say_where_they_are(cli, write):
    for command in ("status", "scan", f"plan {write(declaration())}", "plan churn.yaml --markdown"):
        assert "account 123456789012, us-east-1" in cli(command).out, command


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({}, (1, "deploy")),
        ({"INSTANCES": ""}, (1, "deploy")),
        ({"INSTANCES": "4", "ON_APPROVAL": "hold"}, (4, "hold")),
    ],
)
def test_a_default_stands_in_for_a_variable_that_is_unset_or_empty(offline, monkeypatch, variables, expected):
    for name in ("ACCOUNT", "GROUP", "INSTANCES", "ON_APPROVAL", "STAGE"):
        monkeypatch.setenv(name, variables[name]) if name in variables else monkeypatch.delenv(
            name, raising=False
        )
    [document] = offline(f"validate {project_root() / 'examples/stages'} --json").json["items"]
    [variant] = document["EndpointConfig"]["ProductionVariants"]
    assert (variant["InitialInstanceCount"], document["Policy"]["OnApproval"]) == expected


def test_a_variable_inside_a_default_is_refused(offline, write):
    file = write(declaration(model("${env:FIRST:-${env:SECOND:-v1}}")))
    assert "has a variable inside the default of FIRST" in offline(f"validate {file}").err
