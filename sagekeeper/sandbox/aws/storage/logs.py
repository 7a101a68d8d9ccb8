"""CloudWatch Logs, as far as containers write to it and people read them."""

from dataclasses import dataclass, field

from sagekeeper.sandbox.aws.wire import AwsError, Json, Operations
from sagekeeper.sandbox.clock import Clock


@dataclass
class _Stream:
    created: int
    events: list[Json] = field(default_factory=list)


class Logs:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._groups: dict[str, dict[str, _Stream]] = {}
        self._instances = 0
        self.operations: Operations = {
            "CreateLogGroup": self._create_group,
            "CreateLogStream": self._create_stream,
            "PutLogEvents": self._put,
            "DescribeLogStreams": self._streams,
            "GetLogEvents": self._get,
            "FilterLogEvents": self._filter,
        }

    def container_ran(self, group: str, host: str, lines: list[str]) -> None:
        """A stream is named for its instance, so nothing in the name tells an old fleet from a new one."""
        self._instances += 1
        events = [{"timestamp": self._now(), "message": line} for line in lines]
        self._groups.setdefault(group, {})[f"{host}/i-{self._instances:017x}"] = _Stream(self._now(), events)

    def _now(self) -> int:
        return int(self._clock.epoch() * 1000)

    def _group(self, request: Json) -> dict[str, _Stream]:
        if request.get("logGroupName") not in self._groups:
            raise AwsError("ResourceNotFoundException", "The specified log group does not exist.")
        return self._groups[request["logGroupName"]]

    def _stream(self, request: Json) -> _Stream:
        if not (stream := self._group(request).get(request["logStreamName"])):
            raise AwsError("ResourceNotFoundException", "The specified log stream does not exist.")
        return stream

    def _create_group(self, request: Json) -> Json:
        if request["logGroupName"] in self._groups:
            raise AwsError("ResourceAlreadyExistsException", "The specified log group already exists")
        self._groups[request["logGroupName"]] = {}
        return {}

    def _create_stream(self, request: Json) -> Json:
        if request["logStreamName"] in self._group(request):
            raise AwsError("ResourceAlreadyExistsException", "The specified log stream already exists")
        self._group(request)[request["logStreamName"]] = _Stream(self._now())
        return {}

    def _put(self, request: Json) -> Json:
        stream = self._stream(request)
        stream.events = sorted([*stream.events, *request["logEvents"]], key=lambda one: one["timestamp"])
        return {}

    def _streams(self, request: Json) -> Json:
        by_time, prefix = request.get("orderBy") == "LastEventTime", request.get("logStreamNamePrefix", "")
        if by_time and prefix:
            raise AwsError("InvalidParameterException", "Cannot order by LastEventTime with a prefix.")
        streams: list[Json] = [
            {"logStreamName": name, "creationTime": one.created}
            | ({"lastEventTimestamp": one.events[-1]["timestamp"]} if one.events else {})
            for name, one in self._group(request).items()
            if name.startswith(prefix)
        ]
        streams.sort(
            key=lambda one: one.get("lastEventTimestamp", 0) if by_time else one["logStreamName"],
            reverse=request.get("descending", False),
        )
        return _page(request, "logStreams", streams, 50)

    def _get(self, request: Json) -> Json:
        """A token is a direction and a place. At either end, the token that was sent comes back."""
        events, limit = _within(self._stream(request).events, request), request.get("limit", 10_000)
        first = "f/0" if request.get("startFromHead") else f"b/{len(events)}"
        direction, _, place = request.get("nextToken", first).partition("/")
        start = int(place) if direction == "f" else max(int(place) - limit, 0)
        end = min(start + limit, len(events)) if direction == "f" else int(place)
        return {
            "events": events[start:end],
            "nextBackwardToken": f"b/{start}",
            "nextForwardToken": f"f/{end}",
        }

    def _filter(self, request: Json) -> Json:
        if request.get("filterPattern"):
            raise AwsError("NotSimulated", "The sagekeeper sandbox does not simulate filter patterns.")
        events = [
            event | {"logStreamName": name}
            for name, stream in self._group(request).items()
            if name.startswith(request.get("logStreamNamePrefix", ""))
            and name in request.get("logStreamNames", [name])
            for event in _within(stream.events, request)
        ]
        events.sort(key=lambda one: one["timestamp"], reverse=not request.get("startFromHead", True))
        return _page(request, "events", events, 10_000)


def _within(events: list[Json], request: Json) -> list[Json]:
    start, end = request.get("startTime", 0), request.get("endTime", float("inf"))
    return [one for one in events if start <= one["timestamp"] < end]


def _page(request: Json, name: str, items: list[Json], most: int) -> Json:
    start = int(request.get("nextToken", 0))
    end = start + request.get("limit", most)
    return {name: items[start:end]} | ({"nextToken": str(end)} if end < len(items) else {})
