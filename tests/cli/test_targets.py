import threading
from contextlib import ExitStack

import pytest

from sagekeeper.cli.joint import version_table
from sagekeeper.cli.shell import Shell
from sagekeeper.cli.targets import Answer, read_targets
from sagekeeper.project import project_root
from sagekeeper.sandbox.server import serve
from tests.accounts import answering
from tests.tables import package, table
from tests.world import ROLLOUT, declaration

HEALTH = {"account": "111111111111", "region": "eu-west-1"}


@pytest.fixture
def targets(deployed, write):
    with serve(deployed.box, 0, running=False) as url, answering(lambda _: None) as silent:
        yield write(
            f"\ufeff- {{name: staging, Url: {url}/api}}\r\n- {{Name: down, Url: {silent}}}\r\n", "t.yaml"
        )


def test_a_stack_that_does_not_answer_is_marked_and_the_rest_are_shown(offline, targets):
    result = offline(f"status --targets {targets} --json", url="http://127.0.0.1:1/ignored")
    assert [(one["target"], one["endpoint"]) for one in result.json["items"]] == [("staging", "churn")]
    assert [(one["account"], bool(one["error"])) for one in result.json["targets"]] == [
        ("123456789012", False),
        (None, True),
    ]
    for command, words in (
        ("status", "churn/1"),
        ("status churn", "In staging"),
        ("versions churn", "staging/churn"),
    ):
        result = offline(f"{command} --targets {targets}")
        assert (result.code, words in result.out, "down did not answer" in result.out) == (1, True, True)
    result = offline(f"doctor --targets {targets}")
    assert (result.code, "In staging" in result.out, "In down" in result.out) == (1, True, True)


def test_every_stack_is_asked_before_any_has_answered(offline, write):
    together = threading.Barrier(8, timeout=20)

    def answer(path):
        together.wait()
        return 200, HEALTH if path == "/health" else {"items": [], "cursor": None}

    with ExitStack() as stack:
        urls = [stack.enter_context(answering(answer)) for _ in range(together.parties)]
        file = write("".join(f"- {{Name: s{n}, Url: {url}}}\n" for n, url in enumerate(urls)))
        result = offline(f"status --targets {file}")
    assert (result.code, result.out.count("is in account 111111111111")) == (0, 8)


@table(
    {
        "empty": ("# none yet\n", "must name from 1 to 100 stacks"),
        "no name": ("- {Profile: a}", "t.yaml:1: Name is required"),
        "misspelt": ("- Name: a\n  Profil: a", "t.yaml:2: Profil is not a field; did you mean Profile?"),
        "twice": ("- {Name: a, Stack: a}\n- {Name: A, Stack: b}", "t.yaml:2: Name is A, which an earlier"),
        "both": ("- {Name: a, Stack: a, Url: b}", "Stack cannot go with Url"),
        "only a name": ("- Name: a", "needs a Url"),
        "a bare word": ("- staging", "A target must be a mapping"),
        "not YAML": ("- {Name: a", "not valid YAML"),
    }
)
def test_a_fault_in_the_file_is_named(offline, write, given, answer):
    result = offline(f"status --targets {write(given, 't.yaml')}")
    assert (result.code, answer in result.err) == (1, True), result.err


def test_versions_says_what_serves_what_waits_and_who_found_what_bad(cli, deployed):
    deployed.release("v2")
    deployed.post("rollback", reason="[red]slow")
    deployed.advance(ROLLOUT)
    deployed.declare(declaration(name="second", Window={"Days": ["Sun"]}, After={"EndpointName": "churn"}))
    deployed.release("v3")
    result = cli("versions churn --json")
    states = [
        [cell and (cell["waiting"] or cell["state"]) for cell in row["cells"]] for row in result.json["items"]
    ]
    assert (result.code, states) == (2, [["pinned", "soak"], ["bad", "soak"], ["serving", "serving"]])
    assert "[red]slow (said by arn:aws:iam::123456789012:user/" in cli("versions churn").out
    assert "No endpoint serves or waits for a version of chrun" in cli("versions chrun").err
    assert "must be a package group's name or ARN" in cli("versions 'a b'").err


def test_a_copy_shares_its_originals_row_and_a_namesake_does_not():
    def stack(name, *identities):
        cells = [{"identity": one, "version": int(one["arn"][-1]), "serving": True} for one in identities]
        return Answer(name, {"items": [{"endpoint": "risk", "versions": cells}]})

    copies = [{"arn": package(n).replace("us-east-1", "eu-west-1")} for n in (1, 5)]
    answers = [
        stack("us", {"arn": package(5)}),
        stack("eu", copies[0] | {"copied_from": package(5)}, copies[1]),
    ]
    rows = version_table("churn", answers)["items"]
    assert [[cell and cell["version"] for cell in row["cells"]] for row in rows] == [[5, 1], [None, 5]]


def test_the_example_is_valid(offline):
    folder = project_root() / "examples" / "accounts"
    result = offline(f"validate {folder / 'fleet'}")
    assert (result.code, result.err) == (0, "")
    assert list(read_targets(Shell(), folder / "targets.yaml")) == [
        "staging",
        "production-us",
        "production-eu",
    ]
