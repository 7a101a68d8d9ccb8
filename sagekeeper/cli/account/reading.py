"""Looks at endpoints with the service's own functions, the user's credentials and no stored state."""

import json
from typing import Any

from chalicelib.aws import sagemaker
from chalicelib.aws.client import Client
from chalicelib.aws.clients import Aws
from chalicelib.aws.sagemaker import ENDPOINTS
from chalicelib.core.resources.endpoint import Endpoint
from chalicelib.core.values import Json
from chalicelib.domain.review.record import record_facts
from chalicelib.domain.situation import Situation
from chalicelib.domain.state.state import State
from chalicelib.platform import Platform
from chalicelib.service.reconcile.observe import observe
from sagekeeper.cli.connection import aws_session, plain_errors, require_account
from sagekeeper.cli.place import Place
from sagekeeper.cli.shell import Shell


class _Remembering(Client):
    """One command sees one picture of the account, so nothing is read twice."""

    def __init__(self, platform: Platform, service: str) -> None:
        super().__init__(platform.session, service, platform.clock, read_attempts=6)
        self._replies: dict[str, Json] = {}

    def read(self, operation: str, **params: Any) -> Json:
        key = json.dumps([operation, params], default=str)
        if key not in self._replies:
            self._replies[key] = super().read(operation, **params)
        return self._replies[key]


def platform_of(shell: Shell) -> Platform:
    return shell.platform or Platform(session=require_account(aws_session(shell.profile, shell.region)))


def place_of(platform: Platform, endpoint: Endpoint | None) -> Place:
    """An endpoint's ARN tells the account. Without one, anyone may ask STS who they are."""
    session: Any = platform.session
    with plain_errors():
        account = (
            endpoint.arn.split(":")[4] if endpoint else session.client("sts").get_caller_identity()["Account"]
        )
    return Place(account, session.region_name)


def client(shell: Shell, service: str) -> Client:
    return _Remembering(platform_of(shell), service)


def account(shell: Shell) -> Aws:
    return clients_of(platform_of(shell))


def clients_of(platform: Platform) -> Aws:
    clients = (
        _Remembering(platform, service)
        for service in (
            "sagemaker",
            "application-autoscaling",
            "cloudwatch",
            "sagemaker-runtime",
            "s3",
            "ecr",
            "cloudtrail",
        )
    )
    return Aws("", platform.clock, *clients, buckets=("*",))


def endpoint_names(aws: Aws) -> list[str]:
    return sorted(sagemaker.names(aws.sagemaker, ENDPOINTS), key=str.lower)


def look(aws: Aws, name: str, *, everything: bool) -> Situation:
    state = State(name=name)
    seen, _ = observe(aws, state, tags=True, everything=everything)
    situation = Situation(state, seen, "")
    return situation.with_state(record_facts(situation))
