"""Holds a drift alert back for a moment, so that it can say who made the change."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from chalicelib.alerts.alert import Alert
from chalicelib.core.changes.history import Action

_PATIENCE = timedelta(seconds=20)


def with_authors(waiting: Sequence[Alert]) -> list[Alert]:
    """Gives each alert that awaits an author the names that were found after it was made."""
    traced = [one for one in waiting if one.entry.action is Action.TRACED]

    def named(alert: Alert) -> Alert:
        entry = alert.entry
        names = [
            one.entry.message.replace("Traced to", "Changed by", 1)
            for one in traced
            if one.endpoint == alert.endpoint
            and one.entry.number > entry.number
            and set(one.entry.details) & set(entry.details)
        ]
        return alert.but(entry=entry.but(details=(*names, *entry.details)), awaits_author=not names)

    return [named(alert) if alert.awaits_author else alert for alert in waiting]


def held_back(waiting: Sequence[Alert], at: datetime) -> dict[str, datetime]:
    """The endpoints whose next alert waits for its author, and until when. One that has another does not wait."""
    last = {alert.endpoint: alert for alert in waiting if not alert.aside}
    first = {alert.endpoint: alert for alert in reversed(waiting) if not alert.aside}
    return {
        name: alert.entry.at + _PATIENCE
        for name, alert in first.items()
        if alert.awaits_author and alert is last[name] and at < alert.entry.at + _PATIENCE
    }
