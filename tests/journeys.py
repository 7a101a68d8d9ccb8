"""What a whole journey is judged by: the endpoint's own answers, the API, and AWS's descriptions."""

import json

import yaml

from sagekeeper.project import project_root
from tests.world import MINUTE

EXAMPLES = {
    path.name: list(yaml.safe_load_all(path.read_text()))
    for path in sorted((project_root() / "examples").glob("*.yaml"))
}

_PATHS = json.loads((project_root() / "docs" / "openapi.json").read_text())["paths"]
_QUERIES = {
    "/endpoints/{name}/served": "?at=1m",
    "/history": "?since=1d",
    "/standing": "?endpoint=churn",
    "/versions": "?group=churn",
}


def prepare(world, documents):
    """Makes what the examples take for granted: a first version, the alarms, and Terraform's endpoint."""
    for group in tracked_groups(documents):
        world.register("v1", group=group)
    for document in documents:
        if "EndpointConfig" not in document:
            world.build(document["EndpointName"])
    for alarm in ("chat-no-capacity", "risk-5xx"):
        world.create_alarm(alarm)


def tracked_groups(documents):
    models = [model for document in documents for model in document.get("Models", {}).values()]
    return sorted({model["Track"]["ModelPackageGroupName"] for model in models if "Track" in model})


def components_of(world, name):
    found = world.sm.list_inference_components(EndpointNameEquals=name, MaxResults=100)
    return sorted(one["InferenceComponentName"] for one in found["InferenceComponents"])


def answers(world, name):
    """What InvokeEndpoint says is loaded, by component or else by variant."""
    targets = {one: {"InferenceComponentName": one} for one in components_of(world, name)}
    targets = targets or {one: {"TargetVariant": one} for one in world.live("VariantName", name)}
    invoke = world.box.client("sagemaker-runtime").invoke_endpoint
    return {
        one: json.load(invoke(EndpointName=name, Body=b"1", **target)["Body"])
        for one, target in targets.items()
    }


def read_every_route(world, name):
    rollouts = [rollout["id"] for rollout in world.listed("rollouts", name)]
    for path in (path for path, methods in _PATHS.items() if "get" in methods):
        for rollout in rollouts if "{rollout_id}" in path else [None]:
            world.call("GET", path.format(name=name, rollout_id=rollout) + _QUERIES.get(path, ""))


def obstacles(world, name):
    """For the message of a failure."""
    status = world.status(name)
    said = [status["waiting_reason"], status["unknown_reason"], (status["rollout"] or {}).get("error")]
    return " | ".join(filter(None, [*said, *(finding["message"] for finding in status["findings"])]))


def assert_in_sync(world, name):
    status = world.call("POST", f"/endpoints/{name}/check")
    assert (status["sync"], status["findings"]) == ("in_sync", []), obstacles(world, name)


def assert_at_rest(world, *names, seconds=20 * MINUTE):
    """In sync on a fresh look, and nothing is written or said because of it or in the sweeps that follow."""
    world.advance(10)
    world.forget_the_past()
    for name in names:
        assert_in_sync(world, name)
    world.advance(seconds)
    assert (world.writes(), world.alerts()) == ([], [])
    assert [world.status(name)["sync"] for name in names] == ["in_sync"] * len(names)


def job_definitions(world):
    kinds = ("data_quality", "model_quality", "model_bias", "model_explainability")
    return [
        one["MonitoringJobDefinitionName"]
        for kind in kinds
        for one in getattr(world.sm, f"list_{kind}_job_definitions")(MaxResults=100)["JobDefinitionSummaries"]
    ]
