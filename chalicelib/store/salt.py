"""A random value for each installation, without which nobody can hash a guessed secret into an id or a name."""

from contextlib import suppress
from secrets import token_hex

from chalicelib.store.table import ConditionFailed, Table


class Salt:
    """It is stored with the first state, so that a request which changes nothing writes nothing."""

    def __init__(self, table: Table) -> None:
        self._table = table
        self._proposed = token_hex(16)
        self._stored: str | None = None

    def value(self) -> str:
        if self._stored is None and (item := self._table.get("salt", "salt")):
            self._stored = item["salt"]
        return self._stored or self._proposed

    def settled(self) -> str:
        """The one that holds for good, which another function may have stored first."""
        if self._stored is None:
            with suppress(ConditionFailed):
                self._table.put("salt", "salt", {"salt": self._proposed}, "attribute_not_exists(pk)")
        return self.value()
