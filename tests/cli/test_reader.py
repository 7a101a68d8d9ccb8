"""Files as people write them."""

import json

import pytest

from chalicelib.domain.adoption import Adoption
from sagekeeper.cli.account.writing import as_yaml
from tests.world import ROLE

CLEAN = f"""\
EndpointName: churn
Account: "012345678901"
Models:
  main:
    ExecutionRoleArn: {ROLE}
    EnableNetworkIsolation: true
    PrimaryContainer:
      Image: churn:1
      Environment: {{debug: "yes", VERSION: "1.10", MASK: "0755", EMPTY: "", GREETING: "こんにちは 🙂"}}
EndpointConfig:
  ProductionVariants:
    - {{VariantName: a, ModelName: main, InstanceType: ml.m5.large, InitialInstanceCount: 2}}
Tags: {{endpointname: "2026-01-05"}}
"""


@pytest.fixture
def read(offline, write):
    return lambda content: offline(f"validate --json {write(content)}")


@pytest.mark.parametrize(
    "content",
    [
        pytest.param(CLEAN.encode("utf-8-sig"), id="byte-order mark"),
        pytest.param(CLEAN.replace("\n", "\r\n").encode("utf-16"), id="PowerShell"),
        pytest.param(CLEAN.encode("utf-16-be"), id="UTF-16 without a mark"),
        pytest.param(f"# about\n---\n---\n{CLEAN}---\n# the end\n", id="empty documents"),
        pytest.param(CLEAN + "Policy:\nRegion: ~\n", id="empty values"),
        pytest.param(CLEAN.replace('"', ""), id="no quotes"),
        pytest.param(CLEAN.replace("Count: 2", "Count: '2'").replace("true", '"True"'), id="more quotes"),
        pytest.param(
            CLEAN.replace("EndpointName", "endpointName").replace("Environment", "ENVIRONMENT"), id="case"
        ),
        pytest.param(CLEAN.replace("VariantName: a,", "<<: &v {VariantName: a, ModelName: x},"), id="merge"),
        pytest.param(
            CLEAN.replace("churn:1", "churn:${env:TAG}").replace(": 2}", ": '${env:COUNT}'}"), id="variables"
        ),
    ],
)
def test_it_reads_as_the_clean_file_does(read, content, monkeypatch):
    monkeypatch.setenv("TAG", "1")
    monkeypatch.setenv("COUNT", "2")
    clean = read(CLEAN).json
    assert clean["items"][0]["Models"]["main"]["PrimaryContainer"]["Environment"]["VERSION"] == "1.10"
    assert read(content).json == clean


def test_json_with_tabs_escapes_or_a_list_reads_the_same(read):
    clean = read(CLEAN).json
    assert (
        read(json.dumps(clean["items"][0], indent="\t")).json
        == read(json.dumps(clean["items"])).json
        == clean
    )


def test_another_letter_case_gets_a_warning_with_the_proper_spelling(read):
    assert "churn.yaml:1: endpointname is read as EndpointName" in read("endpointname: churn").err


def test_a_doubled_dollar_keeps_the_text(read):
    assert "${env:TAG}" in read(CLEAN.replace("churn:1", "$${env:TAG}")).out


def test_all_faults_come_at_once_with_file_line_and_path(read):
    broken = (
        CLEAN.replace("InstanceType:", "InstanceTyp:").replace("churn:1", "${env:UNSET}") + "Account: '1'\n"
    )
    result = read(broken)
    assert result.code == 1
    for line in (
        "churn.yaml:8: Models.main.PrimaryContainer.Image needs the environment variable UNSET, which is not set",
        "churn.yaml:12: EndpointConfig.ProductionVariants[0].InstanceTyp is not a field; did you mean InstanceType?",
        "churn.yaml:14: Account is given twice, first on line 2",
    ):
        assert line in result.err


BOMB = "a0: &a0 [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(20)
)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("EndpointName: churn\nPolicy:\n\tMode: observe\n", "churn.yaml:3: This line is indented with a tab"),
        ('EndpointName: churn\nTags: {token: "hunter2\n', "not valid YAML or JSON"),
        ("EndpointName: !Ref hunter2\n", "churn.yaml:1: The tag !Ref means nothing here"),
        ("EndpointName: caf\xe9".encode("latin-1"), "Save the file as UTF-8"),
        ("EndpointName: a\nTags: &t {x: *t}\n", "refers to no anchor"),
        (
            "EndpointName: a\n---\nEndpointName: A\n",
            "churn.yaml:3: EndpointName is A, which churn.yaml:1 already declares",
        ),
        ("EndpointName:\xa0churn\nTags: {}\n", "churn.yaml:1: This line has a no-break"),
        ("```yaml\nEndpointName: churn\n```\n", "churn.yaml:1: This line is a Markdown code fence"),
        ('// exported\n{\n  "EndpointName": "churn"\n}', "churn.yaml:1: This kind of comment"),
        ("[" + "1," * 5000 + "1]", "The rest was not read, after 1000 faults"),
        ("# nothing\n", "There is no declaration"),
        ("just words\n", "must be a mapping"),
        (BOMB, "larger than 1024 KB"),
        ("a: " + "[" * 100_000, "nested more than 32 deep"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 and "\n" not in value else "",
)
def test_what_cannot_be_read_is_refused_with_its_cause(read, content, words):
    result = read(content)
    assert (result.code, words in result.err) == (1, True), result.err
    assert "hunter2" not in result.out + result.err


@pytest.mark.parametrize(
    ("start", "repeated", "end"),
    [
        ("EndpointName: ", "a", ""),
        ('{"EndpointName": "', "a", '"}'),
        ('{"EndpointName": "', r"\"", ""),
        ('{"Tags": [', '"a",\t', "1]}"),
        ("a: ", "[", ""),
    ],
)
def test_a_line_of_10_mb_is_refused(read, start, repeated, end):
    assert read(start + repeated * (10_000_000 // len(repeated)) + end).code == 1


def test_json_keeps_an_escaped_backslash_and_may_have_tabs_around_it(read):
    [document] = read(CLEAN).json["items"]
    document["Models"]["main"]["PrimaryContainer"]["Environment"] = {"A": r"\ud83d\ude42 \🙂🙂"}
    assert read(f"\t{json.dumps(document)}\n\t\n").json["items"] == [document]


@pytest.mark.parametrize("value", ["1e3", "-1.5E3", "0o17", "089", "+.5", "1.10", "0x1F"])
def test_adopt_quotes_text_that_any_version_of_yaml_takes_for_a_number(value):
    adoption = Adoption(document={"Tags": {"a": value, "b": "1e3x"}, "n": 2}, groups={}, warnings=())
    assert as_yaml(adoption) == f"Tags:\n  a: '{value}'\n  b: 1e3x\nn: 2\n"
