"""Reads SageMaker's endpoints, configs and models into the domain's options."""

from collections.abc import Iterator, Mapping

from chalicelib.aws.client import Client
from chalicelib.aws.errors import AwsError, Meaning
from chalicelib.core.changes.outcome import Outcome, Replan, Retry
from chalicelib.core.documents.filled import could_be
from chalicelib.core.documents.normal_form import normal_config, normal_model, rounded
from chalicelib.core.resources.brake import without_ours
from chalicelib.core.resources.endpoint import Endpoint, LiveVariant, Resource, Stage
from chalicelib.core.resources.fingerprint import member_fingerprint
from chalicelib.core.resources.kinds import ResourceType
from chalicelib.core.resources.traffic import Capacity
from chalicelib.core.values import Json

ENDPOINTS = ResourceType("endpoint", "Endpoint", "endpoint", "Endpoints")
CONFIGS = ResourceType("config", "EndpointConfig", "endpoint-config", "EndpointConfigs", normal_config, True)
MODELS = ResourceType("model", "Model", "model", "Models", normal_model, True)
INFERENCE_COMPONENTS = ResourceType(
    "component", "InferenceComponent", "inference-component", "InferenceComponents"
)

PAGE_SIZE = 100
NO_STATUS = "Unknown"
"""AWS need not give a component's status. Such a one is taken to be busy, so nothing is concluded of it."""


def page(client: Client, of: ResourceType, token: str | None) -> tuple[list[Json], str | None]:
    """Oldest first, so that what is created meanwhile cannot push anything past the cursor."""
    order = {"SortBy": "CreationTime", "SortOrder": "Ascending", "MaxResults": PAGE_SIZE}
    return client.page(f"List{of.noun}s", of.list_field, token, **order)


def member_page(
    client: Client, of: ResourceType, token: str | None
) -> tuple[list[tuple[str, str]], str | None]:
    """For what belongs to an endpoint: each one's endpoint and fingerprint."""
    items, token = page(client, of, token)
    return [
        (
            item.get("EndpointName", ""),
            member_fingerprint(
                of.of_summary(item, "Name"),
                item.get(f"{of.listed_as or of.noun}Status", NO_STATUS),
                item["LastModifiedTime"],
            ),
        )
        for item in items
    ], token


def summaries(client: Client, of: ResourceType, **filters: object) -> list[Json]:
    return list(client.each(f"List{of.noun}s", of.list_field, MaxResults=PAGE_SIZE, **filters))


def names(client: Client, of: ResourceType, **filters: object) -> list[str]:
    return [of.of_summary(summary, "Name") for summary in summaries(client, of, **filters)]


def resource(client: Client, of: ResourceType, name: str) -> Resource | None:
    reply = client.find(f"Describe{of.noun}", **{of.name_field: name})
    if reply is None:
        return None
    arn = reply[f"{of.stem or of.noun}Arn"]
    return Resource(name=name, arn=arn, created=reply["CreationTime"], body=of.normal(reply))


def create(
    client: Client, of: ResourceType, name: str, request: Json, tags: Mapping[str, str]
) -> Outcome | None:
    """None once the result of this request exists under this name."""
    try:
        client.write(f"Create{of.noun}", **{of.name_field: name}, **request, **tag_list(tags))
    except AwsError as error:
        if error.meaning is not Meaning.EXISTS:
            raise
        # It may be our own earlier try, or a leftover with the same name. It is never used unread.
        existing = resource(client, of, name)
        if existing is None:
            return Retry(f"{name} exists but cannot be read yet")
        if not could_be(existing.body, of.normal(request)):
            return Replan(f"{name} holds something else", taken=(name,))
    return None


def delete(client: Client, of: ResourceType, name: str) -> None:
    client.erase(f"Delete{of.noun}", **{of.name_field: name})


def endpoint(client: Client, name: str) -> Endpoint | None:
    reply = client.find("DescribeEndpoint", EndpointName=name)
    if reply is None:
        return None
    pending, capture = reply.get("PendingDeploymentSummary", {}), reply.get("DataCaptureConfig", {})
    live = (*reply.get("ProductionVariants", ()), *reply.get("ShadowProductionVariants", ()))
    return Endpoint(
        **resolved([image for summary in live for image in summary.get("DeployedImages", ())]),
        name=reply["EndpointName"],
        arn=reply["EndpointArn"],
        status=reply["EndpointStatus"],
        created=reply["CreationTime"],
        modified=reply["LastModifiedTime"],
        config=reply.get("EndpointConfigName") or pending.get("EndpointConfigName", ""),
        pending_config=pending.get("EndpointConfigName"),
        pending_since=pending.get("StartTime"),
        failure=reply.get("FailureReason"),
        strategy=without_ours(reply.get("LastDeploymentConfig", {})),
        capturing=capture.get("EnableCapture", False) and capture.get("CaptureStatus") != "Stopped",
        progress=" ".join(_stages(pending)) or None,
        stages=tuple(map(_stage, pending.get("ProductionVariants", ()))),
        variants=(
            *(_variant(summary) for summary in reply.get("ProductionVariants", ())),
            *(_variant(summary).but(shadow=True) for summary in reply.get("ShadowProductionVariants", ())),
        ),
    )


def resolved(images: list[Json]) -> Json:
    """The fields of an endpoint or a component that say which images it pulled, and when."""
    pulled = [one for one in images if "SpecifiedImage" in one and "@" in one.get("ResolvedImage", "")]
    return {
        "digests": {one["SpecifiedImage"]: one["ResolvedImage"].rpartition("@")[2] for one in pulled},
        "resolved_at": min(
            (one["ResolutionTime"] for one in images if "ResolutionTime" in one), default=None
        ),
    }


def tags(client: Client, arn: str) -> dict[str, str]:
    return {tag["Key"]: tag.get("Value", "") for tag in client.each("ListTags", "Tags", ResourceArn=arn)}


def tag_list(of: Mapping[str, str]) -> Json:
    """The `Tags` argument of a request, which some calls refuse when it is empty."""
    return {"Tags": [{"Key": key, "Value": value} for key, value in of.items()]} if of else {}


def _stages(pending: Json) -> Iterator[str]:
    for variant in pending.get("ProductionVariants", ()):
        for stage in variant.get("VariantStatus", ()):
            yield f"{variant['VariantName']} is {stage['Status']}. {stage.get('StatusMessage', '')}".strip()


def _stage(variant: Json) -> Stage:
    latest = (variant.get("VariantStatus") or [{}])[-1]
    return Stage(
        name=variant["VariantName"],
        stage=latest.get("Status", "Updating"),
        message=latest.get("StatusMessage"),
        count=variant.get("CurrentInstanceCount"),
        desired_count=variant.get("DesiredInstanceCount"),
    )


def _variant(summary: Json) -> LiveVariant:
    serverless = summary.get("DesiredServerlessConfig") or summary.get("CurrentServerlessConfig") or {}
    count = None if serverless else summary.get("DesiredInstanceCount", summary.get("CurrentInstanceCount"))
    capacities = {
        Capacity.INSTANCES: count,
        Capacity.MAX_CONCURRENCY: serverless.get("MaxConcurrency"),
        Capacity.PROVISIONED: serverless.get("ProvisionedConcurrency"),
    }
    weights = [
        rounded(summary[field]) for field in ("CurrentWeight", "DesiredWeight") if field in summary
    ] or [1.0]
    return LiveVariant(
        name=summary["VariantName"],
        weight=weights[-1],
        current_weight=weights[0],
        capacities={kind: value for kind, value in capacities.items() if value is not None},
        current_count=None if serverless else summary.get("CurrentInstanceCount"),
        images=tuple(i["SpecifiedImage"] for i in summary.get("DeployedImages", ()) if "SpecifiedImage" in i),
    )
