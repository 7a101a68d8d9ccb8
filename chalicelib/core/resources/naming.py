"""The names and tags of what sagekeeper creates."""

from collections.abc import Container, Mapping
from itertools import count

from chalicelib.core.documents.difference import canonical
from chalicelib.core.values import Json, Value, digest

INSTALLATION_TAG = "sagekeeper:installation"
ENDPOINT_TAG = "sagekeeper:endpoint"

_LONGEST_NAME = 63


class Namer(Value):
    installation: str
    endpoint: str
    user_tags: Mapping[str, str] = {}

    @property
    def tags(self) -> dict[str, str]:
        return {**self.user_tags, INSTALLATION_TAG: self.installation, ENDPOINT_TAG: self.endpoint}

    def name(self, label: str, body: Json, taken: Container[str] = ()) -> str:
        """Follows from the content, so that a repeated step or a later retry makes no duplicate."""
        names = (self._name(label, digest([self.tags, canonical(body), salt], 10)) for salt in count())
        return next(name for name in names if name not in taken)

    def _name(self, label: str, suffix: str) -> str:
        stem = f"{self.endpoint}-{label}"[: _LONGEST_NAME - len(suffix) - 1]
        return f"{stem.rstrip('-')}-{suffix}"
