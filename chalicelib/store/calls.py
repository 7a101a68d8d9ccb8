"""The calls that CloudTrail's events have reported, kept until a look can match them with what it finds."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from chalicelib.core.changes.authors import TrailCall
from chalicelib.store.table import Table

_LIFE = timedelta(days=7)


class Calls:
    def __init__(self, table: Table) -> None:
        self._table = table

    def keep(self, call: TrailCall) -> None:
        item = {"body": call.model_dump_json(), "expires": int((call.by.at + _LIFE).timestamp())}
        self._table.put(f"calls#{call.subject}", f"{_second(call.by.at)}#{call.id[:64]}", item)

    def on(self, subject: str, since: datetime, until: datetime) -> Iterator[TrailCall]:
        for item in self._table.between(f"calls#{subject}", _second(since), f"{_second(until)}~"):
            yield TrailCall.model_validate_json(item["body"])


def _second(at: datetime) -> str:
    return f"{at.astimezone(UTC):%Y-%m-%dT%H:%M:%S}"
