"""Tells from tags and names whether another tool owns an endpoint."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from chalicelib.domain.observation import Observation

# Terraform ends the names that it makes up in a timestamp and a counter.
_TERRAFORMS = re.compile(r"terraform-[0-9a-z]{16,}|.*20\d{16}[0-9a-f]{8}")
_OWN_TAGS = {
    "aws:cloudformation:stack-name": "CloudFormation",
    "services.k8s.aws/namespace": "Kubernetes",
    "sagemaker:project-name": "project",
    "pulumi:project": "Pulumi",
}
_TOOLS = {
    "terraform": "Terraform",
    "opentofu": "OpenTofu",
    "pulumi": "Pulumi",
    "cloudformation": "CloudFormation",
}
_SAYS_WHO = re.compile(r"(managed|created|provisioned|deployed).?(by|with)|provisioner|iac|tool")
_MANAGED_BY = re.compile(r"managed[-_]?by")


class Owner(NamedTuple):
    tool: str
    sign: str

    def __str__(self) -> str:
        return f"{self.tool} seems to own it, going by {self.sign}."


def owner_by(tags: Mapping[str, str], names: Iterable[str]) -> Owner | None:
    """The other tool that the surest sign points to."""
    return next(_signs(tags, names), None)


def owner_of(seen: Observation) -> Owner | None:
    return owner_by(seen.tags, (*seen.configs, *seen.models))


def owner_warnings(seen: Observation) -> list[str]:
    advice = (
        "If sagekeeper managed its config too, each would undo the other's changes. "
        "Adopt it with --config-led instead."
    )
    return [f"{owner} {advice}"] if (owner := owner_of(seen)) else []


def _signs(tags: Mapping[str, str], names: Iterable[str]) -> Iterator[Owner]:
    each = [(key.lower(), value, f"its tag {key}") for key, value in tags.items()]
    for own, tool in _OWN_TAGS.items():
        yield from (Owner(f"{tool} {value}", sign) for key, value, sign in each if key == own)
    for key, value, sign in each:
        for word, tool in _TOOLS.items():
            if (word in key and value.lower() != "false") or (
                _SAYS_WHO.search(key) and word in value.lower()
            ):
                yield Owner(tool, sign)
    for key, value, sign in each:
        if _MANAGED_BY.fullmatch(key) and value and not value.lower().startswith("sagekeeper"):
            yield Owner(value, sign)
    yield from (Owner("Terraform", f"the name {name}") for name in names if _TERRAFORMS.fullmatch(name))
