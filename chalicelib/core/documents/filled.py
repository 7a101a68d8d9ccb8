"""What AWS fills in. Its replies hold fields that nobody sent, and there is no list of them.

So they are learnt: whatever the reply about a resource of ours has beyond the request is AWS's. A request
with those values added can be compared with any later reply, field by field.
"""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from chalicelib.core.documents.difference import differences, pairs
from chalicelib.core.documents.normal_form import KNOWN_DEFAULTS
from chalicelib.core.documents.path import ROOT, Path
from chalicelib.core.values import Json, Value

Filled = dict[str, Any]
"""Values by their paths."""

# AWS cannot make up a reference to one of the user's resources, nor a container's environment.
_USERS_OWN = re.compile(r"(Arn|Uri|Url|Ids?|Subnets|Name|Names|Image|Path|Location|Topic|Environment)$")


def added(sent: Any, reply: Any, path: Path = ROOT) -> Filled:
    """The fields that only the reply has. An item more in a list is not a field."""
    found: Filled = {}
    for _, child, left, right in pairs(sent, reply, path):
        if left is not None:
            found |= added(left, right, child)
        elif right is not None and not isinstance(sent, list):
            found[child] = right
    return found


def completed(sent: Any, reply: Any, filled: Filled, path: Path = ROOT) -> Any:
    """`sent`, with what AWS is known to fill in wherever it says nothing and the reply does."""
    if not filled or reply is None:
        return sent
    if sent is None and path in filled:
        return filled[path]
    children = {
        key: completed(left, right, filled, child) for key, child, left, right in pairs(sent, reply, path)
    }
    if not children:
        return sent
    kept = {key: value for key, value in children.items() if value is not None}
    return list(kept.values()) if isinstance(sent, list) else kept or sent


def includes(reply: Any, sent: Any) -> bool:
    """Whether every field that was sent is in the reply, with the value that was sent."""
    return not any(differences(completed(sent, reply, added(sent, reply)), reply))


def presumed(fields: Filled) -> Filled:
    """Of the fields that a request which we never saw may or may not have had, those that can be AWS's."""
    return {
        path: value
        for path, value in fields.items()
        if ".Environment." not in f".{path}"
        and not any(
            _USERS_OWN.search(name) or name in KNOWN_DEFAULTS
            for name in _names({path.rpartition(".")[2]: value})
        )
    }


def could_be(reply: Any, sent: Any) -> bool:
    """Whether a resource that somebody else may have made can be the result of this request."""
    extra = added(sent, reply)
    return includes(reply, sent) and presumed(extra) == extra


class Described(Value):
    """What AWS filled in on schedules, scaling policies and scheduled actions, each under its own path."""

    filled: dict[str, Filled] = {}
    unread: dict[str, Json] = {}
    """What we sent, until AWS's description of it has been seen."""

    def after_sending(self, requests: Mapping[str, Json]) -> "Described":
        return self.but(unread=self.unread | dict(requests))

    def learning(self, declared: Mapping[str, Json], live: Mapping[str, Json]) -> "Described":
        """One that was there before we first wrote it is taken as it is first seen."""
        filled = {path: known for path, known in self.filled.items() if path in declared or path in live}
        unread = {path: sent for path, sent in self.unread.items() if path in declared}
        for path, reply in live.items():
            if path in unread and includes(reply, unread[path]):
                filled[path] = filled.get(path, {}) | added(unread.pop(path), reply)
            elif path in declared and path not in filled:
                filled[path] = presumed(added(declared[path], reply))
        return Described(filled=filled, unread=unread)

    def expected(self, path: str, wanted: Json, reply: Json | None) -> Json:
        return dict(completed(wanted, reply, self.filled.get(path, {})))


def _names(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        yield from value
    for item in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _names(item)
