"""Reads containers' logs with the user's credentials. They may hold secrets, so the service never sees them."""

from datetime import UTC, datetime

from chalicelib.aws import components, sagemaker
from chalicelib.aws.client import Client
from chalicelib.aws.errors import AwsError
from chalicelib.core.changes.failure import log_group
from chalicelib.core.resources.component import base_of
from sagekeeper.cli.outcome import Json
from sagekeeper.cli.terminal import Terminal

_MOST_STREAMS = 3
_MOST_PAGES = 10
_SAME_START_MILLIS = 60_000


def groups_of(client: Client, name: str, component: str | None) -> list[str]:
    """Those of the components that have failed, if any has, and otherwise all that the endpoint has."""
    hosted = components.on_endpoint(client, name) if sagemaker.endpoint(client, name) else {}
    failing = [one.name for one in hosted.values() if one.failure]
    chosen = [component] if component else failing or list(hosted)
    writers = ((base_of(hosted[one].body) if one in hosted else None) or one for one in chosen)
    return [log_group(name, one) for one in dict.fromkeys(writers)] or [log_group(name)]


def last_lines(logs: Client, group: str, lines: int, since: datetime | None = None) -> list[Json]:
    """A stream's name does not say which fleet wrote it, so this takes those that began last, or since a time."""
    try:
        streams = [one for one in _streams(logs, group) if not one["logStreamName"].endswith("/data-log")]
    except AwsError as error:
        if error.code != "ResourceNotFoundException":
            raise
        return []
    streams.sort(key=lambda one: one["creationTime"], reverse=True)
    latest = streams[0]["creationTime"] - _SAME_START_MILLIS if streams else 0
    started = [
        one for one in streams if one["creationTime"] >= (since.timestamp() * 1000 if since else latest)
    ]
    # After a failed verification the newest streams are those of the rollback, so the first ones are wanted.
    started = started[::-1] if since else started
    # Instances of one variant say the same, so each variant and container is shown before any is repeated.
    kinds = {_kind(one["logStreamName"]): one for one in reversed(started)}
    chosen = [*kinds.values(), *(one for one in started if one not in kinds.values() and not since)]
    return [
        {
            "group": group,
            "stream": one["logStreamName"],
            "started_at": datetime.fromtimestamp(one["creationTime"] / 1000, UTC).isoformat(
                timespec="seconds"
            ),
            "lines": _tail(logs, group, one["logStreamName"], lines),
        }
        for one in chosen[: max(_MOST_STREAMS, len(kinds))]
    ]


def show_lines(out: Terminal, streams: list[Json]) -> None:
    for stream in streams:
        out.say(
            (f"{stream['group']} {stream['stream']}", "bold"), (f"  started {stream['started_at']}", "dim")
        )
        for line in stream["lines"]:
            out.say("  ", line.rstrip().replace("\n", "\n  "))


def _kind(stream: str) -> tuple[str, ...]:
    variant, *rest = stream.split("/")
    return variant, *rest[1:]


def _streams(logs: Client, group: str) -> list[Json]:
    streams: list[Json] = []
    more: Json = {}
    for _ in range(_MOST_PAGES):
        page = logs.read(
            "DescribeLogStreams", logGroupName=group, orderBy="LastEventTime", descending=True, **more
        )
        streams += page["logStreams"]
        if "nextToken" not in page:
            break
        more = {"nextToken": page["nextToken"]}
    return streams


def _tail(logs: Client, group: str, stream: str, lines: int) -> list[str]:
    """A page can be short or empty without being the first."""
    found: list[str] = []
    more: Json = {}
    for _ in range(_MOST_PAGES):
        page = logs.read("GetLogEvents", logGroupName=group, logStreamName=stream, limit=lines, **more)
        found = [event["message"] for event in page["events"]] + found
        if len(found) >= lines or page["nextBackwardToken"] == more.get("nextToken"):
            break
        more = {"nextToken": page["nextBackwardToken"]}
    return found[-lines:]
