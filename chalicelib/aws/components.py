"""Reads inference components."""

from functools import partial

from chalicelib.aws import sagemaker
from chalicelib.aws.client import Client
from chalicelib.aws.copies import Copies
from chalicelib.aws.errors import AwsError, Meaning
from chalicelib.aws.sagemaker import INFERENCE_COMPONENTS, NO_STATUS
from chalicelib.core.documents.normal_form import specifications
from chalicelib.core.resources.component import MOST_COMPONENTS, Component, normal_component
from chalicelib.core.resources.fingerprint import ABSENT, time_fingerprint
from chalicelib.core.resources.kinds import resource_key


def on_endpoint(client: Client, endpoint: str) -> dict[str, Component]:
    found = (
        component(client, name)
        for name in sagemaker.names(client, INFERENCE_COMPONENTS, EndpointNameEquals=endpoint)
    )
    return {one.name: one for one in found if one}


def marks(client: Client, endpoint: str) -> dict[str, str]:
    """What the listing shows of each of an endpoint's components, by name."""
    listed = sagemaker.summaries(client, INFERENCE_COMPONENTS, EndpointNameEquals=endpoint)
    if len(listed) > MOST_COMPONENTS:
        why = f"{endpoint} has {len(listed):,} components, and sagekeeper watches at most {MOST_COMPONENTS:,}"
        raise AwsError(Meaning.REFUSED, "ListInferenceComponents", why)
    return {
        one["InferenceComponentName"]: time_fingerprint(
            one["CreationTime"],
            one["LastModifiedTime"],
            status=one.get("InferenceComponentStatus", NO_STATUS),
        )
        for one in listed
    }


def described(client: Client, copies: Copies, listed: dict[str, str]) -> dict[str, Component]:
    found = (
        copies.described(
            resource_key("component", name), Component | None, partial(component, client, name), mark, _mark
        )
        for name, mark in listed.items()
    )
    return {one.name: one for one in found if one}


def _mark(one: Component | None) -> str:
    return time_fingerprint(one.created, one.modified, status=one.status) if one else ABSENT


def component(client: Client, name: str) -> Component | None:
    reply = client.find("DescribeInferenceComponent", InferenceComponentName=name)
    if reply is None:
        return None
    return Component(
        **sagemaker.resolved(
            [spec.get("Container", {}).get("DeployedImage", {}) for _, spec in specifications(reply)]
        ),
        name=reply["InferenceComponentName"],
        arn=reply["InferenceComponentArn"],
        endpoint=reply["EndpointName"],
        status=reply.get("InferenceComponentStatus", NO_STATUS),
        failure=reply.get("FailureReason"),
        created=reply["CreationTime"],
        modified=reply["LastModifiedTime"],
        body=normal_component(reply),
        current_copies=reply.get("RuntimeConfig", {}).get("CurrentCopyCount"),
        strategy=reply.get("LastDeploymentConfig") or None,
    )


def owners(client: Client, names: list[str], but: str) -> dict[str, str]:
    """For each of these names that a component on another endpoint has, that endpoint."""
    listed = client.each("ListInferenceComponents", "InferenceComponents", MaxResults=sagemaker.PAGE_SIZE)
    taken = {one["InferenceComponentName"].lower(): one["EndpointName"] for one in listed}
    return {
        name: taken[name.lower()] for name in names if taken.get(name.lower(), but).lower() != but.lower()
    }
