"""Writes an adopted declaration as YAML that a person would be glad to review."""

import re
import textwrap
from typing import Any

import yaml

from chalicelib.core.documents.secrets import AS_DEPLOYED, replacing, secrets_in
from chalicelib.domain.adoption import Adoption
from sagekeeper.cli.outcome import Json


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        """Indents a list under its key, as people do."""
        super().increase_indent(flow, False)


# PyYAML quotes only what YAML 1.1 would misread. To a YAML 1.2 tool, 1e3, 0o17 and 089 are numbers too.
_Dumper.add_implicit_resolver(
    "tag:yaml.org,2002:float",
    re.compile(r"[-+]?(0o[0-7_]+|(\.[0-9_]+|[0-9][0-9_]*(\.[0-9_]*)?)([eE][-+]?[0-9]+)?)$"),
    list("-+.0123456789"),
)


def as_yaml(adoption: Adoption) -> str:
    parts = [_comment(f"Warning: {warning}") for warning in adoption.warnings]
    if secrets_in(adoption.document):
        parts.append(
            _comment(
                f"{AS_DEPLOYED} keeps the value that the endpoint has. For a new secret, write ${{env:NAME}}."
            )
        )
    for field, value in replacing(adoption.document, lambda *_: AS_DEPLOYED).items():
        if field == "Models":
            parts += [
                "Models:\n",
                *(_model(key, model, adoption.groups.get(key)) for key, model in value.items()),
            ]
        elif field == "Policy":
            switching = (
                "may deploy this file: see the plan" if adoption.may_deploy else "deploys nothing by itself"
            )
            parts.append(
                f"Policy:\n  Mode: observe  # manage lets sagekeeper deploy; switching {switching}\n"
            )
        else:
            parts.append(dump({field: value}))
    return "".join(parts)


def _model(key: str, model: Json, group: str | None) -> str:
    first, rest = dump({key: model}).split("\n", 1)
    offer = (
        "  # To deploy each approved version, uncomment the next line and delete the ModelPackageName line:\n"
    )
    offer += f"  # Track: {{ModelPackageGroupName: {group}}}\n"
    return textwrap.indent(f"{first}\n{offer if group else ''}{rest}", "  ")


def _comment(words: str) -> str:
    return (
        textwrap.fill(words, 110, initial_indent="# ", subsequent_indent="#   ", break_long_words=False)
        + "\n"
    )


def dump(value: Json) -> str:
    text = yaml.dump(value, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=10_000)
    # The reader would take this for a variable.
    return text.replace("${env:", "$${env:")
