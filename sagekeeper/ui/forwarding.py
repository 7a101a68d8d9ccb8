"""Passes the page's calls on to the API, and no others."""

import json
import re

from werkzeug import Request, Response
from werkzeug.exceptions import RequestEntityTooLarge

from sagekeeper.cli.api import Transport, with_query
from sagekeeper.cli.outcome import Failure
from sagekeeper.cli.ranking import notes, severity
from sagekeeper.ui.guards import Refused

PREFIX = "/api"

_LARGEST_BODY = 16 * 1024
_ENDPOINT = "/endpoints/[a-zA-Z0-9-]{1,63}"

# The declaration's route is not among these, because its answer holds environment values.
_ROUTES = {
    "GET": f"/health|/freeze|/history|/endpoints|{_ENDPOINT}(/rollouts(/[0-9]{{1,9}})?|/history|/revisions|/served)?",
    "POST": f"{_ENDPOINT}/(check|rollback|resume|rollouts(/[0-9]{{1,9}}/(promote|cancel))?)",
    "PUT": f"/freeze|{_ENDPOINT}/(freeze|mute)",
    "DELETE": f"/freeze|{_ENDPOINT}/(freeze|mute)",
}

# A sync, a retry or a restart. With the route's other fields, whoever had the link could deploy any image.
_ROLLOUT_FIELDS = {
    "retry",
    "restart",
    "reason",
    "dry_run",
    "expected_revision",
    "expected_target",
    "expected_plan",
}


def forward(request: Request, transport: Transport) -> Response:
    path = request.path.removeprefix(PREFIX)
    if request.method not in _ROUTES or not re.fullmatch(_ROUTES[request.method], path):
        raise Refused(
            404, "not_forwarded", "That is not an endpoint's name, or not a route that the page uses."
        )
    path = with_query(path, list(request.args.items(multi=True)))
    headers = {"Content-Type": "application/json"}
    if key := request.headers.get("Idempotency-Key"):
        headers["Idempotency-Key"] = key
    request.max_content_length = _LARGEST_BODY
    try:
        if request.method == "POST" and re.fullmatch(f"{_ENDPOINT}/rollouts", path.partition("?")[0]):
            _check_rollout(request)
        status, body = transport(request.method, path, request.get_data() or None, headers)
    except RequestEntityTooLarge:
        raise Refused(413, "too_large", f"The body is larger than {_LARGEST_BODY // 1024} KB.") from None
    except Failure as failure:
        raise Refused(502, failure.code, failure.message) from None
    if request.path == f"{PREFIX}/endpoints" and status == 200:
        body = _with_ranking(body)
    return Response(body, status, content_type="application/json")


def _check_rollout(request: Request) -> None:
    body = request.get_json(force=True, silent=True)
    if not (isinstance(body, dict) and body.keys() <= _ROLLOUT_FIELDS):
        raise Refused(404, "not_forwarded", "The page asks for no rollout but a sync, a retry or a restart.")


def _with_ranking(body: bytes) -> bytes:
    """So that the page needs no rule of its own."""
    page = json.loads(body)
    page["items"] = [one | {"order": severity(one), "notes": notes(one)} for one in page["items"]]
    return json.dumps(page).encode()
