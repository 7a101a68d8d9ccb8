"""The policies that a stack with given parameters has."""

from functools import cache

from sagekeeper.packaging.permissions import function_policies, job_definitions_by_prefix
from sagekeeper.packaging.upstreams import ASKERS, asking_policy
from sagekeeper.project import project_root
from sagekeeper.sandbox.hosting.source import Source
from sagekeeper.sandbox.hosting.stack import Stack

API = "arn:aws:execute-api:us-east-1:123456789012:abc123/api"


def stack_with(**parameters):
    """Unlike the sandbox's, a parameter that is not given has the template's default."""
    return Stack(Source(project_root()).template, parameters)


@cache
def roles(**parameters):
    """All that each function is granted in a stack with these parameters."""
    stack = stack_with(**parameters)
    policies = stack.resolve(function_policies())
    if stack.resolve({"Condition": "MayCleanUpByPrefix"}):
        policies["background_worker"]["Statement"] += stack.resolve(job_definitions_by_prefix())["Statement"]
    for name in ASKERS if stack.resolve({"Condition": "HasUpstreams"}) else ():
        policies[name]["Statement"] += stack.resolve(asking_policy())["Statement"]
    return policies


def actions(policy):
    return {action for statement in policy["Statement"] for action in statement["Action"]}
