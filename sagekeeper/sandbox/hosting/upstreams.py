"""What a link between two sandboxes does to the stack at each end."""

from chalicelib.aws.upstreams import ROUTE
from sagekeeper.packaging.upstreams import ASKERS, asking_policy
from sagekeeper.sandbox.aws.links import CALLER_HEADER, Links
from sagekeeper.sandbox.aws.wire import Request, Response, json_response
from sagekeeper.sandbox.hosting.lambdas import Lambdas
from sagekeeper.sandbox.hosting.stack import Stack


def name_upstreams(links: Links, stack: Stack, lambdas: Lambdas) -> None:
    """As if the stack had been updated with each link in its parameter UpstreamStacks."""
    grant = stack.resolve(asking_policy())["Statement"]
    lambdas.update({"SAGEKEEPER_UPSTREAM_STACKS": links.parameter}, dict.fromkeys(ASKERS, grant))


def refusal_of_downstream(stack: Stack, request: Request) -> Response | None:
    """A sandbox's stack may do everything, so it admits any account unless DownstreamAccounts names some."""
    account, admitted = request.headers.get(CALLER_HEADER), stack.parameters.get("DownstreamAccounts", "")
    trusted = not admitted or account in admitted.replace(" ", "").split(",")
    if account is None or (trusted and (request.method, request.path) == ("GET", ROUTE)):
        return None
    return json_response(
        403, {"message": f"Account {account} is not authorized to perform: execute-api:Invoke"}
    )
