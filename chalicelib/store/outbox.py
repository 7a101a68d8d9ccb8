"""The alerts that Slack has not accepted yet."""

from itertools import islice

from chalicelib.alerts.pacing import Alert, Channel
from chalicelib.store.table import Table


class Outbox:
    def __init__(self, table: Table) -> None:
        self._table = table

    def add(self, alert: Alert) -> None:
        self._table.put("outbox", _key(alert), {"body": alert.model_dump_json()})

    def remove(self, alert: Alert) -> None:
        self._table.delete("outbox", _key(alert))

    def waiting(self, most: int | None = None) -> list[Alert]:
        """Oldest first."""
        items = self._table.between("outbox", "0", "~", page=most or 1000)
        return [Alert.model_validate_json(item["body"]) for item in islice(items, most)]

    def channel(self, name: str) -> Channel:
        item = self._table.get("channel", name)
        return Channel.model_validate_json(item["body"]) if item else Channel()

    def save_channel(self, name: str, channel: Channel) -> None:
        self._table.put("channel", name, {"body": channel.model_dump_json()})


def _key(alert: Alert) -> str:
    return f"{int(alert.entry.at.timestamp() * 1000):015}#{alert.endpoint.lower()}#{alert.entry.number:010}"
