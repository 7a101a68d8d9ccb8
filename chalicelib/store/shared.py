"""The one item that all endpoints share."""

from collections.abc import Callable
from uuid import uuid4

from chalicelib.gates.facts import Shared
from chalicelib.store.table import ConditionFailed, Table


class SharedRecord:
    def __init__(self, table: Table) -> None:
        self._table = table

    def load(self) -> Shared:
        item = self._table.get("fleet", "fleet")
        return Shared.model_validate_json(item["body"]) if item else Shared()

    def change(self, edit: Callable[[Shared], Shared]) -> tuple[Shared, Shared]:
        """Gives it as it was and as it is. An attempt fails only because another has succeeded."""
        while True:
            old, commit = self.load(), uuid4().hex
            if (new := edit(old)) == old:
                return old, old
            new = new.but(version=old.version + 1)
            item = {"body": new.model_dump_json(), "fleet_version": new.version, "commit_id": commit}
            condition = "attribute_not_exists(pk) OR fleet_version = :old OR commit_id = :commit"
            try:
                self._table.put("fleet", "fleet", item, condition, old=old.version, commit=commit)
            except ConditionFailed:
                continue
            return old, new
