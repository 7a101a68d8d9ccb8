"""Which stack a call of the page is for, and the page's questions to all of them."""

import json
from collections.abc import Mapping
from urllib.parse import unquote

from werkzeug import Request, Response

from sagekeeper.cli import joint
from sagekeeper.cli.api import Api, Transport
from sagekeeper.cli.ranking import notes, severity
from sagekeeper.cli.targets import ask_each
from sagekeeper.ui.forwarding import PREFIX, forward
from sagekeeper.ui.guards import Refused

Stacks = Transport | Mapping[str, Transport]
"""One, or several by their names."""

_PATIENCE = 15
"""Seconds. The page gives up on a read after 20."""


def answer(request: Request, stacks: Stacks) -> Response:
    named = stacks if isinstance(stacks, Mapping) else {"": stacks}
    apis = {name: Api(transport) for name, transport in named.items()}
    if (request.method, request.path) == ("GET", f"{PREFIX}/stacks/endpoints"):
        found = joint.fleet(ask_each(apis, joint.statuses, _PATIENCE))
        found["items"] = [one | {"order": severity(one), "notes": notes(one)} for one in found["items"]]
    elif (request.method, request.path) == ("GET", f"{PREFIX}/stacks/versions"):
        group = request.args.get("group", "")
        found = joint.version_table(group, ask_each(apis, lambda api: joint.versions(api, group), _PATIENCE))
    elif (target := unquote(request.headers.get("Sagekeeper-Target", ""))) in named:
        return forward(request, named[target])
    else:
        # No stack is the default, so a tab from an earlier run cannot act in the wrong account.
        raise Refused(
            404, "unknown_target", "This run has no such stack. Open the link that sagekeeper ui printed."
        )
    return Response(json.dumps(found), content_type="application/json")


def front_page(request: Request, stacks: Stacks) -> str:
    return "stacks.html" if isinstance(stacks, Mapping) and "target" not in request.args else "index.html"
