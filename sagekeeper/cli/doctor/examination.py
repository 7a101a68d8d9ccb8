"""Runs every check that can be run, and says of the others why not."""

from collections.abc import Callable

import boto3

from sagekeeper.cli.connection import aws_session, describe_stack, plain_errors, require_account
from sagekeeper.cli.doctor import account, service
from sagekeeper.cli.doctor.alerts import stalled
from sagekeeper.cli.doctor.artifacts import artifacts
from sagekeeper.cli.doctor.checks import Check, Verdict
from sagekeeper.cli.outcome import Failure, Json
from sagekeeper.cli.shell import Shell

_BY_URL = "Not checked, since the API's address was given and its account may be another."
_NO_URL = "Leave out --url and SAGEKEEPER_URL."
_POLICIES = "attach the stack's {} to your AWS identity"


def examine(shell: Shell, *, test_slack: bool) -> list[Check]:
    if shell.url:
        skipped = [
            Check(name, Verdict.SKIPPED, _BY_URL, _NO_URL) for name in ("stack", "trail", "dead_letters")
        ]
        return [skipped[0], *_of_service(shell, {}, test_slack), *skipped[1:]]
    session = _session(shell)
    try:
        described = describe_stack(session, shell.stack)
    except Failure as failure:
        fix = (
            "Install it with `sagekeeper package DIR`. If it exists, you need cloudformation:DescribeStacks."
        )
        return [Check("stack", Verdict.FAILED, failure.message, fix)]
    return [
        account.stack(described),
        *_of_service(shell, described, test_slack),
        _attempt("trail", lambda: account.trail(session), "cloudtrail:DescribeTrails and GetTrailStatus"),
        _attempt(
            "dead_letters",
            lambda: account.dead_letters(session, shell.stack),
            "cloudformation:DescribeStackResources and sqs:GetQueueAttributes",
        ),
    ]


def _of_service(shell: Shell, stack: Json, test_slack: bool) -> list[Check]:
    try:
        health = shell.api.call("GET", "/health")
    except Failure as failure:
        fix = f"Check the address, {_POLICIES.format('ViewerPolicyArn')}, and read the stack's log."
        unknown = "Not checked, since the API did not answer."
        return [
            Check("version", Verdict.FAILED, failure.message, fix),
            *(Check(name, Verdict.SKIPPED, unknown) for name in ("rollouts", "cleanup", "sweep", "slack")),
        ]
    try:
        slack = service.slack_test(shell) if test_slack else service.slack(health)
    except Failure as failure:
        fix = f"To send a test, {_POLICIES.format('OperatorPolicyArn')}."
        slack = Check("slack", Verdict.FAILED, failure.message, fix)
    parameters = {one["ParameterKey"]: one.get("ParameterValue", "") for one in stack.get("Parameters", ())}
    return [
        service.version(health),
        *service.grants(health, parameters),
        service.sweep(health, stack.get("CreationTime")),
        slack,
        *stalled(health),
        *filter(None, [artifacts(shell)]),
    ]


def _session(shell: Shell) -> boto3.Session:
    return (
        shell.platform.session
        if shell.platform
        else require_account(aws_session(shell.profile, shell.region))
    )


def _attempt(name: str, check: Callable[[], Check], needs: str) -> Check:
    try:
        with plain_errors():
            return check()
    except Failure as failure:
        return Check(name, Verdict.SKIPPED, f"Not checked: {failure.message}", f"This check needs {needs}.")
