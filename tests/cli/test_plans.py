"""Plans as people read them, in a terminal and on a pull request."""

import pytest
from markdown_it import MarkdownIt

from sagekeeper.cli.views.changes import change_lines
from sagekeeper.cli.views.plan_markdown import as_markdown
from tests.world import declaration, model, two_variants, variant


def plan(name="churn", **fields):
    lists = dict.fromkeys(
        [
            "changes",
            "notes",
            "findings",
            "overwrites",
            "removes",
            "pinned",
            "declares",
            "warnings",
            "blocked",
        ],
        (),
    )
    nothing = dict.fromkeys(["refusal", "waiting", "waiting_reason"])
    steps = [{"action": "update_endpoint", "description": "Update the endpoint"}]
    rest = {"revision": "a", "target_revision": "b", "fleet_swaps": 1, "new_fleet": {"ml.m5.large": 1}}
    return {
        "endpoint": name,
        "declaration_changes": True,
        "steps": steps,
        **lists,
        **nothing,
        **rest,
    } | fields


def added(path, value):
    return {"path": path, "before": None, "after": value}


def test_a_plan_shows_fields_steps_fleet_scaling_and_the_drift_that_it_overwrites(cli, world, write):
    world.deploy(declaration(model()))
    world.autoscale()
    world.move_by_hand("hotfix")
    world.advance(600)
    variants = [variant(kind="ml.c5.large"), variant("b")]
    file = write(declaration(model(Environment={"TOKEN": "hunter2"}), variants))

    said, comment = cli(f"plan {file}"), cli(f"plan {file} --markdown")
    for words in (
        "EndpointConfig.ProductionVariants[a].InstanceType: ml.m5.large → ml.c5.large",
        "+ EndpointConfig.ProductionVariants[b]\n",
        "+   InstanceType ",
        "Environment.TOKEN = (hidden)",
        "  1. Create",
        "Needs a second fleet of 1 x ml.c5.large and 1 x ml.m5.large",
        "does not scale during the update",
        "Drift that this overwrites:\n    changed: ",
        "Plan: 1 endpoint to update; 2 to add, 1 to change, 0 to remove.",
    ):
        assert words in said.out, said.out
        assert words in comment.out
    assert (said.code, comment.code, "hunter2" in said.out + comment.out) == (2, 2, False)


def test_a_block_is_laid_out_by_field():
    block = {"On": True, "Options": [{"Mode": "Input"}], "Kinds": ["a", "b"], "Note": " x\n", "Empty": {}}
    assert [f"{line.sign} {line.words}" for line in change_lines(added("Capture", block))] == [
        "+ Capture",
        "+   On    = true",
        "+   Options[0]",
        "+     Mode = Input",
        '+   Kinds = ["a", "b"]',
        '+   Note  = " x\\n"',
        "+   Empty = {}",
    ]


def test_drift_that_a_plan_leaves_is_set_apart():
    findings = [{"kind": "changed", "path": path, "message": path} for path in ("left", "ended")]
    comment = as_markdown([plan(findings=findings, overwrites=["ended"])])
    assert "overwrites:\n    changed: ended\n  Drift that stays:\n    changed: left" in comment


@pytest.mark.parametrize("words", ["```\n# @all <img src=x>", "x\r````\r[a](b)", "`" * 9, "日本語 🙂"])
def test_users_text_stays_inside_the_code_block(words):
    comment = as_markdown([plan(changes=[added(words, words)], notes=[words])])
    blocks = [token for token in MarkdownIt().parse(comment) if token.level == 0 and token.nesting >= 0]
    assert [token.tag for token in blocks] == ["h3", "h4", "code"]
    assert words[-4:] in blocks[-1].content


def test_a_long_comment_loses_its_longest_diff_first():
    long = plan("long", changes=[added(f"Tags.{number}", "語" * 200) for number in range(200)])
    comment = as_markdown([long, plan("short", changes=[added("Tags.team", "growth")])])
    assert "(200 changes not shown)" in comment
    assert "+ Tags.team = growth" in comment


def test_a_comment_on_a_large_fleet_fits_and_keeps_what_is_refused():
    plans = [plan(f"e{number}") for number in range(2000)]
    plans += [plan("same", steps=[], declaration_changes=False), plan("last", refusal={"message": "No."})]
    comment = as_markdown(plans)
    assert len(comment.encode()) < 65_536
    assert comment.startswith(
        "### Plan: 1 endpoint refused, 2000 to update, 1 unchanged; 0 to add, 2001 to change, 0 to remove.\n\n#### `last`"
    )
    assert f"leaving out {2001 - comment.count('#### ')} endpoints" in comment


def test_markdown_and_json_do_not_go_together(offline):
    assert offline("plan churn.yaml --markdown --json").json["error"]["code"] == "usage"


@pytest.mark.parametrize("count", [1, 2])
def test_a_plan_shows_a_gate_that_is_taken_away(cli, world, write, count):
    world.deploy(declaration(model(), OnApproval="hold"))
    file = write(declaration(model(), [variant(count=count)]))
    assert "- Policy.OnApproval = hold" in cli(f"plan {file}").out


def test_an_edit_that_deploys_nothing_is_shown_without_its_secrets(cli, world, write):
    world.declare(declaration(model(Environment={"TOKEN": "hunter1"}), Mode="observe"))
    said = cli("plan " + write(declaration(model(Environment={"TOKEN": "hunter2"}), Mode="observe"))).out
    assert ("TOKEN gets another value" in said, "hunter" in said) == (True, False)


def test_a_faulty_file_gives_a_comment_too(offline, write):
    result = offline("plan --markdown " + write("EndpointName: churn\nVerify: {BakeSeconds: 1}\n"))
    assert (result.code, result.out.splitlines()[0]) == (1, "### No plan could be made")
    assert "churn.yaml:2: Verify is not a field here; it belongs under Policy" in result.out


@pytest.mark.parametrize("command", ["plan churn.yaml", "apply churn.yaml --yes --no-wait"])
def test_each_of_a_files_warnings_is_given_once(cli, write, command):
    managed = {"Status": "ENABLED", "MinInstanceCount": 1, "MaxInstanceCount": 2}
    write(declaration(variants=[variant(ManagedInstanceScaling=managed)], OnDrift="Heal"))
    said = cli(command)
    assert "will be refused by AWS" in said.out
    assert [(said.out + said.err).count(words) for words in ("will be refused", "is read as")] == [1, 1]


def test_the_plan_of_a_sync_shows_what_a_pin_holds_back(cli, world):
    world.deploy(two_variants(9, 1))
    assert "holds these back" not in cli("rollout churn --weight a=0 --dry-run").out
    world.post("rollouts", weights={"a": 0, "b": 1})
    world.settle()
    assert "A pin holds these back" in cli("rollout churn --dry-run").out
