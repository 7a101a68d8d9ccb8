"""Reads who did something, from CloudTrail's records."""

import json
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime

from chalicelib.aws.client import Client
from chalicelib.core.changes.authors import Author, Facts, TrailCall, subject
from chalicelib.core.documents.normal_form import rounded
from chalicelib.core.values import Json

_MOST_PAGES = 4
_LONGEST_TEXT = 1024
_AUTOSCALER = "AWSServiceRoleForApplicationAutoScaling"

# By a part of the user agent. The first that matches counts, since most tools name their SDK too.
_TOOLS = {
    "cloudformation.amazonaws.com": "CloudFormation",
    "pulumi": "Pulumi",
    "opentofu": "OpenTofu",
    "terraform": "Terraform",
    "console.amazonaws.com": "the console",
    "aws-cli": "the AWS CLI",
    "boto": "an SDK (Python)",
    "aws-sdk": "an SDK",
}

# The field by which a call names its subject, in the order in which they are looked for.
_SUBJECTS = {
    "inferenceComponentName": "component",
    "endpointName": "endpoint",
    "endpointConfigName": "config",
    "modelName": "model",
    "modelPackageArn": "package",
    "resourceId": "scaling",
}
_FACTS = (
    "endpointConfigName",
    "modelApprovalStatus",
    "policyName",
    "scheduledActionName",
    "minCapacity",
    "maxCapacity",
)


def call_in(record: Json, installation: str) -> TrailCall | None:
    """None if the record does not say who did what. CloudTrail leaves out parameters that are too large."""
    with suppress(KeyError, TypeError, AttributeError, ValueError, StopIteration):
        identity, asked = record["userIdentity"], record["requestParameters"]
        field = next(field for field in _SUBJECTS if field in asked)
        actor = identity.get("arn") or identity["invokedBy"]
        origin = f"{identity.get('invokedBy', '')} {record.get('userAgent', '')}".lower()
        tool = next((tool for sign, tool in _TOOLS.items() if sign in origin), None)
        if record.get("sessionCredentialFromConsole") in ("true", True) and tool != "CloudFormation":
            tool = "the console"
        return TrailCall(
            id=record["eventID"],
            by=Author(actor=actor, tool=tool, call=record["eventName"], at=record["eventTime"]),
            subject=subject(_SUBJECTS[field], asked[field][: _LONGEST_TEXT // 2]),
            facts=_facts(asked),
            blameless=_AUTOSCALER in actor
            or "autoscaling.amazonaws.com" in origin
            or user_agent(installation).lower() in origin.replace("]", " ").split(),
            refusal=record.get("errorCode")
            and str(record.get("errorMessage") or record["errorCode"])[:_LONGEST_TEXT],
        )
    return None


def user_agent(installation: str) -> str:
    """What the service adds to its calls' user agent, so that it knows them for its own."""
    return f"sagekeeper/{installation}"


def look_up(
    client: Client, call: str, since: datetime, until: datetime, installation: str
) -> Iterator[TrailCall]:
    """Newest first. AWS filters by one attribute only, and needs no trail for this."""
    token, name = None, [{"AttributeKey": "EventName", "AttributeValue": call}]
    for _ in range(_MOST_PAGES):
        events, token = client.page(
            "LookupEvents", "Events", token, LookupAttributes=name, StartTime=since, EndTime=until
        )
        yield from filter(None, (call_in(json.loads(one["CloudTrailEvent"]), installation) for one in events))
        if not token:
            return


def _facts(asked: Json) -> Facts:
    facts: Facts = {field: asked[field] for field in _FACTS if field in asked}
    if "suspendedState" in asked:
        facts["suspendedState"] = "set"
    for one in asked.get("desiredWeightsAndCapacities", ()):
        if "desiredWeight" in one:
            facts |= {"weights": "set", f"weight {one['variantName']}": rounded(one["desiredWeight"])}
        if "desiredInstanceCount" in one:
            facts[f"count {one['variantName']}"] = one["desiredInstanceCount"]
        if "serverlessUpdateConfig" in one:
            facts[f"count {one['variantName']}"] = "serverless"
    return facts
