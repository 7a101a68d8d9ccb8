"""The alerts that their destinations have not accepted yet."""

from itertools import islice

from chalicelib.alerts.alert import Alert, Place, in_order
from chalicelib.alerts.pacing import Channel
from chalicelib.store.table import Table
from chalicelib.store.threads import Threads


class Outbox:
    def __init__(self, table: Table) -> None:
        self._table = table
        self.threads = Threads(table)

    def add(self, alert: Alert, place: Place = Place.SLACK) -> None:
        self._table.put(_partition("outbox", place), _key(alert, place), {"body": alert.model_dump_json()})

    def remove(self, alert: Alert, place: Place = Place.SLACK) -> None:
        self._table.delete(_partition("outbox", place), _key(alert, place))

    def waiting(self, most: int | None = None, place: Place = Place.SLACK) -> list[Alert]:
        items = self._table.between(_partition("outbox", place), "0", "~", page=most or 1000)
        return in_order(Alert.model_validate_json(item["body"]) for item in islice(items, most))

    def channel(self, name: str, place: Place = Place.SLACK) -> Channel:
        item = self._table.get(_partition("channel", place), name)
        return Channel.model_validate_json(item["body"]) if item else Channel()

    def save_channel(self, name: str, channel: Channel, place: Place = Place.SLACK) -> None:
        self._table.put(_partition("channel", place), name, {"body": channel.model_dump_json()})


def _partition(name: str, place: Place) -> str:
    return name if place is Place.SLACK else f"{name}#{place}"


def _key(alert: Alert, place: Place) -> str:
    """An alert that is made again takes the place of the first."""
    if place is not Place.SLACK:
        return f"{alert.endpoint.lower()}#{alert.id}"
    return f"{int(alert.entry.at.timestamp() * 1000):015}#{alert.endpoint.lower()}#{alert.entry.number:010}"
