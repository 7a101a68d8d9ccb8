"""What the project's `.chalice/` folder says should be deployed."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sagekeeper.sandbox.aws.account import ACCOUNT, REGION, arn
from sagekeeper.sandbox.aws.wire import Json

STACK_NAME = "sagekeeper"
API_FUNCTION = "api_handler"
TABLE = "AWS::DynamoDB::Table"
QUEUE = "AWS::SQS::Queue"

_PSEUDO = {
    "AWS::StackName": STACK_NAME,
    "AWS::AccountId": ACCOUNT,
    "AWS::Region": REGION,
    "AWS::Partition": "aws",
    "AWS::URLSuffix": "amazonaws.com",
}
_CHALICE_TIMEOUT = 60


@dataclass(frozen=True)
class Function:
    name: str
    timeout: int
    memory: int
    may_recurse: bool


class Stack:
    def __init__(self, project: Path, parameters: Mapping[str, str]) -> None:
        self._template: Json = json.loads((project / ".chalice/resources.json").read_text())
        self._config: Json = json.loads((project / ".chalice/config.json").read_text())
        self._stage: Json = self._config.get("stages", {}).get("dev", {})
        self._resources: Json = self._template.get("Resources", {})
        declared = self._template.get("Parameters", {})
        grants = {name: "true" for name in declared if name.startswith("Allow")}
        if "ExecutionRoleArns" in declared:
            grants["ExecutionRoleArns"] = f"arn:aws:iam::{ACCOUNT}:role/*"
        self.parameters = _parameters(declared, {**grants, **parameters})

    def resources(self, kind: str) -> dict[str, Json]:
        """The resolved properties of each table or queue, by its physical name."""
        return {
            self._physical_name(logical): self.resolve(resource.get("Properties", {}))
            for logical, resource in self._resources.items()
            if resource.get("Type") == kind
        }

    def physical_ids(self) -> dict[str, tuple[str, str]]:
        """The type and id of each table or queue, by its logical name."""
        return {
            logical: (resource["Type"], self._lookup(logical))
            for logical, resource in self._resources.items()
            if resource.get("Type") in (TABLE, QUEUE)
        }

    def environment(self) -> dict[str, str]:
        shared = self._template.get("Globals", {}).get("Function", {}).get("Environment", {})
        variables = {
            "AWS_REGION": REGION,
            "AWS_DEFAULT_REGION": REGION,
            **self.resolve(shared.get("Variables", {})),
            **self._config.get("environment_variables", {}),
            **self._stage.get("environment_variables", {}),
        }
        return {name: str(value) for name, value in variables.items()}

    def function(self, name: str) -> Function:
        settings = self._config | self._stage | self._stage.get("lambda_functions", {}).get(name, {})
        merged = self._overrides(name)
        return Function(
            name,
            int(self.resolve(merged.get("Timeout", settings.get("lambda_timeout", _CHALICE_TIMEOUT)))),
            int(settings.get("lambda_memory_size", 128)),
            self.resolve(merged.get("RecursiveLoop")) == "Allow",
        )

    def queue_mapping(self, function: str) -> Json:
        """What the merged template changes in the event source that Chalice generates."""
        source = self._overrides(function).get("Events", {}).get(f"{_logical(function)}SqsEventSource", {})
        mapping: Json = self.resolve(source.get("Properties", {}))
        return mapping

    def resolve(self, value: Any) -> Any:
        match value:
            case {"Ref": "AWS::NoValue"}:
                return None
            case {"Ref": str(name)}:
                return self._lookup(name)
            case {"Fn::If": [name, yes, no]}:
                return self.resolve(yes if self.resolve(self._template["Conditions"][name]) else no)
            case {"Fn::Equals": [left, right]}:
                return self.resolve(left) == self.resolve(right)
            case {"Fn::And": conditions}:
                return all(self.resolve(conditions))
            case {"Fn::Or": conditions}:
                return any(self.resolve(conditions))
            case {"Fn::GetAtt": target}:
                return self._lookup(target if isinstance(target, str) else ".".join(target))
            case {"Fn::Sub": str(text)}:
                return re.sub(r"\$\{([^}]+)\}", lambda name: self._lookup(name[1]), text)
            case {"Fn::Join": [separator, parts]}:
                return separator.join(self.resolve(parts))
            case dict():
                if unknown := [key for key in value if key.startswith("Fn::")]:
                    raise ValueError(f"resources.json: the sandbox cannot resolve this {unknown[0]}")
                return {key: self.resolve(item) for key, item in value.items()}
            case list():
                return [self.resolve(item) for item in value]
        return value

    def _overrides(self, function: str) -> Json:
        properties: Json = self._resources.get(_logical(function), {}).get("Properties", {})
        return properties

    def _lookup(self, reference: str) -> str:
        if reference in (known := _PSEUDO | self.parameters):
            return known[reference]
        logical, _, attribute = reference.partition(".")
        kind = self._resources.get(logical, {}).get("Type")
        if kind in (TABLE, QUEUE):
            name = self._physical_name(logical)
            url = f"https://sqs.{REGION}.amazonaws.com/{ACCOUNT}/{name}"
            attributes = {
                TABLE: {"": name, "Arn": arn("dynamodb", f"table/{name}")},
                QUEUE: {"": url, "QueueUrl": url, "QueueName": name, "Arn": arn("sqs", name)},
            }[kind]
            if attribute in attributes:
                return attributes[attribute]
        raise ValueError(f"resources.json: the sandbox cannot resolve {reference}")

    def _physical_name(self, logical: str) -> str:
        properties = self._resources[logical].get("Properties", {})
        given = properties.get("TableName") or properties.get("QueueName")
        return str(self.resolve(given)) if given else f"{STACK_NAME}-{logical}"


def _logical(function: str) -> str:
    return (
        "APIHandler" if function == API_FUNCTION else "".join(map(str.capitalize, re.split("[-_]", function)))
    )


def _parameters(declared: Json, given: Mapping[str, str]) -> dict[str, str]:
    if unknown := sorted(given.keys() - declared.keys()):
        raise ValueError(f"the stack has no parameter {', '.join(unknown)}; it has {', '.join(declared)}")
    values = {name: given.get(name, rules.get("Default")) for name, rules in declared.items()}
    for name, value in values.items():
        if value is None or not _allowed(str(value), declared[name]):
            raise ValueError(f"the stack's parameter {name} cannot be {value!r}")
    return {name: str(value) for name, value in values.items()}


def _allowed(value: str, rules: Json) -> bool:
    if rules["Type"] == "Number":
        numeric = re.fullmatch(r"-?\d+(\.\d+)?", value)
        if not numeric or not float(rules.get("MinValue", value)) <= float(value) <= float(
            rules.get("MaxValue", value)
        ):
            return False
    return value in map(str, rules.get("AllowedValues", [value]))
