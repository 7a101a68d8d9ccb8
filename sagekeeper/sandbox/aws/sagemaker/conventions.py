"""What all of SageMaker's resources have in common: ARNs, errors, listings and events."""

import copy
import struct
from typing import Any

from sagekeeper.sandbox.aws.account import Account, arn
from sagekeeper.sandbox.aws.paging import page
from sagekeeper.sandbox.aws.wire import AwsError, Json, invalid

_NOUNS = {"endpoint-config": "endpoint configuration", "inference-component": "inference component"}
_PAGE_SIZE = 10


def resource_arn(kind: str, name: str) -> str:
    """The name keeps its case, as in replies since 2024. Older ones have it in lower case."""
    return arn("sagemaker", f"{kind}/{name}")


def missing(kind: str, name: str) -> AwsError:
    return invalid(f'Could not find {_NOUNS.get(kind, kind)} "{resource_arn(kind, name)}".')


def taken(kind: str, name: str) -> AwsError:
    return invalid(f'Cannot create already existing {_NOUNS.get(kind, kind)} "{resource_arn(kind, name)}".')


def float32(weight: float) -> float:
    narrowed: float = struct.unpack("f", struct.pack("f", weight))[0]
    return narrowed


def pick(source: Json, *names: str) -> Json:
    return {name: source[name] for name in names if source.get(name) is not None}


def listing(
    account: Account, request: Json, field: str, summaries: list[Json], name: str, order: str = "Descending"
) -> Json:
    """Filters, sorts and pages summaries. `name` is the field that holds a summary's name."""
    sort_by = request.get("SortBy", "CreationTime")

    def key(summary: Json) -> str:
        status = summary.get(f"{name.removesuffix('Name')}Status")
        first = {"CreationTime": f"{summary['CreationTime']:015.3f}", "Status": status}
        return f"{first.get(sort_by, '')} {summary[name]}"

    def wanted(summary: Json) -> bool:
        return request.get("NameContains", "") in summary[name] and all(
            request.get(f"{time}After", 0) <= summary[time] < request.get(f"{time}Before", float("inf"))
            for time in ("CreationTime", "LastModifiedTime")
            if time in summary
        )

    descending = request.get("SortOrder", order) == "Descending"
    size = request.get("MaxResults", _PAGE_SIZE)
    return page(
        account, request, field, list(filter(wanted, summaries)), key, size=size, descending=descending
    )


def announce(account: Account, subject: str, resource: str, detail: Json) -> None:
    detail_type = f"SageMaker {subject} State Change"
    account.publish(account.event("aws.sagemaker", detail_type, [resource], _in_milliseconds(detail)))


def _in_milliseconds(value: Any, name: str = "") -> Any:
    if isinstance(value, dict):
        return {key: _in_milliseconds(item, key) for key, item in value.items()}
    if isinstance(value, list):
        return [_in_milliseconds(item) for item in value]
    return round(value * 1000) if name.endswith("Time") and isinstance(value, float) else copy.copy(value)
