"""Every example file, and the commands that the manual shows, run as written."""

import re

import pytest

from sagekeeper.project import project_root
from tests.journeys import EXAMPLES, answers, assert_at_rest, job_definitions, prepare
from tests.world import HOUR, MINUTE, ROLLOUT

ROOT = project_root()
WALKED_THROUGH = "staging-to-production.yaml"


@pytest.fixture(autouse=True)
def in_the_checkout(monkeypatch):
    monkeypatch.chdir(ROOT)


def commands(page, heading):
    section = (ROOT / page).read_text().partition(heading)[2].partition("\n## ")[0]
    shell = "".join(re.findall(r"```sh\n(.*?)```", section, re.DOTALL))
    return re.findall(r"^sagekeeper ([^#\n]+)", shell, re.MULTILINE)


@pytest.mark.parametrize("name", sorted(EXAMPLES.keys() - {WALKED_THROUGH}))
def test_an_example_deploys_and_stays_quiet(cli, world, name):
    [document] = EXAMPLES[name]
    prepare(world, [document])
    result = cli(f"apply examples/{name} --yes --json")
    assert (result.code, result.json["items"][0]["sync"]) == (0, "in_sync"), result.err
    assert all(answer["model_data"] for answer in answers(world, document["EndpointName"]).values())
    assert set(world.components()) == set(document.get("InferenceComponents", {}))
    assert_at_rest(world, document["EndpointName"])
    monitors = document.get("Monitoring", {})
    assert world.schedules() == dict.fromkeys(monitors, "Scheduled")
    assert len(job_definitions(world)) == len(monitors)
    assert cli(f"plan examples/{name}").code == 0


@pytest.mark.slow
def test_the_readmes_walk_through(cli, world):
    lines = commands("README.md", "## Declare an endpoint")
    expected = [(line, 2 if "--dry-run" in line else 0) for line in lines]
    assert [(line, cli(line).code) for line in lines] == expected != []
    assert (world.serves("b", "ranking"), world.live("CurrentWeight", "ranking")) == (
        "ranking/5",
        {"a": 1, "b": 1},
    )


def test_the_readmes_first_minute(cli, world, tmp_path, monkeypatch):
    world.build()
    monkeypatch.chdir(tmp_path)
    assert [cli(line).code for line in commands("README.md", "# sagekeeper")] == [0, 0]
    assert (tmp_path / "fleet" / "churn.yaml").exists()


@pytest.mark.slow
def test_the_walk_from_staging_to_production(cli, world):
    world.create_alarm("risk-5xx")
    [apply] = commands("docs/delivery.md", "## An example")
    assert (WALKED_THROUGH in apply, cli(apply).code) == (True, 0)
    for label in ("v1", "v2"):
        world.register(label, group="risk")
        world.advance(MINUTE)
        assert "must first serve on risk-staging" in cli("status risk").out
        world.advance(ROLLOUT)
        assert (world.serves("live", "risk-staging"), "is soaking" in cli("status risk").out) == (label, True)
        world.advance(HOUR)
        assert (cli("promote risk").code, world.serves("live", "risk")) == (0, label)
    assert world.calls("UpdateEndpoint")[-1].params["DeploymentConfig"]["AutoRollbackConfiguration"]
    assert_at_rest(world, "risk-staging", "risk")
    assert [cli(line).code for line in commands("docs/delivery.md", "## Freezes")] == [0, 0]
