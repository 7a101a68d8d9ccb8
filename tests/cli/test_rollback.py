"""Going back from the command line, and confirming a plan that a dry run showed."""

import re

import pytest

from sagekeeper.cli.terminal import Terminal
from sagekeeper.cli.views.history import show_revisions
from tests.world import MINUTE, declaration, model, two_variants, variant


def confirmation(dry_run):
    [option] = re.findall(r"--expected-plan \S+", dry_run.out)
    return option


@pytest.mark.slow
def test_weights_go_back_in_place_and_the_model_stays(cli, world):
    world.deploy(two_variants(9, 1))
    world.release("v2")
    assert cli("rollout churn --weight a=1 --weight b=3").code == 0
    newest, earlier, *_ = cli("history churn --revisions").out.splitlines()[1:]
    assert ("a 25%, b 75%" in newest, "serving" in newest, "a 90%, b 10%" in earlier) == (True, True, True)

    world.forget_the_past()
    done = cli("rollback churn --weights")
    assert (done.code, done.out.splitlines()[0]) == (0, "Going back to the earlier weights")
    assert (world.live("CurrentWeight"), world.serves()) == ({"a": 9, "b": 1}, "v2")
    assert world.calls("UpdateEndpoint") == []


def test_a_shadows_share_is_not_taken_from_production(cli, world):
    shadow = {"ShadowProductionVariants": [variant("dark", weight=1)]}
    world.deploy(declaration(model(), [variant("a", weight=4)], config=shadow))
    assert "a 100%, dark shadow 25%" in cli("history churn --revisions").out


def test_a_revision_whose_content_is_lost_is_listed_as_unreadable(deployed, capsys):
    [revision] = deployed.listed("revisions")
    show_revisions(Terminal(), [revision, revision | {"readable": False, "weights": {}}])
    whole, lost = capsys.readouterr().out.splitlines()[1:]
    assert ("unreadable" in whole, "serving, unreadable" in lost) == (False, True)


@pytest.mark.slow
def test_a_rollback_that_would_no_longer_do_what_its_dry_run_showed_is_refused(cli, deployed):
    deployed.release("v2")
    shown = confirmation(cli("rollback churn --dry-run"))
    deployed.release("v3")
    refused = cli(f"rollback churn {shown} --json")
    assert (refused.code, refused.json["error"]["code"]) == (1, "unexpected_plan")
    assert refused.json["plan"]["changes"][0]["after"].endswith("churn/2")
    assert (deployed.stays_quiet(2 * MINUTE), deployed.serves()) == (True, "v3")

    shown = confirmation(cli("rollback churn --dry-run"))
    assert (cli(f"rollback churn {shown}").code, deployed.serves()) == (0, "v2")


@pytest.mark.slow
@pytest.mark.parametrize("line", ["rollout churn", "resume churn"])
def test_a_dry_run_is_confirmed_only_while_its_target_stands(cli, deployed, line):
    deployed.release("v2")
    assert cli("rollout churn --model main=1").code == 0
    line += " --model main=2" * line.startswith("rollout")
    shown = confirmation(cli(f"{line} --dry-run"))
    deployed.deploy(declaration(variants=[variant(kind="ml.c5.large")]))
    refused = cli(f"{line} {shown} --json")
    assert (refused.code, refused.json["error"]["code"], deployed.serves()) == (1, "unexpected_plan", "v1")

    shown = confirmation(cli(f"{line} --dry-run"))
    assert (cli(f"{line} {shown}").code, deployed.serves()) == (0, "v2")
