"""Tells from tags and names whether another tool owns an endpoint."""

import re

from chalicelib.domain.observation import Observation

# Terraform ends the names that it makes up in a timestamp and a counter.
_TERRAFORMS = re.compile(r"terraform-[0-9a-z]{16,}|.*20\d{16}[0-9a-f]{8}")
_TOOLS = {
    "terraform": "Terraform",
    "opentofu": "OpenTofu",
    "pulumi": "Pulumi",
    "cloudformation": "CloudFormation",
}
_SAYS_WHO = re.compile(r"(managed|created|provisioned|deployed).?(by|with)|provisioner|iac|tool")


def owner_warnings(seen: Observation) -> list[str]:
    signs = [
        (tool, f"its tag {key}")
        for key, value in seen.tags.items()
        for word, tool in _TOOLS.items()
        if (word in key.lower() and value.lower() != "false")
        or (_SAYS_WHO.search(key.lower()) and word in value.lower())
    ]
    signs += [
        ("Terraform", f"the name {name}")
        for name in (*seen.configs, *seen.models)
        if _TERRAFORMS.fullmatch(name)
    ]
    return [
        f"{tool} seems to own it, going by {sign}. If sagekeeper managed its config too, each would undo the "
        "other's changes. Adopt it with --config-led instead."
        for tool, sign in signs[:1]
    ]
