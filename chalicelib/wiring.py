"""The one place where clients and the clock are built."""

from functools import cache

from botocore.config import Config

from chalicelib.alerts.events import Events
from chalicelib.alerts.pages import Pages
from chalicelib.alerts.slack import Slack
from chalicelib.aws.authors import user_agent
from chalicelib.aws.client import Client
from chalicelib.aws.clients import Aws
from chalicelib.aws.queues import Lane, Queues
from chalicelib.aws.upstreams import Upstreams
from chalicelib.platform import Platform
from chalicelib.service.context import Service
from chalicelib.service.metrics import Metric, Metrics
from chalicelib.service.settings import Settings
from chalicelib.store.heartbeat import Heartbeat
from chalicelib.store.leases import Leases
from chalicelib.store.outbox import Outbox
from chalicelib.store.records import Records
from chalicelib.store.shared import SharedRecord
from chalicelib.store.states import States
from chalicelib.store.table import Table
from chalicelib.store.turns import SharedTurns

# Every write to the table and the queues can be repeated, so botocore may retry them.
_RETRYING = Config(retries={"mode": "standard", "total_max_attempts": 4}, connect_timeout=2, read_timeout=5)
# The outbox tries again by itself.
_ONCE = Config(retries={"mode": "standard", "total_max_attempts": 1}, connect_timeout=2, read_timeout=5)

_platform: Platform | None = None


def use(platform: Platform) -> None:
    """Runs on this platform instead of the process's own."""
    global _platform
    _platform = platform


def service() -> Service:
    """Built once for each platform."""
    platform = _platform or Platform()
    if "service" not in platform.warm:
        use(platform)
        platform.warm["service"] = _build(platform)
    built: Service = platform.warm["service"]
    return built


def _build(platform: Platform) -> Service:
    session, clock, settings = platform.session, platform.clock, Settings.read(platform.environ)
    table = Table(session.client("dynamodb", config=_RETRYING), settings.table)
    urls = {Lane.URGENT: settings.urgent_queue, Lane.BACKGROUND: settings.background_queue}
    metrics = Metrics(settings.installation, platform.emit)

    def client(name: str, timeout: float = 8) -> Client:
        return Client(
            session,
            name,
            clock,
            timeout=timeout,
            chance=platform.chance,
            shared_turns=SharedTurns(table),
            user_agent=user_agent(settings.installation),
            on_throttle=lambda: metrics.put({Metric.THROTTLES: 1}),
        )

    return Service(
        settings=settings,
        aws=Aws(
            settings.account,
            clock,
            client("sagemaker"),
            client("application-autoscaling"),
            client("cloudwatch"),
            client("sagemaker-runtime", timeout=35),
            client("s3", timeout=3),
            client("ecr", timeout=3),
            client("cloudtrail", timeout=3),
            buckets=tuple(settings.artifact_buckets.replace(" ", "").split(",")),
        ),
        upstreams=Upstreams(
            settings.upstream_stacks, settings.installation, client("sts", timeout=3), clock, platform.fetch
        ),
        metrics=metrics,
        states=States(table, clock, settings.installation),
        leases=Leases(table, clock),
        records=Records(table),
        heartbeat=Heartbeat(table, lambda: session.client("ssm", config=_RETRYING), settings.installation),
        outbox=Outbox(table),
        shared=SharedRecord(table),
        queues=Queues(session.client("sqs", config=_RETRYING), urls),
        slack=Slack(
            cache(lambda: session.client("ssm", config=_RETRYING)), settings.slack_path, platform.post
        ),
        events=Events(cache(lambda: session.client("events", config=_ONCE)), settings.installation),
        pages=Pages(
            cache(lambda: session.client("sns", config=_ONCE)), settings.alarm_topic, settings.installation
        ),
    )
