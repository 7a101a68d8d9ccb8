"""Which message in Slack stands for each rollout and drift."""

from datetime import datetime, timedelta

from chalicelib.alerts.alert import Alert
from chalicelib.alerts.app import Thread
from chalicelib.store.table import Table

_LIFE = timedelta(days=90)


class Threads:
    def __init__(self, table: Table) -> None:
        self._table = table

    def load(self, alert: Alert) -> Thread | None:
        item = self._table.get(*_key(alert))
        return Thread.model_validate_json(item["body"]) if item else None

    def save(self, thread: Thread, at: datetime) -> None:
        item = {"body": thread.model_dump_json(), "expires": int((at + _LIFE).timestamp())}
        self._table.put(*_key(thread.headline), item)


def _key(alert: Alert) -> tuple[str, str]:
    return f"thread#{alert.endpoint.lower()}", f"{alert.channel}#{alert.topic}#{alert.subject}"
