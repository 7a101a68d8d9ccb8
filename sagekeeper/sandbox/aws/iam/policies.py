"""As much of IAM's policy language as the stack's policies use. Anything else is an error."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from sagekeeper.sandbox.aws.wire import Json


@dataclass(frozen=True)
class Need:
    """One action on one resource, with the request's condition keys."""

    action: str
    resource: str
    context: Mapping[str, Any] = field(default_factory=dict)


def allows(policy: Json, need: Need) -> bool:
    return why_denied(policy, need) is None


def why_denied(policy: Json, need: Need) -> str | None:
    effects = {one["Effect"] for one in policy["Statement"] if _applies(one, need)}
    if "Deny" in effects:
        return "with an explicit deny in an identity-based policy"
    return None if effects else f"because no identity-based policy allows the {need.action} action"


def check_policy(policy: Json) -> None:
    """Raises ValueError for what cannot be judged here, which must not pass for allowed or denied."""
    for statement in policy["Statement"]:
        unknown = statement.keys() - {"Sid", "Effect", "Action", "Resource", "Condition"}
        if unknown := unknown | statement.get("Condition", {}).keys() - _OPERATORS.keys():
            raise ValueError(f"the sandbox cannot judge a policy with {', '.join(sorted(unknown))}")


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _applies(statement: Json, need: Need) -> bool:
    return (
        any(_like(action.lower(), need.action.lower()) for action in listed(statement["Action"]))
        and any(_covers(pattern, need.resource) for pattern in listed(statement["Resource"]))
        and all(
            _OPERATORS[operator](listed(wanted), need.context.get(key))
            for operator, tests in statement.get("Condition", {}).items()
            for key, wanted in tests.items()
        )
    )


def _covers(pattern: str, resource: str) -> bool:
    """IAM allows no wildcard in an ARN's resource type, so a pattern with one is taken to match nothing."""
    return not re.match(r"(?:[^:]*:){5}[^/:]*\*[^/:]*/", pattern) and _like(pattern, resource)


def _like(pattern: str, text: str | None) -> bool:
    return text is not None and _compiled(pattern).fullmatch(text) is not None


def _like_any(patterns: list[str], text: str | None) -> bool:
    return any(_like(pattern, text) for pattern in patterns)


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(re.escape(pattern).replace(r"\*", ".*").replace(r"\?", "."))


_OPERATORS: dict[str, Callable[[list[str], Any], bool]] = {
    "StringEquals": lambda wanted, given: given in wanted,
    "StringLike": _like_any,
    "ForAllValues:StringLike": lambda wanted, given: all(_like_any(wanted, one) for one in given or ()),
    "Null": lambda wanted, given: (given is None) == (wanted == ["true"]),
}
