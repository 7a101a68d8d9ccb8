"""CloudTrail's events for write calls, failed ones included."""

import json
from collections import deque
from typing import Any

from botocore.model import ListShape, Shape, StructureShape

from sagekeeper.sandbox.aws.account import HERE, Account, arn
from sagekeeper.sandbox.aws.catalog import operation_model, service_model
from sagekeeper.sandbox.aws.paging import page
from sagekeeper.sandbox.aws.sagemaker.groups import is_foreign
from sagekeeper.sandbox.aws.shapes import lower_camel
from sagekeeper.sandbox.aws.wire import AwsError, Json, Operations

_DELAY_SECONDS = 5
_LOOKUP_DELAY_SECONDS = 300
_LOOKUP_SECONDS = 90 * 86400
_LOOKUPS_A_SECOND = 2
_MAX_PARAMETER_BYTES = 100 * 1024
# Application Auto Scaling reports under EC2 Auto Scaling's name.
_SOURCES = {"sagemaker": "sagemaker", "application-autoscaling": "autoscaling"}
_REGISTRY_FIELDS = ("ModelPackageGroupName", "ModelPackageName", "ModelPackageArn")


def operations(account: Account) -> Operations:
    """The account has one trail, which logs unless a fault has stopped it."""
    listed = {"Name": "sandbox", "TrailARN": arn("cloudtrail", "trail/sandbox"), "HomeRegion": HERE.region}

    def status(request: Json) -> Json:
        if request["Name"] not in (listed["Name"], listed["TrailARN"]):
            raise AwsError("TrailNotFoundException", f"Unknown trail: {request['Name']}")
        return {"IsLogging": account.faults.trail}

    asked: deque[float] = deque(maxlen=_LOOKUPS_A_SECOND)

    def look_up(request: Json) -> Json:
        """It needs no trail, shows a call only after minutes, and has one low rate limit for the account."""
        now = account.clock.epoch()
        if account.service_is_calling:
            if len(asked) == _LOOKUPS_A_SECOND and now - asked[0] < 1:
                raise AwsError("ThrottlingException", "Rate exceeded")
            asked.append(now)
        attributes = request.get("LookupAttributes", [])
        if len(attributes) > 1:
            raise AwsError("InvalidLookupAttributesException", "Only one lookup attribute is allowed.")
        first, last = request.get("StartTime", 0), request.get("EndTime", now)
        if first > last:
            raise AwsError("InvalidTimeRangeException", "The start time is after the end time.")
        first, last = max(first, now - _LOOKUP_SECONDS), min(last, now - _LOOKUP_DELAY_SECONDS)
        events = [
            event
            for event in account.recorded_calls
            if first <= event["EventTime"] <= last
            and all(event.get(one["AttributeKey"]) == one["AttributeValue"] for one in attributes)
        ]
        size = min(request.get("MaxResults", 50), 50)
        return page(
            account,
            request,
            "Events",
            events,
            lambda e: f"{e['EventTime']:012}{e['EventId']}",
            size=size,
            descending=True,
        )

    return {
        "DescribeTrails": lambda _: {"trailList": [listed]},
        "GetTrailStatus": status,
        "LookupEvents": look_up,
    }


def record(
    account: Account,
    identity: str,
    agent: str,
    service: str,
    operation: str,
    params: Json,
    result: Json | AwsError,
) -> None:
    if service not in _SOURCES or operation.startswith(("Describe", "List")):
        return
    if operation not in service_model(service).operation_names:
        return
    if isinstance(result, dict) and any(is_foreign(str(params.get(field))) for field in _REGISTRY_FIELDS):
        # A write that succeeds in another account's registry stands for that account's own call.
        return
    model = operation_model(service, operation)
    fits = len(json.dumps(params)) <= _MAX_PARAMETER_BYTES
    detail: Json = {
        "eventVersion": "1.08",
        "userIdentity": {
            "type": "AssumedRole" if ":assumed-role/" in identity else "IAMUser",
            "arn": identity,
            "accountId": HERE.account,
        },
        "eventTime": account.timestamp(),
        "eventSource": f"{_SOURCES[service]}.amazonaws.com",
        "eventName": operation,
        "awsRegion": HERE.region,
        "userAgent": agent,
        "requestParameters": _respell(params, model.input_shape) if fits else None,
        "responseElements": None,
        "requestID": account.new_id(),
        "eventID": account.new_id(),
        "readOnly": False,
        "eventType": "AwsApiCall",
        "managementEvent": True,
        "recipientAccountId": HERE.account,
    }
    if isinstance(result, AwsError):
        detail |= {"errorCode": result.code, "errorMessage": result.message}
    elif result:
        detail["responseElements"] = _respell(result, model.output_shape)
    if service != _SOURCES[service]:
        detail["additionalEventData"] = {"service": service}
    account.recorded_calls.append(
        {
            "EventId": detail["eventID"],
            "EventName": operation,
            "EventSource": detail["eventSource"],
            "EventTime": int(account.clock.epoch()),
            "ReadOnly": "false",
            "Username": identity.rpartition("/")[2],
            "CloudTrailEvent": json.dumps(detail),
        }
    )
    if not account.faults.trail:
        return
    event = account.event(f"aws.{_SOURCES[service]}", "AWS API Call via CloudTrail", [], detail)
    account.publish(event, _DELAY_SECONDS)


def _respell(value: Any, shape: Shape | None) -> Any:
    """Field names start in lower case here. The keys of a map are the user's, and stay as they are."""
    if isinstance(shape, StructureShape) and isinstance(value, dict):
        return {lower_camel(name): _respell(item, shape.members.get(name)) for name, item in value.items()}
    if isinstance(shape, ListShape) and isinstance(value, list):
        return [_respell(item, shape.member) for item in value]
    return value
