"""As much of CloudFormation and IAM as the shipped policies use. Anything else is an error."""

import re
from dataclasses import dataclass, field
from functools import cache

from sagekeeper.packaging.permissions import function_policies, job_definitions_by_prefix
from sagekeeper.project import project_root
from sagekeeper.sandbox.hosting.stack import Stack

API = "arn:aws:execute-api:us-east-1:123456789012:abc123/api"
_UNSIMULATED = {
    "RestAPI": "abc123",
    "Logs.Arn": "arn:aws:logs:us-east-1:123456789012:log-group:/sagekeeper/sagekeeper:*",
}


class Deployment(Stack):
    """Unlike the sandbox's, a parameter that is not given has the template's default."""

    def __init__(self, **parameters):
        super().__init__(project_root(), parameters)
        self._declared = self._template["Parameters"]
        self.parameters = {name: str(rules["Default"]) for name, rules in self._declared.items()} | parameters

    def resolve(self, value):
        match value:
            case {"Ref": name} if self._declared.get(name, {}).get("Type") == "CommaDelimitedList":
                return [part.strip() for part in self.parameters[name].split(",")]
            case {"Condition": str(name)}:
                return self.resolve(self._template["Conditions"][name])
            case {"Fn::Not": [condition]}:
                return not self.resolve(condition)
            case {"Fn::Split": [separator, text]}:
                return self.resolve(text).split(separator)
            case list():
                return [item for item in map(self.resolve, value) if item is not None]
        return super().resolve(value)

    def _lookup(self, reference):
        return _UNSIMULATED.get(reference) or super()._lookup(reference)


@dataclass(frozen=True)
class Need:
    action: str
    resource: str
    context: dict = field(default_factory=dict)


@cache
def roles(**parameters):
    """All that each function is granted in a stack with these parameters."""
    stack = Deployment(**parameters)
    policies = stack.resolve(function_policies())
    if stack.resolve({"Condition": "MayCleanUpByPrefix"}):
        policies["background_worker"]["Statement"] += stack.resolve(job_definitions_by_prefix())["Statement"]
    return policies


def allows(policy, need):
    effects = {one["Effect"] for one in policy["Statement"] if _applies(one, need)}
    return effects == {"Allow"}


def actions(policy):
    return {action for statement in policy["Statement"] for action in statement["Action"]}


def listed(value):
    return value if isinstance(value, list) else [value]


def _applies(statement, need):
    assert statement.keys() <= {"Effect", "Action", "Resource", "Condition"}
    return (
        need.action in statement["Action"]
        and any(_covers(pattern, need.resource) for pattern in listed(statement["Resource"]))
        and all(
            _OPERATORS[operator](wanted, need.context.get(key))
            for operator, tests in statement.get("Condition", {}).items()
            for key, wanted in tests.items()
        )
    )


def _covers(pattern, resource):
    """IAM allows no wildcard in an ARN's resource type, so a pattern with one is taken to match nothing."""
    return not re.match(r"(?:[^:]*:){5}[^/:]*\*[^/:]*/", pattern) and _like(pattern, resource)


def _like(pattern, text):
    return text is not None and _compiled(pattern).fullmatch(text) is not None


@cache
def _compiled(pattern):
    return re.compile(re.escape(pattern).replace(r"\*", ".*").replace(r"\?", "."))


_OPERATORS = {
    "StringEquals": lambda wanted, given: given == wanted,
    "StringLike": _like,
    "ForAllValues:StringLike": lambda wanted, given: all(
        any(_like(one, v) for one in wanted) for v in given or ()
    ),
    "Null": lambda wanted, given: (given is None) == (wanted == "true"),
}
