"""A CloudFormation template with its parameters given: the built one, or the part of it in `.chalice/`."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from sagekeeper.sandbox.aws.account import HERE, arn
from sagekeeper.sandbox.aws.iam.policies import listed
from sagekeeper.sandbox.aws.wire import Json

STACK_NAME = "sagekeeper"
TABLE = "AWS::DynamoDB::Table"
QUEUE = "AWS::SQS::Queue"
TOPIC = "AWS::SNS::Topic"

_PSEUDO = {
    "AWS::StackName": STACK_NAME,
    "AWS::Partition": "aws",
    "AWS::URLSuffix": "amazonaws.com",
}
_API_ID = "abc123"


@dataclass(frozen=True)
class Function:
    name: str
    timeout: int
    memory: int
    may_recurse: bool
    policy: Json | None = None
    """All that its role allows, where it has one."""


class Stack:
    def __init__(self, template: Json, parameters: Mapping[str, str]) -> None:
        """A parameter that is not given has its default. Raises ValueError for one that is not allowed."""
        self._template = template
        self._resources: Json = template.get("Resources", {})
        self._declared: Json = template.get("Parameters", {})
        self.parameters = _parameters(self._declared, parameters)

    @classmethod
    def with_every_grant(cls, template: Json, parameters: Mapping[str, str]) -> "Stack":
        """The sandbox's stack may do everything, unless the parameters say otherwise."""
        declared = template.get("Parameters", {})
        grants = {name: "true" for name in declared if name.startswith("Allow")}
        if "ExecutionRoleArns" in declared:
            grants["ExecutionRoleArns"] = f"arn:aws:iam::{HERE.account}:role/*"
        return cls(template, {**grants, **parameters})

    def unresolved(self, kind: str) -> dict[str, Json]:
        """The properties of each resource of this type that the conditions keep, by its logical name."""
        return {
            logical: resource.get("Properties", {})
            for logical, resource in self._resources.items()
            if resource.get("Type") == kind
            and ("Condition" not in resource or self.resolve({"Condition": resource["Condition"]}))
        }

    def properties(self, logical: str) -> Json:
        found: Json = self._resources.get(logical, {}).get("Properties", {})
        return found

    def resources(self, kind: str) -> dict[str, Json]:
        """The resolved properties of each table or queue, by its physical name."""
        return {self._physical_name(name): self.resolve(one) for name, one in self.unresolved(kind).items()}

    def physical_ids(self) -> dict[str, tuple[str, str]]:
        """The type and id of each table or queue, by its logical name."""
        return {
            logical: (resource["Type"], self._lookup(logical))
            for logical, resource in self._resources.items()
            if resource.get("Type") in (TABLE, QUEUE)
        }

    def environment(self, logical: str = "") -> dict[str, str]:
        """That of every function, with what this one adds."""
        variables = {"AWS_REGION": HERE.region, "AWS_DEFAULT_REGION": HERE.region}
        for holder in (self._template.get("Globals", {}).get("Function", {}), self.properties(logical)):
            variables |= self.resolve(holder.get("Environment", {}).get("Variables", {}))
        return {name: str(value) for name, value in variables.items()}

    def policy_of(self, role: str) -> Json:
        """A role's own policies and those that are attached to it, as one."""
        given = self._resources[role]["Properties"]
        if unknown := given.keys() & {"ManagedPolicyArns", "PermissionsBoundary"}:
            raise ValueError(f"the sandbox cannot judge {role}, which has {' and '.join(sorted(unknown))}")
        attached = (
            *self.unresolved("AWS::IAM::ManagedPolicy").values(),
            *self.unresolved("AWS::IAM::Policy").values(),
        )
        policies = [
            *given.get("Policies", ()),
            *(one for one in attached if {"Ref": role} in one.get("Roles", ())),
        ]
        documents = (self.resolve(one["PolicyDocument"]) for one in policies)
        return {"Statement": [each for document in documents for each in listed(document["Statement"])]}

    def resolve(self, value: Any) -> Any:
        match value:
            case {"Ref": "AWS::NoValue"}:
                return None
            case {"Ref": str(name)} if self._declared.get(name, {}).get("Type") == "CommaDelimitedList":
                return [part.strip() for part in self.parameters[name].split(",")]
            case {"Ref": str(name)}:
                return self._lookup(name)
            case {"Condition": str(name)}:
                return self.resolve(self._template["Conditions"][name])
            case {"Fn::If": [name, yes, no]}:
                return self.resolve(yes if self.resolve({"Condition": name}) else no)
            case {"Fn::Not": [condition]}:
                return not self.resolve(condition)
            case {"Fn::Split": [separator, text]}:
                return self.resolve(text).split(separator)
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
                    raise ValueError(f"the sandbox cannot resolve the template's {unknown[0]}")
                return {key: self.resolve(item) for key, item in value.items()}
            case list():
                return [item for item in map(self.resolve, value) if item is not None]
        return value

    def _lookup(self, reference: str) -> str:
        place = {"AWS::AccountId": HERE.account, "AWS::Region": HERE.region}
        if reference in (known := _PSEUDO | place | self.parameters):
            return known[reference]
        logical, _, attribute = reference.partition(".")
        kind = self._resources.get(logical, {}).get("Type")
        if kind in (TABLE, QUEUE):
            name = self._physical_name(logical)
            url = f"https://sqs.{HERE.region}.amazonaws.com/{HERE.account}/{name}"
            attributes = {
                TABLE: {"": name, "Arn": arn("dynamodb", f"table/{name}")},
                QUEUE: {"": url, "QueueUrl": url, "QueueName": name, "Arn": arn("sqs", name)},
            }[kind]
            if attribute in attributes:
                return attributes[attribute]
        if (kind, attribute) == ("AWS::Logs::LogGroup", "Arn"):
            return arn("logs", f"log-group:{self.resolve(self.properties(logical)['LogGroupName'])}:*")
        if (kind, attribute) == (TOPIC, ""):
            return arn("sns", self._physical_name(logical))
        if reference == "RestAPI":
            return _API_ID
        raise ValueError(f"the sandbox cannot resolve the template's {reference}")

    def _physical_name(self, logical: str) -> str:
        properties = self._resources[logical].get("Properties", {})
        given = properties.get("TableName") or properties.get("QueueName")
        return str(self.resolve(given)) if given else f"{STACK_NAME}-{logical}"


def _parameters(declared: Json, given: Mapping[str, str]) -> dict[str, str]:
    if unknown := sorted(given.keys() - declared.keys()):
        raise ValueError(f"the stack has no parameter {', '.join(unknown)}; it has {', '.join(declared)}")
    values = {name: given.get(name, rules.get("Default")) for name, rules in declared.items()}
    for name, value in values.items():
        if value is None:
            raise ValueError(f"the stack's parameter {name} has no default, so it must be given")
        if not _allowed(str(value), declared[name]):
            raise ValueError(f"the stack's parameter {name} cannot be {value!r}: it {_rule(declared[name])}")
    return {name: str(value) for name, value in values.items()}


def _allowed(value: str, rules: Json) -> bool:
    if rules["Type"] == "Number":
        numeric = re.fullmatch(r"-?\d+(\.\d+)?", value)
        if not numeric or not float(rules.get("MinValue", value)) <= float(value) <= float(
            rules.get("MaxValue", value)
        ):
            return False
    parts = [part.strip() for part in value.split(",")] if rules["Type"] == "CommaDelimitedList" else [value]
    fits = all(re.fullmatch(rules.get("AllowedPattern", ".*"), part) for part in parts)
    return fits and value in map(str, rules.get("AllowedValues", [value]))


def _rule(rules: Json) -> str:
    if "AllowedValues" in rules:
        return f"must be one of {', '.join(map(str, rules['AllowedValues']))}"
    if rules["Type"] == "Number":
        return f"must be a number, {rules['MinValue']} or more" if "MinValue" in rules else "must be a number"
    return str(rules.get("ConstraintDescription", "does not fit its pattern"))
