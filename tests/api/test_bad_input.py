"""A wrong request is refused with every fault by its path, and stores nothing."""

import json

import pytest

from tests.world import declaration, model, two_variants, variant

DECLARATION = "/endpoints/churn/declaration"


def paths(reply):
    return {detail["path"] for detail in reply["error"]["details"]}


def stored(world):
    """Everything but the count of calls to AWS, which a refused request uses too."""
    items = world.box.client("dynamodb").scan(TableName=world.box.environ["SAGEKEEPER_TABLE"])["Items"]
    return [item for item in items if not item["pk"]["S"].startswith("rate#")]


def test_a_declaration_gets_all_its_faults_at_once(world):
    document = declaration(variants=[variant(count=0, InstanceTyp="x")], OnDrift="fix")
    reply = world.call("PUT", "/endpoints/other/declaration", document | {"Account": "999999999999"}, 400)
    assert paths(reply) == {
        "EndpointName",
        "Account",
        "EndpointConfig.ProductionVariants[0].InitialInstanceCount",
        "EndpointConfig.ProductionVariants[0].InstanceTyp",
        "Policy.OnDrift",
    }
    assert stored(world) == []


def test_a_model_that_is_neither_declared_nor_in_aws_is_refused(world):
    reply = world.declare(declaration(variants=[variant(), variant("b", "nowhere")]), 400)
    assert paths(reply) == {"EndpointConfig.ProductionVariants[1].ModelName"}
    assert stored(world) == []


def test_a_name_in_another_letter_case_is_not_a_second_endpoint(world):
    world.build()
    assert paths(world.declare(declaration(name="CHURN"), 400)) == {"EndpointName"}


@pytest.mark.parametrize(
    ("body", "status", "words"),
    [
        (b"{not json", 400, "is not JSON"),
        (b"[]", 400, "must be a mapping"),
        (b"", 400, "is required"),
        (b'{"EndpointName": "churn", "EndpointName": "churn"}', 400, "appears twice"),
        (b'{"EndpointName": "\\ud800"}', 400, "not valid Unicode"),
        (b"[" * 5000 + b"]" * 5000, 400, "nested more than 32 deep"),
        (
            json.dumps({"EndpointName": "churn", "Tags": {"a": "x" * 1_100_000}}).encode(),
            413,
            "larger than 1024 KB",
        ),
    ],
    ids=["syntax", "list", "empty", "duplicate", "surrogate", "deep", "large"],
)
def test_a_body_that_cannot_be_a_declaration_is_refused(world, body, status, words):
    assert words in json.dumps(world.call("PUT", DECLARATION, body, status))
    assert stored(world) == []


def test_wrong_rollout_requests_are_refused_and_change_nothing(world):
    world.deploy(two_variants())
    world.register("v2", "PendingManualApproval")
    before = stored(world)
    for body, expected in [
        ({"weights": {"c": 1}, "models": {"mian": 1}}, {"weights.c", "models.mian"}),
        ({"weights": {"a": 0, "b": 0}}, {"weights"}),
        (
            {"weights": {"a": -1, "b": "1"}, "retry": "yes", "wieghts": {}},
            {"weights.a", "weights.b", "retry", "wieghts"},
        ),
        ({"weights": {"a": float("nan")}}, {"weights.a"}),
        ({"weights": {}}, {"weights"}),
        ({"models": {"main": 2}}, {"models.main"}),
        ({"models": {"main": True, "other": {}}}, {"models.main", "models.other"}),
        ({"models": {"main": {"Image": "x"}, "other": 1}}, {"models.main", "models.other"}),
        ({"models": {"other": {"ModelDataUrl": "ftp://x"}}}, {"models.other.ModelDataUrl"}),
        (
            {"models": {"main": "arn:aws:sagemaker:us-east-1:123456789012:model-package/churn/9"}},
            {"models.main"},
        ),
        ({"reason": "x" * 1001}, {"reason"}),
    ]:
        assert paths(world.post("rollouts", 400, **body)) == expected, body
    assert paths(world.call("POST", "/endpoints/churn/rollouts?dry_run=true", {}, 400)) == {"dry_run"}
    assert world.post("rollback", 404, revision="nope")["error"]["code"] == "not_found"
    assert stored(world) == before


@pytest.mark.parametrize("query", ["limit=0", "limit=x", "limit=1001", "cursor=%27%20OR"])
def test_a_wrong_page_is_refused(world, query):
    for path in ("/endpoints", "/cleanup"):
        assert paths(world.call("GET", f"{path}?{query}", expect=400)) == {query.partition("=")[0]}


def test_every_route_of_an_unknown_endpoint_is_a_404(world):
    for method, route in [
        *(("GET", r) for r in ("", "/declaration", "/rollouts", "/rollouts/1", "/revisions", "/history")),
        *(("POST", r) for r in ("/plan", "/check", "/rollouts", "/rollback", "/resume")),
        ("DELETE", "/declaration"),
    ]:
        assert "nope" in world.call(method, f"/endpoints/nope{route}", expect=404)["error"]["message"]
    assert stored(world) == []


def test_an_unknown_instance_type_is_only_a_warning(world):
    status = world.declare(declaration(model(), [variant(kind="ml.z9.large")], Mode="observe"))
    assert "ml.z9.large" in status["warnings"][0]["message"]


def test_a_request_that_cannot_read_aws_says_so_and_changes_nothing(deployed):
    deployed.fault({"operation": "DescribeEndpoint", "effect": "deny"})
    assert "DescribeEndpoint" in deployed.post("rollouts", 503, restart=True)["error"]["message"]
    assert deployed.stays_quiet()
