"""CloudWatch alarms as other services use them. moto keeps them, and only the service's own are evaluated."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from sagekeeper.sandbox.aws.account import arn
from sagekeeper.sandbox.aws.catalog import Asked
from sagekeeper.sandbox.aws.moto_backends import MotoBackends
from sagekeeper.sandbox.aws.wire import Json, Request, Response, json_response
from sagekeeper.sandbox.clock import Clock

_LAPSE_SECONDS, _EVALUATION_SECONDS = 3, 60
_WITHOUT_DATA = {"breaching": "ALARM", "notBreaching": "OK"}
_ACTION_LISTS = ("alarm_actions", "ok_actions", "insufficient_data_actions")


@dataclass(frozen=True)
class Breach:
    actions: list[str]
    above: bool
    """Whether the metric is over its threshold rather than under it."""


class Alarms:
    def __init__(self, moto: MotoBackends, clock: Clock) -> None:
        self._moto, self._clock = moto, clock
        self._evaluated: set[str] = set()
        self._used = False
        self._log_alarms: dict[str, str] = {}
        """The state of each. moto has none."""
        self.on_breach: list[Callable[[Breach], None]] = []

    def handle(self, asked: Asked, request: Request, *, by_service: bool) -> Response:
        """moto resets an alarm that is put again, and runs no actions. AWS keeps the state and runs them."""
        self._used = True
        name = str((asked.params or {}).get("AlarmName"))
        if asked.operation == "PutLogAlarm" or name in self._log_alarms:
            known = self._log_alarms.get(name, "INSUFFICIENT_DATA")
            self._log_alarms[name] = (asked.params or {}).get("StateValue", known)
            return json_response(200, {})
        before = self._all().get(name)
        state = before.state_value if before else "INSUFFICIENT_DATA"
        response = self._moto.handle("cloudwatch", request)
        if asked.operation == "DescribeAlarms" and "LogAlarm" in (asked.params or {}).get("AlarmTypes", ()):
            return self._with_log_alarms(asked.params or {}, response)
        alarm = self._all().get(name)
        if alarm is None or response.status != 200:
            return response
        if asked.operation.startswith("Put") and before is None:
            ours = by_service or str(alarm.namespace).startswith("Sagekeeper/")
            self._evaluated = self._evaluated | {name} if ours else self._evaluated - {name}
        if name in self._evaluated:
            seconds = _LAPSE_SECONDS if asked.operation == "SetAlarmState" else _EVALUATION_SECONDS
            self._clock.change_after(seconds, partial(self._evaluate, name))
        elif by_service and asked.operation == "SetAlarmState":
            self._clock.change_after(_LAPSE_SECONDS, partial(setattr, alarm, "state_value", state))
        if asked.operation.startswith("Put"):
            alarm.state_value = state
            alarm.state_reason = before.state_reason if before else alarm.state_reason
        elif state != "ALARM" and alarm.state_value == "ALARM" and alarm.actions_enabled:
            above = not str(alarm.comparison_operator).startswith("Less")
            for listener in self.on_breach:
                listener(Breach(list(alarm.alarm_actions or []), above))
        return response

    def firing(self, names: list[str]) -> list[str]:
        states = {name: alarm.state_value for name, alarm in self._all().items()} | self._log_alarms
        return [name for name in names if states.get(name) == "ALARM"]

    def pointing_at(self, action: str) -> list[str]:
        return [
            name
            for name, alarm in self._all().items()
            if any(action in (getattr(alarm, field) or []) for field in _ACTION_LISTS)
        ]

    def unlink(self, action: str) -> None:
        for alarm in self._all().values():
            for field in _ACTION_LISTS:
                setattr(alarm, field, [other for other in getattr(alarm, field) or [] if other != action])

    def create(self, name: str, action: str, metric: Json, threshold: float, *, above: bool) -> None:
        self._used = True
        alarm = self._moto.cloudwatch().put_metric_alarm(
            name=name,
            namespace=metric.get("Namespace", "AWS/SageMaker"),
            metric_name=metric.get("MetricName"),
            comparison_operator="GreaterThanThreshold" if above else "LessThanThreshold",
            evaluation_periods=3 if above else 15,
            period=60,
            threshold=threshold,
            statistic=metric.get("Statistic", "Sum"),
            description=f"Belongs to the target tracking policy {action}.",
            dimensions=metric.get("Dimensions", []),
            alarm_actions=[action],
        )
        alarm.state_value = "INSUFFICIENT_DATA"

    def delete(self, names: list[str]) -> None:
        for name in names:
            self._all().pop(name, None)

    def _evaluate(self, name: str) -> None:
        """Nothing here publishes a metric of the service's, so its data is always missing."""
        if alarm := self._all().get(name):
            alarm.state_value = _WITHOUT_DATA.get(alarm.treat_missing_data, "INSUFFICIENT_DATA")

    def _with_log_alarms(self, request: Json, response: Response) -> Response:
        names = request.get("AlarmNames", self._log_alarms)
        found = [{"AlarmName": n, "StateValue": state} for n, state in self._log_alarms.items() if n in names]
        return json_response(response.status, response.json | {"LogAlarms": found})

    def _all(self) -> dict[str, Any]:
        """Spares the import of moto's CloudWatch while there can be no alarm."""
        return self._moto.cloudwatch().alarms if self._used else {}


def reference(name: str) -> Json:
    return {"AlarmName": name, "AlarmARN": arn("cloudwatch", f"alarm:{name}")}
