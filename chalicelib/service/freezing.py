"""Tells Slack that the freeze on every endpoint has been set or lifted."""

from chalicelib.alerts.alert import Alert
from chalicelib.core.changes.history import Action, Entry
from chalicelib.gates.facts import Freeze
from chalicelib.platform import log
from chalicelib.service.context import Service
from chalicelib.service.messages import Deliver


def announce(service: Service, freeze: Freeze | None, actor: str, command: str) -> None:
    message = "Every endpoint is frozen" if freeze else "The freeze on every endpoint is lifted"
    log.info(message, actor=actor)
    entry = Entry(
        at=service.now(),
        action=Action.FROZEN if freeze else Action.UNFROZEN,
        message=message + (f" until {freeze.until:%Y-%m-%d %H:%M} UTC" if freeze and freeze.until else ""),
        actor=actor,
        reason=freeze and freeze.reason,
        next_command=command,
    )
    service.outbox.add(Alert(endpoint=service.settings.installation, channel="default", entry=entry))
    service.send(Deliver(), delay=2)
