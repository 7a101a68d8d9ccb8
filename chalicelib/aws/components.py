"""Reads inference components."""

from chalicelib.aws import sagemaker
from chalicelib.aws.client import Client
from chalicelib.aws.sagemaker import INFERENCE_COMPONENTS
from chalicelib.core.documents.normal_form import specifications
from chalicelib.core.resources.component import Component, normal_component


def on_endpoint(client: Client, endpoint: str) -> dict[str, Component]:
    found = (
        component(client, name)
        for name in sagemaker.names(client, INFERENCE_COMPONENTS, EndpointNameEquals=endpoint)
    )
    return {one.name: one for one in found if one}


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
        status=reply["InferenceComponentStatus"],
        failure=reply.get("FailureReason"),
        created=reply["CreationTime"],
        modified=reply["LastModifiedTime"],
        body=normal_component(reply),
        current_copies=reply.get("RuntimeConfig", {}).get("CurrentCopyCount"),
        strategy=reply.get("LastDeploymentConfig") or None,
    )
