"""How the service itself is doing."""

from collections.abc import Sequence
from datetime import datetime

from chalicelib.alerts.pacing import Alert
from chalicelib.core.changes.finding import Kind
from chalicelib.core.changes.history import Action, Entry
from chalicelib.core.values import Value
from chalicelib.domain.views.summary import Summary
from chalicelib.service.context import Service
from chalicelib.service.messages import Deliver
from chalicelib.service.metrics import Metric
from chalicelib.store.table import FORMAT
from chalicelib.version import VERSION

_MOST_COUNTED = 1000


class Health(Value):
    version: str
    data_format: int
    installation: str
    account: str
    region: str
    now: datetime
    allow_rollouts: bool
    allow_cleanup: bool
    last_sweep_at: datetime | None
    undelivered_alerts: int
    oldest_undelivered_at: datetime | None
    slack_path: str
    slack_error: str | None


def health(service: Service) -> Health:
    settings, waiting = service.settings, service.outbox.waiting(_MOST_COUNTED)
    return Health(
        version=VERSION,
        data_format=FORMAT,
        **settings.model_dump(
            include={"installation", "account", "region", "allow_rollouts", "allow_cleanup", "slack_path"}
        ),
        now=service.now(),
        last_sweep_at=service.records.last_sweep(),
        undelivered_alerts=len(waiting),
        oldest_undelivered_at=waiting[0].entry.at if waiting else None,
        slack_error=service.outbox.channel(waiting[0].channel).error if waiting else None,
    )


def test_slack(service: Service, actor: str) -> None:
    """Goes the way of a real alert, and so proves all of it."""
    entry = Entry(
        at=service.now(),
        action=Action.NOTICE,
        message="This is a test",
        actor=actor,
        next_command="sagekeeper doctor",
    )
    service.outbox.add(Alert(endpoint=service.settings.installation, channel="default", entry=entry))
    service.send(Deliver())


def sweep_finished(service: Service, summaries: Sequence[Summary], oldest_alert: Alert | None) -> None:
    now, before = service.now(), service.records.last_sweep()
    statuses = [summary.status for summary in summaries if summary.listed]
    findings = [finding for status in statuses for finding in status.findings]
    overdue = [
        s
        for s in statuses
        if s.rollout and not s.rollout.finished_at and any(f.kind is Kind.OVERDUE for f in s.findings)
    ]
    service.records.note_sweep(now)
    service.metrics.put(
        {
            Metric.SWEEPS: 1,
            Metric.SWEEP_AGE: (now - (before or now)).total_seconds(),
            Metric.ENDPOINTS: len(statuses),
            Metric.FINDINGS: len(findings),
            Metric.UNKNOWN: sum(not status.readable for status in statuses),
            Metric.OVERDUE: len(overdue),
            Metric.DETACHED: sum(summary.left_detached for summary in summaries),
            Metric.UNDELIVERED_AGE: (now - oldest_alert.entry.at).total_seconds() if oldest_alert else 0,
        }
    )
