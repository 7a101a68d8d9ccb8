"""Tables whose documents are missing, unreadable, or not as the present code would write them."""

import hashlib
import json
import re

import pytest

from tests.store.upgrading import (
    documents,
    missing_documents,
    roll_back,
    save_and_start_cold,
    serving,
    start_cold,
    table_items,
    unsaid,
    upgrade,
)
from tests.world import MINUTE, artifact


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


def every_get_answers(world):
    for part in ("", "/declaration", "/rollouts", "/rollouts/1", "/revisions", "/history"):
        world.call("GET", f"/endpoints/churn{part}")


@pytest.mark.parametrize(
    ("story", "originals"),
    [
        ("damaged_variant", "kept"),
        slow("damaged_variant", "deleted"),
        slow("damaged_variants", "kept"),
        slow("damaged_variants", "deleted"),
        slow("damaged_component", "kept"),
        slow("damaged_component", "deleted"),
        slow("damaged_components", "kept"),
        slow("damaged_components", "deleted"),
    ],
)
def test_an_adopted_model_whose_revision_was_never_written_is_rolled_back_to(world, recording, originals):
    assert missing_documents(recording["items"])
    if originals == "deleted":
        world.sm.delete_model(ModelName="churn-old")
        if world.config_name() != "churn-config":
            world.sm.delete_endpoint_config(EndpointConfigName="churn-config")
    upgrade(world, recording)
    every_get_answers(world)
    assert unsaid(world, recording["replies"]) == []
    save_and_start_cold(world, ["churn"])
    world.advance(MINUTE)
    assert (world.writes(), world.alerts(), serving(world)) == ([], [], "new")

    def listed():
        """The artifact of each revision's first model."""
        return [
            re.findall(r"s3://\S+", one["models"][min(one["models"])])[0] for one in world.listed("revisions")
        ]

    assert listed() == [artifact("new"), artifact("old")]
    assert roll_back(world) == "old"
    start_cold(world)
    every_get_answers(world)
    assert listed() == [artifact("old"), artifact("new")]
    if len(world.components()) > 1:
        assert world.component_serves("embed") == "other"
    if len(world.endpoint()["ProductionVariants"]) > 1:
        assert (world.serves("b"), world.live("CurrentWeight"), world.limits()) == (
            "other",
            {"a": 9, "b": 1},
            (1, 10),
        )


@pytest.mark.parametrize("story", ["three_versions"])
@pytest.mark.parametrize(
    ("version", "body"), [(1, None), slow(2, None), slow(1, '{"config": {"Produc'), slow(2, '{"config": 7}')]
)
def test_one_unreadable_revision_does_not_take_the_others_with_it(world, recording, version, body):
    revisions = {
        one["models"]["main"]: one["id"]
        for one in recording["replies"]["/endpoints/churn/revisions"]["items"]
    }
    stored = documents(recording["items"])
    [head] = [item for item in recording["items"] if item["pk"]["S"] == "heads"]
    good = json.loads(stored["endpoint#churn", head["documents"]["M"]["good"]["S"]]["body"]["S"])
    unreadable = revisions.pop(f"churn/{version}")
    [item] = [stored["endpoint#churn", one["document"]] for one in good if one["id"] == unreadable]
    if body is None:
        recording["items"].remove(item)
    else:
        item["body"]["S"] = body

    upgrade(world, recording)
    save_and_start_cold(world, ["churn"])
    every_get_answers(world)
    assert [one["id"] for one in world.listed("revisions") if one["id"] != unreadable] == list(
        revisions.values()
    )
    assert (
        world.box.api("POST", "/endpoints/churn/rollback", {"revision": unreadable, "dry_run": True}).status
        < 500
    )
    if version == 1:
        assert roll_back(world) == "v2"
    else:
        assert roll_back(world, revision=revisions["churn/1"]) == "v1"
    start_cold(world)
    every_get_answers(world)


def without_a_defaulted_field(text):
    """As every revision is, once a later release has given revisions one more field."""
    return text.replace(', "monitors": {}', "").replace(',"monitors":{}', "")


def with_times_spelled_otherwise(text):
    return re.sub(r'(T\d\d:\d\d:\d\d(\.\d+)?)Z"', r'\1+00:00"', text)


def rewritten(items, edit):
    """The table of a release that wrote its documents so, each under the hash of what it holds."""
    for item in documents(items).values():
        item["body"]["S"] = edit(item["body"]["S"])
    # A document that names others changes with their addresses, and then gets a new one itself.
    while moved := {
        old: new for (_, old), item in documents(items).items() if (new := address(item["body"]["S"])) != old
    }:
        text = json.dumps(items)
        for old, new in moved.items():
            text = text.replace(old, new)
        items = json.loads(text)
    return items


def address(text):
    compact = json.dumps(json.loads(text), sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(compact.encode()).hexdigest()[:32]


@pytest.mark.parametrize("story", ["updating"])
@pytest.mark.parametrize("edit", [without_a_defaulted_field, slow(with_times_spelled_otherwise)])
def test_a_document_that_would_now_be_written_otherwise_survives_a_save(world, recording, edit):
    addresses = documents(recording["items"]).keys()
    recording["items"] = rewritten(recording["items"], edit)
    assert documents(recording["items"]).keys() != addresses
    assert missing_documents(recording["items"]) == set()

    upgrade(world, recording)
    save_and_start_cold(world, ["churn"])
    assert missing_documents(table_items(world)) == set()
    assert unsaid(world, recording["replies"]) == []
    world.settle()
    start_cold(world)
    assert (world.serves(), roll_back(world)) == ("v2", "v1")
    assert missing_documents(table_items(world)) == set()
