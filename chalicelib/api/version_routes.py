"""The routes about package versions. Importing this module adds them to `routing.ROUTES`."""

import re

from chalicelib.api import bodies
from chalicelib.api.call import Call
from chalicelib.api.routing import route
from chalicelib.aws.upstreams import ROUTE
from chalicelib.core.documents.shape import NAME_PATTERN
from chalicelib.core.errors import Fault, Invalid
from chalicelib.core.resources.report import Report
from chalicelib.core.values import Value
from chalicelib.domain.views.versions import EndpointVersions
from chalicelib.service.requests import standing

_GROUP = re.compile(rf"(arn:[a-z-]+:sagemaker:[a-z0-9-]+:[0-9]{{12}}:model-package-group/)?{NAME_PATTERN}")


class VersionsPage(Value):
    items: tuple[EndpointVersions, ...]
    cursor: str | None


# The endpoint is in the query, so that the role for other accounts needs no wildcard.
@route("GET", ROUTE, {200: Report}, query=["endpoint"])
def get_standing(call: Call) -> Report:
    """Get how each package version stands on an endpoint: verified, soaked or bad. Other stacks ask this."""
    if not (name := call.query("endpoint")):
        raise Invalid("request", [Fault(path="endpoint", message="is required")])
    return standing.report(call.service, bodies.endpoint_name(name))


@route("GET", "/versions", {200: VersionsPage}, query=["group", "limit", "cursor"])
def list_versions(call: Call) -> VersionsPage:
    """List the endpoints that follow a package group, each with where its recent versions stand there."""
    group = call.query("group") or ""
    if len(group) > 170 or not _GROUP.fullmatch(group):
        raise Invalid("request", [Fault(path="group", message="must be a package group's name or ARN")])
    items, cursor = standing.versions(call.service, group, call.query("cursor") or "", call.limit)
    return VersionsPage(items=tuple(items), cursor=cursor)
