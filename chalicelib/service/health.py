"""How the service itself is doing."""

from collections.abc import Collection, Sequence
from datetime import datetime

from chalicelib.alerts.alert import Alert, Place
from chalicelib.alerts.emergencies import Emergency
from chalicelib.alerts.news import page
from chalicelib.aws.queues import Lane
from chalicelib.core.changes.finding import Kind
from chalicelib.core.changes.history import Action, Entry
from chalicelib.core.values import Value
from chalicelib.domain.blindness import BlindSpot, after_sweep
from chalicelib.domain.views.summary import Summary
from chalicelib.service.context import Service
from chalicelib.service.messages import Deliver
from chalicelib.service.metrics import Metric
from chalicelib.service.notify import enqueue
from chalicelib.store.records import LastSweep, RegistrySize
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
    blind: bool
    """Whether some of `blind_spots` has lasted for three sweeps."""
    blind_spots: tuple[BlindSpot, ...]
    undelivered_alerts: int
    oldest_undelivered_at: datetime | None
    slack_path: str
    slack_error: str | None
    delivery_errors: dict[str, str] = {}
    """Why `events` or `pages` are waiting."""


def health(service: Service) -> Health:
    settings, waiting = service.settings, service.outbox.waiting(_MOST_COUNTED)
    sweep = service.records.last_sweep()
    return Health(
        version=VERSION,
        data_format=FORMAT,
        **settings.model_dump(
            include={"installation", "account", "region", "allow_rollouts", "allow_cleanup", "slack_path"}
        ),
        now=service.now(),
        last_sweep_at=sweep.finished_at,
        blind=sweep.sight.blind,
        blind_spots=sweep.sight.spots,
        undelivered_alerts=len(waiting),
        oldest_undelivered_at=waiting[0].entry.at if waiting else None,
        slack_error=service.outbox.channel(waiting[0].channel).error if waiting else None,
        delivery_errors={
            place: error
            for place in (Place.EVENTS, Place.PAGES)
            if (error := service.outbox.channel(place, place).error)
        },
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
    service.send(Deliver(), lane=Lane.URGENT)


def sweep_finished(
    service: Service,
    summaries: Sequence[Summary],
    oldest_alert: Alert | None,
    listing_errors: Collection[str],
    registry: RegistrySize | None,
) -> None:
    now, before = service.now(), service.records.last_sweep()
    statuses = [summary.status for summary in summaries if summary.listed]
    findings = [finding for status in statuses for finding in status.findings]
    overdue = [
        s
        for s in statuses
        if s.rollout and not s.rollout.finished_at and any(f.kind is Kind.OVERDUE for f in s.findings)
    ]
    unreadable = {s.endpoint: s.unknown_reason or "" for s in statuses if not s.readable}
    unjudged = {one.status.endpoint: one.judging_error for one in summaries if one.judging_error}
    sight, alerts = after_sweep(before.sight, listing_errors, unjudged | unreadable, now)
    # The alerts are stored first, so a crash can repeat one but not lose it.
    name = service.settings.installation
    addressed = [(Place.SLACK, Alert(endpoint=name, entry=entry)) for entry in alerts]
    if sight.blind != before.sight.blind:
        addressed += page(name, Emergency.BLIND, alerts[0].details if sight.blind else None, now)
    enqueue(service, addressed)
    service.records.note_sweep(LastSweep(sight=sight, registry=registry), now)
    service.metrics.put(
        {
            Metric.SWEEPS: 1,
            Metric.SWEEP_AGE: (now - (before.finished_at or now)).total_seconds(),
            Metric.ENDPOINTS: len(statuses),
            Metric.FINDINGS: len(findings),
            # A listing that failed leaves every endpoint in doubt, and may hide one that is not known yet.
            Metric.UNKNOWN: max(len(statuses), 1) if listing_errors else len(unreadable),
            Metric.OVERDUE: len(overdue),
            Metric.DETACHED: sum(summary.left_detached for summary in summaries),
            Metric.UNDELIVERED_AGE: (now - oldest_alert.entry.at).total_seconds() if oldest_alert else 0,
        }
    )
