"""What any release stored opens, whole, in this one."""

import base64
import json

import pytest

from chalicelib import wiring
from chalicelib.store import codec
from chalicelib.store.table import FORMAT
from tests.store.dump import FOLDER, NAMES, replies
from tests.store.shape import stored_shape
from tests.store.upgrading import (
    body_of,
    lost,
    missing_documents,
    put_items,
    save_and_start_cold,
    table_items,
    unsaid,
)

MOVED = (".ramp_start", ".versions", ".loaded_before")
"""Format 2's fields whose content is kept elsewhere now. The upgrades' tests show that it is still acted on."""


def with_bytes(value):
    return {"B": base64.b64decode(value["B"])} if value.keys() == {"B"} else value


def open_table(world, number):
    lines = (FOLDER / f"{number}.jsonl").read_text().splitlines()
    first, *items = (json.loads(line, object_hook=with_bytes) for line in lines)
    assert max(int(item.get("data_format", {"N": 1})["N"]) for item in items) == number
    put_items(world, items)
    world.box.start_service()
    return first["replies"], items


def loaded(name):
    """An endpoint's state as the service holds it, under the names that the table has for its fields."""
    return codec.as_json(codec.flatten(wiring.service().states.load(name)))


@pytest.mark.parametrize("number", range(1, FORMAT + 1))
def test_a_table_of_each_format_opens_whole(world, number):
    said, items = open_table(world, number)
    assert lost(said, replies(world)) == []

    service, stored = wiring.service(), {(item["pk"]["S"], item["sk"]["S"]): item for item in items}
    for name in NAMES:
        head = stored["heads", name]
        documents = {
            field: json.loads(body_of(stored[f"endpoint#{name}", f"document#{address['S']}#0"]))
            for field, address in head["documents"]["M"].items()
        }
        missing = lost(json.loads(head["head"]["S"]) | documents, loaded(name))
        assert [path for path in missing if not path.endswith(MOVED)] == []
    assert loaded("resized")["detached"]["variant/a"]["links"][0]["alarm"] == "errors"
    assert len(service.outbox.waiting()) == sum(pk == "outbox" for pk, _ in stored) > 0
    assert (
        lost(json.loads(stored["fleet", "fleet"]["body"]["S"]), service.shared.load().model_dump(mode="json"))
        == []
    )


@pytest.mark.parametrize("number", range(1, FORMAT + 1))
def test_a_table_of_each_format_is_whole_after_it_is_saved_again(world, number):
    said, _ = open_table(world, number)
    save_and_start_cold(world, NAMES)

    # This one was muted when the table was written.
    for status in (said["/endpoints/churn"], said["/endpoints"]["items"][0]):
        status["muted_until"] = None
    assert missing_documents(table_items(world)) == set()
    assert unsaid(world, said) == []


def test_the_stored_shape_changes_only_with_the_format():
    """If this fails, raise FORMAT, teach the codec the older shape, and run tests.store.dump."""
    assert stored_shape() == (FOLDER / f"{FORMAT}.shape.txt").read_text(encoding="utf-8").splitlines()


def test_every_item_that_has_a_shape_carries_the_present_format(world):
    world.box.start_service()
    world.deploy()
    items = [item for item in table_items(world) if not item["pk"]["S"].startswith("claim#")]
    assert {item["data_format"]["N"] for item in items} == {str(FORMAT)}
