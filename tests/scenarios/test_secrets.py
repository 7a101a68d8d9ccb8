"""No secret is shown, and no guess at one is confirmed."""

import json

import pytest

from chalicelib.core.documents.secrets import AS_DEPLOYED, HIDDEN, masked, scrubbed
from chalicelib.core.resources.naming import Namer
from chalicelib.domain.declaration.declaration import Declaration
from chalicelib.domain.state.state import State
from tests.world import ROLE, declaration, model, variant

MARKER = "m4rk3r"


def with_token(token, label="v1", key="main", **policy):
    main = model(label, Environment={"PGPASSWORD": token, "HF_TASK": "summarization"})
    return declaration(models={key: main}, variants=[variant(model_name=key)], **policy)


def revision_of(document):
    declared = Declaration(document=document)
    return declared.outline.with_builds({"main": declared.model("main")})


@pytest.mark.parametrize(
    ("given", "shown"),
    [
        ({"Environment": {"PIN": "1234", "HF_TASK": "x"}}, {"Environment": {"PIN": HIDDEN, "HF_TASK": "x"}}),
        ({"Environment": {"HF_TASK_TOKEN": "x"}}, {"Environment": {"HF_TASK_TOKEN": HIDDEN}}),
        (
            {"Invoke": [{"Body": "x", "ExpectMatch": "x", "Accept": "text/csv"}]},
            {"Invoke": [{"Body": HIDDEN, "ExpectMatch": HIDDEN, "Accept": "text/csv"}]},
        ),
        ({"Tags": {"Environment": "prod"}}, {"Tags": {"Environment": "prod"}}),
        (
            {"Models": {"Invoke": {"ExecutionRoleArn": ROLE}}},
            {"Models": {"Invoke": {"ExecutionRoleArn": ROLE}}},
        ),
    ],
)
def test_a_value_is_hidden_unless_its_key_is_known_to_be_harmless(given, shown):
    assert masked(given) == shown


@pytest.mark.parametrize("text", ["PIN=1234", "{'PIN': '1234'}", '{"PIN":"1234"}', json.dumps('a "1234" b')])
def test_a_secret_is_taken_out_of_an_error_however_it_is_quoted(text):
    assert "1234" not in scrubbed(text, {"Environment": {"PIN": "1234", "LONG": 'a "1234" b'}})


def test_an_id_that_is_stored_stays_until_a_secret_changes():
    old, state = revision_of(with_token("one")), State(name="churn", salt="salt")
    state = state.having(state.serving.with_applied(old))
    rotated = revision_of(with_token("two"))
    assert state.sealed(old).id == old.id
    assert state.sealed(rotated).id != rotated.id
    assert state.sealed(revision_of(declaration(model()))).id == revision_of(declaration(model())).id


def test_a_right_guess_and_a_wrong_one_get_the_same_plan_and_neither_hashes_to_what_is_shown(world):
    world.deploy(with_token("right-guess"))
    for key in ("main", "renamed"):
        assert world.plan(with_token("right-guess", key=key)) == world.plan(
            with_token("wrong-guess", key=key)
        )
    assert "PGPASSWORD" in world.plan(with_token("wrong-guess"))["notes"][-1]
    guess = revision_of(with_token("right-guess"))
    assert world.status()["revision"] != guess.id
    namer = Namer(installation=world.call("GET", "/health")["installation"], endpoint="churn")
    assert world.model_name() != namer.name("main", guess.models["main"])

    assert world.declare(with_token("right-guess"), query="?dry_run=true")["steps"] == []
    assert world.declare(with_token("wrong-guess"), query="?dry_run=true")["fleet_swaps"] == 1
    assert world.stays_quiet(600)


def test_as_deployed_is_refused_where_nothing_is_deployed(world):
    [fault] = world.declare(with_token(AS_DEPLOYED), 400)["error"]["details"]
    assert fault["path"] == "Models.main.PrimaryContainer.Environment.PGPASSWORD"


def test_a_marker_in_each_place_for_a_secret_reaches_nothing_that_a_viewer_gets(world):
    def marked(label, pattern):
        invoke = {"Body": f"{MARKER}-body", "CustomAttributes": f"{MARKER}-header", "ExpectMatch": pattern}
        return with_token(f"{MARKER}-{label}", label, Verify={"Invoke": [invoke]})

    said = [world.plan(marked("v1", f"v1|{MARKER}"))]
    world.deploy(marked("v1", f"v1|{MARKER}"))
    first = world.status()["revision"]
    said += [world.plan(declaration(model())), world.declare(marked("v2", MARKER), query="?dry_run=true")]
    world.deploy(marked("v2", MARKER))
    assert (world.status()["rollout"]["status"], world.status()["revision"]) == ("rolled_back", first)
    assert "model_data" not in world.status()["rollout"]["error"], "the model's reply"

    world.create_model("hand", "v1", Environment={"PGPASSWORD": f"{MARKER}-hand"})
    world.create_config("hand", [variant("a", "hand")])
    world.sm.update_endpoint(EndpointName="churn", EndpointConfigName="hand")
    world.advance(600)
    assert world.kinds()
    routes = ("", "/rollouts", "/history", "/revisions", "/served?at=1s", "/followers")
    said += [world.call("GET", f"/endpoints/churn{route}") for route in routes]
    said += [world.call("GET", route) for route in ("/endpoints", "/history?since=1w", "/health", "/cleanup")]
    said += [
        world.post("plan", 200),
        world.post("rollouts", 200, dry_run=True),
        world.box.slack,
        world.box.logs,
    ]
    said += [call.params for call in world.box.calls if call.service in ("sqs", "sns", "events")]
    assert MARKER not in json.dumps(said, default=str)


def test_a_plan_for_one_value_of_a_secret_does_not_confirm_another(world):
    world.deploy(with_token("first"))
    shown = world.declare(with_token("second"), query="?dry_run=true")["plan_id"]
    world.declare(with_token("third"), 409, f"?expected_plan={shown}")
    world.declare(with_token("second"), query=f"?expected_plan={shown}")
