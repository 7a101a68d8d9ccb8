"""Recognises the files that people try in place of a declaration."""

import re

_SEARCHED = 128 * 1024
_KEY = r"""["']?[ \t]*:"""
_KINDS = {
    "a CloudFormation template": rf"""AWSTemplateFormatVersion{_KEY}|Type{_KEY}[ \t]*["']?AWS::""",
    "a Kubernetes manifest, as for ACK": rf"""apiVersion{_KEY}[ \t]*["']?sagemaker\.""",
    "Terraform's": r'"aws_sagemaker_\w+"',
    "the output of an AWS describe or list call": rf"(Endpoint|EndpointConfig|Model|Component)Arn{_KEY}",
}
_OUR_BLOCKS = re.compile(rf"\b(EndpointConfig|InferenceComponents|Policy){_KEY}")


def foreign(source: str) -> str | None:
    """For a file that has faults: what it is, if it is no attempt at a declaration."""
    source = source[:_SEARCHED]
    kind = next((kind for kind, sign in _KINDS.items() if re.search(sign, source)), None)
    # A reply that was pasted into a declaration is better served by the list of fields to take out.
    if kind is None or (kind.endswith("call") and _OUR_BLOCKS.search(source)):
        return None
    return (
        f"This file is {kind}, not a declaration. "
        "To write one from the live endpoint: sagekeeper adopt NAME. "
        "Add --config-led if another tool is to go on deploying it."
    )
