"""Holds docs/openapi.json to its generator, to the routes and to what the service really answers."""

import json
import re

from jsonschema import Draft202012Validator
from openapi_spec_validator import OpenAPIV31SpecValidator

from chalicelib.api.routes import ROUTES
from sagekeeper.project import project_root
from sagekeeper.schemas.openapi import openapi
from tests.world import HOUR, ROLLOUT, artifact, declaration, model, variant

DOCUMENT = json.loads((project_root() / "docs" / "openapi.json").read_text())
OPERATIONS = {
    (verb.upper(), path): one for path, item in DOCUMENT["paths"].items() for verb, one in item.items()
}


def test_the_file_is_what_the_generator_writes():
    assert openapi() == DOCUMENT, "Run: python -m sagekeeper.schemas.openapi > docs/openapi.json"


def test_it_is_valid_and_describes_every_route():
    assert list(OpenAPIV31SpecValidator(DOCUMENT).iter_errors()) == []
    assert OPERATIONS.keys() == {(route.method, route.path) for route in ROUTES}
    assert all(operation["summary"] for operation in OPERATIONS.values())


def test_every_array_says_what_it_holds():
    """Or openapi-python-client leaves out the routes that use it."""
    nodes = []
    json.loads(json.dumps(openapi()), object_hook=lambda node: nodes.append(node) or node)
    arrays = [node for node in nodes if node.get("type") == "array"]
    assert arrays
    assert [node for node in arrays if "items" not in node] == []


def faults(value, described):
    """The document leaves replies open to later fields. Today's must have none that it lacks."""
    if "$ref" in described:
        described = DOCUMENT["components"]["responses"][described["$ref"].rpartition("/")[2]]
    closed = {
        k: {"additionalProperties": "properties" not in v} | v
        for k, v in DOCUMENT["components"]["schemas"].items()
    }
    schema = described["content"]["application/json"]["schema"] | {"components": {"schemas": closed}}
    return [error.message for error in Draft202012Validator(schema).iter_errors(value)]


def test_real_requests_and_replies_of_every_route_fit(world):
    seen = set()

    def call(method, path, body=None, expect=200):
        [route] = [
            r
            for r in OPERATIONS
            if r[0] == method and re.fullmatch(re.sub("{.*?}", "[^/]+", r[1]), path.partition("?")[0])
        ]
        reply = world.call(method, path, body, expect)
        assert faults(reply, OPERATIONS[route]["responses"][str(expect)]) == [], route
        if body is not None and expect != 413:
            assert bool(faults(body, OPERATIONS[route]["requestBody"])) == (expect == 400), route
        seen.add((*route, expect))
        return reply

    churn, models = "/endpoints/churn", {"main": declaration()["Models"]["main"], "other": model("other")}
    variants = [variant("a"), variant("b", "other")]
    document = declaration(models=models | {"unused": model()}, variants=variants, OnApproval="hold")

    def held(label):
        world.register(label)
        world.advance(60)
        return f"{churn}/rollouts/{world.status()['rollout']['id']}"

    world.create_model("dangling")
    call("GET", f"{churn}/followers")
    assert call("PUT", f"{churn}/declaration", document)["warnings"]
    call("PUT", f"{churn}/declaration?dry_run=true", document)
    call("POST", promote := f"{held('v1')}/promote", {"dry_run": True})
    call("POST", promote, {"reason": "go"}, 202)
    world.advance(ROLLOUT)
    call("POST", f"{held('v2')}/cancel", {"reason": "not now"})

    wish = {"models": {"main": 1, "other": {"ModelDataUrl": artifact("next")}}, "weights": {"a": 2.5}}
    assert call("POST", f"{churn}/rollouts", wish | {"dry_run": True})["changes"]
    rollout = call("POST", f"{churn}/rollouts", wish, 202)["id"]
    world.advance(ROLLOUT)
    assert call("GET", f"{churn}/rollouts/{rollout}")["steps"]
    call("POST", f"{churn}/rollback", {"dry_run": True})
    call("POST", f"{churn}/rollback", {"reason": "worse"}, 202)
    world.advance(ROLLOUT)
    call("POST", f"{churn}/resume", {"dry_run": True})
    call("POST", f"{churn}/resume", {})

    call("PUT", f"{churn}/mute", {"seconds": HOUR})
    call("PUT", "/freeze", {"reason": "launch", "until": "2026-02-01T00:00:00Z"})
    call("PUT", f"{churn}/freeze", {"reason": "launch"})
    world.set_weights(a=7)
    call("POST", "/cleanup", {"dry_run": True}, 202)
    call("POST", "/health/slack", expect=202)
    world.advance(300)
    assert call("POST", f"{churn}/check")["findings"]
    document = declaration(models=models | {"other": model("last")}, variants=variants)
    call("POST", f"{churn}/plan")
    call("POST", f"{churn}/plan", document)
    call("PUT", f"{churn}/declaration", document)
    for path in ("/endpoints", f"{churn}/rollouts", f"{churn}/revisions", f"{churn}/history", "/cleanup"):
        assert call("GET", path)["items"]
    for path in (
        churn,
        f"{churn}/declaration",
        "/freeze",
        "/health",
        f"{churn}/served?at=5m",
        "/history?since=2h",
        "/standing?endpoint=churn",
        "/versions?group=churn",
    ):
        call("GET", path)

    call("POST", f"{churn}/rollouts", {"weights": {"a": -1}, "restrat": True}, 400)
    call("PUT", "/freeze", {}, 400)
    call("GET", "/endpoints/nope", expect=404)
    call("POST", f"{churn}/rollouts", {"restart": True}, 409)
    call("POST", f"{churn}/plan", {"EndpointName": "a" * 1_100_000}, 413)
    world.fault({"operation": "DescribeEndpoint", "effect": "deny"})
    call("POST", f"{churn}/plan", expect=503)

    call("DELETE", "/freeze")
    assert call("DELETE", f"{churn}/freeze")["items"]
    call("DELETE", f"{churn}/mute")
    call("DELETE", f"{churn}/declaration")

    promised = {(route.method, route.path, status) for route in ROUTES for status in route.answers}
    # A check's 202 has the same model as its 200, and takes an account that is slow to read.
    assert promised - seen == {("POST", "/endpoints/{name}/check", 202)}
