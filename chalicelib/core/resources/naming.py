"""The names and tags of what sagekeeper creates."""

from collections.abc import Container, Mapping
from itertools import count

from chalicelib.core.documents.difference import canonical
from chalicelib.core.documents.secrets import secrets_in
from chalicelib.core.values import Json, Value, digest

INSTALLATION_TAG = "sagekeeper:installation"
ENDPOINT_TAG = "sagekeeper:endpoint"

_LONGEST_NAME = 63
# The SageMaker SDK and JumpStart note in these what a model holds, and find a model to use again by them.
_OF_AN_ARTIFACT = ("sagemaker.amazonaws.com/model-source", "sagemaker-sdk:jumpstart-", "aws-jumpstart-")


def passed_on(tags: Mapping[str, str]) -> dict[str, str]:
    """A tag that names an artifact stays with it, and goes to nothing that may load another."""
    return {key: value for key, value in tags.items() if not key.startswith(_OF_AN_ARTIFACT)}


class Namer(Value):
    installation: str
    endpoint: str
    user_tags: Mapping[str, str] = {}
    salt: str = ""
    """Keeps a name from confirming a guess at a secret."""

    @property
    def tags(self) -> dict[str, str]:
        return {**self.user_tags, INSTALLATION_TAG: self.installation, ENDPOINT_TAG: self.endpoint}

    def name(self, label: str, body: Json, taken: Container[str] = ()) -> str:
        """Follows from the content, so that a repeated step or a later retry makes no duplicate."""
        salt = [self.salt] if self.salt and secrets_in(body) else []
        names = (self._name(label, digest([self.tags, canonical(body), turn, *salt], 10)) for turn in count())
        return next(name for name in names if name not in taken)

    def _name(self, label: str, suffix: str) -> str:
        stem = f"{self.endpoint}-{label}"[: _LONGEST_NAME - len(suffix) - 1]
        return f"{stem.rstrip('-')}-{suffix}"
