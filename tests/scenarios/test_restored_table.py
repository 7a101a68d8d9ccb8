"""A table that comes back from a backup is noticed, and nothing that it remembers is acted on."""

import pytest

from tests.world import MINUTE, ROLLOUT, declaration


def backup(world):
    """Gives the function that restores it."""
    client = world.box.client("dynamodb")
    [table] = client.list_tables()["TableNames"]

    def items():
        return [
            item for page in client.get_paginator("scan").paginate(TableName=table) for item in page["Items"]
        ]

    def restore():
        for item in items():
            client.delete_item(TableName=table, Key={key: item[key] for key in ("pk", "sk")})
        for item in saved:
            client.put_item(TableName=table, Item=item)

    saved = items()
    return restore


@pytest.mark.parametrize("seconds", [0, 30], ids=["before the update", "during it"])
def test_a_version_that_was_rolled_back_after_the_backup_does_not_return(world, seconds):
    world.deploy(declaration(OnDrift="heal"))
    world.register("v2")
    world.advance(seconds)
    restore = backup(world)
    world.advance(ROLLOUT)
    world.post("rollback")
    world.settle()
    restore()
    world.forget_the_past()
    world.post("check", 200)
    world.advance(15 * MINUTE)
    assert (world.writes(), world.serves()) == ([], "v1")
    assert len(world.alerts("Every endpoint is frozen")) == 1
    assert "restored" in world.status()["freeze"]["reason"]

    world.set_approval(2, "Rejected")
    world.call("DELETE", "/freeze")
    world.release("v3")
    world.settle()
    assert (world.serves(), world.status()["freeze"]) == ("v3", None)
