"""Runs the functions from a Chalice project's source, in the sandbox's own process."""

import importlib
import importlib.util
import json
import re
import sys
from collections.abc import Container
from pathlib import Path
from types import ModuleType

from chalice.app import (
    BaseEventSourceConfig,
    Chalice,
    CloudWatchEventConfig,
    ScheduledEventConfig,
    SQSEventConfig,
)

from chalicelib.service.slack_actions import PATH
from sagekeeper.sandbox.aws.wire import Json
from sagekeeper.sandbox.hosting.deployment import Api, Hosted
from sagekeeper.sandbox.hosting.lambdas import Lambdas
from sagekeeper.sandbox.hosting.stack import Function, Stack

API_FUNCTION = "api_handler"
_CLICKS = "slack_click"
_CHALICE_TIMEOUT = 60


class Source:
    def __init__(self, project: Path) -> None:
        self._project = project
        self._config: Json = json.loads((project / ".chalice/config.json").read_text())
        self.template: Json = json.loads((project / ".chalice/resources.json").read_text())

    def host(self, stack: Stack, lambdas: Lambdas) -> tuple[Api, list[Hosted]]:
        module = _load(self._project / "app.py")
        app: Chalice = module.app
        wiring = getattr(module, "wiring", None) or importlib.import_module("chalicelib.wiring")
        lambdas.deploy(wiring.use, stack.environment(), app.app_name)
        hosted = []
        for source in app.event_sources:
            home, _, attribute = source.handler_string.rpartition(".")
            handler = getattr(module if home == "app" else importlib.import_module(home), attribute)
            hosted.append(Hosted(self._function(stack, source.name), handler, [_event(stack, source)]))
        clicks = getattr(module, _CLICKS, None)
        apart = {PATH: Hosted(self._function(stack, _CLICKS), clicks)} if clicks else {}
        routes: dict[str, Container[str]] = {**app.routes, **dict.fromkeys(apart, ("POST",))}
        return Api(
            Hosted(self._function(stack, API_FUNCTION), app), routes, app.api.binary_types, apart
        ), hosted

    def close(self) -> None:
        """It has no process or folder of its own."""

    def _function(self, stack: Stack, name: str) -> Function:
        stage = self._config.get("stages", {}).get("dev", {})
        settings = self._config | stage | stage.get("lambda_functions", {}).get(name, {})
        merged = stack.properties(_logical(name))
        return Function(
            name,
            int(stack.resolve(merged.get("Timeout", settings.get("lambda_timeout", _CHALICE_TIMEOUT)))),
            int(settings.get("lambda_memory_size", 128)),
            stack.resolve(merged.get("RecursiveLoop")) == "Allow",
        )


def _event(stack: Stack, source: BaseEventSourceConfig) -> Json:
    """As Chalice would write it, with what the merged template changes in a queue's."""
    if isinstance(source, CloudWatchEventConfig):
        return {"Type": "EventBridgeRule", "Properties": {"Pattern": source.event_pattern}}
    if isinstance(source, ScheduledEventConfig):
        when = source.schedule_expression
        return {
            "Type": "Schedule",
            "Properties": {"Schedule": when if isinstance(when, str) else when.to_string()},
        }
    if isinstance(source, SQSEventConfig):
        logical = _logical(source.name)
        merged = stack.properties(logical).get("Events", {}).get(f"{logical}SqsEventSource", {})
        own = {"Queue": source.queue_arn or source.queue, "BatchSize": source.batch_size}
        return {"Type": "SQS", "Properties": own | stack.resolve(merged.get("Properties", {}))}
    return {"Type": type(source).__name__, "Properties": {}}


def _logical(function: str) -> str:
    return (
        "APIHandler" if function == API_FUNCTION else "".join(map(str.capitalize, re.split("[-_]", function)))
    )


def _load(path: Path) -> ModuleType:
    spec = importlib.util.spec_from_file_location("sandboxed_app", path)
    assert spec is not None
    assert spec.loader is not None
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
